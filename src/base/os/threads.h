#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros is an unlocked mutex. It needs no release. */
struct mutex {
    uint64_t opaque[6];
};

void mutex_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);

static inline void mutex_end_scope(struct mutex *const *held)
{
    mutex_unlock(*held);
}

/* Holds the mutex until the enclosing block is left, by whatever way. */
#define LOCK_SCOPE(held)                                                                          \
    struct mutex *const held_in_scope __attribute__((cleanup(mutex_end_scope), unused)) = (held); \
    mutex_lock(held_in_scope)

struct semaphore {
    uint64_t opaque[4];
};

/* Its count starts at 0. It needs no release. */
void semaphore_init(struct semaphore *semaphore);
void semaphore_post(struct semaphore *semaphore);
void semaphore_wait(struct semaphore *semaphore);
bool semaphore_try_wait(struct semaphore *semaphore);

struct once {
    uintptr_t opaque;
};

/* `state` starts as zeros. All callers return after the one call of `run`. */
void run_once(struct once *state, void (*run)(void));

struct thread {
    uintptr_t opaque;
};

/* The thread blocks every signal, so that the host's signals go to the host's threads. */
bool thread_start(struct thread *thread, void *(*run)(void *), void *argument);
void thread_join(struct thread thread);

/* Has `note` called in each child that the process forks. */
bool call_after_fork(void (*note)(void));
