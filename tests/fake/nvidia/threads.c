/* The checked longjmp refuses to change stacks. */
#undef _FORTIFY_SOURCE
#include "fake/nvidia/threads.h"

#include <clatch/clatch.h>

#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    /* Not a power of two, or all stacks would meet in the cache. */
    STACK_BYTES = (128 << 10) + 320,
    BARRIERS = 16,
    POISON = 0xff,
};

struct meeting {
    int count, round;
};

static struct thread {
    jmp_buf place;
    bool exists, has_ended;
} threads[MOST_THREADS];

/* A lane may post for the next meeting while others still read from the last. */
static struct warp {
    struct meeting meeting;
    const void *instruction;
    lane_words words[2][LANES];
} warps[MOST_THREADS / LANES];

static struct meeting barriers[BARRIERS];
static const struct grid *running;
static jmp_buf scheduler;
static int group, current, living;
static uint64_t changes;
static char *shared;
static uint32_t shared_bytes;

void fault(const char *what, const char *detail)
{
    (void)fprintf(stderr, "%s, group %d, work-item %d: %s%s\n", running->name, group, current, what,
                  detail);
    abort();
}

int thread_number(void)
{
    return current;
}

void give_way(void)
{
    if (!_setjmp(threads[current].place))
        _longjmp(scheduler, 1);
}

void note_change(void)
{
    changes++;
}

static void end_if_complete(struct meeting *meeting, int count)
{
    changes++;
    if (meeting->count >= count)
        *meeting = (struct meeting){0, meeting->round + 1};
}

static void attend(struct meeting *meeting, int count, bool waits)
{
    const int round = meeting->round;
    meeting->count++;
    end_if_complete(meeting, count);
    while (waits && meeting->round == round)
        give_way();
    changes++;
}

void arrive_at_barrier(int barrier, int count, bool waits)
{
    attend(&barriers[barrier], count ? count : living, waits);
}

const lane_words *meet_warp(const void *instruction, const uint32_t *words, int count)
{
    struct warp *warp = &warps[current / LANES];
    lane_words *all = warp->words[warp->meeting.round % 2];
    for (int i = 0; i < count; i++)
        all[current % LANES][i] = words[i];
    if (warp->meeting.count && warp->instruction != instruction)
        fault("a warp's lanes wait at different instructions", "");
    warp->instruction = instruction;
    attend(&warp->meeting, LANES, true);
    return (const lane_words *)all;
}

static void *pointer_to(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

uint32_t declare_shared(uint32_t bytes)
{
    if (!shared)
        shared = mmap(pointer_to(SHARED_START), MOST_SHARED_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (shared == MAP_FAILED || bytes > MOST_SHARED_BYTES)
        fault("there is no room for its shared memory", "");
    if (!shared_bytes)
        memset(shared, POISON, bytes);
    shared_bytes = bytes;
    return SHARED_START;
}

void *global_at(uint64_t address, uint32_t alignment)
{
    if (address % alignment)
        fault("an address is not aligned", "");
    return pointer_to(address);
}

void *shared_at(uint64_t address, uint32_t bytes, uint32_t alignment)
{
    /* It is then the low half of an address in a __local array. */
    if (!shared_bytes)
        return global_at(((uint64_t)(uintptr_t)running->local >> 32 << 32) + address, alignment);
    if (address < SHARED_START || address + bytes > SHARED_START + shared_bytes)
        fault("an address is outside its shared memory", "");
    return global_at(address, alignment);
}

static void serve(void)
{
    for (;;) {
        running->entry(running->arguments);
        threads[current].has_ended = true;
        end_if_complete(&barriers[0], --living);
        give_way();
    }
}

/* After the start, _longjmp switches without setcontext's system call. */
static void resume(void)
{
    if (_setjmp(scheduler))
        return;
    if (threads[current].exists)
        _longjmp(threads[current].place, 1);
    threads[current].exists = true;
    static char stacks[MOST_THREADS][STACK_BYTES];
    ucontext_t start;
    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = stacks[current], .ss_size = STACK_BYTES};
    makecontext(&start, serve, 0);
    setcontext(&start);
}

static void run_warp(int warp)
{
    for (uint64_t seen = changes - 1; seen != changes;) {
        seen = changes;
        for (current = warp * LANES; current < running->threads && current / LANES == warp;
             current++)
            if (!threads[current].has_ended)
                resume();
    }
}

static void run_group(void)
{
    const int warp_count = (running->threads + LANES - 1) / LANES;
    memset(barriers, 0, sizeof barriers);
    shared_bytes = 0;
    for (living = 0; living < running->threads; living++)
        threads[living].has_ended = false;
    while (living) {
        const uint64_t before = changes;
        for (int turn = 0; turn < warp_count; turn++)
            run_warp(group % 2 ? warp_count - 1 - turn : turn);
        if (changes == before)
            fault("all work-items wait for each other", "");
    }
}

void run_grid(const struct grid *grid)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    running = grid;
    for (group = 0; group < grid->groups; group++)
        run_group();
    pthread_mutex_unlock(&lock);
}

/* translate.py turns LLVM's intrinsics into calls of these. */
#define INTRINSIC(type, name)          \
    CLATCH_API type nvvm_##name(void); \
    type nvvm_##name(void)

INTRINSIC(int, tid_x)
{
    return current;
}

INTRINSIC(int, ctaid_x)
{
    return group;
}

INTRINSIC(int, ntid_x)
{
    return running->threads;
}

INTRINSIC(int, nctaid_x)
{
    return running->groups;
}

/* libclc has no get_global_offset for NVIDIA, so translate.py calls this for it. */
INTRINSIC(size_t, global_offset)
{
    return running->global_offset;
}

INTRINSIC(void, barrier0)
{
    arrive_at_barrier(0, 0, true);
}
