#include "base/os/sandbox.h"

#include "base/error.h"
#include "base/os/clocks.h"

#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void become_child(const sigset_t *signals)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigprocmask(SIG_UNBLOCK, signals, NULL);
    dup2(STDERR_FILENO, STDOUT_FILENO);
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

enum sandbox_end sandbox_run(const struct sandbox *sandbox, void **shared)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *shared = mmap(NULL, sandbox->shared_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
                   -1, 0);
    const pid_t child = *shared == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        become_child(&signals);
        sandbox->work(*shared, sandbox->arguments);
    }
    if (child <= 0)
        return SANDBOX_NOT_STARTED;
    /* Here too, since the time may be up before the child has run at all. */
    setpgid(child, child);

    siginfo_t end;
    const bool has_ended =
        wait_for_end(child, &signals, sandbox->milliseconds * INT64_C(1000000), &end);
    kill(-child, SIGKILL);
    /* A process that is stuck in the kernel never dies, so the wait for it is short. */
    if (has_ended || wait_for_end(child, &signals, 100000000, &(siginfo_t){0}))
        waitpid(child, NULL, 0);
    if (!has_ended)
        return SANDBOX_TIMED_OUT;
    return end.si_code == CLD_EXITED
               ? FAIL(SANDBOX_ENDED, "it exited with status %d", end.si_status)
               : FAIL(SANDBOX_ENDED, "it crashed (%s)", strsignal(end.si_status));
}
