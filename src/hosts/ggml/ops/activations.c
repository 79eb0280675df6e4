/* The functions of ggml's UNARY and GLU ops. */
#include "steps.h"

enum {
    /* Which function it is. The node's name says the same. */
    UNARY_KIND,
    UNARY_PARAMETERS = WORD(UNARY_KIND),
};

enum {
    XIELU_NEGATIVE_GAIN = UNARY_KIND + 1,
    XIELU_POSITIVE_GAIN,
    XIELU_SLOPE,
    XIELU_HIGHEST_EXPONENT,
    XIELU_PARAMETERS = WORDS(UNARY_KIND, XIELU_HIGHEST_EXPONENT),
};

enum {
    LEAKY_SLOPE,
    LEAKY_PARAMETERS = WORD(LEAKY_SLOPE),
};

enum {
    GATED_KIND,
    GATED_SWAPS_HALVES,
    GATED_STEEPNESS,
    GATED_LIMIT,
    GATED_PARAMETERS = WORDS(GATED_KIND, GATED_SWAPS_HALVES),
    CLAMPED_PARAMETERS = GATED_PARAMETERS | WORD(GATED_LIMIT),
    OAI_PARAMETERS = CLAMPED_PARAMETERS | WORD(GATED_STEEPNESS),
};

#define QUICK_GELU_STEEPNESS 1.702
/* The f32 below a half. Adding a whole half would round the number below that up to 1. */
#define NEARLY_HALF 0x1.fffffep-2

static clatch_input parameter(const struct recorder *recorder, int index)
{
    return number(float_parameter(recorder->node, index));
}

static clatch_input by_sign(struct recorder *recorder, clatch_input x, clatch_input if_positive,
                            clatch_input otherwise)
{
    return STEP(CLATCH_OP_WHERE, STEP(CLATCH_OP_GREATER, x, number(0)), if_positive, otherwise);
}

static clatch_input swish(struct recorder *recorder, clatch_input x, clatch_input steepness)
{
    return TIMES(x, STEP(CLATCH_OP_SIGMOID, TIMES(x, steepness)));
}

static clatch_input hard_sigmoid(struct recorder *recorder, clatch_input x)
{
    return STEP(CLATCH_OP_CLIP, OVER(PLUS(x, number(3)), number(6)), number(0), number(1));
}

static clatch_status record_step(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input inputs[] = {source_of(recorder, 0), number(0)};
    return clatch_elementwise(recorder->stream, CLATCH_OP_GREATER, recorder_whole(recorder, node),
                              2, inputs);
}

static clatch_status record_softplus(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input inputs[] = {source_of(recorder, 0), number(0)};
    return clatch_elementwise(recorder->stream, CLATCH_OP_LOGADDEXP, recorder_whole(recorder, node),
                              2, inputs);
}

static clatch_status record_elu(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input x = value_of(recorder, layout_of(node->src[0]));
    return store_result(recorder, by_sign(recorder, x, x, STEP(CLATCH_OP_EXPM1, x)));
}

static clatch_status record_leaky_relu(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input x = value_of(recorder, layout_of(node->src[0]));
    return store_result(recorder,
                        by_sign(recorder, x, x, TIMES(x, parameter(recorder, LEAKY_SLOPE))));
}

static clatch_status record_xielu(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input x = value_of(recorder, layout_of(node->src[0]));
    const clatch_input above = TIMES(TIMES(x, parameter(recorder, XIELU_POSITIVE_GAIN)), x);
    const clatch_input exponent =
        STEP(CLATCH_OP_MINIMUM, x, parameter(recorder, XIELU_HIGHEST_EXPONENT));
    const clatch_input below =
        TIMES(MINUS(STEP(CLATCH_OP_EXPM1, exponent), x), parameter(recorder, XIELU_NEGATIVE_GAIN));
    const clatch_input curve = by_sign(recorder, x, above, below);
    return store_result(recorder, PLUS(curve, TIMES(x, parameter(recorder, XIELU_SLOPE))));
}

static clatch_status record_quick_gelu(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input x = value_of(recorder, layout_of(node->src[0]));
    return store_result(recorder, swish(recorder, x, number(QUICK_GELU_STEEPNESS)));
}

static clatch_status record_hard_sigmoid(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input x = value_of(recorder, layout_of(node->src[0]));
    return store_result(recorder, hard_sigmoid(recorder, x));
}

static clatch_status record_hard_swish(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input x = value_of(recorder, layout_of(node->src[0]));
    return store_result(recorder, TIMES(x, hard_sigmoid(recorder, x)));
}

/* ggml rounds ties away from zero. */
static clatch_status record_round(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input x = value_of(recorder, layout_of(node->src[0]));
    const clatch_input outwards = STEP(CLATCH_OP_COPYSIGN, number(NEARLY_HALF), x);
    return store_result(recorder, STEP(CLATCH_OP_TRUNC, PLUS(x, outwards)));
}

enum factor {
    GATE,
    UP,
};

/* A node with one source has the two as halves of each row. */
static struct layout factor_of(const struct ggml_tensor *node, enum factor factor)
{
    if (node->src[1])
        return layout_of(node->src[factor]);
    struct layout half = layout_of(node->src[0]);
    const bool is_second = (factor == UP) == !node->op_params[GATED_SWAPS_HALVES];
    layout_narrow(&half, AXIS_COLUMN, is_second * node->ne[0], node->ne[0]);
    return half;
}

