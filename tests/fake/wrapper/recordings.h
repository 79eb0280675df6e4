/* cl_khr_command_buffer and cl_qcom_recordable_queues. */
#pragma once

#include "fake/wrapper/kernels.h"

enum {
    COMMAND_BUFFER_CAPABILITIES = 0x12A9,
    COMMAND_BUFFER_REQUIRED_PROPERTIES = 0x12AA,
    RECORDABLE_QUEUE_MAX_SIZE = 0x41DE,
    QUEUE_RECORDABLE = 1 << 30,
};

cl_int get_recording_info(cl_device_info what, QUERY);

/* NULL if the pose has no function of that name. */
void *find_recording_call(const char *name);

cl_int recording_add(struct recording *recording, RANGE);
