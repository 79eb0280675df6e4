/* Enqueues a recipe's launches. */
#include "base/numbers.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/queue.h"
#include "opencl/runtime/replay.h"
#include "opencl/runtime/watchdog.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_BUFFER_ARGUMENT = 2
};

struct bound_kernel {
    cl_kernel handle;
    /* A bit for each buffer argument that is already NULL. */
    uint64_t absent;
};

static clatch_status create_kernel(const clatch_queue *queue, const struct program *program,
                                   cl_kernel *kernel)
{
    cl_int error;
    *kernel =
        queue->device->api->clCreateKernel(program->handle, program->variant.family->name, &error);
    return check_cl("clCreateKernel", error);
}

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
    return (*kernel)->handle ? CLATCH_OK : create_kernel(queue, program, &(*kernel)->handle);
}

static clatch_status set_buffer(const clatch_queue *queue, struct bound_kernel *kernel,
                                cl_uint index, const clatch_memory *memory)
{
    if (!memory && kernel->absent >> index & 1)
        return CLATCH_OK;
    const clatch_memory *bound = memory == scratch_memory ? queue->scratch : memory;
    kernel->absent &= ~(UINT64_C(1) << index);
    TRY(set_memory_argument(queue->device, kernel->handle, index,
                            bound ? bound->info.kind : CLATCH_MEMORY_BUFFER,
                            bound ? bound->info.handle : NULL));
    kernel->absent |= (uint64_t)!memory << index;
    return CLATCH_OK;
}

static clatch_status set_values(const clatch_queue *queue, const struct bound_kernel *kernel,
                                cl_uint index, const struct launch *launch)
{
    TRY(CALL_CL(queue->device, clSetKernelArg, kernel->handle, index,
                layout_bytes(&launch->variant), &launch->layout));
    return CALL_CL(queue->device, clSetKernelArg, kernel->handle, index + 1,
                   launch->variant.family->params_bytes, launch->params);
}

static clatch_status set_arguments(const clatch_queue *queue, struct bound_kernel *kernel,
                                   const struct launch *launch)
{
    TRY(set_values(queue, kernel, 0, launch));
    for (unsigned i = 0; i < launch->variant.family->buffer_count; i++)
        TRY(set_buffer(queue, kernel, FIRST_BUFFER_ARGUMENT + i, launch->buffers[i]));
    return CLATCH_OK;
}

