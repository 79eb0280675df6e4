/* Enqueues a recipe's launches. */
#ifndef CLATCH_OPENCL_LAUNCH_H
#define CLATCH_OPENCL_LAUNCH_H

#include "opencl/runtime/queue.h"

/* Every launch must have its program. */
clatch_status launch_recipe(clatch_queue *queue, const struct recipe *recipe);

void kernels_release(clatch_queue *queue);

#endif
