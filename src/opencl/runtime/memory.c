#include "opencl/runtime/memory.h"

#include "base/os/clocks.h"
#include "opencl/runtime/queue.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Kernels judge from offsets alone whether vectors of this size are aligned. */
    LEAST_ALIGNMENT = 16,
    POINTER_ALIGNMENT = 128,
    /* A host's command may hold a sub-buffer for ever. */
    SUB_BUFFER_PATIENCE_NANOSECONDS = 1000000000,
};

static clatch_memory_info whole(clatch_memory_kind kind, void *handle, size_t bytes)
{
    const bool is_buffer = kind == CLATCH_MEMORY_BUFFER;
    return (clatch_memory_info){
        kind, handle, is_buffer ? handle : NULL, is_buffer ? 0 : (uintptr_t)handle, bytes, 0};
}

static clatch_status allocate(const clatch_backend_device *device, clatch_memory_kind kind,
                              size_t bytes, void **handle)
{
    const clatch_cl_api *api = device->api;
    cl_int error;
    if (kind == CLATCH_MEMORY_BUFFER) {
        *handle = api->clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
        return check_cl("clCreateBuffer", error);
    }
    if (kind == CLATCH_MEMORY_USM) {
        *handle = api->clSharedMemAllocINTEL(device->context, device->id, NULL, bytes,
                                             POINTER_ALIGNMENT, &error);
        return check_cl("clSharedMemAllocINTEL", error);
    }
    const cl_svm_mem_flags grain =
        kind == CLATCH_MEMORY_FINE_SVM ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0;
    *handle = api->clSVMAlloc(device->context, CL_MEM_READ_WRITE | grain, bytes, POINTER_ALIGNMENT);
    return *handle ? CLATCH_OK : FAIL(CLATCH_ERROR_OUT_OF_MEMORY, "clSVMAlloc failed");
}

static void free_handle(const clatch_backend_device *device, const clatch_memory_info *info)
{
    if (info->kind == CLATCH_MEMORY_BUFFER)
        device->api->clReleaseMemObject(info->handle);
    else if (info->kind == CLATCH_MEMORY_USM)
        device->api->clMemFreeINTEL(device->context, info->handle);
    else
        device->api->clSVMFree(device->context, info->handle);
}

/* Takes over the handle, unless that is a pointer of the host's. */
static clatch_status keep(const clatch_backend_device *device, clatch_memory described,
                          clatch_memory **memory)
{
    *memory = malloc(sizeof **memory);
    if (*memory) {
        **memory = described;
        return CLATCH_OK;
    }
    if (!described.is_borrowed)
        free_handle(device, &described.info);
    return FAIL_NO_HOST_MEMORY();
}

clatch_status memory_create_in(clatch_backend_device *device, clatch_memory_kind kind, size_t bytes,
                               clatch_memory **memory)
{
    if (bytes > device->info.max_allocation_bytes)
        return FAIL(CLATCH_ERROR_OUT_OF_MEMORY,
                    "%zu bytes are more than the %" PRIu64 " that %s can allocate at once", bytes,
                    device->info.max_allocation_bytes, device->info.id);
    TRY(device_activate(device));
    memory_collect(device, false);
    /* Kernels read quantised blocks as whole words. */
    const size_t whole_words = (bytes + 3) & ~(size_t)3;
    void *handle;
    if (allocate(device, kind, whole_words, &handle) != CLATCH_OK) {
        memory_collect(device, true);
        TRY(allocate(device, kind, whole_words, &handle));
    }
    TRY(keep(device,
             (clatch_memory){.info = whole(kind, handle, whole_words),
                             .allocated_bytes = (int64_t)whole_words},
             memory));
    device->allocated_bytes += (int64_t)whole_words;
    return CLATCH_OK;
}

clatch_status memory_create(clatch_backend_device *device, size_t bytes, clatch_memory **memory)
{
    return memory_create_in(device, device->info.default_memory, bytes, memory);
}

static clatch_status adopt_buffer(const clatch_backend_device *device, cl_mem buffer,
                                  clatch_memory_info *info)
{
    cl_context context = NULL;
    cl_mem_object_type type;
    cl_mem_flags flags;
    cl_mem parent;
    size_t bytes, origin;
    void *host_address;
    if (is_of_driver(device, buffer))
        TRY(QUERY_CL(context, device, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT));
    if (context != device->context)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "buffer is of another OpenCL context");
    TRY(QUERY_CL(type, device, clGetMemObjectInfo, buffer, CL_MEM_TYPE));
    if (type != CL_MEM_OBJECT_BUFFER)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "buffer is an image or a pipe");
    TRY(QUERY_CL(flags, device, clGetMemObjectInfo, buffer, CL_MEM_FLAGS));
    TRY(QUERY_CL(bytes, device, clGetMemObjectInfo, buffer, CL_MEM_SIZE));
    TRY(QUERY_CL(parent, device, clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT));
    TRY(QUERY_CL(origin, device, clGetMemObjectInfo, buffer, CL_MEM_OFFSET));
    TRY(QUERY_CL(host_address, device, clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR));
    if (flags & CL_MEM_USE_HOST_PTR && (uintptr_t)host_address % LEAST_ALIGNMENT)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "buffer uses host memory that is not aligned to %d bytes", LEAST_ALIGNMENT);
    *info = (clatch_memory_info){
        CLATCH_MEMORY_BUFFER,           buffer, parent ? parent : buffer, origin, bytes,
        (flags & CL_MEM_READ_ONLY) != 0};
    return CALL_CL(device, clRetainMemObject, buffer);
}

