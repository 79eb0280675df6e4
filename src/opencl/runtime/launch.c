/* Enqueues a recipe's launches. */
#include "base/numbers.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/queue.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BUFFER_ARGUMENT = 2
};

struct bound_kernel {
    cl_kernel handle;
    /* A bit for each buffer argument that is already NULL. */
    unsigned absent;
};

static clatch_status find_kernel(clatch_queue *queue, const struct program *program,
                                 struct bound_kernel **kernel)
{
    if (program->number >= queue->kernel_count) {
        const size_t count = 2 * program->number + 16;
        struct bound_kernel *grown = realloc(queue->kernels, count * sizeof *grown);
        REQUIRE_MEMORY(grown);
        memset(grown + queue->kernel_count, 0, (count - queue->kernel_count) * sizeof *grown);
        queue->kernels = grown;
        queue->kernel_count = count;
    }
    *kernel = &queue->kernels[program->number];
    cl_int error = CL_SUCCESS;
    if (!(*kernel)->handle)
        (*kernel)->handle = queue->device->api->clCreateKernel(
            program->handle, program->variant.family->name, &error);
    return check_cl("clCreateKernel", error);
}

static clatch_status set_arguments(const clatch_queue *queue, struct bound_kernel *kernel,
                                   const struct launch *launch)
{
    const clatch_backend_device *device = queue->device;
    const struct kernel_family *family = launch->variant.family;
    const size_t layout_bytes = offsetof(kernel_layout, batch) +
                                (size_t)launch->variant.batch_axes * sizeof *launch->layout.batch;
    TRY(CALL_CL(device, clSetKernelArg, kernel->handle, 0, layout_bytes, &launch->layout));
    TRY(CALL_CL(device, clSetKernelArg, kernel->handle, 1, family->params_bytes, launch->params));
    for (unsigned i = 0; i < family->buffer_count; i++) {
        clatch_memory *memory = launch->buffers[i];
        if (!memory && kernel->absent >> i & 1)
            continue;
        const clatch_memory *bound = memory == scratch_memory ? queue->scratch : memory;
        kernel->absent &= ~(1U << i);
        TRY(set_memory_argument(device, kernel->handle, FIRST_BUFFER_ARGUMENT + i,
                                bound ? bound->info.kind : CLATCH_MEMORY_BUFFER,
                                bound ? bound->info.handle : NULL));
        kernel->absent |= (unsigned)!memory << i;
    }
    return CLATCH_OK;
}

static void drop_scratch(clatch_queue *queue)
{
    memory_release(queue->device, queue->scratch);
    queue->scratch = NULL;
}

static clatch_status reserve_scratch(clatch_queue *queue, int64_t bytes)
{
    if ((uint64_t)bytes <= (queue->scratch ? queue->scratch->info.bytes : 0))
        return CLATCH_OK;
    drop_scratch(queue);
    return memory_create_in(queue->device, CLATCH_MEMORY_BUFFER, (size_t)round_up(bytes, 1 << 20),
                            &queue->scratch);
}

static clatch_status enqueue(clatch_queue *queue, const struct launch *launch)
{
    struct bound_kernel *kernel;
    TRY(find_kernel(queue, launch->program, &kernel));
    TRY(set_arguments(queue, kernel, launch));
    const size_t local = (size_t)launch->variant.group, global = local * (size_t)launch->groups;
    return ENQUEUE(queue, launch->variant.family->name, clEnqueueNDRangeKernel, kernel->handle, 1,
                   NULL, &global, &local);
}

clatch_status launch_recipe(clatch_queue *queue, const struct recipe *recipe)
{
    TRY(check_not_lost(queue->device));
    TRY(reserve_scratch(queue, recipe->scratch_needed));
    for (size_t i = 0; i < recipe->count; i++) {
        const clatch_status status = enqueue(queue, &recipe->launches[i]);
        /* Drivers allocate lazily, so the scratch buffer may be what found no room. */
        if (status == CLATCH_ERROR_OUT_OF_MEMORY)
            drop_scratch(queue);
        TRY(status);
    }
    /* Self-tests run whenever a target is first used, and are not the caller's work. */
    if (!recipe->forced)
        atomic_fetch_add_explicit(&queue->device->launches, recipe->count, memory_order_relaxed);
    return CLATCH_OK;
}

void kernels_release(clatch_queue *queue)
{
    for (size_t i = 0; i < queue->kernel_count; i++)
        if (queue->kernels[i].handle)
            queue->device->api->clReleaseKernel(queue->kernels[i].handle);
    free(queue->kernels);
}
