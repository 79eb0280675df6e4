#include "core/ops/call.h"

#include "core/graph/recording.h"
#include "core/ops/promotion.h"
#include "core/task/normalise.h"

static bool is_of_class(clatch_dtype dtype, enum type_class types)
{
    switch (types) {
    case FLOAT_TYPE:
        return dtype_is_float(dtype);
    case FLOAT_OR_F64_TYPE:
        return value_class(dtype) == FLOAT_CLASS;
    case FLOAT_OR_QUANTISED_TYPE:
        return dtype_is_float(dtype) || dtype_is_quantised(dtype);
    case UNQUANTISED_TYPE:
        return !dtype_is_quantised(dtype);
    case INDEX_TYPE:
        return dtype == CLATCH_I32 || dtype == CLATCH_I64;
    case NUMBER_TYPE:
        return dtype != CLATCH_BOOL && !dtype_is_quantised(dtype);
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
    if (storage_is_temporary(tensor->storage))
        return REFUSE("tensor is a graph's temporary, which has no memory of its own");
    return CLATCH_OK;
}

clatch_status check_activation(clatch_op activation)
{
    if (activation != CLATCH_OP_NONE && !op_is_activation(activation))
        return REFUSE("activation is %d, which is no op of one input that gives a float",
                      (int)activation);
    return CLATCH_OK;
}

clatch_status check_output_class(const struct call *call, clatch_dtype result)
{
    const clatch_dtype out = call->op.task.operands[CLATCH_OPERAND_OUT].dtype;
    if (value_class(out) < value_class(result))
        return REFUSE("%s has type %s, which cannot hold a result of %s",
                      call->names[CLATCH_OPERAND_OUT], clatch_dtype_name(out),
                      clatch_dtype_name(result));
    return CLATCH_OK;
}

clatch_status check_precision(clatch_precision precision)
{
    if ((unsigned)precision > CLATCH_PRECISION_NARROW)
        return REFUSE("precision is %d, which is no precision", (int)precision);
    return CLATCH_OK;
}

clatch_status check_float_cast(const struct call *call)
{
    const clatch_dtype to = call->op.task.operands[CLATCH_OPERAND_OUT].dtype,
                       from = call->op.task.operands[CLATCH_OPERAND_IN].dtype;
    if (to == from || (dtype_is_float(to) && is_of_class(from, FLOAT_OR_QUANTISED_TYPE)))
        return CLATCH_OK;
    return REFUSE("%s has type %s, which cannot be cast to %s, the type of %s",
                  call->names[CLATCH_OPERAND_IN], clatch_dtype_name(from), clatch_dtype_name(to),
                  call->names[CLATCH_OPERAND_OUT]);
}

clatch_status call_begin(struct call *call, clatch_stream *stream, clatch_task_kind kind,
                         const clatch_tensor *out, const char *name, enum type_class types,
                         int inner_rank)
{
    TRY(check_stream(stream));
    TRY(check_tensor(stream, out, name, types));
    TRY(check_rank(out, name, inner_rank));
    TRY(check_writable(out, name));
    call->stream = stream;
    op_init(&call->op, kind);
    call_add_operand(call, CLATCH_OPERAND_OUT, out, name);
    call->op.task.batch_rank = out->view.rank - inner_rank;
    return CLATCH_OK;
}

/* Gives `to`, which has its shape, the strides of `from`. */
static bool broadcast(const clatch_operand *from, clatch_operand *to)
{
    const int added = to->rank - from->rank;
    if (added < 0)
        return false;
    for (int axis = 0; axis < to->rank; axis++) {
        const int64_t length = axis < added ? 1 : from->shape[axis - added];
        if (length != 1 && length != to->shape[axis])
            return false;
        to->strides[axis] =
            axis >= added && length == to->shape[axis] ? from->strides[axis - added] : 0;
    }
    return true;
}

clatch_status call_bind(struct call *call, int place, const clatch_tensor *tensor, const char *name,
                        int inner_rank, const int64_t *inner_shape)
{
    const clatch_task *task = &call->op.task;
    clatch_operand *view = op_add_operand(&call->op, place, tensor->storage);
    *view = task->operands[CLATCH_OPERAND_OUT];
    view->memory = tensor->view.memory;
    view->byte_offset = tensor->view.byte_offset;
    view->dtype = tensor->view.dtype;
    view->rank = task->batch_rank;
    for (int axis = 0; axis < inner_rank; axis++)
        layout_append_axis(view, inner_shape[axis], 0);
    call->names[place] = name;
    if (!broadcast(&tensor->view, view))
        return REFUSE("%s has shape %s, which does not broadcast to %s", name,
                      SHAPE_TEXT(&tensor->view), SHAPE_TEXT(view));
    if (!tensor_count_fits(view))
        return REFUSE("%s broadcasts to %s, which has more than 2^56 elements", name,
                      SHAPE_TEXT(view));
    return CLATCH_OK;
}

clatch_status call_bind_like_output(struct call *call, int place, const clatch_tensor *tensor,
                                    const char *name, enum type_class types)
{
    const clatch_task *task = &call->op.task;
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT];
    TRY(check_tensor(call->stream, tensor, name, types));
    if (layout_same_shape(&tensor->view, out)) {
        call_add_operand(call, place, tensor, name);
        return CLATCH_OK;
    }
    return call_bind(call, place, tensor, name, out->rank - task->batch_rank,
                     out->shape + task->batch_rank);
}

