/* Normalising groups of channels. Only the statistics of single channels and one last map read the
 * image, and both suit any layout. */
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
    return step_reshape(steps, terms, DIMENSIONS(groups, terms->view.shape[0] / groups));
}

/* `grouped` is [N, groups, channels in each]. The results broadcast to it. */
static void measure_groups(struct composite *steps, const clatch_tensor *x,
                           struct dimensions grouped, clatch_tensor **means,
                           clatch_tensor **variances)
{
    /* With its channels first, a group is one run of memory. */
    const bool is_one_run = x->view.rank == FIRST_SPATIAL || grouped.lengths[2] == 1 ||
                            imaxabs(x->view.strides[CHANNELS]) > imaxabs(inner_stride(&x->view, 0));
    if (is_one_run) {
        const struct dimensions image = dimensions_of(x);
        struct dimensions split = grouped;
        for (int axis = FIRST_SPATIAL; axis < image.rank; axis++)
            split.lengths[split.rank++] = image.lengths[axis];
        x = step_reshape(steps, x, split);
        grouped.lengths[2] = 1;
    }
    *means = step_reshape(steps, step_reduce(steps, CLATCH_REDUCE_MEAN, CLATCH_F32, x, 2), grouped);
    *variances =
        step_reshape(steps, step_reduce(steps, CLATCH_REDUCE_VAR, CLATCH_F32, x, 2), grouped);
    if (is_one_run)
        return;
    const clatch_tensor *within = step_reduce(steps, CLATCH_REDUCE_MEAN, CLATCH_F32, *variances, 2),
                        *between = step_reduce(steps, CLATCH_REDUCE_VAR, CLATCH_F32, *means, 2);
    *means = step_reduce(steps, CLATCH_REDUCE_MEAN, CLATCH_F32, *means, 2);
    /* In the shape of the factors, the sum joins their map. */
    *variances = step_apply(steps, CLATCH_OP_ADD, CLATCH_F32,
                            step_broadcast(steps, within, grouped), between);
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
    clatch_tensor *means, *variances;
    measure_groups(&steps, x, grouped, &means, &variances);
    clatch_tensor *factors = step_new(&steps, CLATCH_F32, grouped, NULL);
    STEP(&steps, clatch_scale(stream, factors, variances, 1, epsilon));
    factors = step_apply(&steps, CLATCH_OP_RSQRT, CLATCH_F32, factors, NULL);
    if (weight)
        factors = step_apply(&steps, CLATCH_OP_MULTIPLY, CLATCH_F32, factors,
                             by_group(&steps, weight, groups));
    clatch_tensor *shifts = step_apply(&steps, CLATCH_OP_MULTIPLY, CLATCH_F32, factors, means);
    if (bias)
        shifts = step_apply(&steps, CLATCH_OP_SUBTRACT, CLATCH_F32, shifts,
                            by_group(&steps, bias, groups));
    const clatch_tensor *scaled =
        step_apply(&steps, CLATCH_OP_MULTIPLY, CLATCH_F32, x, by_channel(&steps, factors, rank));
    shifts = by_channel(&steps, shifts, rank);
    STEP(&steps, clatch_binary(stream, CLATCH_OP_SUBTRACT, out, scaled, shifts));
    return steps.status;
}
