/* Host memory for transfers. */
#include "core/context/device.h"

#include "base/os/machine.h"

#include <clatch/memory.h>

#include <inttypes.h>
#include <stdlib.h>

struct clatch_pinned {
    clatch_device *device;
    clatch_memory *memory;
    void *data;
};

static clatch_status allocate(clatch_pinned *pinned, size_t bytes)
{
    clatch_device *device = pinned->device;
    if (device->backend->interop)
        return CALL_BACKEND(device, interop->pinned_create, device->handle, bytes, &pinned->memory,
                            &pinned->data);
    pinned->data = machine_allocate(bytes);
    REQUIRE_MEMORY(pinned->data);
    return CLATCH_OK;
}

clatch_status clatch_pinned_create(clatch_device *device, size_t bytes, clatch_pinned **pinned)
{
    API_CALL;
    REQUIRE(device);
    REQUIRE(pinned);
    TRY(device_check(device));
    if (bytes == 0)
        return REFUSE("bytes is 0");
    if (bytes > device->info->max_allocation_bytes)
        return FAIL(CLATCH_ERROR_OUT_OF_MEMORY, "%zu bytes are over the device's limit of %" PRIu64,
                    bytes, device->info->max_allocation_bytes);
    clatch_pinned *made = calloc(1, sizeof *made);
    REQUIRE_MEMORY(made);
    made->device = device;
    const clatch_status status = allocate(made, bytes);
    if (status != CLATCH_OK) {
        free(made);
        return status;
    }
    refcount_take(&device->context->references);
    *pinned = made;
    return CLATCH_OK;
}

void *clatch_pinned_data(const clatch_pinned *pinned)
{
    return pinned ? pinned->data : NULL;
}

void clatch_pinned_release(clatch_pinned *pinned)
{
    if (!pinned)
        return;
    clatch_device *device = pinned->device;
    if (!pinned->memory)
        machine_free(pinned->data);
    else if (!device_lost_to_fork(device))
        device->backend->memory_release(device->handle, pinned->memory);
    clatch_context_release(device->context);
    free(pinned);
}
