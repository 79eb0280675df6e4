#include "opencl/runtime/timeline.h"

#include "base/numbers.h"
#include "base/os/clocks.h"
#include "opencl/runtime/queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct traced_command {
    cl_event event;
    int64_t enqueued;
    char name[112];
};

void timeline_add(clatch_queue *queue, const char *name, cl_event event)
{
    struct timeline *timeline = &queue->timeline;
    const int64_t now = clock_nanoseconds();
    if (timeline->count == timeline->capacity)
        timeline_report(queue);
    if (timeline->count == timeline->capacity) {
        const size_t capacity = 2 * timeline->capacity + 256;
        struct traced_command *grown = realloc(timeline->commands, capacity * sizeof *grown);
        if (!grown)
            return;
        timeline->commands = grown;
        timeline->capacity = capacity;
    }
    if (queue->device->api->clRetainEvent(event) != CL_SUCCESS)
        return;
    struct traced_command *command = &timeline->commands[timeline->count++];
    command->event = event;
    command->enqueued = now;
    snprintf(command->name, sizeof command->name, "%s", name);
}

static bool read_time(const clatch_queue *queue, cl_event event, cl_profiling_info name,
                      int64_t *time)
{
    return queue->device->api->clGetEventProfilingInfo(event, name, sizeof *time, time, NULL) ==
           CL_SUCCESS;
}

/* The host reads its clock some time after the driver has queued a command, so the least difference
 * is the truest. */
static void refine_offset(clatch_queue *queue, const struct traced_command *command)
{
    struct timeline *timeline = &queue->timeline;
    int64_t queued;
    if (!read_time(queue, command->event, CL_PROFILING_COMMAND_QUEUED, &queued))
        return;
    const int64_t offset = command->enqueued - queued;
    timeline->offset = timeline->has_offset ? min_i64(timeline->offset, offset) : offset;
    timeline->has_offset = true;
}

static void report(clatch_queue *queue, const struct traced_command *command)
{
    struct timeline *timeline = &queue->timeline;
    const clatch_backend_config *config = queue->device->config;
    int64_t start, end;
    if (!read_time(queue, command->event, CL_PROFILING_COMMAND_START, &start) ||
        !read_time(queue, command->event, CL_PROFILING_COMMAND_END, &end))
        return;
    const int64_t shown = max_i64(start + timeline->offset, timeline->reported_until);
    timeline->reported_until = shown + max_i64(0, end - start);
    config->trace(config->trace_user_data, queue->device->info.id, queue, command->name, shown,
                  timeline->reported_until);
}

void timeline_report(clatch_queue *queue)
{
    struct timeline *timeline = &queue->timeline;
    size_t ended = 0;
    while (ended < timeline->count && has_ended(queue->device, timeline->commands[ended].event))
        refine_offset(queue, &timeline->commands[ended++]);
    if (ended == 0)
        return;
    for (size_t i = 0; i < ended; i++) {
        report(queue, &timeline->commands[i]);
        queue->device->api->clReleaseEvent(timeline->commands[i].event);
    }
    timeline->count -= ended;
    memmove(timeline->commands, timeline->commands + ended,
            timeline->count * sizeof *timeline->commands);
}

void timeline_release(clatch_queue *queue)
{
    for (size_t i = 0; i < queue->timeline.count; i++)
        queue->device->api->clReleaseEvent(queue->timeline.commands[i].event);
    free(queue->timeline.commands);
}
