#include "ops.h"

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
    for (int place = 0; place < GGML_MAX_SRC; place++)
        if (node->src[place] && !is_float(node->src[place]))
            return false;
    return is_float(node);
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

clatch_status record_unary(struct recorder *recorder, const struct ggml_tensor *node)
{
    return clatch_unary(recorder->stream, recorder->op, recorder_whole(recorder, node),
                        recorder_whole(recorder, node->src[0]));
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
    {"DIV", 2, 0, claims_floats, record_binary, CLATCH_OP_DIVIDE},
    {"SCALE", 1, SCALE_PARAMETERS, claims_floats, record_scale, CLATCH_OP_NONE},
    {"CLAMP", 1, CLAMP_PARAMETERS, claims_clamp, record_clamp, CLATCH_OP_CLIP},
    {"FILL", 1, FILL_PARAMETERS, claims_floats, record_fill, CLATCH_OP_NONE},
    {"SQR", 1, 0, claims_floats, record_unary, CLATCH_OP_SQUARE},
    {"SQRT", 1, 0, claims_floats, record_unary, CLATCH_OP_SQRT},
    {"LOG", 1, 0, claims_floats, record_unary, CLATCH_OP_LOG},
    {"SIN", 1, 0, claims_floats, record_unary, CLATCH_OP_SIN},
    {"COS", 1, 0, claims_floats, record_unary, CLATCH_OP_COS},
    {0},
};
