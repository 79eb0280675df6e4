/* The inside of a group. */
#pragma once

#include "core/stream/stream.h"

#include <clatch/group.h>

#define WORK_KIND_COUNT (CLATCH_WORK_CONV2D + 1)

struct division {
    double shares[CLATCH_MAX_GROUP_MEMBERS];
    bool is_fixed;
    /* The size of the job that the shares were measured on, or 0. */
    double measured_size;
};

struct clatch_group {
    size_t member_count;
    clatch_stream *members[CLATCH_MAX_GROUP_MEMBERS];
    atomic_uint_fast64_t bytes_copied, measurements;

    /* Guards the fields below, and is held throughout an op. */
    struct mutex lock;
    /* On the device that held the last op's tensors, or NULL. */
    clatch_stream *home;
    struct division divisions[WORK_KIND_COUNT];
};

/* Locks the group, or refuses. */
clatch_status group_enter(clatch_group *group);

/* Unlocks the group and passes `status` on. */
clatch_status group_leave(clatch_group *group, clatch_status status);

/* Weights are finite, not negative and not all 0. NULL stands for equal ones. */
void shares_from_weights(double *shares, const double *weights, size_t count);
