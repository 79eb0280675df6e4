#include "ops.h"

enum {
    /* Which function it is. The node's name says the same. */
    UNARY_KIND,
    UNARY_PARAMETERS = WORD(UNARY_KIND),
};

enum {
    GATED_KIND,
    GATED_SWAPS_HALVES,
    GATED_PARAMETERS = WORDS(GATED_KIND, GATED_SWAPS_HALVES),
};

enum {
    SCALE_FACTOR,
    SCALE_BIAS,
    SCALE_PARAMETERS = WORDS(SCALE_FACTOR, SCALE_BIAS),
};

enum {
    CLAMP_LOWEST,
    CLAMP_HIGHEST,
    CLAMP_PARAMETERS = WORDS(CLAMP_LOWEST, CLAMP_HIGHEST),
};

enum {
    FILL_VALUE,
    FILL_PARAMETERS = WORD(FILL_VALUE),
};

bool claims_floats(const struct ggml_tensor *node)
{
    return is_float(node) && is_float(node->src[0]) && (!node->src[1] || is_float(node->src[1]));
}

/* ggml repeats the whole of `b` along any axis. Once that axis is split into the repeats and
 * b's own length, this is an ordinary broadcast. */
static clatch_status record_binary(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct layout out = layout_of(node);
    struct layout a = layout_of(node->src[0]);
    struct layout b = layout_of(node->src[1]);
    for (int axis = AXIS_COLUMN; axis >= AXIS_BATCH; axis--) {
        const int64_t period = b.shape[axis];
        if (period == 1 || period == out.shape[axis])
            continue;
        layout_split(&out, axis, period);
        layout_split(&a, axis, period);
        layout_split(&b, axis, period);
    }
    return clatch_binary(recorder->stream, recorder->op, recorder_view(recorder, out),
                         recorder_view(recorder, a), recorder_view(recorder, b));
}

static clatch_status record_unary(struct recorder *recorder, const struct ggml_tensor *node)
{
    return clatch_unary(recorder->stream, recorder->op, recorder_whole(recorder, node),
                        recorder_whole(recorder, node->src[0]));
}

/* The op is either the whole gated unit or its activation. */
static clatch_status record_gated(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct layout gate = layout_of(node->src[0]);
    struct layout up = node->src[1] ? layout_of(node->src[1]) : gate;
    if (!node->src[1]) {
        /* The two are halves of each row. */
        gate.shape[AXIS_COLUMN] = up.shape[AXIS_COLUMN] = node->ne[0];
        (node->op_params[GATED_SWAPS_HALVES] ? &gate : &up)->byte_offset =
            node->ne[0] * (int64_t)node->src[0]->nb[0];
    }

    clatch_op op = recorder->op;
    const clatch_tensor *factor = recorder_view(recorder, gate);
    if (clatch_op_arity(op) == 1) {
        clatch_tensor *activated = recorder_scratch(recorder, CLATCH_F32, &gate);
        recorder_check(recorder, clatch_unary(recorder->stream, op, activated, factor));
        factor = activated;
        op = CLATCH_OP_MULTIPLY;
    }
    return clatch_binary(recorder->stream, op, recorder_whole(recorder, node), factor,
                         recorder_view(recorder, up));
}

static clatch_status record_scale(struct recorder *recorder, const struct ggml_tensor *node)
{
    return clatch_scale(recorder->stream, recorder_whole(recorder, node),
                        recorder_whole(recorder, node->src[0]), float_parameter(node, SCALE_FACTOR),
                        float_parameter(node, SCALE_BIAS));
}

/* ggml's backends disagree about bounds that are the wrong way round. */
static bool claims_clamp(const struct ggml_tensor *node)
{
    return claims_floats(node) &&
           float_parameter(node, CLAMP_LOWEST) <= float_parameter(node, CLAMP_HIGHEST);
}

static clatch_status record_clamp(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input inputs[] = {
        clatch_input_tensor(recorder_whole(recorder, node->src[0])),
        clatch_input_real(float_parameter(node, CLAMP_LOWEST)),
        clatch_input_real(float_parameter(node, CLAMP_HIGHEST)),
    };
    return clatch_elementwise(recorder->stream, recorder->op, recorder_whole(recorder, node), 3,
                              inputs);
}

static clatch_status record_fill(struct recorder *recorder, const struct ggml_tensor *node)
{
    return clatch_fill(recorder->stream, recorder_whole(recorder, node),
                       float_parameter(node, FILL_VALUE));
}

const struct translation elementwise_translations[] = {
    {"ADD", 2, 0, claims_floats, record_binary, CLATCH_OP_ADD},
    {"SUB", 2, 0, claims_floats, record_binary, CLATCH_OP_SUBTRACT},
    {"MUL", 2, 0, claims_floats, record_binary, CLATCH_OP_MULTIPLY},
    {"SCALE", 1, SCALE_PARAMETERS, claims_floats, record_scale, CLATCH_OP_NONE},
    {"CLAMP", 1, CLAMP_PARAMETERS, claims_clamp, record_clamp, CLATCH_OP_CLIP},
    {"FILL", 1, FILL_PARAMETERS, claims_floats, record_fill, CLATCH_OP_NONE},
    {"SILU", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_SILU},
    {"RELU", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_RELU},
    {"GELU", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_GELU_TANH},
    {"SWIGLU", 2, GATED_PARAMETERS, claims_floats, record_gated, CLATCH_OP_SWIGLU},
    {"REGLU", 2, GATED_PARAMETERS, claims_floats, record_gated, CLATCH_OP_RELU},
    {"GEGLU", 2, GATED_PARAMETERS, claims_floats, record_gated, CLATCH_OP_GELU_TANH},
    {0},
};
