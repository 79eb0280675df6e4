#include "base/os/threads.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

static_assert(sizeof(pthread_mutex_t) <= sizeof(struct mutex), "a mutex has too little room");
static_assert(sizeof(sem_t) <= sizeof(struct semaphore), "a semaphore has too little room");

void mutex_lock(struct mutex *mutex)
{
    pthread_mutex_lock((pthread_mutex_t *)mutex);
}

void mutex_unlock(struct mutex *mutex)
{
    pthread_mutex_unlock((pthread_mutex_t *)mutex);
}

void semaphore_init(struct semaphore *semaphore)
{
    sem_init((sem_t *)semaphore, 0, 0);
}

void semaphore_post(struct semaphore *semaphore)
{
    sem_post((sem_t *)semaphore);
}

void semaphore_wait(struct semaphore *semaphore)
{
    TEMP_FAILURE_RETRY(sem_wait((sem_t *)semaphore));
}

bool semaphore_try_wait(struct semaphore *semaphore)
{
    return sem_trywait((sem_t *)semaphore) == 0;
}

void run_once(struct once *state, void (*run)(void))
{
    pthread_once((pthread_once_t *)state, run);
}

bool thread_start(struct thread *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create((pthread_t *)thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void thread_join(struct thread thread)
{
    pthread_join((pthread_t)thread.opaque, NULL);
}

bool call_after_fork(void (*note)(void))
{
    return pthread_atfork(NULL, NULL, note) == 0;
}
