/* Backward ops. The first source is the gradient of the forward op's result. */
#include "steps.h"

enum {
    NORM_EPSILON,
    NORM_PARAMETERS = WORD(NORM_EPSILON),
};

/* Word 1 is ALiBi's bias, for which ggml has no backward op. */
enum {
    SOFTMAX_SCALE,
    SOFTMAX_PARAMETERS = WORD(SOFTMAX_SCALE),
};

static clatch_status record_repeat_back(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct layout repeats = layout_of(node->src[0]);
    int axes[GGML_MAX_DIMS];
    for (int axis = AXIS_COLUMN; axis >= AXIS_BATCH; axis--) {
        layout_split(&repeats, axis, node->ne[AXIS_COLUMN - axis]);
        axes[axis] = 2 * axis;
    }
    return clatch_reduce(recorder->stream, CLATCH_REDUCE_SUM, recorder_whole(recorder, node),
                         recorder_view(recorder, repeats), GGML_MAX_DIMS, axes);
}

static clatch_status record_silu_back(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input x = value_of(recorder, layout_of(node->src[1]));
    const clatch_input gate = STEP(CLATCH_OP_SIGMOID, x);
    const clatch_input slope = TIMES(gate, PLUS(TIMES(x, MINUS(number(1), gate)), number(1)));
    return store_result(recorder, TIMES(source_of(recorder, 0), slope));
}

static clatch_status record_rms_norm_back(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input gradient = source_of(recorder, 0), x = source_of(recorder, 1);
    const clatch_input variance =
        PLUS(reduced(recorder, CLATCH_REDUCE_MEAN, STEP(CLATCH_OP_SQUARE, x), AXIS_COLUMN),
             number(float_parameter(node, NORM_EPSILON)));
    const clatch_input along_x =
        OVER(reduced(recorder, CLATCH_REDUCE_MEAN, TIMES(x, gradient), AXIS_COLUMN), variance);
    const clatch_input across_x = MINUS(gradient, TIMES(x, along_x));
    return store_result(recorder, TIMES(across_x, STEP(CLATCH_OP_RSQRT, variance)));
}

static clatch_status record_softmax_back(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input gradient = source_of(recorder, 0), weights = source_of(recorder, 1);
    const clatch_input expected =
        reduced(recorder, CLATCH_REDUCE_SUM, TIMES(gradient, weights), AXIS_COLUMN);
    return store_result(recorder, TIMES(TIMES(MINUS(gradient, expected), weights),
                                        number(float_parameter(node, SOFTMAX_SCALE))));
}

const struct translation gradient_translations[] = {
    {"REPEAT_BACK", 1, 0, claims_floats, record_repeat_back, CLATCH_OP_NONE},
    {"SILU_BACK", 2, 0, claims_floats, record_silu_back, CLATCH_OP_NONE},
    {"RMS_NORM_BACK", 2, NORM_PARAMETERS, claims_floats, record_rms_norm_back, CLATCH_OP_NONE},
    {"SOFT_MAX_BACK", 2, SOFTMAX_PARAMETERS, claims_floats, record_softmax_back, CLATCH_OP_NONE},
    {0},
};
