/* The calls on queues and events. */
#include "fake/wrapper/commands.h"

static void destroy_queue(void *self)
{
    let_go(((struct queue *)self)->device);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *error)
{
    ENTER_CREATING(error);
    struct context *owner = object_check(context, KIND_CONTEXT);
    struct queue *queue = object_create(KIND_QUEUE, sizeof *queue, owner, destroy_queue);
    queue->device = hold(owner->devices[context_place_of(owner, (struct device *)device)]);
    queue->properties = properties;
    return created(queue, CL_SUCCESS, error);
}

static cl_int get_queue_info(cl_command_queue id, cl_command_queue_info what, QUERY)
{
    ENTER();
    const struct queue *queue = object_check(id, KIND_QUEUE);
    switch (what) {
    case CL_QUEUE_CONTEXT:
        return ANSWER(void *, queue->object.context);
    case CL_QUEUE_DEVICE:
        return ANSWER(void *, queue->device);
    case CL_QUEUE_PROPERTIES:
        return ANSWER(cl_command_queue_properties, queue->properties);
    case CL_QUEUE_REFERENCE_COUNT:
        return ANSWER(cl_uint, (cl_uint)queue->object.references);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int flush(cl_command_queue id)
{
    ENTER();
    struct queue *queue = object_check(id, KIND_QUEUE);
    queue_flush(queue);
    return CL_SUCCESS;
}

/* Newest first, which on an out-of-order queue shows a missing dependency. */
static cl_int finish(cl_command_queue id)
{
    ENTER();
    const struct queue *queue = object_check(id, KIND_QUEUE);
    while (queue->last)
        command_complete(queue->last);
    return CL_SUCCESS;
}

static cl_int retain_queue(cl_command_queue id)
{
    return object_retain(id, KIND_QUEUE);
}

static void drain_if_unwanted(cl_command_queue id)
{
    lock_without_call();
    commands_abandon_if_lost();
    struct queue *queue = object_check(id, KIND_QUEUE);
    queue_flush(queue);
    while (queue->object.references == 1 && queue->last && command_advance(queue->last))
        continue;
    end_call(NULL);
}

static cl_int release_queue(cl_command_queue id)
{
    drain_if_unwanted(id);
    return object_release(id, KIND_QUEUE);
}

static cl_int enqueue_mark(cl_command_queue queue, bool is_barrier, WAITS)
{
    ENTER();
    struct command *mark = command_create(queue, sizeof *mark, NULL, NULL);
    mark->is_barrier = is_barrier;
    if (!wait_count && mark->queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        for (struct command *earlier = mark->queue->first; earlier; earlier = earlier->next)
            command_add_wait(mark, earlier);
    return command_submit(mark, false, WAITS_PASSED);
}

static cl_int enqueue_marker(cl_command_queue queue, WAITS)
{
    return enqueue_mark(queue, false, WAITS_PASSED);
}

static cl_int enqueue_barrier(cl_command_queue queue, WAITS)
{
    return enqueue_mark(queue, true, WAITS_PASSED);
}

static cl_event create_user_event(cl_context context, cl_int *error)
{
    ENTER_CREATING(error);
    struct command *event =
        object_create(KIND_EVENT, sizeof *event, object_check(context, KIND_CONTEXT), NULL);
    event->status = CL_SUBMITTED;
    return created(event, CL_SUCCESS, error);
}

static cl_int set_user_event(cl_event id, cl_int status)
{
    ENTER();
    ((struct command *)object_check(id, KIND_EVENT))->status = status;
    return CL_SUCCESS;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    ENTER();
    cl_int result = CL_SUCCESS;
    for (cl_uint i = 0; i < count; i++) {
        struct command *command = object_check(events[i], KIND_EVENT);
        command_complete(command);
        if (command->status < 0)
            result = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    }
    return result;
}

static cl_int get_event_info(cl_event id, cl_event_info what, QUERY)
{
    ENTER();
    struct command *command = object_check(id, KIND_EVENT);
    if (what == CL_EVENT_CONTEXT)
        return ANSWER(void *, command->object.context);
    if (what != CL_EVENT_COMMAND_EXECUTION_STATUS)
        return CL_INVALID_VALUE;
    command_advance(command);
    return ANSWER(cl_int, command->status);
}

static cl_int get_event_time(cl_event id, cl_profiling_info what, QUERY)
{
    ENTER();
    const struct command *command = object_check(id, KIND_EVENT);
    if (command->status != CL_COMPLETE || !command->queue ||
        !(command->queue->properties & CL_QUEUE_PROFILING_ENABLE))
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return ANSWER(int64_t, what == CL_PROFILING_COMMAND_END     ? command->end_time
                           : what == CL_PROFILING_COMMAND_START ? command->start_time
                                                                : command->queued_time);
}

static cl_int retain_event(cl_event id)
{
    return object_retain(id, KIND_EVENT);
}

static cl_int release_event(cl_event id)
{
    return object_release(id, KIND_EVENT);
}

void add_queue_calls(cl_icd_dispatch *table)
{
    table->clCreateCommandQueue = create_queue;
    table->clGetCommandQueueInfo = get_queue_info;
    table->clFlush = flush;
    table->clFinish = finish;
    table->clRetainCommandQueue = retain_queue;
    table->clReleaseCommandQueue = release_queue;
    table->clEnqueueMarkerWithWaitList = enqueue_marker;
    table->clEnqueueBarrierWithWaitList = enqueue_barrier;
    table->clCreateUserEvent = create_user_event;
    table->clSetUserEventStatus = set_user_event;
    table->clWaitForEvents = wait_for_events;
    table->clGetEventInfo = get_event_info;
    table->clGetEventProfilingInfo = get_event_time;
    table->clRetainEvent = retain_event;
    table->clReleaseEvent = release_event;
}
