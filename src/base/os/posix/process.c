#include "base/os/process.h"

#include "base/error.h"
#include "base/os/environment.h"
#include "base/os/libraries.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

char **program_begin(char **arguments)
{
    return arguments;
}

int process_id(void)
{
    return getpid();
}

void process_become(char *const *arguments)
{
    execvp(arguments[0], arguments);
}

static clatch_status append(const char *variable, const char *entry)
{
    const char *earlier = environment_get(variable);
    char *value;
    if (asprintf(&value, "%s%s%s", earlier ? earlier : "", earlier && *earlier ? ":" : "", entry) <
        0)
        return FAIL_NO_HOST_MEMORY();
    const bool is_set = environment_set(variable, value);
    free(value);
    return is_set ? CLATCH_OK : FAIL_NO_HOST_MEMORY();
}

/* LD_PRELOAD ends a path at a space, which the list of folders does not. */
clatch_status process_preload(const void *address, const char *name)
{
    char path[PATH_BYTES];
    if (companion_find_beside(address, name, path) != CLATCH_OK)
        return FAIL(CLATCH_ERROR_IO, "%s: %s", name, error_message());
    if (strchr(path, ':'))
        return FAIL(CLATCH_ERROR_IO, "%s cannot be preloaded, as its path has a colon", path);
    if (!strchr(path, ' '))
        return append("LD_PRELOAD", path);
    strrchr(path, '/')[1] = '\0';
    TRY(append("LD_LIBRARY_PATH", path));
    return append("LD_PRELOAD", name);
}

void call_on_first_interrupt(void (*note)(int signal_number))
{
    const struct sigaction action = {.sa_handler = note, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
}

int terminal_columns(void)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    return isatty(STDERR_FILENO) ? window.ws_col : -1;
}
