/* Waiting for events, and learning how their commands ended.
 *
 * After a command has failed, OpenCL says nothing about the state of its context, and nobody knows
 * which tensors are wrong. So the device is lost: from then on, each of these reports the failure.
 */
#pragma once

#include "opencl/runtime/device.h"

clatch_status event_query(clatch_backend_device *device, cl_event event, int *done);

/* Its queue must have been flushed. */
clatch_status event_wait(clatch_backend_device *device, cl_event event);

/* Whether the event is known to have completed or failed. */
bool has_ended(clatch_backend_device *device, cl_event event);

/* The last resort where no event can be had. It may miss a command's failure. */
void finish_blindly(clatch_backend_device *device, cl_command_queue queue);

void device_lose(clatch_backend_device *device, cl_int cause);

/* Fails if the device is lost. */
clatch_status check_not_lost(const clatch_backend_device *device);
