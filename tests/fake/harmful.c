/* With driver.c, a driver that does what its file's name says, such as "crash-on-load.so". Each
 * load adds a byte to a file of the same name that ends in ".loads". */
#include "fake/driver.h"

#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char name[256];

static void ignore_signal(int number)
{
    (void)number;
}

static void meddle(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGINT, ignore_signal);
    signal(SIGTERM, ignore_signal);
    fesetround(FE_UPWARD);
    setlocale(LC_ALL, "C.UTF-8");
}

static void act(const char *moment)
{
    if (!strstr(name, moment))
        return;
    /* Two rivals crash only in one process, as drivers with clashing copies of LLVM do. */
    if (strstr(name, "crash") || (strstr(name, "rival") && getenv("FAKE_RIVAL"))) {
        puts("Output that must not reach the host");
        fflush(stdout);
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    if (strstr(name, "rival"))
        setenv("FAKE_RIVAL", "1", 1);
    if (strstr(name, "exit"))
        _exit(EXIT_SUCCESS);
    if (strstr(name, "meddle"))
        meddle();
    if (strstr(name, "hang")) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, NULL);
        /* Bounded, in case nothing kills it. */
        sleep(120);
    }
}

__attribute__((constructor)) static void load(void)
{
    Dl_info self;
    char log_path[4096];
    dladdr(name, &self);
    snprintf(name, sizeof name, "%s", basename(self.dli_fname));
    snprintf(log_path, sizeof log_path, "%s.loads", self.dli_fname);
    FILE *log = fopen(log_path, "ae");
    if (log) {
        fputc('.', log);
        fclose(log);
    }
    act("-on-load");
    fake_driver_configure(
        &(struct fake_driver){.on_call = act, .platforms = {{name, .devices = {{.name = "GPU"}}}}});
}
