/* Seeded random numbers. */
#include "core/ops/steps.h"

static clatch_status draw(clatch_stream *stream, clatch_distribution distribution,
                          clatch_tensor *list, const clatch_tensor *state)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_RANDOM, TENSORS(list, state), NULL));
    TRY(call_fit(&call));
    call.op.task.params.distribution = distribution;
    return call_submit(&call);
}

clatch_status clatch_random(clatch_stream *stream, clatch_distribution distribution,
                            clatch_tensor *out, clatch_tensor *state)
{
    API_CALL;
    if ((unsigned)distribution > CLATCH_RANDOM_NORMAL)
        return REFUSE("%d is not a clatch_distribution", (int)distribution);
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_RANDOM, TENSORS(out, state), NULL));
    TRY(check_writable(state, "state"));
    if (state->view.dtype != CLATCH_I64 || state->view.rank != 1 || state->view.shape[0] != 2)
        return REFUSE("state is %s of shape %s, but must be i64 of shape [2]",
                      clatch_dtype_name(state->view.dtype), SHAPE_TEXT(&state->view));
    if (out->awaits_shape)
        return REFUSE("out is a result, but nothing here gives it a shape");
    TRY(call_check_memory(&call));

    COMPOSITE(steps, stream);
    const struct dimensions shape = dimensions_of(out);
    struct dimensions flat = DIMENSIONS(1);
    for (int axis = 0; axis < shape.rank; axis++)
        flat.lengths[0] = step_product(&steps, flat.lengths[0], shape.lengths[axis]);
    const bool is_list = can_be_seen_as(out, flat);
    clatch_tensor *list =
        is_list ? step_reshape(&steps, out, flat) : step_new(&steps, CLATCH_F32, flat, NULL);
    const clatch_tensor *shaped = step_reshape(&steps, list, shape);
    clatch_tensor *draws = step_slice(&steps, state, 0, 1, 1, 1);
    STEP(&steps, draw(stream, distribution, list, state));
    if (!is_list)
        STEP(&steps, clatch_copy(stream, out, shaped));
    const clatch_input terms[] = {clatch_input_tensor(draws), clatch_input_integer(1)};
    STEP(&steps, clatch_elementwise(stream, CLATCH_OP_ADD, draws, COUNT_OF(terms), terms));
    return steps.status;
}
