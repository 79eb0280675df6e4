#include "memory.h"

#include "base/os/machine.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* That of OpenCL's widest type, which every driver gives. */
    DRIVER_ALIGNMENT = 128,
    MAX_ALIGNMENT = 1 << 30,
};

static bool choose_kind(const clatch_device_info *info, struct region *region)
{
    const clatch_memory_kind kinds[] = {info->default_memory, CLATCH_MEMORY_USM,
                                        CLATCH_MEMORY_FINE_SVM, CLATCH_MEMORY_COARSE_SVM};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        region->kind = kinds[i];
        const bool needs_mapping = region->kind == CLATCH_MEMORY_COARSE_SVM;
        if (info->memory_kinds & 1U << region->kind && region->kind != CLATCH_MEMORY_BUFFER &&
            !(needs_mapping && region->is_host_shared))
            return true;
    }
    return FAIL("%s has neither USM nor %s", info->name,
                region->is_host_shared ? "fine-grained SVM, which host-shared memory needs"
                                       : "SVM, which device addresses need");
}

static bool allocate_on_device(struct engine *engine, struct region *region, size_t bytes)
{
    const clatch_cl_api *api = engine->api;
    if (bytes > engine->info->max_allocation_bytes)
        return FAIL("%zu bytes are more than the device's largest allocation, %" PRIu64, bytes,
                    engine->info->max_allocation_bytes);
    if (!choose_kind(engine->info, region))
        return false;
    if (region->kind == CLATCH_MEMORY_USM)
        region->base =
            (region->is_host_shared ? api->clSharedMemAllocINTEL : api->clDeviceMemAllocINTEL)(
                engine->context, engine->id, NULL, bytes, 0, NULL);
    else
        region->base = api->clSVMAlloc(
            engine->context,
            CL_MEM_READ_WRITE |
                (region->kind == CLATCH_MEMORY_FINE_SVM ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0),
            bytes, 0);
    if (!region->base)
        return FAIL("the device has no room for %zu bytes", bytes);
    region->engine = engine;
    engine_retain(engine);
    return true;
}

static void release(const struct region *region)
{
    struct engine *engine = region->engine;
    if (!engine) {
        addresses_release(region->start, region->bytes);
        return;
    }
    if (region->kind == CLATCH_MEMORY_USM)
        driver_succeeded("free memory",
                         engine->api->clMemBlockingFreeINTEL(engine->context, region->base));
    else
        engine->api->clSVMFree(engine->context, region->base);
    engine_release(engine);
}

static bool allocate_aligned(clatch_mlir_stream *stream, struct region *region, size_t alignment)
{
    if ((alignment & (alignment - 1)) != 0 || alignment > MAX_ALIGNMENT)
        return FAIL("the alignment, %zu, is not a power of two up to 1 GiB", alignment);
    const size_t slack = alignment > DRIVER_ALIGNMENT ? alignment : 0;
    if (region->bytes > SIZE_MAX - slack)
        return FAIL("%zu bytes are more than any device has", region->bytes);
    stream = stream_resolve(stream);
    if (!stream || !allocate_on_device(stream->engine, region, region->bytes + slack))
        return false;
    region->start = region->base + (slack ? -(uintptr_t)region->base % slack : 0);
    return true;
}

void *memory_allocate(clatch_mlir_stream *stream, size_t bytes, size_t alignment,
                      bool is_host_shared)
{
    struct region region = {.bytes = bytes ? bytes : 1, .is_host_shared = is_host_shared};
    if (clatch_mlir_error() || !allocate_aligned(stream, &region, alignment)) {
        /* Poisoning a huge stand-in would take all of the host's memory. */
        if (is_host_shared && bytes > machine_memory_bytes() / 2)
            return NULL;
        region.origin = REGION_STAND_IN;
        if (!(region.start = addresses_reserve(region.bytes, true)))
            return NULL;
    }
    if (regions_add(&region))
        return region.start;
    release(&region);
    return NULL;
}

void memory_free(clatch_mlir_stream *stream, void *address)
{
    struct region region;
    if (!address)
        return;
    if (!regions_remove(address, false, &region)) {
        record_failure("%p is not the start of a live allocation", address);
        return;
    }
    if (region.engine && (stream = stream_resolve(stream)))
        succeeded(clatch_stream_synchronize(stream->stream));
    release(&region);
}

void memory_register(void *address, size_t bytes)
{
    const struct region region = {
        .start = address, .bytes = bytes, .origin = REGION_REGISTERED, .is_host_shared = true};
    if (bytes > 0 && (address || FAIL("the address is NULL")))
        regions_add(&region);
}

void memory_unregister(const void *address)
{
    struct region region;
    regions_remove(address, true, &region);
}

/* For memory that the host allocated itself. */
static cl_unified_shared_memory_type_intel usm_type(const struct engine *engine,
                                                    const void *address)
{
    cl_unified_shared_memory_type_intel type = CL_MEM_TYPE_UNKNOWN_INTEL;
    if (engine && engine_is_borrowed(engine) &&
        engine->info->memory_kinds & 1U << CLATCH_MEMORY_USM)
        engine->api->clGetMemAllocInfoINTEL(engine->context, address, CL_MEM_ALLOC_TYPE_INTEL,
                                            sizeof type, &type, NULL);
    return type;
}

