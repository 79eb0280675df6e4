/* A recipe is the launches that carry out some tasks. ops/ writes it in full before any launch is
 * enqueued, so that a task which the device refuses has changed nothing. A plan keeps one. */
#pragma once

#include "common/params.h"
#include "opencl/runtime/program.h"

/* What is left of the 1 KiB of kernel arguments that OpenCL 1.2 promises. */
#define MAX_PARAMS_BYTES (1024 - sizeof(kernel_layout) - MAX_KERNEL_BUFFERS * sizeof(cl_ulong))

struct launch {
    struct variant variant;
    const struct program *program;
    /* The innermost one that added it. */
    const struct target *target;
    /* It lasts only while the recipe is being written. */
    const clatch_task *task;
    /* It joins no chain, though others of its family may. */
    bool stays_apart;
    /* The first launch of a chain has its length and, if the chain is used, its program. */
    const struct program *chain;
    int link_count;
    /* In a chain, it waits for this many from the start. */
    int awaited_links;
    /* As in struct ptx_link. */
    uint32_t buffer_places;
    int64_t groups;
    /* The groups of each piece, or 0 if it runs whole; and its estimated work. See watchdog.h. */
    int64_t piece_groups;
    double work;
    clatch_memory *buffers[MAX_KERNEL_BUFFERS];
    /* The family's own struct: see launch_params. */
    _Alignas(int64_t) char params[MAX_PARAMS_BYTES];
    kernel_layout layout;
};

struct recipe {
    clatch_backend_device *device;
    struct launch *launches;
    size_t count, capacity;
    /* Scratch memory lasts for one task. */
    int64_t scratch_used, scratch_needed;
    /* The device's limit, until a kernel turns out to have a lower one. */
    int group_limit;
    /* For the variants of its launches; see lane.h. */
    int lane;
    /* The task's lanes, and the target that is adding launches; see targets.h. */
    const struct target *lanes, *target;
    /* The task has failed on the device's tiers. */
    bool is_portable;
    /* See is_bound_by_launches. */
    bool wants_chains;
    /* It tries out a recorder. */
    bool is_trial;
    /* Targets that have had no self-test are taken to pass. */
    bool trusts_targets;
    /* What a self-test or the tuner wants in place of the device's tiers and sizes, or NULL. */
    const struct forced *forced;
    /* Or NULL. While it has deferrals, launches lack programs and self-tests have not run. */
    struct workshop *workshop;
};

/* Stands for the queue's scratch buffer among a launch's buffers. */
extern clatch_memory *const scratch_memory;

/* Empties the recipe but keeps its allocation. What is added next is for that queue. */
void recipe_reset(struct recipe *recipe, clatch_queue *queue);
void recipe_free(struct recipe *recipe);

/* Takes back what was added since the copy was made. */
static inline void recipe_rewind(struct recipe *recipe, const struct recipe *before)
{
    recipe->count = before->count;
    recipe->scratch_used = before->scratch_used;
    recipe->scratch_needed = before->scratch_needed;
}

/* Adds a launch whose buffers and layout are the task's operands, and whose parameters are zeros.
 * The pointer lasts until the next launch is added. A layout has only MAX_OPERANDS places, and a
 * task that uses a later one is refused. */
clatch_status recipe_add(struct recipe *recipe, const struct kernel_family *family,
                         const clatch_task *task, int group, struct launch **launch);

/* How many launches are enqueued with that one, as a chain's links are. */
static inline size_t launches_joined(const struct launch *launch)
{
    return launch->chain ? (size_t)launch->link_count : 1;
}

/* Adds to one of the device's counters. Self-tests and trials are not the caller's work. */
static inline void launches_count(const struct recipe *recipe, atomic_uint_fast64_t *counter,
                                  size_t count)
{
    if (!recipe->forced && !recipe->is_trial)
        atomic_fetch_add_explicit(counter, count, memory_order_relaxed);
}

/* The offset of `bytes` of scratch memory. */
int64_t recipe_scratch(struct recipe *recipe, int64_t bytes);

/* The family's `params_bytes`, for its chooser to fill. */
static inline void *launch_params(struct launch *launch)
{
    return launch->params;
}

static inline void define(struct launch *launch, const char *name, int64_t value)
{
    struct variant *variant = &launch->variant;
    variant->defines[variant->define_count++] = (struct define){name, value, NULL};
}
