#include "core/ops/checks.h"

#include "core/graph/script.h"
#include "core/ops/promotion.h"

static bool is_of_class(clatch_dtype dtype, enum type_class types)
{
    const bool is_real = !dtype_is_quantised(dtype) && !dtype_is_complex(dtype);
    switch (types) {
    case FLOAT_TYPE:
        return dtype_is_float(dtype);
    case FLOAT_OR_F64_TYPE:
        return value_class(dtype) == FLOAT_CLASS;
    case FLOAT_OR_QUANTISED_TYPE:
        return dtype_is_float(dtype) || dtype_is_quantised(dtype);
    case UNQUANTISED_TYPE:
        return !dtype_is_quantised(dtype);
    case REAL_TYPE:
        return is_real;
    case INDEX_TYPE:
        return dtype == CLATCH_I32 || dtype == CLATCH_I64;
    case NUMBER_TYPE:
        return dtype != CLATCH_BOOL && is_real;
    case BOOL_TYPE:
        return dtype == CLATCH_BOOL;
    case F32_TYPE:
        return dtype == CLATCH_F32;
    default:
        return true;
    }
}

clatch_status check_type(clatch_dtype dtype, const char *name, enum type_class types)
{
    static const char *const class_names[] = {
        [FLOAT_TYPE] = "f32, f16 or bf16",
        [FLOAT_OR_F64_TYPE] = "f64, f32, f16 or bf16",
        [FLOAT_OR_QUANTISED_TYPE] = "f32, f16, bf16 or a quantised type",
        [UNQUANTISED_TYPE] = "a type that is not quantised",
        [REAL_TYPE] = "a type that is neither quantised nor complex",
        [NUMBER_TYPE] = "an integer or floating-point type",
        [INDEX_TYPE] = "i32 or i64",
        [BOOL_TYPE] = "bool",
        [F32_TYPE] = "f32",
    };
    if (!is_of_class(dtype, types))
        return REFUSE("%s has type %s, but must have %s", name, clatch_dtype_name(dtype),
                      class_names[types]);
    return CLATCH_OK;
}

clatch_status check_device(const clatch_stream *stream, const clatch_tensor *tensor,
                           const char *name)
{
    if (!tensor)
        return REFUSE("%s is NULL", name);
    const clatch_device *device = tensor->storage->device;
    if (device != stream->device)
        return REFUSE("%s is on device %s%s, but the stream is on %s", name, device->info->id,
                      device->context == stream->device->context ? "" : " of another context",
                      stream->device->info->id);
    return CLATCH_OK;
}

clatch_status check_tensor(const clatch_stream *stream, const clatch_tensor *tensor,
                           const char *name, enum type_class types)
{
    TRY(check_device(stream, tensor, name));
    if (tensor->storage->is_mapped)
        return REFUSE("%s is mapped to the host; call clatch_tensor_unmap first", name);
    return check_type(tensor->view.dtype, name, types);
}

clatch_status check_writable(const clatch_tensor *tensor, const char *name)
{
    const clatch_operand *view = &tensor->view;
    if (tensor->storage->is_read_only)
        return REFUSE("%s is read-only", name);
    if (tensor->may_overlap_itself)
        return REFUSE("%s overlaps itself, with shape %s and strides %s", name, SHAPE_TEXT(view),
                      LIST_TEXT(view->rank, view->strides));
    return CLATCH_OK;
}

clatch_status check_rank(const clatch_tensor *tensor, const char *name, int least)
{
    if (tensor->view.rank < least)
        return REFUSE("%s has shape %s, but needs a rank of at least %d", name,
                      SHAPE_TEXT(&tensor->view), least);
    return CLATCH_OK;
}

clatch_status check_has_memory(const clatch_tensor *tensor)
{
    script_fix_layout(tensor);
    if (storage_is_temporary(tensor->storage))
        return REFUSE("tensor is %s, which has no memory of its own",
                      tensor->awaits_shape ? "a result that no op has written"
                                           : "a graph's temporary");
    return CLATCH_OK;
}

clatch_status check_activation(clatch_op activation)
{
    if (activation != CLATCH_OP_NONE && !op_is_activation(activation))
        return REFUSE("activation is %d, which is no op of one input that gives a float",
                      (int)activation);
    return CLATCH_OK;
}

clatch_status check_precision(clatch_precision precision)
{
    if ((unsigned)precision > CLATCH_PRECISION_NARROW)
        return REFUSE("precision is %d, which is no precision", (int)precision);
    return CLATCH_OK;
}
