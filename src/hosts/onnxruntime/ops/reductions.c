/* Reductions, running sums and products, and determinants. */
#include "tensors.h"

#include <math.h>

static clatch_reduction variant(const struct recorder *recorder)
{
    return (clatch_reduction)recorder->node->operation->variant;
}

static unsigned reduced_axes(struct recorder *recorder)
{
    const struct integers axes = listed_integers(recorder, "axes", 1);
    if (axes.count)
        return resolve_axes(recorder, axes, clatch_tensor_rank(input(recorder, 0)));
    return integer_attribute(recorder->node, "noop_with_empty_axes", 0) ? 0 : ~0u;
}

static clatch_tensor *drop_reduced(struct recorder *recorder, clatch_tensor *out, unsigned axes)
{
    if (!integer_attribute(recorder->node, "keepdims", 1))
        for (int axis = clatch_tensor_rank(out) - 1; axis >= 0; axis--)
            if (axes >> axis & 1)
                out = remove_axis(recorder, out, axis);
    return out;
}

static clatch_tensor *reduce_terms(struct recorder *recorder, clatch_reduction reduction,
                                   const clatch_tensor *terms)
{
    const unsigned axes = reduced_axes(recorder);
    return drop_reduced(recorder,
                        reduce(recorder, reduction, output_type(recorder, 0), terms, axes), axes);
}

static clatch_tensor *record_reduce(struct recorder *recorder)
{
    return reduce_terms(recorder, variant(recorder), input(recorder, 0));
}

/* Over no elements ONNX gives the far end of the type, which a cast of infinity saturates to. */
static clatch_tensor *record_extreme(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const bool is_max = variant(recorder) == CLATCH_REDUCE_MAX;
    const clatch_dtype dtype = clatch_tensor_dtype(x);
    if (dtype == CLATCH_BOOL)
        return reduce_terms(recorder, is_max ? CLATCH_REDUCE_ANY : CLATCH_REDUCE_ALL, x);
    if (is_empty(x)) {
        const unsigned axes = reduced_axes(recorder);
        struct shape shape = shape_of(x);
        for (int axis = 0; axis < shape.rank; axis++)
            if (axes >> axis & 1)
                shape.lengths[axis] = 1;
        x = cast(recorder, filled(recorder, CLATCH_F32, shape, is_max ? -INFINITY : INFINITY),
                 dtype);
    }
    return reduce_terms(recorder, variant(recorder), x);
}

/* At least f32, so that a sum of 16-bit floats is not rounded or infinite on the way. */
static clatch_dtype wide_type(const clatch_tensor *x)
{
    const clatch_dtype dtype = clatch_tensor_dtype(x);
    return dtype == CLATCH_F16 || dtype == CLATCH_BF16 ? CLATCH_F32 : dtype;
}

static clatch_tensor *record_sum_of_squares(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0);
    return reduce_terms(recorder, CLATCH_REDUCE_SUM,
                        unary(recorder, CLATCH_OP_SQUARE, cast(recorder, x, wide_type(x))));
}

static clatch_tensor *record_log_sum(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const unsigned axes = reduced_axes(recorder);
    clatch_tensor *logarithm =
        unary(recorder, CLATCH_OP_LOG, reduce(recorder, CLATCH_REDUCE_SUM, wide_type(x), x, axes));
    return drop_reduced(recorder, as_output(recorder, logarithm, 0), axes);
}

static clatch_tensor *record_place_of_extreme(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const int axis = axis_attribute(recorder, 0);
    const bool wants_last = integer_attribute(recorder->node, "select_last_index", 0);
    clatch_tensor *places = reduce(recorder, variant(recorder), CLATCH_I64,
                                   wants_last ? reverse(recorder, x, axis) : x, 1u << axis);
    if (wants_last)
        places = APPLY(recorder, CLATCH_OP_SUBTRACT, INTEGER(shape_of(x).lengths[axis] - 1),
                       TENSOR(places));
    return drop_reduced(recorder, places, 1u << axis);
}

