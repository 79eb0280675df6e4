/* cl_qcom_recordable_queues, as Qualcomm's cl_ext_qcom.h declares it. Launches on a recordable
 * queue are only recorded, and an ordinary queue plays them. */
#include "opencl/runtime/queue.h"
#include "opencl/runtime/recorder.h"

#include <stdlib.h>

enum {
    DEVICE_MOST_RECORDED = 0x41DE,
    QUEUE_RECORDABLE = 1 << 30,
};

/* Playing can change arguments and sizes. Each kind of change is a count and a list. */
#define CHANGES size_t, const void *
#define NO_CHANGES 0, NULL

struct tape {
    /* Each has its own, since the device's limit may be that of a queue. */
    cl_command_queue queue;
    void *recording;
    bool has_addresses;
    void *(CL_API_CALL *clNewRecordingQCOM)(cl_command_queue queue, cl_int *error);
    cl_int(CL_API_CALL *clEndRecordingQCOM)(void *recording);
    cl_int(CL_API_CALL *clEnqueueRecordingQCOM)(cl_command_queue, void *, CHANGES, CHANGES, CHANGES,
                                                CHANGES, cl_uint, const cl_event *, cl_event *);
    cl_int(CL_API_CALL *clEnqueueRecordingSVMQCOM)(cl_command_queue, void *, CHANGES, CHANGES,
                                                   CHANGES, CHANGES, CHANGES, CHANGES, cl_uint,
                                                   const cl_event *, cl_event *);
    cl_int(CL_API_CALL *clReleaseRecordingQCOM)(void *recording);
};

static clatch_status check(const clatch_backend_device *device, struct tape_limits *limits)
{
    cl_uint most;
    TRY(QUERY_DEVICE(most, device, DEVICE_MOST_RECORDED));
    limits->most_commands = most;
    return CLATCH_OK;
}

static clatch_status record(clatch_queue *queue, const struct command *commands, size_t count,
                            tape **made)
{
    const clatch_backend_device *device = queue->device;
    tape *open = *made = calloc(1, sizeof *open);
    REQUIRE_MEMORY(open);
    for (size_t i = 0; i < count; i++)
        open->has_addresses |= commands[i].has_addresses;
    TRY(FIND_CALL(device, open, clNewRecordingQCOM));
    TRY(FIND_CALL(device, open, clEndRecordingQCOM));
    TRY(FIND_CALL(device, open, clReleaseRecordingQCOM));
    TRY(open->has_addresses ? FIND_CALL(device, open, clEnqueueRecordingSVMQCOM)
                            : FIND_CALL(device, open, clEnqueueRecordingQCOM));
    cl_int error;
    open->queue =
        device->api->clCreateCommandQueue(device->context, device->id, QUEUE_RECORDABLE, &error);
    TRY(check_cl("clCreateCommandQueue", error));
    open->recording = open->clNewRecordingQCOM(open->queue, &error);
    TRY(check_cl("clNewRecordingQCOM", error));
    for (const struct command *command = commands; command < commands + count; command++)
        TRY(CALL_CL(device, clEnqueueNDRangeKernel, open->queue, command->kernel, 1, NULL,
                    &command->global, &command->local, 0, NULL, NULL));
    return CALL_FOUND(open, clEndRecordingQCOM, open->recording);
}

static clatch_status play(clatch_queue *queue, tape *recorded, cl_event *event)
{
    if (recorded->has_addresses)
        return CALL_FOUND(recorded, clEnqueueRecordingSVMQCOM, queue->handle, recorded->recording,
                          NO_CHANGES, NO_CHANGES, NO_CHANGES, NO_CHANGES, NO_CHANGES, NO_CHANGES, 0,
                          NULL, event);
    return CALL_FOUND(recorded, clEnqueueRecordingQCOM, queue->handle, recorded->recording,
                      NO_CHANGES, NO_CHANGES, NO_CHANGES, NO_CHANGES, 0, NULL, event);
}

static void release(const clatch_backend_device *device, tape *recorded)
{
    if (recorded->recording)
        recorded->clReleaseRecordingQCOM(recorded->recording);
    if (recorded->queue)
        device->api->clReleaseCommandQueue(recorded->queue);
    free(recorded);
}

const struct recorder recordable_queues = {.extension = "cl_qcom_recordable_queues",
                                           .is_opt_in = true,
                                           .check = check,
                                           .record = record,
                                           .play = play,
                                           .release = release};
