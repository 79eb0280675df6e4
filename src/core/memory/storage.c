#include "core/memory/storage.h"

#include "core/context/device.h"

#include <inttypes.h>
#include <stdlib.h>

clatch_status storage_check_size(const clatch_device *device, int64_t bytes)
{
    if ((uint64_t)bytes > device->info->max_allocation_bytes)
        return FAIL(CLATCH_ERROR_OUT_OF_MEMORY,
                    "%" PRId64 " bytes are more than the %" PRIu64
                    " bytes that %s allows in one allocation",
                    bytes, device->info->max_allocation_bytes, device->info->id);
    return device_check(device);
}

static void begin_life(struct storage *storage, clatch_device *device, int64_t bytes)
{
    atomic_init(&storage->references, 1);
    atomic_init(&storage->users, 0);
    storage->device = device;
    storage->bytes = bytes;
    if (storage->memory && device->backend->memory_address)
        storage->address = device->backend->memory_address(storage->memory);
    storage->origin = (uintptr_t)storage->address;
    if (storage->memory && device->backend->interop) {
        const clatch_memory_info *info = device->backend->interop->memory_info(storage->memory);
        storage->root = info->root;
        storage->origin = info->origin;
    }
    refcount_take(&device->context->references);
}

clatch_status storage_create_in(clatch_device *device, clatch_memory_kind kind, int64_t bytes,
                                struct storage **storage)
{
    TRY(storage_check_size(device, bytes));
    TRY(pool_take(device, kind, bytes, storage));
    begin_life(*storage, device, bytes);
    return CLATCH_OK;
}

clatch_status storage_create(clatch_device *device, int64_t bytes, struct storage **storage)
{
    return storage_create_in(device, device->info->default_memory, bytes, storage);
}

clatch_status storage_create_temporary(clatch_device *device, int64_t bytes,
                                       struct storage **storage)
{
    TRY(storage_check_size(device, bytes));
    *storage = calloc(1, sizeof **storage);
    REQUIRE_MEMORY(*storage);
    begin_life(*storage, device, bytes);
    return CLATCH_OK;
}

/* Releases the memory if it fails. */
static clatch_status wrap(clatch_device *device, clatch_memory *memory, clatch_memory_kind kind,
                          int64_t bytes, bool is_read_only, struct storage **storage)
{
    struct storage *made = malloc(sizeof *made);
    if (!made) {
        device->backend->memory_release(device->handle, memory);
        return FAIL_NO_HOST_MEMORY();
    }
    *made = (struct storage){
        .memory = memory, .kind = kind, .is_wrapped = true, .is_read_only = is_read_only};
    begin_life(made, device, bytes);
    *storage = made;
    return CLATCH_OK;
}

clatch_status storage_wrap(clatch_device *cpu, void *data, int64_t bytes, bool is_read_only,
                           struct storage **storage)
{
    clatch_memory *memory;
    TRY(CALL_BACKEND(cpu, memory_wrap, cpu->handle, data, (size_t)bytes, &memory));
    return wrap(cpu, memory, CLATCH_MEMORY_HOST, bytes, is_read_only, storage);
}

clatch_status storage_adopt(clatch_device *device, clatch_memory_kind kind, void *handle,
                            size_t bytes, struct storage **storage)
{
    const clatch_backend_interop *interop = device->backend->interop;
    clatch_memory *memory;
    TRY(device_result(device, interop->memory_adopt(device->handle, kind, handle, bytes, &memory)));
    return storage_take_over(device, memory, storage);
}

clatch_status storage_take_over(clatch_device *device, clatch_memory *memory,
                                struct storage **storage)
{
    const clatch_memory_info *info = device->backend->interop->memory_info(memory);
    return wrap(device, memory, info->kind, (int64_t)info->bytes, info->is_read_only, storage);
}

bool storage_set_mapped(struct storage *storage, bool is_mapped)
{
    if (atomic_exchange(&storage->is_mapped, is_mapped) == is_mapped)
        return false;
    storage->device->mapped_count += is_mapped ? 1 : (size_t)-1;
    return true;
}

static void end_life(struct storage *storage, bool worth_keeping)
{
    clatch_device *device = storage->device;
    /* The backend ends a mapping only as it frees the memory. */
    if (storage->is_mapped && storage_set_mapped(storage, false))
        worth_keeping = false;
    if (storage_is_temporary(storage) || device_lost_to_fork(device)) {
        free(storage);
    } else if (storage->is_wrapped) {
        device->backend->memory_release(device->handle, storage->memory);
        if (storage->give_back)
            storage->give_back(storage->lender);
        free(storage);
    } else {
        storage->is_read_only = false;
        /* Each user has waited for the former users, so waiting for it covers them too. */
        if (storage->users && device->is_opencl)
            storage->former_users = storage->users;
        pool_give(&device->pool, storage, worth_keeping);
    }
    clatch_context_release(device->context);
}

void storage_release(struct storage *storage)
{
    if (storage && refcount_drop(&storage->references))
        end_life(storage, true);
}

void storage_discard(struct storage *storage)
{
    if (storage)
        end_life(storage, false);
}
