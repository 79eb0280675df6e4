/* What the benchmarks against plain OpenCL share. Any failure ends the program. */
#pragma once

#include <clatch/clatch.h>
#include <clatch/loader.h>

#include <stdbool.h>

/* The device that CLATCH_DEVICE names, or the best OpenCL one, opened in both ways. */
struct rivals {
    clatch_device *device;
    clatch_stream *stream;
    const clatch_cl_api *cl;
    cl_device_id cl_device;
    cl_context cl_context;
    cl_command_queue cl_queue;
};

struct rivals rivals_open(void);

void require(bool holds, const char *what);
void require_ok(clatch_status status);

/* Seeded values from -1 to 1. The caller frees them. */
float *random_floats(size_t count);

cl_mem plain_buffer(const struct rivals *rivals, float *values, size_t count);

/* Enqueues one piece of work on one side. */
typedef void work_fn(const struct rivals *rivals, void *state);

/* Median seconds for one piece, Clatch's first. The sides take turns, `count` pieces at a time.
 * With `host_only`, the clock stops when the last piece is enqueued. */
void race(const struct rivals *rivals, work_fn *ours, work_fn *theirs, void *state, int count,
          bool host_only, double seconds[2]);
