/* A custom kernel may be a binary, and so can have no copy for each lane of lane.h. Where lanes are
 * needed, its launches on different queues take turns instead, unless their sizes are the same. */
#ifndef CLATCH_OPENCL_CUSTOM_TURNS_H
#define CLATCH_OPENCL_CUSTOM_TURNS_H

#include "opencl/runtime/device.h"

struct turn;

/* Orders the queue after the launches that this one must not meet. Unless it fails, turn_end must
 * follow. `local_size` may be NULL. */
clatch_status turn_begin(clatch_queue *queue, const char *kernel, int dimensions,
                         const size_t *global_size, const size_t *local_size, struct turn **turn);

/* Takes the status of the launch, and gives it back unless it fails itself. */
clatch_status turn_end(struct turn *turn, clatch_status status);

/* For a queue whose work has all ended. */
void turns_release(const clatch_queue *queue);

#endif
