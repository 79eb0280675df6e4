#include "opencl/runtime/recorder.h"

#include <string.h>

const struct recorder *const recorders[RECORDER_COUNT] = {&command_buffers, &recordable_queues};

void recorders_describe(clatch_backend_device *device, const char *extensions)
{
    for (int i = 0; i < RECORDER_COUNT; i++)
        if (strstr(extensions, recorders[i]->extension))
            device->replay.offered |= 1U << i;
}