static bool has_work(const clatch_task *task)
{
    return !layout_is_empty(&task->operands[CLATCH_OPERAND_OUT]) &&
           !(task->kind == CLATCH_TASK_SCATTER &&
             layout_is_empty(&task->operands[CLATCH_OPERAND_IN]));
}

/* The stream is locked. */
static clatch_status check_temporaries(const struct call *call)
{
    const struct op *op = &call->op;
    const struct recording *recording = call->stream->recording;
    for (int place = 0; place < op->task.operand_count; place++) {
        const struct storage *storage = op->storages[place];
        if (storage && storage_is_temporary(storage) &&
            (!recording || storage->recording != recording->serial))
            return REFUSE("%s is a temporary of a graph that this stream is not recording",
                          call->names[place]);
    }
    return CLATCH_OK;
}

static clatch_status run_or_record(struct call *call)
{
    struct op *op = &call->op;
    TRY(check_temporaries(call));
    if (!has_work(&op->task))
        return CLATCH_OK;
    if (call->stream->recording)
        return recording_add_op(call->stream->recording, op);
    task_normalise(&op->task);
    return stream_run(call->stream, &op->task);
}

static clatch_status check_overlap(struct call *call)
{
    op_unite_aliases(&call->op);
    const int overlapping = op_find_forbidden_overlap(&call->op);
    if (overlapping >= 0)
        return REFUSE("%s overlaps %s; an output may share memory with an input only as the very "
                      "same view, where the op works in place",
                      call->names[CLATCH_OPERAND_OUT], call->names[overlapping]);
    return CLATCH_OK;
}

clatch_status call_check_memory(struct call *call)
{
    TRY(check_overlap(call));
    mutex_lock(&call->stream->lock);
    return stream_leave(call->stream, check_temporaries(call));
}

clatch_status call_send(struct call *call)
{
    clatch_stream *stream = call->stream;
    const struct op *op = &call->op;
    for (int place = 0; place < op->task.operand_count; place++)
        if (op->storages[place] && !storage_is_temporary(op->storages[place]))
            TRY(stream_claim(stream, op->storages[place]));
    mutex_lock(&stream->lock);
    return stream_leave(stream, run_or_record(call));
}

clatch_status call_submit(struct call *call)
{
    TRY(check_overlap(call));
    return call_send(call);
}
