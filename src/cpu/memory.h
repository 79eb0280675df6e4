/* The CPU device's memory: its own, or the host's. */
#ifndef CLATCH_CPU_MEMORY_H
#define CLATCH_CPU_MEMORY_H

#include <clatch/plugin.h>

#include <stdbool.h>

struct clatch_memory {
    char *bytes;
    bool owned;
};

clatch_status cpu_memory_create(clatch_backend_device *device, size_t bytes,
                                clatch_memory **memory);
clatch_status cpu_memory_wrap(clatch_backend_device *device, void *data, size_t bytes,
                              clatch_memory **memory);
void cpu_memory_release(clatch_backend_device *device, clatch_memory *memory);
void *cpu_memory_address(clatch_memory *memory);

#endif
