#include "core/context/device.h"

#include "base/numbers.h"
#include "base/os/host_state.h"

bool opencl_lost_to_fork;

void device_init(clatch_device *device, clatch_context *context, const struct open_backend *backend,
                 size_t index)
{
    device->context = context;
    device->backend = backend->table;
    device->handle = backend->table->device(backend->instance, index);
    device->info = backend->table->device_info(device->handle);
    device->is_opencl = backend == &context->opencl;
    pool_init(&device->pool, device->info->memory_bytes);
}

void device_destroy(clatch_device *device)
{
    if (!device_lost_to_fork(device))
        pool_trim(&device->pool);
}

void device_note_failure(clatch_device *device, clatch_status status)
{
    error_set("%s: %s", device->info->id, device->backend->last_error());
    /* Drivers allocate lazily, so any call can run out. Making room lets the next one succeed. */
    if (status == CLATCH_ERROR_OUT_OF_MEMORY)
        pool_trim(&device->pool);
}

clatch_status require_interop(const clatch_device *device)
{
    TRY(device_check(device));
    if (!device->backend->interop)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "this needs an OpenCL device, and the device is %s",
                    device->info->id);
    return CLATCH_OK;
}

const char *clatch_memory_kind_name(clatch_memory_kind kind)
{
    static const char *const names[] = {"auto", "buffer", "coarse-svm", "fine-svm", "usm", "host"};
    return (size_t)kind < COUNT_OF(names) ? names[kind] : NULL;
}

clatch_status device_check_memory_kind(const clatch_device *device, clatch_memory_kind kind)
{
    if (!clatch_memory_kind_name(kind))
        return REFUSE("kind is %d, which is no kind of memory", (int)kind);
    if (device->info->memory_kinds >> kind & 1)
        return CLATCH_OK;
    error_set("%s (%s) has no %s memory, only", device->info->id, device->info->name,
              clatch_memory_kind_name(kind));
    for (clatch_memory_kind other = 0; clatch_memory_kind_name(other); other++)
        if (device->info->memory_kinds >> other & 1)
            error_set("%s %s", error_message(), clatch_memory_kind_name(other));
    return CLATCH_ERROR_UNSUPPORTED;
}

bool devices_share_context(clatch_device *a, clatch_device *b)
{
    clatch_device_handles first, second;
    return require_interop(a) == CLATCH_OK && require_interop(b) == CLATCH_OK &&
           a->backend->interop->device_handles(a->handle, &first) == CLATCH_OK &&
           b->backend->interop->device_handles(b->handle, &second) == CLATCH_OK &&
           first.context == second.context;
}

const clatch_device_info *clatch_device_get_info(const clatch_device *device)
{
    return device ? device->info : NULL;
}

size_t clatch_device_tier_count(const clatch_device *device)
{
    return device && !device_lost_to_fork(device) ? device->backend->tier_count(device->handle) : 0;
}

const clatch_tier_info *clatch_device_tier(clatch_device *device, size_t index)
{
    return index < clatch_device_tier_count(device) ? device->backend->tier(device->handle, index)
                                                    : NULL;
}

uint64_t clatch_device_counter(const clatch_device *device, clatch_counter counter)
{
    if (!device || device_lost_to_fork(device))
        return 0;
    switch (counter) {
    case CLATCH_COUNTER_BYTES_IN_USE:
        return device->pool.bytes_in_use;
    case CLATCH_COUNTER_BYTES_POOLED:
        return device->pool.bytes_pooled;
    case CLATCH_COUNTER_FALLBACK_OPS:
        return device->fallback_ops;
    case CLATCH_COUNTER_KERNEL_LAUNCHES:
    case CLATCH_COUNTER_PROGRAMS_BUILT:
    case CLATCH_COUNTER_PROGRAMS_LOADED:
    case CLATCH_COUNTER_REPLAYED_LAUNCHES:
        return device->backend->counter(device->handle, counter);
    }
    return 0;
}

clatch_status clatch_device_set_pool_limit(clatch_device *device, uint64_t bytes)
{
    API_CALL;
    TRY(device_check(device));
    pool_set_limit(&device->pool, bytes);
    return CLATCH_OK;
}

clatch_status clatch_device_trim(clatch_device *device)
{
    API_CALL;
    TRY(device_check(device));
    pool_trim(&device->pool);
    return CLATCH_OK;
}

clatch_status clatch_device_tune(clatch_device *device, clatch_tune_fn report, void *user_data)
{
    API_CALL;
    TRY(device_check(device));
    if (!device->backend->tune)
        return CLATCH_OK;
    return CALL_BACKEND(device, tune, device->handle, report, user_data);
}

void device_note_use(const clatch_device *device)
{
    if (device->is_opencl && device->info->type == CLATCH_DEVICE_CPU)
        division_handler_resume();
}
