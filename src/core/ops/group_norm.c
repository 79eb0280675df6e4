/* Normalising groups of channels: one task finds each channel's factor and shift, and a map, which
 * later ops can join, applies them. */
#include "core/ops/steps.h"
#include "core/ops/windows.h"

#include <inttypes.h>

static clatch_status add_terms(struct call *call, int place, const clatch_tensor *terms,
                               int64_t channels, int64_t groups)
{
    TRY(call_add(call, place, terms, NULL));
    if (terms && (terms->view.rank != 1 ||
                  (terms->view.shape[0] != channels && terms->view.shape[0] != groups)))
        return REFUSE("%s has shape %s, but there are %" PRId64 " channels in %" PRId64 " groups",
                      call->names[place], SHAPE_TEXT(&terms->view), channels, groups);
    return CLATCH_OK;
}

static clatch_tensor *by_group(struct composite *steps, const clatch_tensor *terms, int64_t groups)
{
    return terms ? step_reshape(steps, terms, DIMENSIONS(groups, terms->view.shape[0] / groups))
                 : NULL;
}

static clatch_tensor *as_rows(struct composite *steps, const clatch_tensor *x)
{
    const struct dimensions image = dimensions_of(x);
    int64_t places = 1;
    for (int axis = FIRST_SPATIAL; axis < image.rank; axis++)
        places = step_product(steps, places, image.lengths[axis]);
    return step_reshape(steps, x, DIMENSIONS(image.lengths[0], image.lengths[CHANNELS], places));
}

static clatch_status find_terms(clatch_stream *stream, const clatch_tensor *const *operands,
                                double epsilon)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_GROUP_TERMS, operands, CLATCH_GROUP_BIAS + 1, NULL));
    TRY(call_fit(&call));
    call.op.task.params.norm_epsilon = (float)epsilon;
    return call_submit(&call);
}

/* A value for each channel, shaped to broadcast to an image of that rank. */
static clatch_tensor *by_channel(struct composite *steps, const clatch_tensor *values, int rank)
{
    const struct dimensions grouped = dimensions_of(values);
    const int64_t channels = step_product(steps, grouped.lengths[1], grouped.lengths[2]);
    return step_reshape(steps, values,
                        (struct dimensions){rank, {grouped.lengths[0], channels, 1, 1, 1, 1, 1}});
}

clatch_status clatch_group_norm(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                                int64_t groups, const clatch_tensor *weight,
                                const clatch_tensor *bias, double epsilon)
{
    API_CALL;
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_LAYER_NORM, TENSORS(out, x), NULL));
    TRY(check_rank(x, "x", FIRST_SPATIAL));
    const int rank = x->view.rank;
    const int64_t channels = x->view.shape[CHANNELS];
    if (rank == CLATCH_MAX_RANK)
        return REFUSE("x has shape %s, but may have at most %d axes", SHAPE_TEXT(&x->view),
                      rank - 1);
    if (groups < 1 || channels % groups)
        return REFUSE("groups is %" PRId64 ", but must be positive and divide the %" PRId64
                      " channels of x",
                      groups, channels);
    if (!(epsilon >= 0))
        return REFUSE("epsilon is %g, but must be 0 or more", epsilon);
    TRY(add_terms(&call, CLATCH_NORM_WEIGHT, weight, channels, groups));
    TRY(add_terms(&call, CLATCH_NORM_BIAS, bias, channels, groups));
    TRY(steps_check(&call, dimensions_of(x), x));
    COMPOSITE(steps, stream);
    if (layout_is_empty(&x->view))
        return clatch_copy(stream, out, x);

    const struct dimensions grouped =
        DIMENSIONS(dimensions_of(x).lengths[0], groups, channels / groups);
    const clatch_tensor *factors = step_new(&steps, CLATCH_F32, grouped, NULL),
                        *shifts = step_new(&steps, CLATCH_F32, grouped, NULL);
    const clatch_tensor *operands[] = {factors, as_rows(&steps, x), shifts,
                                       by_group(&steps, weight, groups),
                                       by_group(&steps, bias, groups)};
    STEP(&steps, find_terms(stream, operands, epsilon));
    const clatch_tensor *scaled =
        step_apply(&steps, CLATCH_OP_MULTIPLY, CLATCH_F32, x, by_channel(&steps, factors, rank));
    shifts = by_channel(&steps, shifts, rank);
    STEP(&steps, clatch_binary(stream, CLATCH_OP_SUBTRACT, out, scaled, shifts));
    return steps.status;
}
