#include "core/device.h"

#include "core/api.h"

void device_init(clatch_device *device, clatch_context *context, const struct open_backend *backend,
                 size_t index)
{
    device->context = context;
    device->backend = backend->table;
    device->handle = backend->table->device(backend->instance, index);
    device->info = backend->table->device_info(device->handle);
    device->is_opencl = backend == &context->opencl;
    pool_init(&device->pool, device->info->memory_bytes);
    pthread_mutex_init(&device->streams_lock, NULL);
}

void device_destroy(clatch_device *device)
{
    if (device_lost_to_fork(device))
        return;
    pool_destroy(&device->pool);
    pthread_mutex_destroy(&device->streams_lock);
}

void device_note_failure(clatch_device *device, clatch_status status)
{
    error_set("%s: %s", device->info->id, device->backend->last_error());
    /* Drivers allocate lazily, so any call can run out. Making room lets the next one succeed. */
    if (status == CLATCH_ERROR_OUT_OF_MEMORY)
        pool_trim(&device->pool);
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
        return device->backend->counter(device->handle, counter);
    }
    return 0;
}

static clatch_status check_usable(const clatch_device *device)
{
    REQUIRE(device);
    return device_check(device);
}

clatch_status clatch_device_set_pool_limit(clatch_device *device, uint64_t bytes)
{
    TRY(API_RESULT(check_usable(device)));
    pool_set_limit(&device->pool, bytes);
    return CLATCH_OK;
}

clatch_status clatch_device_trim(clatch_device *device)
{
    TRY(API_RESULT(check_usable(device)));
    pool_trim(&device->pool);
    return CLATCH_OK;
}

clatch_status clatch_device_tune(clatch_device *device, clatch_tune_fn report, void *user_data)
{
    TRY(API_RESULT(check_usable(device)));
    if (!device->backend->tune)
        return CLATCH_OK;
    return API_RESULT(
        device_result(device, device->backend->tune(device->handle, report, user_data)));
}
