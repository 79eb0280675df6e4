/* Filling, copying and joining. */
#include "base/dtype.h"
#include "core/ops/call.h"
#include "core/ops/scalar.h"

#include <inttypes.h>
#include <stdio.h>

static clatch_status fill(clatch_stream *stream, clatch_tensor *out, double value)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_FILL, out, "out", UNQUANTISED_TYPE, 0));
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
    TRY(call_begin(call, stream, CLATCH_TASK_COPY, out, "out", ANY_TYPE, 0));
    TRY(call_bind_like_output(call, CLATCH_OPERAND_IN, x, name, ANY_TYPE));
    if (dtype_is_quantised(out->view.dtype) || dtype_is_quantised(x->view.dtype))
        TRY(check_float_cast(call));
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
    const clatch_tensor *out;
    int axis;
    /* How much of the axis the parts so far cover. */
    int64_t covered;
};

static clatch_status check_part(const struct joining *joining, const clatch_tensor *part,
                                const char *name)
{
    const clatch_operand *out = &joining->out->view;
    struct call call;
    TRY(call_begin(&call, joining->stream, CLATCH_TASK_COPY, joining->out, "out", ANY_TYPE, 0));
    TRY(check_tensor(joining->stream, part, name, ANY_TYPE));
    bool fits = part->view.rank == out->rank;
    for (int axis = 0; fits && axis < out->rank; axis++)
        fits = axis == joining->axis || part->view.shape[axis] == out->shape[axis];
    if (!fits)
        return REFUSE("%s has shape %s, but may differ from out's %s only along axis %d", name,
                      SHAPE_TEXT(&part->view), SHAPE_TEXT(out), joining->axis);
    if (part->view.shape[joining->axis] > out->shape[joining->axis] - joining->covered)
        return REFUSE("%s reaches past the end of axis %d of out, whose shape is %s", name,
                      joining->axis, SHAPE_TEXT(out));
    /* No part may lie in the output, where another could overwrite it. */
    call.op.task.kind = (clatch_task_kind)0;
    call_add_operand(&call, CLATCH_OPERAND_IN, part, name);
    return call_check_memory(&call);
}

/* Makes the copy of the next part ready. */
static clatch_status next_part(struct joining *joining, const clatch_tensor *part, const char *name,
                               struct call *call)
{
    TRY(check_part(joining, part, name));
    clatch_tensor slice = *joining->out;
    slice.view.shape[joining->axis] = part->view.shape[joining->axis];
    slice.view.byte_offset +=
        dtype_bytes(slice.view.dtype, joining->covered * slice.view.strides[joining->axis]);
    joining->covered += part->view.shape[joining->axis];
    return begin_copy(call, joining->stream, &slice, part, name);
}

static clatch_status join_parts(struct joining joining, size_t count,
                                const clatch_tensor *const *parts, bool only_check)
{
    for (size_t index = 0; index < count; index++) {
        char name[sizeof "parts[18446744073709551615]"];
        snprintf(name, sizeof name, "parts[%zu]", index);
        struct call call;
        TRY(next_part(&joining, parts[index], name, &call));
        if (!only_check)
            TRY(call_send(&call));
    }
    if (joining.covered != joining.out->view.shape[joining.axis])
        return REFUSE("the parts add up to %" PRId64 " along axis %d, but out has shape %s",
                      joining.covered, joining.axis, SHAPE_TEXT(&joining.out->view));
    return CLATCH_OK;
}

static clatch_status concat(clatch_stream *stream, clatch_tensor *out, size_t count,
                            const clatch_tensor *const *parts, int axis)
{
    TRY(check_stream(stream));
    TRY(check_tensor(stream, out, "out", ANY_TYPE));
    TRY(prefix_failure("out", tensor_resolve_axis(out, axis, &axis)));
    if (count > 0)
        REQUIRE(parts);
    const struct joining joining = {stream, out, axis, 0};
    TRY(join_parts(joining, count, parts, true));
    return join_parts(joining, count, parts, false);
}

clatch_status clatch_concat(clatch_stream *stream, clatch_tensor *out, size_t count,
                            const clatch_tensor *const *parts, int axis)
{
    return API_RESULT(concat(stream, out, count, parts, axis));
}
