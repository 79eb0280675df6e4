/* Softmax and the normalisations. */
#include "tensors.h"

static double epsilon(const struct recorder *recorder)
{
    return real_attribute(recorder->node, "epsilon", 1e-5);
}

/* The core has no softmax in f64. */
static clatch_tensor *wide_softmax_rows(struct recorder *recorder, const clatch_tensor *x)
{
    const unsigned last = 1u << resolve_axis(recorder, -1, clatch_tensor_rank(x));
    x = binary(recorder, CLATCH_OP_SUBTRACT, x,
               reduce(recorder, CLATCH_REDUCE_MAX, CLATCH_F64, x, last));
    x = unary(recorder, CLATCH_OP_EXP, x);
    return binary(recorder, CLATCH_OP_DIVIDE, x,
                  reduce(recorder, CLATCH_REDUCE_SUM, CLATCH_F64, x, last));
}

static clatch_tensor *softmax_rows(struct recorder *recorder, clatch_tensor *x)
{
    if (clatch_tensor_dtype(x) == CLATCH_F64)
        return is_empty(x) ? x : wide_softmax_rows(recorder, x);
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_ROW_MAJOR);
    return result(recorder, clatch_softmax(recorder->stream, out, x, NULL, 1), out);
}

static clatch_tensor *record_softmax(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    if (recorder->node->version < ONE_AXIS_OPSET) {
        clatch_tensor *rows = merge_from(recorder, x, axis_attribute(recorder, 1));
        return reshape(recorder, softmax_rows(recorder, rows), lengths_of(x));
    }
    const int axis = axis_attribute(recorder, -1), last = clatch_tensor_rank(x) - 1;
    const clatch_tensor *rows = softmax_rows(recorder, move_axis(recorder, x, axis, last));
    return move_axis(recorder, rows, last, axis);
}

/* The logarithm of the sum of exp(x), where the largest x is 0. The 1 that it gives is kept out of
 * the sum, which would otherwise lose the small terms that a likely class's result consists of. */
static clatch_tensor *log_of_total(struct recorder *recorder, const clatch_tensor *x, unsigned axes)
{
    const clatch_dtype dtype = clatch_tensor_dtype(x);
    const clatch_tensor *terms = APPLY(recorder, CLATCH_OP_WHERE,
                                       TENSOR(APPLY(recorder, CLATCH_OP_EQUAL, TENSOR(x), REAL(0))),
                                       REAL(0), TENSOR(unary(recorder, CLATCH_OP_EXP, x)));
    const clatch_tensor *rest = reduce(recorder, CLATCH_REDUCE_SUM, dtype, terms, axes);
    const clatch_tensor *peaks = reduce(recorder, CLATCH_REDUCE_SUM, dtype,
                                        APPLY(recorder, CLATCH_OP_EQUAL, TENSOR(x), REAL(0)), axes);
    const clatch_tensor *ties = APPLY(recorder, CLATCH_OP_SUBTRACT, TENSOR(peaks), REAL(1));
    return unary(recorder, CLATCH_OP_LOG1P, binary(recorder, CLATCH_OP_ADD, ties, rest));
}

/* The largest is taken off first, since the sum's logarithm would lose digits beside it. */
static clatch_tensor *record_log_softmax(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0);
    const unsigned axes = recorder->node->version < ONE_AXIS_OPSET
                              ? ~0u << axis_attribute(recorder, 1)
                              : 1u << axis_attribute(recorder, -1);
    if (!is_empty(x)) {
        const clatch_dtype wide = clatch_promote_types(clatch_tensor_dtype(x), CLATCH_F32);
        x = binary(recorder, CLATCH_OP_SUBTRACT, cast(recorder, x, wide),
                   reduce(recorder, CLATCH_REDUCE_MAX, wide, x, axes));
        x = binary(recorder, CLATCH_OP_SUBTRACT, x, log_of_total(recorder, x, axes));
    }
    return as_output(recorder, x, 0);
}

