/* A command queue that runs its work in order, with what that work needs on the side. */
#pragma once

#include "opencl/runtime/buffer_guard.h"
#include "opencl/runtime/events.h"
#include "opencl/runtime/lane.h"
#include "opencl/runtime/recipe.h"
#include "opencl/runtime/timeline.h"
#include "opencl/runtime/transfer.h"

struct clatch_queue {
    clatch_backend_device *device;
    clatch_queue *next_of_device;
    cl_command_queue handle;
    /* On a host's out-of-order queue, each command waits for the `last`. A traced queue needs each
     * command's event too. Both get it in `newest`. */
    bool is_out_of_order, is_traced;
    cl_event last, newest;
    bool has_properties;
    struct lane lane;
    struct timeline timeline;
    struct staging_lane staging[STAGING_LANES];
    /* Kernel objects hold their arguments, so each queue has its own, by program number. */
    struct bound_kernel *kernels;
    size_t kernel_count;
    clatch_memory *scratch;
    /* What the links of chains count in, and its value once those enqueued so far have ended. */
    clatch_memory *counter;
    uint32_t counted;
    /* At least the work that was enqueued since the last flush; see watchdog.h. */
    double unflushed_work;
    /* Of its plans, and of released ones that may still be playing; see replay.h. */
    struct recording *recordings;
    /* Waits for other contexts. */
    struct bridge *bridges;
    /* Reused by every task that runs at once. */
    struct recipe recipe;
};

clatch_status queue_create(clatch_backend_device *device, clatch_queue **queue);
clatch_status queue_create_timed(clatch_backend_device *device, clatch_queue **queue);
clatch_status queue_adopt(clatch_backend_device *device, void *handle, clatch_queue **queue);
void queue_release(clatch_queue *queue);
clatch_status queue_flush(clatch_queue *queue);
clatch_status queue_finish(clatch_queue *queue);

/* Flushes the queue and waits for one of its events. */
clatch_status queue_await(clatch_queue *queue, cl_event event);

/* An event that completes when the queue's work so far has. The caller releases it. */
clatch_status queue_mark(clatch_queue *queue, cl_event *event);

clatch_status queue_wait_for_handles(clatch_queue *queue, size_t count, void *const *handles);

/* A marker's event. */
struct clatch_fence {
    clatch_backend_device *device;
    cl_event event;
};

clatch_status fence_create(clatch_queue *queue, clatch_fence **fence);
void fence_release(clatch_fence *fence);
clatch_status fence_wait(clatch_fence *fence);
clatch_status fence_query(clatch_fence *fence, int *done);
clatch_status fence_time(const clatch_fence *fence, int64_t *time);
void *fence_handle(const clatch_fence *fence);
clatch_status queue_wait(clatch_queue *queue, clatch_fence *fence);

clatch_status queue_wait_across(clatch_queue *queue, clatch_fence *fence);
/* Frees the queue's bridges that have opened, or waits for all and frees them. */
void bridges_collect(clatch_queue *queue, bool waits);

/* Every launch must have its program. */
clatch_status launch_recipe(clatch_queue *queue, const struct recipe *recipe);
/* The same in parts: once, and then for the launches from `first` up to `end`. */
clatch_status launches_prepare(clatch_queue *queue, const struct recipe *recipe);
clatch_status launch_between(clatch_queue *queue, const struct recipe *recipe, size_t first,
                             size_t end);
/* A new kernel with the arguments of a prepared launch. The caller releases any that it gets. */
clatch_status launch_make_kernel(const clatch_queue *queue, const struct launch *launch,
                                 cl_kernel *made);
void kernels_release(clatch_queue *queue);

static inline bool queue_keeps_events(const clatch_queue *queue)
{
    return queue->is_out_of_order || queue->is_traced;
}

#define WAIT_LIST(queue) (queue)->last != NULL, (queue)->last ? &(queue)->last : NULL

/* The wait list and the event of a command, whose status must then go through command_enqueued. */
#define IN_TURN(queue) WAIT_LIST(queue), queue_keeps_events(queue) ? &(queue)->newest : NULL

/* Takes over a command's event, and releases it unless the queue needs it. */
void keep_event(clatch_queue *queue, const char *name, cl_event event);

static inline clatch_status command_enqueued(clatch_queue *queue, const char *name,
                                             clatch_status status)
{
    if (status == CLATCH_OK && queue_keeps_events(queue))
        keep_event(queue, name, queue->newest);
    return status;
}

/* Calls a clEnqueue function with the arguments between its queue and its wait list. */
#define ENQUEUE(queue, name, function, ...) \
    command_enqueued(                       \
        queue, name,                        \
        CALL_CL_GUARDED((queue)->device, function, (queue)->handle, __VA_ARGS__, IN_TURN(queue)))
