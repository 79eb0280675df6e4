/* A custom kernel may be a binary, and so can have no copy for each lane of lane.h. Where lanes are
 * needed, its launches on different queues take turns instead, unless their sizes are the same. */
#include "base/hash.h"
#include "opencl/runtime/custom.h"
#include "opencl/runtime/queue.h"

#include <stdlib.h>
#include <string.h>

/* The latest launch of a kernel with certain sizes on a queue. */
struct turn {
    struct turn *next;
    clatch_queue *queue;
    uint64_t name_hash;
    size_t sizes[2][3];
    clatch_fence *end;
};

static struct mutex lock;
static struct turn *turns;

static clatch_status enqueue(const struct custom_launch *launch)
{
    clatch_queue *queue = launch->queue;
    buffer_guard_enter(queue->device);
    const cl_int error = queue->device->api->clEnqueueNDRangeKernel(
        queue->handle, launch->kernel, (cl_uint)launch->dimensions, NULL, launch->global_size,
        launch->local_size, IN_TURN(queue));
    buffer_guard_leave(queue->device);
    if (error == CL_INVALID_WORK_GROUP_SIZE || error == CL_INVALID_WORK_ITEM_SIZE)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "the local size must divide the global size, be what the kernel requires, and "
                    "keep within its limit of at most %d work-items",
                    queue->device->group_limit);
    TRY(command_enqueued(queue, launch->name, check_cl("clEnqueueNDRangeKernel", error)));
    queue->device->launches++;
    return CLATCH_OK;
}

static void remove_turn(struct turn **link)
{
    struct turn *turn = *link;
    *link = turn->next;
    fence_release(turn->end);
    free(turn);
}

static void remove_ended_turns(void)
{
    for (struct turn **link = &turns; *link;)
        if (has_ended((*link)->queue->device, fence_handle((*link)->end)))
            remove_turn(link);
        else
            link = &(*link)->next;
}

static clatch_status take_turn(struct turn *turn, const struct custom_launch *launch)
{
    struct turn **replaced = NULL;
    remove_ended_turns();
    for (struct turn **link = &turns, *other; (other = *link); link = &other->next) {
        const bool has_same_sizes = memcmp(other->sizes, turn->sizes, sizeof turn->sizes) == 0;
        if (other->name_hash != turn->name_hash)
            continue;
        if (other->queue == turn->queue && has_same_sizes)
            replaced = link;
        if (other->queue == turn->queue || has_same_sizes)
            continue;
        if (other->queue->device->context == turn->queue->device->context)
            TRY(queue_wait(turn->queue, other->end));
        else /* A failure is for the other context to report. */
            fence_wait(other->end);
    }
    TRY(enqueue(launch));
    TRY(fence_create(turn->queue, &turn->end));
    if (replaced)
        remove_turn(replaced);
    turn->next = turns;
    turns = turn;
    return CLATCH_OK;
}

clatch_status enqueue_in_turn(const struct custom_launch *launch)
{
    if (!needs_lanes(launch->queue->device))
        return enqueue(launch);
    struct turn *turn = malloc(sizeof *turn);
    REQUIRE_MEMORY(turn);
    *turn = (struct turn){.queue = launch->queue,
                          .name_hash = hash_bytes(launch->name, strlen(launch->name))};
    for (int i = 0; i < launch->dimensions; i++) {
        turn->sizes[0][i] = launch->global_size[i];
        turn->sizes[1][i] = launch->local_size ? launch->local_size[i] : 0;
    }
    LOCK_SCOPE(&lock);
    const clatch_status status = take_turn(turn, launch);
    if (status != CLATCH_OK)
        free(turn);
    return status;
}

void turns_release(const clatch_queue *queue)
{
    if (!needs_lanes(queue->device))
        return;
    LOCK_SCOPE(&lock);
    for (struct turn **link = &turns; *link;)
        if ((*link)->queue == queue)
            remove_turn(link);
        else
            link = &(*link)->next;
}
