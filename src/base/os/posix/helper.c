#include "base/os/helper.h"

#include "base/error.h"
#include "base/os/clocks.h"
#include "base/os/environment.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The helper takes none of the host's signal settings, and in a process group of its own, none of
 * the terminal's signals. Returns an error number. */
static int spawn(const char *const *arguments, int channel, bool listens, pid_t *helper)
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
    int error = posix_spawn_file_actions_adddup2(&files, channel, STDOUT_FILENO);
    if (!error)
        error = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDERR_FILENO);
    if (!error && listens)
        error = posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDIN_FILENO);
    if (!error)
        error = posix_spawn(helper, arguments[0], &files, &attributes, (char *const *)arguments,
                            environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static clatch_status fail_to_start(int error)
{
    return error == ENOMEM ? FAIL_NO_HOST_MEMORY()
                           : FAIL(CLATCH_ERROR_IO, "it did not start: %s", strerror(error));
}

/* A write to a pipe could raise SIGPIPE in the host. */
clatch_status helper_start(struct helper *helper, const char *const *arguments, bool listens)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_to_start(errno);
    pid_t process;
    const int error = spawn(arguments, ends[1], listens, &process);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        return fail_to_start(error);
    }
    *helper = (struct helper){process, ends[0], process};
    return CLATCH_OK;
}

static clatch_status await_channel(const struct helper *helper, short event, int64_t deadline)
{
    for (int64_t milliseconds; (milliseconds = (deadline - clock_nanoseconds()) / 1000000) > 0;)
        if (poll(&(struct pollfd){.fd = (int)helper->channel, .events = event}, 1,
                 (int)milliseconds) > 0)
            return CLATCH_OK;
    kill(-(pid_t)helper->group, SIGKILL);
    return FAIL(CLATCH_ERROR_IO, "it did not answer");
}

clatch_status helper_send(const struct helper *helper, const void *bytes, size_t size,
                          int64_t deadline)
{
    for (size_t sent = 0; sent < size;) {
        TRY(await_channel(helper, POLLOUT, deadline));
        const ssize_t length =
            TEMP_FAILURE_RETRY(send((int)helper->channel, (const char *)bytes + sent, size - sent,
                                    MSG_NOSIGNAL | MSG_DONTWAIT));
        if (length < 0 && errno != EAGAIN)
            return FAIL(CLATCH_ERROR_IO, "it does not listen");
        sent += length > 0 ? (size_t)length : 0;
    }
    return CLATCH_OK;
}

clatch_status helper_receive(const struct helper *helper, char *bytes, size_t room, size_t *size,
                             int64_t deadline)
{
    TRY(await_channel(helper, POLLIN, deadline));
    const ssize_t length = TEMP_FAILURE_RETRY(read((int)helper->channel, bytes, room));
    if (length <= 0)
        return FAIL(CLATCH_ERROR_IO, "it gave no report");
    *size = (size_t)length;
    return CLATCH_OK;
}

void helper_end(struct helper *helper)
{
    if (!helper->process)
        return;
    /* Closing is not enough: a child that another thread forked may hold the channel open. */
    shutdown((int)helper->channel, SHUT_RDWR);
    close((int)helper->channel);
    /* This fails, and does no harm, in a host that reaps every child or ignores SIGCHLD. */
    TEMP_FAILURE_RETRY(waitpid((pid_t)helper->process, NULL, 0));
    *helper = (struct helper){0};
}

void close_inherited_files(void)
{
    DIR *files = opendir("/proc/self/fd");
    if (!files)
        return;
    for (const struct dirent *entry; (entry = readdir(files));) {
        const int file = (int)strtol(entry->d_name, NULL, 10);
        if (file > STDERR_FILENO && file != dirfd(files))
            close(file);
    }
    closedir(files);
}
