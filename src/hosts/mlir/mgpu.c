/* The calls that MLIR's own lowering makes. */
#include "launch.h"
#include "memory.h"

#include <stdlib.h>

/* MLIR's descriptor of a ranked memref. */
struct memref {
    char *allocated, *aligned;
    int64_t offset;
    /* The sizes, and then the strides. */
    int64_t layout[];
};

struct clatch_mlir_event {
    /* NULL until it is recorded, and then there is nothing to wait for. */
    clatch_event *recorded;
};

void mgpuSetDefaultDevice(int32_t index)
{
    if (begin_call(__func__))
        engine_set_default(index);
}

clatch_mlir_stream *mgpuStreamCreate(void)
{
    begin_call(__func__);
    return stream_open(NULL, NULL);
}

void mgpuStreamDestroy(clatch_mlir_stream *stream)
{
    begin_call(__func__);
    stream_close(stream);
}

void mgpuStreamSynchronize(clatch_mlir_stream *stream)
{
    begin_call(__func__);
    wait_for_stream(stream);
}

static bool is_event(const clatch_mlir_event *event)
{
    return event || FAIL("the event is NULL");
}

void mgpuStreamWaitEvent(clatch_mlir_stream *stream, clatch_mlir_event *event)
{
    begin_call(__func__);
    if (is_event(event) && event->recorded && (stream = stream_resolve(stream)))
        succeeded(clatch_stream_wait_event(stream->stream, event->recorded));
}

clatch_mlir_event *mgpuEventCreate(void)
{
    begin_call(__func__);
    clatch_mlir_event *event = calloc(1, sizeof *event);
    return event || FAIL_NO_HOST_MEMORY() ? event : NULL;
}

void mgpuEventDestroy(clatch_mlir_event *event)
{
    if (event)
        clatch_event_release(event->recorded);
    free(event);
}

/* Events work after a failure too, so that memory is not freed under earlier work. */
void mgpuEventRecord(clatch_mlir_event *event, clatch_mlir_stream *stream)
{
    begin_call(__func__);
    if (!is_event(event) || !(stream = stream_resolve(stream)))
        return;
    clatch_event_release(event->recorded);
    event->recorded = NULL;
    succeeded(clatch_stream_record_event(stream->stream, &event->recorded));
}

void mgpuEventSynchronize(clatch_mlir_event *event)
{
    begin_call(__func__);
    wait_for_event(is_event(event) ? event->recorded : NULL);
}

void *mgpuMemAlloc(uint64_t bytes, clatch_mlir_stream *stream, bool is_host_shared)
{
    begin_call(__func__);
    return memory_allocate(stream, bytes, 0, is_host_shared);
}

void mgpuMemFree(void *address, clatch_mlir_stream *stream)
{
    begin_call(__func__);
    memory_free(stream, address);
}

void mgpuMemcpy(void *to, const void *from, size_t bytes, clatch_mlir_stream *stream)
{
    begin_call(__func__);
    memory_copy(stream, to, from, bytes);
}

void mgpuMemset16(void *to, uint16_t value, size_t count, clatch_mlir_stream *stream)
{
    begin_call(__func__);
    memory_fill(stream, to, &value, sizeof value, count);
}

void mgpuMemset32(void *to, uint32_t value, size_t count, clatch_mlir_stream *stream)
{
    begin_call(__func__);
    memory_fill(stream, to, &value, sizeof value, count);
}

void mgpuMemHostRegister(void *address, uint64_t bytes)
{
    begin_call(__func__);
    memory_register(address, bytes);
}

void mgpuMemHostUnregister(void *address)
{
    memory_unregister(address);
}

static char *first_element(const struct memref *memref, int64_t element_bytes)
{
    return memref->aligned + memref->offset * element_bytes;
}

void mgpuMemHostRegisterMemRef(int64_t rank, const void *descriptor, int64_t element_bytes)
{
    begin_call(__func__);
    const struct memref *memref = descriptor;
    int64_t count = 1;
    for (int64_t axis = rank - 1; axis >= 0 && count > 0; axis--) {
        if (memref->layout[axis] > 1 && memref->layout[rank + axis] != count) {
            record_failure("the memref is not contiguous and row-major");
            return;
        }
        count *= memref->layout[axis];
    }
    memory_register(first_element(memref, element_bytes), (size_t)(count * element_bytes));
}

void mgpuMemHostUnregisterMemRef(int64_t rank, const void *descriptor, int64_t element_bytes)
{
    (void)rank;
    memory_unregister(first_element(descriptor, element_bytes));
}

clatch_mlir_module *mgpuModuleLoad(const void *spirv, size_t bytes)
{
    begin_call(__func__);
    return module_load(spirv, bytes);
}

clatch_mlir_module *mgpuModuleLoadJIT(const void *assembly, int optimisation)
{
    (void)assembly;
    (void)optimisation;
    begin_call(__func__);
    record_failure("assembly cannot be loaded: run gpu-module-to-binary without format=isa");
    return NULL;
}

void mgpuModuleUnload(clatch_mlir_module *module)
{
    begin_call(__func__);
    module_unload(module);
}

clatch_mlir_kernel *mgpuModuleGetFunction(clatch_mlir_module *module, const char *name)
{
    begin_call(__func__);
    return module_find_kernel(module, name);
}

void mgpuLaunchKernel(clatch_mlir_kernel *kernel, size_t grid_x, size_t grid_y, size_t grid_z,
                      size_t block_x, size_t block_y, size_t block_z, int32_t local_bytes,
                      clatch_mlir_stream *stream, void **arguments, void **unused,
                      size_t argument_count)
{
    (void)unused;
    if (!begin_call(__func__))
        return;
    clatch_mlir_argument unsized[SPIRV_MAX_PARAMETERS];
    for (size_t i = 0; i < argument_count && i < SPIRV_MAX_PARAMETERS; i++)
        unsized[i] = (clatch_mlir_argument){arguments ? arguments[i] : NULL, 0};
    const struct launch launch = {{grid_x, grid_y, grid_z},
                                  {block_x, block_y, block_z},
                                  local_bytes > 0 ? (size_t)local_bytes : 0,
                                  argument_count,
                                  unsized};
    launch_kernel(stream, kernel, &launch);
}
