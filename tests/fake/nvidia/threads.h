/* Runs a launch's groups one by one, with each work-item as a coroutine. A warp runs for as long as
 * it can, and warps take turns in both orders, so that a missing barrier shows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LANES = 32,
    MOST_THREADS = 1024,
    MOST_SHARED_WORDS = 6,
    /* Kernels keep its addresses in 32 bits, and wgmma only the low 18. */
    SHARED_START = 1 << 30,
    MOST_SHARED_BYTES = 227 << 10,
};

struct grid {
    const char *name;
    void (*entry)(void **arguments);
    void **arguments;
    /* One of the kernel's __local arrays, or NULL. */
    const void *local;
    int groups, threads;
    size_t global_offset;
};

void run_grid(const struct grid *grid);

/* Ends the process, as the device would end the context. */
_Noreturn void fault(const char *what, const char *detail);

int thread_number(void);

/* A work-item that waits gives way until something has changed. */
void give_way(void);
void note_change(void);

/* A `count` of 0 means all work-items that have not ended. */
void arrive_at_barrier(int barrier, int count, bool waits);

typedef uint32_t lane_words[MOST_SHARED_WORDS];

/* Waits for all lanes to reach the same instruction, and returns the words of each. */
const lane_words *meet_warp(const void *instruction, const uint32_t *words, int count);

uint32_t declare_shared(uint32_t bytes);

/* Checks the bounds, and that the address is a multiple of `alignment`. */
void *shared_at(uint64_t address, uint32_t bytes, uint32_t alignment);
void *global_at(uint64_t address, uint32_t alignment);
