/* The helper program: opens libraries in a child, in place of the host, and reports how that went.
 * It runs no driver code itself, so it always ends on time. */
#include "base/os/clocks.h"
#include "base/os/helper.h"
#include "base/os/probe.h"

#include <clatch/loader.h>

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shared with the child, as its exit status and its files are at the driver's mercy. */
static struct progress {
    int harmless_count;
    bool is_done;
    size_t files_bytes;
    char files[MAX_REPORT_BYTES - 64];
} * progress;

static void note_file(const char *folder, const char *name)
{
    const size_t room = sizeof progress->files - progress->files_bytes;
    const size_t length = (size_t)snprintf(progress->files + progress->files_bytes, room, "%s%s%s",
                                           folder, *folder ? "/" : "", name);
    if (length < room)
        progress->files_bytes += length + 1;
}

static int note_loaded_file(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (strchr(library->dlpi_name, '/'))
        note_file("", library->dlpi_name);
    return 0;
}

/* Every place where a library of this name might appear later. */
static void note_places(const char *name)
{
    void *self = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes;
    if (strchr(name, '/') || dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) != 0) {
        note_file("", name);
        return;
    }
    Dl_serinfo *search = malloc(sizes.dls_size);
    if (!search)
        return;
    *search = sizes;
    if (dlinfo(self, RTLD_DI_SERINFO, search) == 0)
        for (const Dl_serpath *folder = search->dls_serpath;
             folder < search->dls_serpath + search->dls_cnt; folder++)
            note_file(folder->dls_name, name);
    free(search);
}

static _Noreturn void open_libraries(char **names, const sigset_t *signals)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigprocmask(SIG_UNBLOCK, signals, NULL);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    clatch_loader_options options = CLATCH_LOADER_OPTIONS_INIT;
    options.probe_seconds = -1;
    for (char **name = names; *name; name++) {
        clatch_loader *loader = NULL;
        options.library = *name;
        clatch_loader_create(&options, &loader);
        clatch_loader_release(loader);
        progress->harmless_count += name[1] != NULL;
    }
    note_file("", "/etc/ld.so.cache");
    dl_iterate_phdr(note_loaded_file, NULL);
    for (char **name = names; *name; name++)
        note_places(*name);
    progress->is_done = true;
    _exit(EXIT_SUCCESS);
}

/* Returns whether it did. The child is left unreaped, so that its number stays its own. */
static bool wait_for_end(pid_t child, const sigset_t *signals, int64_t nanoseconds, siginfo_t *end)
{
    const int64_t deadline = clock_nanoseconds() + nanoseconds, second = 1000000000;
    for (int64_t left = nanoseconds; left > 0; left = deadline - clock_nanoseconds()) {
        sigtimedwait(signals, NULL, &(struct timespec){left / second, left % second});
        end->si_pid = 0;
        if (waitid(P_PID, (id_t)child, end, WEXITED | WNOHANG | WNOWAIT) == 0 && end->si_pid)
            return true;
    }
    return false;
}

static void report_harm(const siginfo_t *end, long milliseconds)
{
    printf("%d%c", progress->harmless_count, 0);
    if (!end)
        printf("it did not answer within %.1f s (see CLATCH_PROBE_SECONDS)",
               (double)milliseconds / 1000);
    else if (end->si_code == CLD_EXITED)
        printf("it exited with status %d", end->si_status);
    else
        printf("it crashed (%s)", strsignal(end->si_status));
    putchar(0);
}

int main(int argc, char **argv)
{
    const long milliseconds = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    if (milliseconds <= 0 || milliseconds > INT_MAX) {
        fputs(PROBE_NAME " is run by Clatch's loader. Try `clatch info`.\n", stderr);
        return 2;
    }
    close_inherited_files();
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t child = progress == MAP_FAILED ? -1 : fork();
    if (child < 0)
        return EXIT_FAILURE;
    if (child == 0)
        open_libraries(argv + 2, &signals);
    /* Here too, since the time may be up before the child has run at all. */
    setpgid(child, child);

    siginfo_t end;
    const bool has_ended = wait_for_end(child, &signals, milliseconds * 1000000, &end);
    kill(-child, SIGKILL);
    /* A process that is stuck in the kernel never dies, so the wait for it is short. */
    if (has_ended || wait_for_end(child, &signals, 100000000, &(siginfo_t){0}))
        waitpid(child, NULL, 0);
    if (progress->is_done) {
        printf("%d%c", argc - 2, 0);
        fwrite(progress->files, 1, progress->files_bytes, stdout);
    } else {
        report_harm(has_ended ? &end : NULL, milliseconds);
    }
    putchar(0);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
