/* Tensors from and for other libraries. */
#include "backend/footprint.h"
#include "base/dtype.h"
#include "core/interop/dlpack_layout.h"
#include "core/ops/call.h"

#include <clatch/dlpack.h>

#include <stdlib.h>

typedef struct DLManagedTensorVersioned managed_tensor;

static uint8_t type_code(clatch_dtype dtype)
{
    if (dtype_is_signed_integer(dtype))
        return DLPACK_SIGNED;
    if (dtype_is_unsigned_integer(dtype))
        return DLPACK_UNSIGNED;
    if (dtype_is_complex(dtype))
        return DLPACK_COMPLEX;
    return dtype == CLATCH_BOOL ? DLPACK_BOOL : dtype == CLATCH_BF16 ? DLPACK_BFLOAT : DLPACK_FLOAT;
}

static uint8_t type_bits(clatch_dtype dtype)
{
    return (uint8_t)(8 * dtype_bytes(dtype, 1));
}

static clatch_status read_type(const managed_tensor *source, clatch_dtype *dtype)
{
    for (*dtype = CLATCH_F32; dtype_traits(*dtype); ++*dtype)
        if (source->type_code == type_code(*dtype) && source->type_bits == type_bits(*dtype) &&
            source->type_lanes == 1)
            return CLATCH_OK;
    return FAIL(CLATCH_ERROR_UNSUPPORTED,
                "source has DLPack type code %d with %d bits and %d lanes, which Clatch lacks",
                source->type_code, source->type_bits, source->type_lanes);
}

static clatch_status check_address(const managed_tensor *source, const clatch_operand *view)
{
    REQUIRE(source->data);
    struct footprint footprint;
    footprint_of_view(view, &footprint);
    uintptr_t first, end;
    if (__builtin_add_overflow((uintptr_t)source->data, source->byte_offset, &first) ||
        __builtin_add_overflow(first, footprint.start, &end) ||
        __builtin_add_overflow(first, footprint.end, &end))
        return REFUSE("source has a byte_offset or strides that leave the address space");
    if (first % (uintptr_t)dtype_alignment(view->dtype))
        return REFUSE("source is not aligned to its %s elements", clatch_dtype_name(view->dtype));
    return CLATCH_OK;
}

static clatch_status read_view(const managed_tensor *source, clatch_operand *view)
{
    if (source->major != DLPACK_MAJOR)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "source is of DLPack %u.%u, but Clatch reads 1.x",
                    source->major, source->minor);
    if (source->device_type != DLPACK_HOST && source->device_type != DLPACK_CUDA_HOST &&
        source->device_type != DLPACK_ROCM_HOST)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "source is on DLPack device type %d, but must be in host memory",
                    source->device_type);
    clatch_dtype dtype;
    TRY(read_type(source, &dtype));
    TRY(prefix_failure("source", tensor_describe(dtype, source->rank, source->shape, view)));
    if (layout_is_empty(view))
        return CLATCH_OK;
    for (int axis = 0; source->strides && axis < view->rank; axis++)
        if (view->shape[axis] > 1)
            view->strides[axis] = source->strides[axis];
    TRY(prefix_failure("source", tensor_check_strides(view)));
    return check_address(source, view);
}

static char *first_element(const managed_tensor *source)
{
    return (char *)source->data + source->byte_offset;
}

/* A tensor of the CPU device over the source's memory, which it does not own yet. */
static clatch_status borrow(clatch_device *cpu, const managed_tensor *source, clatch_operand view,
                            clatch_tensor **tensor)
{
    struct footprint footprint;
    footprint_of_view(&view, &footprint);
    view.byte_offset = -footprint.start;
    struct storage *storage;
    TRY(storage_wrap(cpu, first_element(source) + footprint.start, footprint.end - footprint.start,
                     source->flags & DLPACK_READ_ONLY, &storage));
    return tensor_adopt(storage, &view, tensor);
}