static clatch_status borrow_pointer(const clatch_backend_device *device, clatch_memory *memory)
{
    memory->is_borrowed = true;
    if (memory->info.origin % LEAST_ALIGNMENT)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "pointer is not aligned to %d bytes",
                    LEAST_ALIGNMENT);
    if (memory->info.kind != CLATCH_MEMORY_USM)
        return CLATCH_OK;
    cl_unified_shared_memory_type_intel type;
    TRY(QUERY_CL(type, device, clGetMemAllocInfoINTEL, device->context, memory->info.handle,
                 CL_MEM_ALLOC_TYPE_INTEL));
    if (type == CL_MEM_TYPE_UNKNOWN_INTEL)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "pointer is not USM of this OpenCL context");
    memory->is_hidden_from_host = type == CL_MEM_TYPE_DEVICE_INTEL;
    return CLATCH_OK;
}

clatch_status memory_adopt(clatch_backend_device *device, clatch_memory_kind kind, void *handle,
                           size_t bytes, clatch_memory **memory)
{
    TRY(device_activate(device));
    clatch_memory adopted = {.info = whole(kind, handle, bytes)};
    TRY(kind == CLATCH_MEMORY_BUFFER ? adopt_buffer(device, handle, &adopted.info)
                                     : borrow_pointer(device, &adopted));
    return keep(device, adopted, memory);
}

/* Drivers free SVM and USM at once, even under a running kernel. So that waits for a marker on each
 * queue, or if there can be none, for the queue itself. The list of queues is locked. */
static void mark_last_uses(clatch_backend_device *device, clatch_memory *memory)
{
    size_t queue_count = 0;
    for (const clatch_queue *queue = device->queues; queue; queue = queue->next_of_device)
        queue_count++;
    memory->last_uses = (cl_event *)calloc(queue_count + 1, sizeof(cl_event));
    for (const clatch_queue *queue = device->queues; queue; queue = queue->next_of_device) {
        const bool is_marked =
            memory->last_uses &&
            device->api->clEnqueueMarkerWithWaitList(
                queue->handle, 0, NULL, &memory->last_uses[memory->last_use_count]) == CL_SUCCESS;
        memory->last_use_count += is_marked;
        if (!is_marked || device->api->clFlush(queue->handle) != CL_SUCCESS)
            finish_blindly(device, queue->handle);
    }
}

/* With a deadline it waits. */
static bool free_if_idle(clatch_backend_device *device, clatch_memory *memory, int64_t deadline)
{
    if (memory->is_guarded)
        return buffer_guard_release(device, memory->info.handle, deadline);
    for (; memory->last_use_count > 0; memory->last_use_count--) {
        cl_event use = memory->last_uses[memory->last_use_count - 1];
        if (deadline)
            event_wait(device, use);
        else if (!has_ended(device, use))
            return false;
        device->api->clReleaseEvent(use);
    }
    free_handle(device, &memory->info);
    return true;
}

void memory_collect(clatch_backend_device *device, bool waits)
{
    const int64_t deadline = waits ? clock_nanoseconds() + SUB_BUFFER_PATIENCE_NANOSECONDS : 0;
    LOCK_SCOPE(&device->queues_lock);
    clatch_memory *first = device->retired;
    for (clatch_memory **link = &first; *link;) {
        clatch_memory *memory = *link;
        if (!free_if_idle(device, memory, deadline)) {
            link = &memory->next_retired;
            continue;
        }
        *link = memory->next_retired;
        free((void *)memory->last_uses);
        free(memory);
    }
    device->retired = first;
}

static void retire(clatch_backend_device *device, clatch_memory *memory)
{
    mutex_lock(&device->queues_lock);
    if (!memory->is_guarded)
        mark_last_uses(device, memory);
    memory->next_retired = device->retired;
    device->retired = memory;
    mutex_unlock(&device->queues_lock);
    memory_collect(device, false);
}

void memory_release(clatch_backend_device *device, clatch_memory *memory)
{
    if (!memory)
        return;
    device->allocated_bytes -= memory->allocated_bytes;
    clatch_queue *queue;
    if (memory->mapping && queue_create(device, &queue) == CLATCH_OK) {
        memory_unmap(queue, memory);
        queue_release(queue);
    }
    const bool is_buffer = memory->info.kind == CLATCH_MEMORY_BUFFER;
    if (is_buffer ? memory->is_guarded : !memory->is_borrowed) {
        retire(device, memory);
        return;
    }
    if (is_buffer)
        free_handle(device, &memory->info);
    free(memory);
}

clatch_status set_memory_argument(const clatch_backend_device *device, cl_kernel kernel,
                                  cl_uint index, clatch_memory_kind kind, const void *handle)
{
    if (kind == CLATCH_MEMORY_BUFFER || !handle)
        return CALL_CL(device, clSetKernelArg, kernel, index, sizeof(cl_mem), (void *)&handle);
    return kind == CLATCH_MEMORY_USM
               ? CALL_CL(device, clSetKernelArgMemPointerINTEL, kernel, index, handle)
               : CALL_CL(device, clSetKernelArgSVMPointer, kernel, index, handle);
}
