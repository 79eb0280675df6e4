/* Seeded random numbers. */
#include "core/ops/composite.h"

#include <clatch/graph.h>

static clatch_status draw(clatch_stream *stream, clatch_distribution distribution,
                          clatch_tensor *list, const clatch_tensor *state)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_RANDOM, TENSORS(list, state), NULL));
    TRY(call_fit(&call));
    call.op.task.params.distribution = distribution;
    return call_submit(&call);
}

/* A list of all the elements, whose length may vary: a view if they lie in order. */
static clatch_status make_list(struct composite *steps, const clatch_tensor *out,
                               const int64_t *lengths, clatch_tensor **list)
{
    int64_t count = 1;
    for (int axis = 0; axis < out->view.rank; axis++)
        TRY(clatch_length_compute(CLATCH_OP_MULTIPLY, count, lengths[axis], &count));
    TRY(layout_is_contiguous(&out->view)
            ? clatch_tensor_reshape(out, 1, &count, list)
            : result_create_like(steps->stream, CLATCH_F32, 1, &count, NULL, list));
    steps->tensors[steps->count++] = *list;
    return CLATCH_OK;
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
    int64_t lengths[CLATCH_MAX_RANK];
    clatch_tensor_lengths(out, lengths);
    clatch_tensor *list, *shaped, *draws;
    TRY(make_list(&steps, out, lengths, &list));
    TRY(draw(stream, distribution, list, state));
    if (list->storage != out->storage) {
        TRY(clatch_tensor_reshape(list, out->view.rank, lengths, &shaped));
        steps.tensors[steps.count++] = shaped;
        TRY(clatch_copy(stream, out, shaped));
    }
    TRY(clatch_tensor_slice(state, 0, 1, 1, 1, &draws));
    steps.tensors[steps.count++] = draws;
    return clatch_elementwise(
        stream, CLATCH_OP_ADD, draws, 2,
        (clatch_input[]){clatch_input_tensor(draws), clatch_input_integer(1)});
}
