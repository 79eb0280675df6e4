#include "base/os/process.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

int process_id(void)
{
    return getpid();
}

void process_become(char *const *arguments)
{
    execvp(arguments[0], arguments);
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
