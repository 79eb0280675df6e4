/* Handing memory to the host and back. Fine SVM and USM need only that the queue has finished. */
#include "opencl/runtime/memory.h"
#include "opencl/runtime/queue.h"

static clatch_status map_buffer(clatch_queue *queue, clatch_memory *memory, size_t offset,
                                size_t bytes, cl_map_flags flags, void **data)
{
    cl_int error;
    buffer_guard_enter(queue->device);
    *data = queue->device->api->clEnqueueMapBuffer(queue->handle, memory->info.handle, CL_FALSE,
                                                   flags, offset, bytes, IN_TURN(queue), &error);
    buffer_guard_leave(queue->device);
    return command_enqueued(queue, "map", check_cl("clEnqueueMapBuffer", error));
}

clatch_status memory_map(clatch_queue *queue, clatch_memory *memory, size_t offset, size_t bytes,
                         clatch_access access, void **data)
{
    if (memory->is_hidden_from_host)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the host cannot reach a USM device allocation");
    TRY(check_not_lost(queue->device));
    const cl_map_flags flags = (access & CLATCH_ACCESS_READ ? CL_MAP_READ : 0) |
                               (access & CLATCH_ACCESS_WRITE ? CL_MAP_WRITE : 0);
    void *address = (char *)memory->info.handle + offset;
    if (memory->info.kind == CLATCH_MEMORY_BUFFER)
        TRY(map_buffer(queue, memory, offset, bytes, flags, &address));
    if (memory->info.kind == CLATCH_MEMORY_COARSE_SVM)
        TRY(ENQUEUE(queue, "map", clEnqueueSVMMap, CL_FALSE, flags, address, bytes));
    memory->mapping = address;
    const clatch_status status = queue_finish(queue);
    if (status == CLATCH_OK)
        *data = address;
    else
        memory_unmap(queue, memory);
    return status;
}

clatch_status memory_unmap(clatch_queue *queue, clatch_memory *memory)
{
    if (!memory->mapping)
        return CLATCH_OK;
    if (memory->info.kind == CLATCH_MEMORY_BUFFER)
        TRY(ENQUEUE(queue, "unmap", clEnqueueUnmapMemObject, memory->info.handle, memory->mapping));
    if (memory->info.kind == CLATCH_MEMORY_COARSE_SVM)
        TRY(ENQUEUE(queue, "unmap", clEnqueueSVMUnmap, memory->mapping));
    memory->mapping = NULL;
    return CLATCH_OK;
}
