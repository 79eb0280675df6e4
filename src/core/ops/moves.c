/* Filling, copying and joining. */
#include "base/dtype.h"
#include "core/graph/script.h"
#include "core/ops/complex.h"
#include "core/ops/scalar.h"

#include <clatch/graph.h>

#include <stdio.h>

clatch_status clatch_fill(clatch_stream *stream, clatch_tensor *out, double value)
{
    API_CALL;
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_FILL, TENSORS(out), NULL));
    TRY(call_fit(&call));
    TRY(scalar_to_element(value, out->view.dtype, &call.op.task.params.fill_bits));
    return call_submit(&call);
}

clatch_status clatch_length_fill(clatch_stream *stream, clatch_tensor *out, int64_t length)
{
    API_CALL;
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_FILL, TENSORS(out), NULL));
    if (out->view.dtype != CLATCH_I64)
        return REFUSE("out has type %s, but must have i64", clatch_dtype_name(out->view.dtype));
    TRY(call_fit(&call));
    call.op.task.params.fill_bits = (uint64_t)length;
    return call_submit(&call);
}

static clatch_status begin_copy(struct call *call, clatch_stream *stream, const clatch_tensor *out,
                                const clatch_tensor *x, const char *name)
{
    TRY(call_begin(call, stream, CLATCH_TASK_COPY, TENSORS(out, x), (const char *[]){"out", name}));
    if (dtype_is_quantised(out->view.dtype) || dtype_is_quantised(x->view.dtype))
        TRY(check_float_cast(call));
    if (dtype_is_complex(x->view.dtype))
        TRY(check_output_class(call, x->view.dtype));
    TRY(call_fit(call));
    op_move_blocks_as_bytes(&call->op);
    return CLATCH_OK;
}

clatch_status clatch_copy(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x)
{
    API_CALL;
    if (tensor_is_complex(x) && out && out->view.dtype == CLATCH_BOOL)
        return clatch_binary(stream, CLATCH_OP_LOGICAL_OR, out, x, x);
    struct call call;
    TRY(begin_copy(&call, stream, out, x, "x"));
    return call_submit(&call);
}

struct joining {
    clatch_stream *stream;
    const clatch_tensor *out, *const *parts;
    size_t count;
    int axis;
};

struct part_name {
    char text[sizeof "parts[18446744073709551615]"];
};

static struct part_name part_name(size_t index)
{
    struct part_name name;
    snprintf(name.text, sizeof name.text, "parts[%zu]", index);
    return name;
}

/* Gives the part's length along the axis, and adds it to `*total`. Both may be symbols. */
static clatch_status add_length(const clatch_tensor *part, int axis, int64_t *length,
                                int64_t *total)
{
    int64_t lengths[CLATCH_MAX_RANK];
    clatch_tensor_lengths(part, lengths);
    *length = lengths[axis];
    return clatch_length_compute(CLATCH_OP_ADD, *total, *length, total);
}

/* A new result follows the lengths of the parts. Any other output must stay as long as they are. */
static clatch_status follow_parts(const struct joining *joining, bool is_new)
{
    int64_t lengths[CLATCH_MAX_RANK], length, total = 0;
    for (size_t index = 0; index < joining->count; index++)
        TRY(add_length(joining->parts[index], joining->axis, &length, &total));
    clatch_tensor_lengths(is_new && joining->count ? joining->parts[0] : joining->out, lengths);
    if (is_new) {
        lengths[joining->axis] = total;
        return script_note_temporary((clatch_tensor *)joining->out, lengths);
    }
    TRY(clatch_length_compute(CLATCH_OP_EQUAL, total, lengths[joining->axis], &total));
    clatch_length_fix(total);
    return CLATCH_OK;
}

static clatch_status fit_output(struct joining *joining)
{
    struct call call;
    TRY(call_begin(&call, joining->stream, CLATCH_TASK_COPY, TENSORS(joining->out), NULL));
    const clatch_tensor *first = joining->count ? joining->parts[0] : joining->out,
                        *largest = first;
    for (size_t index = 0; index < joining->count; index++)
        TRY(call_add(&call, CLATCH_OPERAND_IN, joining->parts[index], part_name(index).text));
    TRY(tensor_resolve_axis(first, joining->axis, &joining->axis));
    clatch_operand joined = first->view;
    int64_t *length = &joined.shape[joining->axis], total = 0;
    for (size_t index = 0; index < joining->count; index++) {
        const clatch_tensor *part = joining->parts[index];
        *length = part->view.shape[joining->axis];
        if (!layout_same_shape(&part->view, &joined))
            return REFUSE("parts[%zu] has shape %s, but may differ from %s only along axis %d",
                          index, SHAPE_TEXT(&part->view), SHAPE_TEXT(&first->view), joining->axis);
        if ((total += *length) > TENSOR_MAX_ELEMENTS)
            return REFUSE("the parts add up to more than 2^56 along axis %d", joining->axis);
        largest = *length > largest->view.shape[joining->axis] ? part : largest;
    }
    *length = total;
    call.tensors[CLATCH_OPERAND_IN] = largest;
    TRY(call_require_shape(&call, CLATCH_OPERAND_OUT, &joined));
    return follow_parts(joining, call.new_results);
}

static clatch_status join_parts(const struct joining *joining, bool only_check)
{
    int64_t covered = 0;
    for (size_t index = 0; index < joining->count; index++) {
        const clatch_tensor *part = joining->parts[index];
        const struct part_name name = part_name(index);
        struct call call;
        TRY(call_begin(&call, joining->stream, CLATCH_TASK_COPY, TENSORS(joining->out, part),
                       NULL));
        /* Nowhere in the output, since another part could overwrite it. */
        if (op_may_overlap(&call.op, CLATCH_OPERAND_OUT, &call.op, CLATCH_OPERAND_IN))
            return REFUSE("out overlaps %s", name.text);
        const int64_t start = covered;
        int64_t length;
        clatch_tensor *slice;
        TRY(add_length(part, joining->axis, &length, &covered));
        TRY(clatch_tensor_slice(joining->out, joining->axis, start, length, 1, &slice));
        clatch_status status = begin_copy(&call, joining->stream, slice, part, name.text);
        if (status == CLATCH_OK)
            status = only_check ? call_check_memory(&call) : call_send(&call);
        clatch_tensor_release(slice);
        TRY(status);
    }
    return CLATCH_OK;
}

clatch_status clatch_concat(clatch_stream *stream, clatch_tensor *out, size_t count,
                            const clatch_tensor *const *parts, int axis)
{
    API_CALL;
    if (count > 0)
        REQUIRE(parts);
    struct joining joining = {stream, out, parts, count, axis};
    TRY(fit_output(&joining));
    TRY(join_parts(&joining, true));
    return join_parts(&joining, false);
}
