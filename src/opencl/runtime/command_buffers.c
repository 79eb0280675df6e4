/* cl_khr_command_buffer. Other functions have changed between its revisions, but these five have
 * the same form from 0.9.0 to 1.0. */
#include "opencl/runtime/queue.h"
#include "opencl/runtime/recorder.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEVICE_CAPABILITIES = 0x12A9,
    DEVICE_REQUIRED_QUEUE_PROPERTIES = 0x12AA,
    CAPABLE_OF_SIMULTANEOUS_USE = 1 << 2,
    BUFFER_FLAGS = 0x1293,
    FOR_SIMULTANEOUS_USE = 1 << 0,
    OLDEST_REVISION = CL_MAKE_VERSION(0, 9, 0),
    /* From here on, a buffer needs no flag to follow itself on an in-order queue. */
    LAST_PROVISIONAL_REVISION = CL_MAKE_VERSION(0, 9, 8),
};

struct tape {
    void *buffer;
    void *(CL_API_CALL *clCreateCommandBufferKHR)(cl_uint queue_count,
                                                  const cl_command_queue *queues,
                                                  const cl_properties *properties, cl_int *error);
    cl_int(CL_API_CALL *clCommandNDRangeKernelKHR)(
        void *buffer, cl_command_queue queue, const cl_properties *properties, cl_kernel kernel,
        cl_uint axes, const size_t *offset, const size_t *global, const size_t *local,
        cl_uint wait_count, const cl_uint *waits, cl_uint *sync_point, void **mutable_command);
    cl_int(CL_API_CALL *clFinalizeCommandBufferKHR)(void *buffer);
    cl_int(CL_API_CALL *clEnqueueCommandBufferKHR)(cl_uint queue_count, cl_command_queue *queues,
                                                   void *buffer, cl_uint wait_count,
                                                   const cl_event *waits, cl_event *event);
    cl_int(CL_API_CALL *clReleaseCommandBufferKHR)(void *buffer);
};

/* Gives 0 if the device does not list it. */
static clatch_status query_revision(const clatch_backend_device *device, cl_version *revision)
{
    size_t bytes = 0;
    TRY(CALL_CL(device, clGetDeviceInfo, device->id, CL_DEVICE_EXTENSIONS_WITH_VERSION, 0, NULL,
                &bytes));
    cl_name_version *list = calloc(1, bytes + 1);
    REQUIRE_MEMORY(list);
    const clatch_status status = CALL_CL(device, clGetDeviceInfo, device->id,
                                         CL_DEVICE_EXTENSIONS_WITH_VERSION, bytes, list, NULL);
    *revision = 0;
    for (size_t i = 0; i < bytes / sizeof *list; i++)
        if (strncmp(list[i].name, command_buffers.extension, sizeof list->name) == 0)
            *revision = list[i].version;
    free(list);
    return status;
}

static clatch_status check(const clatch_backend_device *device, struct tape_limits *limits)
{
    cl_version revision;
    TRY(query_revision(device, &revision));
    /* Minor revisions of a final extension only add to it. */
    if (CL_VERSION_MAJOR(revision) != 1 &&
        (revision < OLDEST_REVISION || revision > LAST_PROVISIONAL_REVISION))
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "revision %u.%u.%u is unknown",
                    CL_VERSION_MAJOR(revision), CL_VERSION_MINOR(revision),
                    CL_VERSION_PATCH(revision));
    cl_bitfield capabilities, properties;
    TRY(QUERY_DEVICE(capabilities, device, DEVICE_CAPABILITIES));
    TRY(QUERY_DEVICE(properties, device, DEVICE_REQUIRED_QUEUE_PROPERTIES));
    if (properties)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "it needs a queue with profiling or out of order");
    const bool is_recent = revision >= LAST_PROVISIONAL_REVISION;
    limits->most_commands = SIZE_MAX;
    limits->asks_to_follow_itself = !is_recent && capabilities & CAPABLE_OF_SIMULTANEOUS_USE;
    limits->follows_itself = is_recent || limits->asks_to_follow_itself;
    return CLATCH_OK;
}

/* Each waits for the one before, whatever order the driver infers from the queue. */
static clatch_status add_commands(const tape *open, const struct command *commands, size_t count)
{
    cl_uint newest = 0;
    for (size_t i = 0; i < count; i++) {
        const cl_uint before = newest;
        TRY(CALL_FOUND(open, clCommandNDRangeKernelKHR, open->buffer, NULL, NULL,
                       commands[i].kernel, 1, NULL, &commands[i].global, &commands[i].local, i > 0,
                       i > 0 ? &before : NULL, &newest, NULL));
    }
    return CALL_FOUND(open, clFinalizeCommandBufferKHR, open->buffer);
}

static clatch_status record(clatch_queue *queue, const struct command *commands, size_t count,
                            tape **made)
{
    const clatch_backend_device *device = queue->device;
    tape *open = *made = calloc(1, sizeof *open);
    REQUIRE_MEMORY(open);
    TRY(FIND_CALL(device, open, clCreateCommandBufferKHR));
    TRY(FIND_CALL(device, open, clCommandNDRangeKernelKHR));
    TRY(FIND_CALL(device, open, clFinalizeCommandBufferKHR));
    TRY(FIND_CALL(device, open, clEnqueueCommandBufferKHR));
    TRY(FIND_CALL(device, open, clReleaseCommandBufferKHR));
    const cl_properties simultaneous[] = {BUFFER_FLAGS, FOR_SIMULTANEOUS_USE, 0};
    cl_int error;
    open->buffer = open->clCreateCommandBufferKHR(
        1, &queue->handle, device->replay.limits.asks_to_follow_itself ? simultaneous : NULL,
        &error);
    TRY(check_cl("clCreateCommandBufferKHR", error));
    buffer_guard_enter(device);
    return buffer_guard_leave_with(device, add_commands(open, commands, count));
}

static clatch_status play(clatch_queue *queue, tape *recorded, cl_event *event)
{
    buffer_guard_enter(queue->device);
    return buffer_guard_leave_with(
        queue->device,
        CALL_FOUND(recorded, clEnqueueCommandBufferKHR, 0, NULL, recorded->buffer, 0, NULL, event));
}

static void release(const clatch_backend_device *device, tape *recorded)
{
    (void)device;
    if (recorded->buffer)
        recorded->clReleaseCommandBufferKHR(recorded->buffer);
    free(recorded);
}

const struct recorder command_buffers = {.extension = "cl_khr_command_buffer",
                                         .check = check,
                                         .record = record,
                                         .play = play,
                                         .release = release};
