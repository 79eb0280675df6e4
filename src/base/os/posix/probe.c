#include "base/os/probe.h"

#include "base/error.h"
#include "base/os/clocks.h"
#include "base/os/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

/* The helper takes none of the host's signal settings, and in a process group of its own, none of
 * the terminal's signals. Returns an error number. */
static int spawn(const char *const *arguments, int output, pid_t *helper)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    /* A set-uid host that has become root outright would pass on variables as root's own. */
    char *const *environment = process_is_privileged() ? (char *const[]){NULL} : environ;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int error = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!error)
        error = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDERR_FILENO);
    if (!error)
        error = posix_spawn(helper, arguments[0], &files, &attributes, (char *const *)arguments,
                            environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* The pipe's end is not waited for: a child that another thread forked may hold it open. */
static clatch_status read_report(pid_t helper, int input, int64_t deadline, char *report)
{
    for (size_t size = 0; size < 3 || report[size - 1] || report[size - 2];) {
        const int64_t milliseconds = (deadline - clock_nanoseconds()) / 1000000;
        if (milliseconds <= 0) {
            kill(helper, SIGKILL);
            return FAIL(CLATCH_ERROR_IO, "it did not answer");
        }
        if (poll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, (int)milliseconds) <= 0)
            continue;
        const ssize_t length =
            TEMP_FAILURE_RETRY(read(input, report + size, MAX_REPORT_BYTES - size));
        if (length <= 0)
            return FAIL(CLATCH_ERROR_IO, "it gave no report");
        size += (size_t)length;
    }
    return CLATCH_OK;
}

static clatch_status fail_to_start(int error)
{
    errno = error;
    return error == ENOMEM ? FAIL_NO_HOST_MEMORY() : FAIL(CLATCH_ERROR_IO, "it did not start: %m");
}

clatch_status helper_run(const char *const *arguments, int64_t deadline, char *report)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_to_start(errno);
    pid_t helper;
    const int error = spawn(arguments, ends[1], &helper);
    close(ends[1]);
    const clatch_status status =
        error ? fail_to_start(error) : read_report(helper, ends[0], deadline, report);
    close(ends[0]);
    /* This fails, and does no harm, in a host that reaps every child or ignores SIGCHLD. */
    if (!error)
        TEMP_FAILURE_RETRY(waitpid(helper, NULL, 0));
    return status;
}