static void set_statistics(struct recorder *recorder, const clatch_tensor *x, unsigned axes)
{
    const clatch_dtype mean = output_type(recorder, 1), factor = output_type(recorder, 2);
    if (mean)
        set_output(recorder, 1, reduce(recorder, CLATCH_REDUCE_MEAN, mean, x, axes));
    if (!factor)
        return;
    const clatch_tensor *variance = reduce(recorder, CLATCH_REDUCE_VAR, CLATCH_F32, x, axes);
    clatch_tensor *inverse =
        unary(recorder, CLATCH_OP_RSQRT, scale(recorder, variance, 1, epsilon(recorder)));
    set_output(recorder, 2, cast(recorder, inverse, factor));
}

/* The weight and the bias may have any shape that broadcasts. The core fuses them into the norm. */
static clatch_tensor *record_norm(struct recorder *recorder)
{
    const int axis = axis_attribute(recorder, -1);
    const clatch_tensor *x = input(recorder, 0), *rows = merge_from(recorder, x, axis);
    clatch_tensor *out = new_result(recorder, CLATCH_F32, CLATCH_ORDER_ROW_MAJOR);
    check(recorder,
          recorder->node->operation->variant == CENTRES
              ? clatch_layer_norm(recorder->stream, out, rows, NULL, NULL, epsilon(recorder))
              : clatch_rms_norm(recorder->stream, out, rows, NULL, epsilon(recorder)));
    out = binary(recorder, CLATCH_OP_MULTIPLY, reshape(recorder, out, lengths_of(x)),
                 input(recorder, 1));
    if (input(recorder, 2))
        out = binary(recorder, CLATCH_OP_ADD, out, input(recorder, 2));
    out = as_output(recorder, out, 0);
    set_statistics(recorder, x, ~0u << axis);
    return out;
}

static bool gives_floats(const struct node *node)
{
    return has_type(node->outputs.items[0], FLOAT_TYPES);
}

static bool is_training(const struct node *node)
{
    return integer_attribute(node, "training_mode", 0);
}

/* Before `training_mode`, ONNX does not say what the other outputs are. */
static bool accepts_batch_norm(const struct node *node)
{
    return has_one_output(node) || is_training(node);
}

/* An input of one value for each channel, in f32 at least, shaped to broadcast to the first. */
static clatch_tensor *by_channel(struct recorder *recorder, int index)
{
    clatch_tensor *values = widened(recorder, input(recorder, index));
    for (int axis = 2; axis < clatch_tensor_rank(input(recorder, 0)); axis++)
        values = insert_axis(recorder, values, 1);
    return values;
}

/* That of the inputs, or in training that of the batch, towards which the output then moves. */
static clatch_tensor *statistic(struct recorder *recorder, clatch_reduction reduction, int index,
                                int output)
{
    clatch_tensor *running = by_channel(recorder, index);
    if (!is_training(recorder->node))
        return running;
    const clatch_tensor *x = input(recorder, 0);
    const unsigned all_but_channels = ~2u;
    const clatch_dtype wide = clatch_promote_types(clatch_tensor_dtype(x), CLATCH_F32);
    clatch_tensor *own = reshape(recorder, reduce(recorder, reduction, wide, x, all_but_channels),
                                 lengths_of(running));
    if (output_type(recorder, output)) {
        const double momentum = real_attribute(recorder->node, "momentum", 0.9);
        running = binary(recorder, CLATCH_OP_ADD, scale(recorder, running, momentum, 0),
                         scale(recorder, own, 1 - momentum, 0));
        running = reshape(recorder, running, lengths_of(input(recorder, index)));
        set_output(recorder, output, as_output(recorder, running, output));
    }
    return own;
}

