#include "base/os/threads.h"

#include "base/os/arithmetic.h"

#include <assert.h>
#include <process.h>
#include <stdlib.h>
#include <windows.h>

/* A semaphore of the kernel's would need a release. */
struct counter {
    SRWLOCK lock;
    CONDITION_VARIABLE raised;
    uint64_t count;
};

static_assert(sizeof(struct counter) <= sizeof(struct semaphore),
              "a semaphore has too little room");

void mutex_lock(struct mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void mutex_unlock(struct mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void semaphore_init(struct semaphore *semaphore)
{
    *(struct counter *)semaphore = (struct counter){SRWLOCK_INIT, CONDITION_VARIABLE_INIT, 0};
}

/* It wakes under the lock, since the waiter may free the semaphore as soon as it has passed. */
void semaphore_post(struct semaphore *semaphore)
{
    struct counter *counter = (struct counter *)semaphore;
    AcquireSRWLockExclusive(&counter->lock);
    counter->count++;
    WakeConditionVariable(&counter->raised);
    ReleaseSRWLockExclusive(&counter->lock);
}

static bool take(struct counter *counter, bool waits)
{
    AcquireSRWLockExclusive(&counter->lock);
    while (waits && !counter->count)
        SleepConditionVariableSRW(&counter->raised, &counter->lock, INFINITE, 0);
    const bool has_one = counter->count > 0;
    counter->count -= has_one;
    ReleaseSRWLockExclusive(&counter->lock);
    return has_one;
}

void semaphore_wait(struct semaphore *semaphore)
{
    take((struct counter *)semaphore, true);
}

bool semaphore_try_wait(struct semaphore *semaphore)
{
    return take((struct counter *)semaphore, false);
}

void run_once(struct once *state, void (*run)(void))
{
    BOOL is_first;
    if (InitOnceBeginInitialize((INIT_ONCE *)state, 0, &is_first, NULL) && is_first) {
        run();
        InitOnceComplete((INIT_ONCE *)state, 0, NULL);
    }
}

struct start {
    void *(*run)(void *);
    void *argument;
};

/* Threads inherit no floating-point mode. */
static unsigned WINAPI begin(void *given)
{
    const struct start start = *(struct start *)given;
    free(given);
    arithmetic_reset();
    start.run(start.argument);
    return 0;
}

/* The host's default for a stack may be 1 MiB. */
bool thread_start(struct thread *thread, void *(*run)(void *), void *argument)
{
    const unsigned stack_bytes = 8 << 20;
    struct start *start = malloc(sizeof *start);
    if (!start)
        return false;
    *start = (struct start){run, argument};
    thread->opaque =
        _beginthreadex(NULL, stack_bytes, begin, start, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!thread->opaque)
        free(start);
    return thread->opaque != 0;
}

void thread_join(struct thread thread)
{
    HANDLE handle = (HANDLE)thread.opaque; /* NOLINT(performance-no-int-to-ptr) */
    WaitForSingleObject(handle, INFINITE);
    CloseHandle(handle);
}

/* No process forks here. */
bool call_after_fork(void (*note)(void))
{
    (void)note;
    return true;
}
