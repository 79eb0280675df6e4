#include "cpu/memory.h"

#include "base/error.h"
#include "base/os/machine.h"

#include <stdlib.h>

clatch_status cpu_memory_wrap(clatch_backend_device *device, void *data, size_t bytes,
                              clatch_memory **memory)
{
    (void)device, (void)bytes;
    clatch_memory *wrapper = malloc(sizeof *wrapper);
    if (!wrapper)
        return FAIL_NO_HOST_MEMORY();
    *wrapper = (clatch_memory){.bytes = data};
    *memory = wrapper;
    return CLATCH_OK;
}

clatch_status cpu_memory_create(clatch_backend_device *device, size_t bytes, clatch_memory **memory)
{
    void *data = machine_allocate(bytes);
    if (!data)
        return FAIL(CLATCH_ERROR_OUT_OF_MEMORY, "the host has no room for %zu bytes", bytes);
    const clatch_status status = cpu_memory_wrap(device, data, bytes, memory);
    if (status == CLATCH_OK)
        (*memory)->owned = true;
    else
        free(data);
    return status;
}

void cpu_memory_release(clatch_backend_device *device, clatch_memory *memory)
{
    (void)device;
    if (memory && memory->owned)
        free(memory->bytes);
    free(memory);
}

void *cpu_memory_address(clatch_memory *memory)
{
    return memory->bytes;
}