static size_t bytes_from(const struct region *region, const void *address)
{
    return region->bytes - (size_t)((const char *)address - region->start);
}

bool memory_classify(const struct engine *engine, const void *address, size_t bytes,
                     clatch_memory_kind *kind)
{
    struct region region;
    *kind = CLATCH_MEMORY_HOST;
    if (!address)
        return FAIL("an address is NULL");
    if (!regions_find(address, &region)) {
        if (usm_type(engine, address) != CL_MEM_TYPE_UNKNOWN_INTEL)
            *kind = CLATCH_MEMORY_USM;
        return true;
    }
    if (region.origin == REGION_REGISTERED)
        return true;
    if (region.origin == REGION_STAND_IN)
        return FAIL("the memory at %p was allocated during a failure", address);
    if (region.engine->context != engine->context)
        return FAIL("the memory at %p belongs to another context than the stream", address);
    if (bytes > bytes_from(&region, address))
        return FAIL("%zu bytes do not fit in the %zu that are allocated at %p", bytes,
                    bytes_from(&region, address), address);
    *kind = region.kind;
    return true;
}

static void poison(const clatch_mlir_stream *stream, void *to, size_t bytes)
{
    struct region region;
    if (regions_find(to, &region) && region.origin != REGION_REGISTERED) {
        if (region.is_host_shared)
            memset(to, POISON, bytes < bytes_from(&region, to) ? bytes : bytes_from(&region, to));
    } else if (to && usm_type(stream ? stream->engine : NULL, to) != CL_MEM_TYPE_DEVICE_INTEL) {
        memset(to, POISON, bytes);
    }
}

static bool copy(clatch_mlir_stream *stream, void *to, const void *from, size_t bytes)
{
    clatch_memory_kind to_kind, from_kind;
    if (!stream || !memory_classify(stream->engine, to, bytes, &to_kind) ||
        !memory_classify(stream->engine, from, bytes, &from_kind))
        return false;
    const clatch_cl_api *api = stream->engine->api;
    const bool uses_svm = to_kind != CLATCH_MEMORY_USM && from_kind != CLATCH_MEMORY_USM &&
                          stream->engine->info->memory_kinds & 1U << CLATCH_MEMORY_COARSE_SVM;
    if (!uses_svm && !api->clEnqueueMemcpyINTEL)
        return FAIL("%s has neither USM nor SVM", stream->engine->info->name);
    const cl_bool waits = to_kind == CLATCH_MEMORY_HOST || from_kind == CLATCH_MEMORY_HOST;
    cl_event copied;
    if (!driver_succeeded(
            "copy", (uses_svm ? api->clEnqueueSVMMemcpy : api->clEnqueueMemcpyINTEL)(
                        stream->queue, waits, to, from, bytes, 0, NULL, waits ? &copied : NULL)))
        return false;
    if (!waits)
        return true;
    /* Even a blocking copy may return success and fail only in its event. */
    const cl_int outcome = api->clWaitForEvents(1, &copied);
    api->clReleaseEvent(copied);
    return driver_succeeded("copy", outcome) &&
           succeeded(clatch_stream_synchronize(stream->stream));
}

void memory_copy(clatch_mlir_stream *stream, void *to, const void *from, size_t bytes)
{
    if (bytes == 0 || to == from)
        return;
    if (clatch_mlir_error() || !copy(stream_resolve(stream), to, from, bytes))
        poison(stream, to, bytes);
}

static bool fill(clatch_mlir_stream *stream, void *to, const void *pattern, size_t pattern_bytes,
                 size_t bytes)
{
    clatch_memory_kind kind;
    if (!stream || !memory_classify(stream->engine, to, bytes, &kind))
        return false;
    const clatch_cl_api *api = stream->engine->api;
    if (kind != CLATCH_MEMORY_HOST)
        return driver_succeeded(
            "fill memory",
            (kind == CLATCH_MEMORY_USM ? api->clEnqueueMemFillINTEL : api->clEnqueueSVMMemFill)(
                stream->queue, to, pattern, pattern_bytes, bytes, 0, NULL, NULL));
    if (!succeeded(clatch_stream_synchronize(stream->stream)))
        return false;
    for (size_t done = 0; done < bytes; done += pattern_bytes)
        memcpy((char *)to + done, pattern, pattern_bytes);
    return true;
}

void memory_fill(clatch_mlir_stream *stream, void *to, const void *pattern, size_t pattern_bytes,
                 size_t count)
{
    size_t bytes;
    if (__builtin_mul_overflow(pattern_bytes, count, &bytes))
        record_failure("%zu elements are more than any device holds", count);
    else if (bytes > 0 && (clatch_mlir_error() ||
                           !fill(stream_resolve(stream), to, pattern, pattern_bytes, bytes)))
        poison(stream, to, bytes);
}

void wait_for_stream(clatch_mlir_stream *stream)
{
    if ((stream = stream_resolve(stream)))
        succeeded(clatch_stream_synchronize(stream->stream));
    if (clatch_mlir_error())
        regions_poison();
}

void wait_for_event(clatch_event *event)
{
    if (event)
        succeeded(clatch_event_synchronize(event));
    if (clatch_mlir_error())
        regions_poison();
}
