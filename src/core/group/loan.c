#include "core/group/loan.h"

#include "backend/footprint.h"
#include "base/dtype.h"
#include "base/numbers.h"

enum {
    /* What backends promise their kernels. */
    LEAST_ALIGNMENT = 64,
    /* Kernels read quantised blocks as whole words. */
    WORD_BYTES = 4,
};

enum reach reach_of(clatch_device *device, const struct storage *storage)
{
    clatch_device *owner = storage->device;
    const clatch_memory_kind kind = storage->kind;
    if (!device->is_opencl)
        return kind == CLATCH_MEMORY_HOST || kind == CLATCH_MEMORY_FINE_SVM ? REACH_BY_ADDRESS
                                                                            : OUT_OF_REACH;
    if (!devices_share_context(device, owner) || !(device->info->memory_kinds & 1u << kind))
        return OUT_OF_REACH;
    if (kind == CLATCH_MEMORY_BUFFER)
        return REACH_BY_BUFFER;
    /* Whole devices may each keep their own copy of coarse SVM or USM, and lose the other's writes.
     */
    const bool are_one_device =
        device == owner || (device->context == owner->context && device->context->is_of_parts);
    return kind == CLATCH_MEMORY_FINE_SVM || are_one_device ? REACH_BY_ADDRESS : OUT_OF_REACH;
}

int64_t sub_buffer_alignment(const clatch_device *device)
{
    return max_i64(device->info->buffer_alignment, LEAST_ALIGNMENT);
}

static const clatch_memory_info *memory_info(const struct storage *storage)
{
    return storage->device->backend->interop->memory_info(storage->memory);
}

struct extent sub_buffer_extent(const clatch_tensor *tensor, int64_t alignment)
{
    const clatch_memory_info *info = memory_info(tensor->storage);
    const int64_t origin = (int64_t)info->origin;
    struct footprint footprint;
    footprint_of_view(&tensor->view, &footprint);
    if (dtype_is_quantised(tensor->view.dtype))
        footprint.end = min_i64(round_up(footprint.end, WORD_BYTES), (int64_t)info->bytes);
    return (struct extent){info->root, (origin + footprint.start) / alignment * alignment,
                           origin + footprint.end};
}

static clatch_status lend_sub_buffer(const clatch_tensor *tensor, clatch_device *device,
                                     bool is_read_only, struct storage **storage)
{
    const struct extent extent = sub_buffer_extent(tensor, sub_buffer_alignment(device));
    clatch_memory *memory;
    TRY(CALL_BACKEND(device, interop->sub_buffer_create, device->handle, extent.root,
                     (size_t)extent.start, (size_t)(extent.end - extent.start), is_read_only,
                     &memory));
    return storage_take_over(device, memory, storage);
}

static clatch_status lend_storage(const clatch_tensor *tensor, clatch_device *device,
                                  bool is_read_only, struct storage **storage)
{
    const struct storage *lender = tensor->storage;
    if (lender->kind == CLATCH_MEMORY_BUFFER)
        return lend_sub_buffer(tensor, device, is_read_only, storage);
    void *address = lender->device->is_opencl ? memory_info(lender)->handle : lender->address;
    return device->is_opencl
               ? storage_adopt(device, lender->kind, address, (size_t)lender->bytes, storage)
               : storage_wrap(device, address, lender->bytes, is_read_only, storage);
}

clatch_status tensor_lend(const clatch_tensor *tensor, clatch_device *device, bool is_read_only,
                          clatch_tensor **loan)
{
    struct storage *storage;
    TRY(lend_storage(tensor, device, is_read_only, &storage));
    clatch_operand view = tensor->view;
    view.byte_offset += (int64_t)(tensor->storage->origin - storage->origin);
    return tensor_adopt(storage, &view, loan);
}
