/* Filling, copying and joining. */
#include "base/dtype.h"
#include "core/ops/call.h"
#include "core/ops/scalar.h"

#include <stdio.h>

static clatch_status fill(clatch_stream *stream, clatch_tensor *out, double value)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_FILL, TENSORS(out), NULL));
    TRY(call_fit(&call));
    TRY(scalar_to_element(value, out->view.dtype, &call.op.task.params.fill_bits));
    return call_submit(&call);
}

clatch_status clatch_fill(clatch_stream *stream, clatch_tensor *out, double value)
{
    return API_RESULT(fill(stream, out, value));
}

static clatch_status begin_copy(struct call *call, clatch_stream *stream, const clatch_tensor *out,
                                const clatch_tensor *x, const char *name)
{
    TRY(call_begin(call, stream, CLATCH_TASK_COPY, TENSORS(out, x), (const char *[]){"out", name}));
    if (dtype_is_quantised(out->view.dtype) || dtype_is_quantised(x->view.dtype))
        TRY(check_float_cast(call));
    TRY(call_fit(call));
    op_move_blocks_as_bytes(&call->op);
    return CLATCH_OK;
}

static clatch_status copy(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x)
{
    struct call call;
    TRY(begin_copy(&call, stream, out, x, "x"));
    return call_submit(&call);
}

clatch_status clatch_copy(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x)
{
    return API_RESULT(copy(stream, out, x));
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
    return call_require_shape(&call, CLATCH_OPERAND_OUT, &joined);
}

static clatch_status join_parts(const struct joining *joining, bool only_check)
{
    clatch_tensor slice = *joining->out;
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
        slice.view.shape[joining->axis] = part->view.shape[joining->axis];
        slice.view.byte_offset =
            joining->out->view.byte_offset +
            dtype_bytes(slice.view.dtype, covered * slice.view.strides[joining->axis]);
        covered += part->view.shape[joining->axis];
        TRY(begin_copy(&call, joining->stream, &slice, part, name.text));
        TRY(only_check ? call_check_memory(&call) : call_send(&call));
    }
    return CLATCH_OK;
}

static clatch_status concat(clatch_stream *stream, clatch_tensor *out, size_t count,
                            const clatch_tensor *const *parts, int axis)
{
    if (count > 0)
        REQUIRE(parts);
    struct joining joining = {stream, out, parts, count, axis};
    TRY(fit_output(&joining));
    TRY(join_parts(&joining, true));
    return join_parts(&joining, false);
}

clatch_status clatch_concat(clatch_stream *stream, clatch_tensor *out, size_t count,
                            const clatch_tensor *const *parts, int axis)
{
    return API_RESULT(concat(stream, out, count, parts, axis));
}