static clatch_tensor *record_batch_norm(struct recorder *recorder)
{
    enum {
        X,
        SCALE,
        BIAS,
        MEAN,
        VARIANCE
    };
    const clatch_tensor *mean = statistic(recorder, CLATCH_REDUCE_MEAN, MEAN, 1),
                        *variance = statistic(recorder, CLATCH_REDUCE_VAR, VARIANCE, 2);
    const clatch_tensor *spread = scale(recorder, variance, 1, epsilon(recorder)),
                        *factor = binary(recorder, CLATCH_OP_MULTIPLY, by_channel(recorder, SCALE),
                                         unary(recorder, CLATCH_OP_RSQRT, spread));
    clatch_tensor *out = binary(recorder, CLATCH_OP_SUBTRACT, input(recorder, X), mean);
    out = binary(recorder, CLATCH_OP_MULTIPLY, out, factor);
    out = binary(recorder, CLATCH_OP_ADD, out, by_channel(recorder, BIAS));
    return as_output(recorder, out, 0);
}

/* A row of zeros stays so. */
static clatch_tensor *record_unit_length(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const clatch_reduction norm =
        integer_attribute(recorder->node, "p", 2) == 1 ? CLATCH_REDUCE_ASUM : CLATCH_REDUCE_NRM2;
    const clatch_tensor *lengths =
        reduce(recorder, norm, clatch_promote_types(clatch_tensor_dtype(x), CLATCH_F32), x,
               1u << axis_attribute(recorder, -1));
    lengths =
        APPLY(recorder, CLATCH_OP_WHERE, TENSOR(unary(recorder, CLATCH_OP_LOGICAL_NOT, lengths)),
              REAL(1), TENSOR(lengths));
    return as_output(recorder, binary(recorder, CLATCH_OP_DIVIDE, x, lengths), 0);
}

static bool has_known_power(const struct node *node)
{
    return integer_attribute(node, "p", 2) == 1 || integer_attribute(node, "p", 2) == 2;
}

static clatch_tensor *record_standard_scores(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const struct integers listed = find_attribute(recorder->node, "axes")
                                       ? integers_attribute(recorder->node, "axes")
                                       : (struct integers){3, (const int64_t[]){0, 2, 3}};
    const unsigned axes =
        listed.count ? resolve_axes(recorder, listed, clatch_tensor_rank(x)) : ~0u;
    const clatch_dtype wide = clatch_promote_types(clatch_tensor_dtype(x), CLATCH_F32);
    const clatch_tensor *deviation =
        unary(recorder, CLATCH_OP_SQRT, reduce(recorder, CLATCH_REDUCE_VAR, wide, x, axes));
    const clatch_tensor *centred = binary(recorder, CLATCH_OP_SUBTRACT, x,
                                          reduce(recorder, CLATCH_REDUCE_MEAN, wide, x, axes));
    return as_output(
        recorder, binary(recorder, CLATCH_OP_DIVIDE, centred, scale(recorder, deviation, 1, 1e-9)),
        0);
}

const struct operation norm_operations[] = {
    {"BatchNormalization", 9, REAL_TYPES, record_batch_norm, .accepts = accepts_batch_norm},
    /* ONNX Runtime had it in the standard's domain before opset 17. */
    {"LayerNormalization", 1, FLOAT_TYPES, record_norm, CENTRES, .growth = NORMALISES},
    {"LogSoftmax", 1, REAL_TYPES, .record = record_log_softmax},
    {"LpNormalization", 1, REAL_TYPES, record_unit_length, .accepts = has_known_power,
     .growth = NORMALISES},
    {"MeanVarianceNormalization", 9, REAL_TYPES, record_standard_scores, .growth = NORMALISES},
    {"RMSNormalization", 23, FLOAT_TYPES, record_norm, .accepts = gives_floats,
     .growth = NORMALISES},
    {"SimplifiedLayerNormalization", 1, FLOAT_TYPES, record_norm, .accepts = has_one_output,
     .growth = NORMALISES},
    {"Softmax", 1, REAL_TYPES, .record = record_softmax, .growth = STAYS_BOUNDED},
    {0},
};
