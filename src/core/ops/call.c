#include "core/ops/call.h"

#include "core/graph/script.h"
#include "core/ops/promotion.h"

clatch_status check_output_class(const struct call *call, clatch_dtype result)
{
    const clatch_dtype out = call->op.task.operands[CLATCH_OPERAND_OUT].dtype;
    if (value_class(out) < value_class(result))
        return REFUSE("%s has type %s, which cannot hold a result of %s",
                      call->names[CLATCH_OPERAND_OUT], clatch_dtype_name(out),
                      clatch_dtype_name(result));
    return CLATCH_OK;
}

clatch_status check_float_cast(const struct call *call)
{
    const clatch_dtype to = call->op.task.operands[CLATCH_OPERAND_OUT].dtype,
                       from = call->op.task.operands[CLATCH_OPERAND_IN].dtype;
    if (to == from || (dtype_is_float(to) && (dtype_is_float(from) || dtype_is_quantised(from))))
        return CLATCH_OK;
    if (dtype_is_float(from) && dtype_has_quantiser(to) && call->op.task.kind != CLATCH_TASK_GATHER)
        return CLATCH_OK;
    return REFUSE("%s has type %s, which cannot be cast to %s, the type of %s",
                  call->names[CLATCH_OPERAND_IN], clatch_dtype_name(from), clatch_dtype_name(to),
                  call->names[CLATCH_OPERAND_OUT]);
}

clatch_status call_add(struct call *call, int place, const clatch_tensor *tensor, const char *name)
{
    const struct operand_rule *rule = &task_kinds[call->op.task.kind].operands[place];
    name = name ? name : rule->name;
    if (!tensor)
        return rule->traits & IS_OPTIONAL ? CLATCH_OK : REFUSE("%s is NULL", name);
    TRY(check_tensor(call->stream, tensor, name, rule->types));
    if (rule->traits & IS_WRITTEN)
        TRY(check_writable(tensor, name));
    else if (tensor->awaits_shape)
        return REFUSE("%s is a result that no op has written", name);
    call->tensors[place] = tensor;
    call->names[place] = name;
    call->axes[place] = rule->axes;
    *op_add_operand(&call->op, place, tensor->storage) = tensor->view;
    return CLATCH_OK;
}

clatch_status call_begin(struct call *call, clatch_stream *stream, clatch_task_kind kind,
                         const clatch_tensor *const *tensors, int count, const char *const *names)
{
    TRY(check_stream(stream));
    call->stream = stream;
    call->new_results = 0;
    op_init(&call->op, kind);
    for (int place = 0; place < count; place++)
        TRY(call_add(call, place, tensors[place], names ? names[place] : NULL));
    return CLATCH_OK;
}

static bool has_work(const clatch_task *task)
{
    return !layout_is_empty(&task->operands[CLATCH_OPERAND_OUT]) &&
           !(task_has(task, PICKS_ROWS) && layout_is_empty(&task->operands[CLATCH_OPERAND_IN]));
}

/* The stream is locked. */
static clatch_status check_temporaries(const struct call *call)
{
    const struct op *op = &call->op;
    const struct recording *recording = call->stream->recording;
    for (int place = 0; place < op->task.operand_count; place++) {
        const struct storage *storage = op->storages[place];
        if (storage && storage_is_temporary(storage) && !call->tensors[place]->awaits_shape &&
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
    struct recording *recording = call->stream->recording;
    const bool works = has_work(&op->task);
    if (recording)
        TRY(recording_make_room(recording));
    TRY(script_note_op(recording ? recording->script : NULL, call, works));
    if (works && recording)
        recording_add_op(recording, op);
    if (!works || recording)
        return CLATCH_OK;
    task_normalise(&op->task);
    return stream_run(call->stream, &op->task);
}

static clatch_status check_overlap(struct call *call)
{
    op_unite_aliases(&call->op);
    int output, other;
    if (op_find_forbidden_overlap(&call->op, &output, &other))
        return REFUSE("%s overlaps %s; an output may share memory with an input only as the very "
                      "same view, where the op works in place",
                      call->names[output], call->names[other]);
    return CLATCH_OK;
}

clatch_status call_check_memory(struct call *call)
{
    TRY(check_overlap(call));
    mutex_lock(&call->stream->lock);
    return stream_leave(call->stream, check_temporaries(call));
}

static clatch_status run_or_record_parts(const struct call *call)
{
    for (clatch_part part = CLATCH_PART_REAL; part <= CLATCH_PART_IMAGINARY; part++) {
        struct call of_part = *call;
        op_take_part(&of_part.op, part);
        TRY(run_or_record(&of_part));
    }
    return CLATCH_OK;
}

clatch_status call_send(struct call *call)
{
    clatch_stream *stream = call->stream;
    const struct op *op = &call->op;
    for (int place = 0; place < op->task.operand_count; place++)
        if (op->storages[place] && !storage_is_temporary(op->storages[place]))
            TRY(stream_claim(stream, op->storages[place]));
    mutex_lock(&stream->lock);
    return stream_leave(stream,
                        op_goes_by_parts(op) ? run_or_record_parts(call) : run_or_record(call));
}

clatch_status call_submit(struct call *call)
{
    TRY(check_overlap(call));
    return call_send(call);
}
