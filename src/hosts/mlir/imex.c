/* The calls that the gpux dialect of Intel's MLIR extensions lowers to. */
#include "launch.h"
#include "memory.h"

clatch_mlir_stream *gpuCreateStream(void *device, void *context)
{
    begin_call(__func__);
    return device || context ? stream_open(device, context) : stream_default();
}

void gpuStreamDestroy(clatch_mlir_stream *stream)
{
    begin_call(__func__);
    stream_close(stream);
}

void gpuWait(clatch_mlir_stream *stream)
{
    begin_call(__func__);
    wait_for_stream(stream);
}

void *gpuMemAlloc(clatch_mlir_stream *stream, size_t bytes, size_t alignment, bool is_host_shared)
{
    begin_call(__func__);
    return memory_allocate(stream, bytes, alignment, is_host_shared);
}

void gpuMemFree(clatch_mlir_stream *stream, void *address)
{
    begin_call(__func__);
    memory_free(stream, address);
}

void gpuMemCopy(clatch_mlir_stream *stream, void *to, const void *from, size_t bytes)
{
    begin_call(__func__);
    memory_copy(stream, to, from, bytes);
    wait_for_stream(stream);
}

clatch_mlir_module *gpuModuleLoad(clatch_mlir_stream *stream, const void *spirv, size_t bytes)
{
    (void)stream;
    begin_call(__func__);
    return module_load(spirv, bytes);
}

clatch_mlir_kernel *gpuKernelGet(clatch_mlir_stream *stream, clatch_mlir_module *module,
                                 const char *name)
{
    (void)stream;
    begin_call(__func__);
    return module_find_kernel(module, name);
}

void gpuLaunchKernel(clatch_mlir_stream *stream, clatch_mlir_kernel *kernel, size_t grid_x,
                     size_t grid_y, size_t grid_z, size_t block_x, size_t block_y, size_t block_z,
                     size_t local_bytes, const clatch_mlir_argument *arguments)
{
    if (!begin_call(__func__))
        return;
    struct launch launch = {
        {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, local_bytes, 0, arguments};
    while (arguments && (arguments[launch.count].data || arguments[launch.count].bytes))
        launch.count++;
    launch_kernel(stream, kernel, &launch);
}