/* Packs on the host, so that the gaps between elements do not travel. */
static clatch_status upload(clatch_stream *stream, const managed_tensor *source,
                            const clatch_operand *view, clatch_tensor *tensor)
{
    const size_t bytes = clatch_tensor_byte_count(tensor);
    if (layout_is_contiguous(view))
        return clatch_tensor_write(stream, tensor, first_element(source), bytes);
    clatch_device *cpu = context_cpu_device(stream->device->context);
    clatch_stream *packer = NULL;
    clatch_tensor *strided = NULL, *packed = NULL;
    clatch_status status = borrow(cpu, source, *view, &strided);
    if (status == CLATCH_OK)
        status = clatch_tensor_create(cpu, view->dtype, view->rank, view->shape, &packed);
    if (status == CLATCH_OK)
        status = clatch_stream_create(cpu, &packer);
    if (status == CLATCH_OK)
        status = clatch_copy(packer, packed, strided);
    if (status == CLATCH_OK)
        status = clatch_tensor_write(stream, tensor, packed->storage->address, bytes);
    clatch_stream_release(packer);
    clatch_tensor_release(packed);
    clatch_tensor_release(strided);
    return status;
}

static void delete_source(void *source)
{
    managed_tensor *managed = source;
    if (managed->deleter)
        managed->deleter(managed);
}

static clatch_status import_copy(clatch_stream *stream, managed_tensor *source,
                                 const clatch_operand *view, clatch_tensor **tensor)
{
    clatch_tensor *made;
    TRY(clatch_tensor_create(stream->device, view->dtype, view->rank, view->shape, &made));
    const clatch_status status =
        layout_is_empty(view) ? CLATCH_OK : upload(stream, source, view, made);
    if (status != CLATCH_OK) {
        clatch_tensor_release(made);
        return status;
    }
    delete_source(source);
    *tensor = made;
    return CLATCH_OK;
}

clatch_status clatch_tensor_from_dlpack(clatch_stream *stream, managed_tensor *source,
                                        clatch_tensor **tensor)
{
    API_CALL;
    TRY(check_stream(stream));
    REQUIRE(source);
    REQUIRE(tensor);
    clatch_operand view;
    TRY(read_view(source, &view));
    if (stream->device->is_opencl || layout_is_empty(&view))
        return import_copy(stream, source, &view, tensor);
    TRY(borrow(stream->device, source, view, tensor));
    (*tensor)->storage->give_back = delete_source;
    (*tensor)->storage->lender = source;
    return CLATCH_OK;
}

struct loan {
    managed_tensor managed;
    clatch_tensor tensor;
};

static void end_loan(managed_tensor *managed)
{
    struct loan *loan = managed->owner;
    storage_release(loan->tensor.storage);
    free(loan);
}

static clatch_status lend(const clatch_tensor *tensor, uint64_t flags, managed_tensor **exported)
{
    struct loan *made = malloc(sizeof *made);
    REQUIRE_MEMORY(made);
    struct storage *storage = tensor->storage;
    refcount_take(&storage->references);
    made->tensor = *tensor;
    clatch_operand *view = &made->tensor.view;
    /* Some consumers ignore the byte offset, so it goes into the pointer. */
    made->managed = (managed_tensor){
        .major = DLPACK_MAJOR,
        .owner = made,
        .deleter = end_loan,
        .flags = flags | (storage->is_read_only ? DLPACK_READ_ONLY : 0),
        .data = storage->address + view->byte_offset,
        .device_type = DLPACK_HOST,
        .rank = view->rank,
        .type_code = type_code(view->dtype),
        .type_bits = type_bits(view->dtype),
        .type_lanes = 1,
        .shape = view->shape,
        .strides = view->strides,
    };
    *exported = &made->managed;
    return CLATCH_OK;
}

static clatch_status export_copy(clatch_stream *stream, const clatch_tensor *tensor,
                                 managed_tensor **exported)
{
    const clatch_operand *view = &tensor->view;
    clatch_tensor *copy;
    TRY(clatch_tensor_create(context_cpu_device(stream->device->context), view->dtype, view->rank,
                             view->shape, &copy));
    clatch_status status =
        clatch_tensor_read(stream, tensor, copy->storage->address, clatch_tensor_byte_count(copy));
    if (status == CLATCH_OK)
        status = lend(copy, DLPACK_COPIED, exported);
    clatch_tensor_release(copy);
    return status;
}

clatch_status clatch_tensor_to_dlpack(clatch_stream *stream, const clatch_tensor *tensor,
                                      managed_tensor **exported)
{
    API_CALL;
    TRY(check_stream(stream));
    TRY(check_tensor(stream, tensor, "tensor", UNQUANTISED_TYPE));
    TRY(check_has_memory(tensor));
    REQUIRE(exported);
    return stream->device->is_opencl ? export_copy(stream, tensor, exported)
                                     : lend(tensor, 0, exported);
}