static clatch_tensor *record_running(struct recorder *recorder)
{
    const bool multiplies = variant(recorder) == CLATCH_REDUCE_PROD;
    const clatch_tensor *x = input(recorder, 0);
    const struct shape shape = lengths_of(x);
    const int axis = resolve_axis(recorder, host_scalar(recorder, 1).value.i64, shape.rank);
    clatch_tensor *out = new_like(recorder, output_type(recorder, 0), shape, NULL), *sums = out;
    if (integer_attribute(recorder->node, "reverse", 0)) {
        x = reverse(recorder, x, axis);
        sums = reverse(recorder, sums, axis);
    }
    if (integer_attribute(recorder->node, "exclusive", 0) && shape.lengths[axis]) {
        check(recorder,
              clatch_fill(recorder->stream, slice(recorder, sums, axis, 0, 1, 1), multiplies));
        const int64_t rest = computed(recorder, CLATCH_OP_ADD, shape.lengths[axis], -1);
        x = slice(recorder, x, axis, 0, rest, 1);
        sums = slice(recorder, sums, axis, 1, rest, 1);
    }
    check(recorder, (multiplies ? clatch_cumulative_product
                                : clatch_cumulative_sum)(recorder->stream, sums, x, axis));
    return out;
}

static clatch_tensor *record_determinant(struct recorder *recorder)
{
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_ROW_MAJOR);
    return result(recorder, clatch_determinant(recorder->stream, out, input(recorder, 0)), out);
}

static clatch_tensor *record_global_pool(struct recorder *recorder)
{
    const unsigned all_but_batch_and_channels = ~3u;
    return reduce(recorder, variant(recorder), output_type(recorder, 0), input(recorder, 0),
                  all_but_batch_and_channels);
}

#define OVER_AXES(type, types, record, reduction, effect)                              \
    {                                                                                  \
        type, 1, types, record, reduction, .host_inputs = INPUT(1), .growth = (effect) \
    }

const struct operation reduction_operations[] = {
    OVER_AXES("ReduceL1", REAL_TYPES, record_reduce, CLATCH_REDUCE_ASUM, GROWS_FAST),
    OVER_AXES("ReduceL2", REAL_TYPES, record_reduce, CLATCH_REDUCE_NRM2, GROWS_FAST),
    OVER_AXES("ReduceLogSum", REAL_TYPES, record_log_sum, 0, KEEPS_SIZE),
    OVER_AXES("ReduceLogSumExp", REAL_TYPES, record_reduce, CLATCH_REDUCE_LOGSUMEXP, KEEPS_SIZE),
    OVER_AXES("ReduceMax", ALL_TYPES, record_extreme, CLATCH_REDUCE_MAX, KEEPS_SIZE),
    OVER_AXES("ReduceMean", REAL_TYPES, record_reduce, CLATCH_REDUCE_MEAN, KEEPS_SIZE),
    OVER_AXES("ReduceMin", ALL_TYPES, record_extreme, CLATCH_REDUCE_MIN, KEEPS_SIZE),
    OVER_AXES("ReduceProd", NUMBER_TYPES, record_reduce, CLATCH_REDUCE_PROD, GROWS_FAST),
    OVER_AXES("ReduceSum", NUMBER_TYPES, record_reduce, CLATCH_REDUCE_SUM, GROWS_FAST),
    OVER_AXES("ReduceSumSquare", NUMBER_TYPES, record_sum_of_squares, 0, GROWS_FAST),
    {"ArgMax", 1, NUMBER_TYPES, record_place_of_extreme, .variant = CLATCH_REDUCE_ARGMAX},
    {"ArgMin", 1, NUMBER_TYPES, record_place_of_extreme, .variant = CLATCH_REDUCE_ARGMIN},
    {"CumProd", 26, NUMBER_TYPES, record_running, CLATCH_REDUCE_PROD, .host_inputs = INPUT(1),
     .growth = GROWS_FAST},
    {"CumSum", 11, NUMBER_TYPES, record_running, CLATCH_REDUCE_SUM, .host_inputs = INPUT(1),
     .growth = GROWS_FAST},
    {"Det", 11, FLOAT_TYPES, record_determinant, .growth = GROWS_FAST},
    {"GlobalAveragePool", 1, REAL_TYPES, record_global_pool, .variant = CLATCH_REDUCE_MEAN},
    {"GlobalMaxPool", 1, REAL_TYPES, record_global_pool, .variant = CLATCH_REDUCE_MAX},
    {0},
};
