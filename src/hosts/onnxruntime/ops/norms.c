/* Softmax and the normalisations. */
#include "tensors.h"

enum {
    /* Before it, Softmax and LogSoftmax take all axes from theirs on as one row. */
    ONE_AXIS_OPSET = 13,
    /* The variant of a norm that takes the mean off. */
    CENTRES = 1,
};

static double epsilon(const struct recorder *recorder)
{
    return real_attribute(recorder->node, "epsilon", 1e-5);
}

static clatch_tensor *merge_from(struct recorder *recorder, const clatch_tensor *x, int axis)
{
    struct shape shape = lengths_of(x);
    shape.lengths[axis] = span(shape, axis, shape.rank);
    shape.rank = axis + 1;
    return reshape(recorder, x, shape);
}

static clatch_tensor *softmax_rows(struct recorder *recorder, const clatch_tensor *x)
{
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_ROW_MAJOR);
    return result(recorder, clatch_softmax(recorder->stream, out, x, NULL, 1), out);
}

static clatch_tensor *record_softmax(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    if (recorder->node->version < ONE_AXIS_OPSET) {
        const clatch_tensor *rows = merge_from(recorder, x, axis_attribute(recorder, 1));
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

static bool is_inference(const struct node *node)
{
    return has_one_output(node) && !integer_attribute(node, "training_mode", 0);
}

/* An input of one value for each channel, in f32 at least, shaped to broadcast to the first. */
static clatch_tensor *by_channel(struct recorder *recorder, int index)
{
    clatch_tensor *values = input(recorder, index);
    values = cast(recorder, values, clatch_promote_types(clatch_tensor_dtype(values), CLATCH_F32));
    for (int axis = 2; axis < clatch_tensor_rank(input(recorder, 0)); axis++)
        values = insert_axis(recorder, values, 1);
    return values;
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
    const clatch_tensor *spread =
                            scale(recorder, by_channel(recorder, VARIANCE), 1, epsilon(recorder)),
                        *factor = binary(recorder, CLATCH_OP_MULTIPLY, by_channel(recorder, SCALE),
                                         unary(recorder, CLATCH_OP_RSQRT, spread));
    clatch_tensor *out =
        binary(recorder, CLATCH_OP_SUBTRACT, input(recorder, X), by_channel(recorder, MEAN));
    out = binary(recorder, CLATCH_OP_MULTIPLY, out, factor);
    out = binary(recorder, CLATCH_OP_ADD, out, by_channel(recorder, BIAS));
    return as_output(recorder, out, 0);
}

const struct operation norm_operations[] = {
    {"BatchNormalization", 9, REAL_TYPES, record_batch_norm, .accepts = is_inference},
    {"LayerNormalization", 17, FLOAT_TYPES, record_norm, CENTRES, .growth = NORMALISES},
    {"LogSoftmax", 1, REAL_TYPES, .record = record_log_softmax},
    {"RMSNormalization", 23, FLOAT_TYPES, record_norm, .accepts = gives_floats,
     .growth = NORMALISES},
    {"Softmax", 1, FLOAT_TYPES, .record = record_softmax, .growth = STAYS_BOUNDED},
    {0},
};
