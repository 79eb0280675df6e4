#include "opencl/runtime/events.h"

#include "base/numbers.h"
#include "base/os/clocks.h"

enum {
    /* In nanoseconds. Each nap is a quarter longer, which bounds the delay that it adds. */
    FIRST_NAP = 50000,
    LONGEST_NAP = 1000000,
};

void device_lose(clatch_backend_device *device, cl_int cause)
{
    atomic_compare_exchange_strong(&device->loss, &(cl_int){CL_SUCCESS}, cause);
}

clatch_status check_not_lost(const clatch_backend_device *device)
{
    const cl_int cause = device->loss;
    if (cause == CL_SUCCESS)
        return CLATCH_OK;
    return FAIL(CLATCH_ERROR_DEVICE,
                "enqueued work failed with %s (%d), so the device's tensors are lost; make a new "
                "context to go on",
                clatch_cl_error_name(cause), cause);
}

static cl_int read_state(clatch_backend_device *device, cl_event event, cl_int *state)
{
    *state = CL_QUEUED;
    const cl_int error = device->api->clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                                     sizeof *state, state, NULL);
    if (error == CL_SUCCESS && *state < 0)
        device_lose(device, *state);
    return error;
}

clatch_status event_query(clatch_backend_device *device, cl_event event, int *done)
{
    cl_int state;
    const cl_int error = read_state(device, event, &state);
    TRY(check_not_lost(device));
    TRY(check_cl("clGetEventInfo", error));
    *done = state == CL_COMPLETE;
    return CLATCH_OK;
}

bool has_ended(clatch_backend_device *device, cl_event event)
{
    cl_int state;
    return read_state(device, event, &state) == CL_SUCCESS && state <= CL_COMPLETE;
}

static void sleep_until_ended(clatch_backend_device *device, cl_event event)
{
    cl_int state;
    for (int64_t nap = FIRST_NAP; read_state(device, event, &state) == CL_SUCCESS && state > 0;
         nap = min_i64(nap + nap / 4, LONGEST_NAP))
        sleep_nanoseconds(nap);
}

clatch_status event_wait(clatch_backend_device *device, cl_event event)
{
    if (device->config->sleeping_wait)
        sleep_until_ended(device, event);
    const cl_int error = device->api->clWaitForEvents(1, &event);
    /* Callers go on to free what the command uses, so one failed wait is not the last word. */
    if (error != CL_SUCCESS)
        device->api->clWaitForEvents(1, &event);
    /* The status names the cause, and not every driver's wait fails with its event. */
    int done;
    const clatch_status status = event_query(device, event, &done);
    if (error == CL_SUCCESS)
        return status;
    /* Some drivers report a failed kernel only here. */
    if (error != CL_OUT_OF_HOST_MEMORY)
        device_lose(device, error);
    TRY(check_not_lost(device));
    return check_cl("clWaitForEvents", error);
}

void finish_blindly(clatch_backend_device *device, cl_command_queue queue)
{
    const cl_int error = device->api->clFinish(queue);
    if (error != CL_SUCCESS && error != CL_OUT_OF_HOST_MEMORY)
        device_lose(device, error);
}