static void drop_scratch(clatch_queue *queue)
{
    replays_forget_scratch(queue);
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

static clatch_status start(clatch_queue *queue, const struct bound_kernel *kernel,
                           const struct variant *variant, int64_t first, int64_t groups)
{
    const size_t local = (size_t)variant->group, global = local * (size_t)groups;
    const size_t offset = local * (size_t)first;
    return ENQUEUE(queue, variant->family->name, clEnqueueNDRangeKernel, kernel->handle, 1,
                   first ? &offset : NULL, &global, &local);
}

static clatch_status start_pieces(clatch_queue *queue, const struct bound_kernel *kernel,
                                  const struct launch *launch)
{
    for (int64_t first = 0; first < launch->groups; first += launch->piece_groups) {
        const int64_t groups = min_i64(launch->piece_groups, launch->groups - first);
        TRY(watchdog_admit(queue, launch->work * (double)groups / (double)launch->groups));
        TRY(start(queue, kernel, &launch->variant, first, groups));
    }
    return CLATCH_OK;
}

static clatch_status enqueue(clatch_queue *queue, const struct launch *launch)
{
    struct bound_kernel *kernel;
    TRY(find_kernel(queue, launch->program, &kernel));
    TRY(set_arguments(queue, kernel, launch));
    if (launch->piece_groups)
        return start_pieces(queue, kernel, launch);
    TRY(watchdog_admit(queue, launch->work));
    return start(queue, kernel, &launch->variant, 0, launch->groups);
}

static clatch_status open_counter(clatch_queue *queue)
{
    clatch_memory *counter;
    TRY(memory_create_in(queue->device, CLATCH_MEMORY_BUFFER, sizeof queue->counted, &counter));
    const clatch_status status =
        transfer_write(queue, counter, 0, &queue->counted, sizeof queue->counted);
    if (status == CLATCH_OK)
        queue->counter = counter;
    else
        memory_release(queue->device, counter);
    return status;
}

/* The counter is never reset, and may wrap. */
static clatch_status enqueue_chain(clatch_queue *queue, const struct launch *links)
{
    struct bound_kernel *kernel;
    if (!queue->counter)
        TRY(open_counter(queue));
    TRY(find_kernel(queue, links->chain, &kernel));
    const int awaited = links[links->link_count - 1].awaited_links;
    chain_params params = {0};
    const clatch_memory *buffers[MOST_CHAIN_BUFFERS] = {queue->counter};
    unsigned buffer_count = 1;
    uint32_t groups = 0;
    double work = 0;
    for (int i = 0; i < links->link_count; groups += (uint32_t)links[i++].groups) {
        work += links[i].work;
        params.links[i].first_group = groups;
        params.links[i].waits = links[i].awaited_links > 0;
        params.links[i].goal = queue->counted + params.links[links[i].awaited_links].first_group;
        params.links[i].is_awaited = i < awaited;
        TRY(set_values(queue, kernel, 1 + 2 * i, &links[i]));
        for (unsigned own = 0; own < links[i].variant.family->buffer_count; own++)
            if ((links[i].buffer_places >> 4 * own & 15) == buffer_count)
                buffers[buffer_count++] = links[i].buffers[own];
    }
    TRY(CALL_CL(queue->device, clSetKernelArg, kernel->handle, 0, sizeof params, &params));
    for (unsigned i = 0; i < buffer_count; i++)
        TRY(set_buffer(queue, kernel, 1 + 2 * links->link_count + i, buffers[i]));
    TRY(watchdog_admit(queue, work));
    TRY(start(queue, kernel, &links->chain->variant, 0, groups));
    queue->counted += params.links[awaited].first_group;
    return CLATCH_OK;
}

clatch_status launches_prepare(clatch_queue *queue, const struct recipe *recipe)
{
    TRY(check_not_lost(queue->device));
    return reserve_scratch(queue, recipe->scratch_needed);
}

clatch_status launch_between(clatch_queue *queue, const struct recipe *recipe, size_t first,
                             size_t end)
{
    size_t count = 0;
    for (size_t i = first; i < end; i += launches_joined(&recipe->launches[i])) {
        const struct launch *launch = &recipe->launches[i];
        const clatch_status status =
            launch->chain ? enqueue_chain(queue, launch) : enqueue(queue, launch);
        /* Drivers allocate lazily, so the scratch buffer may be what found no room. */
        if (status == CLATCH_ERROR_OUT_OF_MEMORY)
            drop_scratch(queue);
        TRY(status);
        count += launch->piece_groups ? (size_t)ceil_div(launch->groups, launch->piece_groups) : 1;
    }
    launches_count(recipe, &queue->device->launches, count);
    return CLATCH_OK;
}

clatch_status launch_recipe(clatch_queue *queue, const struct recipe *recipe)
{
    TRY(launches_prepare(queue, recipe));
    return launch_between(queue, recipe, 0, recipe->count);
}

clatch_status launch_make_kernel(const clatch_queue *queue, const struct launch *launch,
                                 cl_kernel *made)
{
    TRY(create_kernel(queue, launch->program, made));
    return set_arguments(queue, &(struct bound_kernel){.handle = *made}, launch);
}

void kernels_release(clatch_queue *queue)
{
    for (size_t i = 0; i < queue->kernel_count; i++)
        if (queue->kernels[i].handle)
            queue->device->api->clReleaseKernel(queue->kernels[i].handle);
    free(queue->kernels);
}