static clatch_status store_gated(struct recorder *recorder, clatch_op op, clatch_input gate,
                                 clatch_input up)
{
    return clatch_binary(recorder->stream, op, recorder_whole(recorder, recorder->node),
                         gate.tensor, up.tensor);
}

/* The op is either the whole gated unit or its activation. */
static clatch_status record_gated(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input gate = value_of(recorder, factor_of(node, GATE));
    const clatch_input up = value_of(recorder, factor_of(node, UP));
    if (clatch_op_arity(recorder->op) == 2)
        return store_gated(recorder, recorder->op, gate, up);
    return store_gated(recorder, CLATCH_OP_MULTIPLY, STEP(recorder->op, gate), up);
}

static clatch_status record_quick_geglu(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input gate = value_of(recorder, factor_of(node, GATE));
    const clatch_input activated = swish(recorder, gate, number(QUICK_GELU_STEEPNESS));
    return store_gated(recorder, CLATCH_OP_MULTIPLY, activated,
                       value_of(recorder, factor_of(node, UP)));
}

static bool claims_limited(const struct ggml_tensor *node)
{
    return claims_floats(node) && float_parameter(node, GATED_LIMIT) >= 0;
}

/* A gate has no lower limit. */
static clatch_input limited(struct recorder *recorder, enum factor factor)
{
    const clatch_input x = value_of(recorder, factor_of(recorder->node, factor));
    const float limit = float_parameter(recorder->node, GATED_LIMIT);
    return factor == GATE ? STEP(CLATCH_OP_MINIMUM, x, number(limit))
                          : STEP(CLATCH_OP_CLIP, x, number(-limit), number(limit));
}

static clatch_status record_clamped_swiglu(struct recorder *recorder,
                                           const struct ggml_tensor *node)
{
    (void)node;
    const clatch_input gate = limited(recorder, GATE);
    return store_gated(recorder, CLATCH_OP_SWIGLU, gate, limited(recorder, UP));
}

static clatch_status record_oai_swiglu(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input activated =
        swish(recorder, limited(recorder, GATE), number(float_parameter(node, GATED_STEEPNESS)));
    return store_gated(recorder, CLATCH_OP_MULTIPLY, activated,
                       PLUS(limited(recorder, UP), number(1)));
}

const struct translation activation_translations[] = {
    {"ABS", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_ABS},
    {"SGN", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_SIGN},
    {"NEG", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_NEGATIVE},
    {"TANH", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_TANH},
    {"RELU", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_RELU},
    {"SIGMOID", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_SIGMOID},
    {"GELU", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_GELU_TANH},
    {"GELU_ERF", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_GELU},
    {"SILU", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_SILU},
    {"EXP", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_EXP},
    {"EXPM1", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_EXPM1},
    {"FLOOR", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_FLOOR},
    {"CEIL", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_CEIL},
    {"TRUNC", 1, UNARY_PARAMETERS, claims_floats, record_unary, CLATCH_OP_TRUNC},
    {"ROUND", 1, UNARY_PARAMETERS, claims_floats, record_round, CLATCH_OP_NONE},
    {"STEP", 1, UNARY_PARAMETERS, claims_floats, record_step, CLATCH_OP_NONE},
    {"SOFTPLUS", 1, UNARY_PARAMETERS, claims_floats, record_softplus, CLATCH_OP_NONE},
    {"ELU", 1, UNARY_PARAMETERS, claims_floats, record_elu, CLATCH_OP_NONE},
    {"GELU_QUICK", 1, UNARY_PARAMETERS, claims_floats, record_quick_gelu, CLATCH_OP_NONE},
    {"HARDSIGMOID", 1, UNARY_PARAMETERS, claims_floats, record_hard_sigmoid, CLATCH_OP_NONE},
    {"HARDSWISH", 1, UNARY_PARAMETERS, claims_floats, record_hard_swish, CLATCH_OP_NONE},
    {"XIELU", 1, XIELU_PARAMETERS, claims_floats, record_xielu, CLATCH_OP_NONE},
    {"LEAKY_RELU", 1, LEAKY_PARAMETERS, claims_floats, record_leaky_relu, CLATCH_OP_NONE},
    {"SWIGLU", 2, GATED_PARAMETERS, claims_floats, record_gated, CLATCH_OP_SWIGLU},
    {"REGLU", 2, GATED_PARAMETERS, claims_floats, record_gated, CLATCH_OP_RELU},
    {"GEGLU", 2, GATED_PARAMETERS, claims_floats, record_gated, CLATCH_OP_GELU_TANH},
    {"GEGLU_ERF", 2, GATED_PARAMETERS, claims_floats, record_gated, CLATCH_OP_GELU},
    {"GEGLU_QUICK", 2, GATED_PARAMETERS, claims_floats, record_quick_geglu, CLATCH_OP_NONE},
    {"SWIGLU_CLAMP", 2, CLAMPED_PARAMETERS, claims_limited, record_clamped_swiglu, CLATCH_OP_NONE},
    {"SWIGLU_OAI", 2, OAI_PARAMETERS, claims_limited, record_oai_swiglu, CLATCH_OP_NONE},
    {0},
};
