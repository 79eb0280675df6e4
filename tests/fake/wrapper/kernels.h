/* Kernels, their arguments and their launches. */
#pragma once

#include "fake/wrapper/commands.h"

/* The parameters that say what to launch. */
#define RANGE                                                                     \
    cl_kernel id, cl_uint dimensions, const size_t *offset, const size_t *global, \
        const size_t *local
#define RANGE_PASSED id, dimensions, offset, global, local

/* A kernel with a copy of its arguments. */
struct launch;

cl_int launch_create(const struct queue *owner, RANGE, struct launch **made);
void launch_free(struct launch *launch);

/* For the time that it waits in a queue. */
void launch_begin(const struct launch *launch, struct queue *queue);
void launch_end(const struct launch *launch);

/* The host must still hold its kernel and its memory. */
void launch_require_live(const struct launch *launch);
void launch_run(const struct launch *launch);
