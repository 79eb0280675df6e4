/* DeepSeek V4 keeps several residual streams. PRE blends them into a layer's input, COMB makes the
 * matrix by which they mix, and POST mixes them and adds the layer's output. */
#include "steps.h"

enum {
    BLEND_SCALE,
    BLEND_IS_GATED,
    BLEND_PARAMETERS = WORDS(BLEND_SCALE, BLEND_IS_GATED),
};

enum {
    MATRIX_EPSILON,
    MATRIX_ROUNDS,
    MATRIX_PARAMETERS = WORDS(MATRIX_EPSILON, MATRIX_ROUNDS),
};

/* Each of these has a part for PRE and one for POST before that of the matrix. */
enum {
    MATRIX_LOGITS,
    MATRIX_SCALES,
    MATRIX_BIASES,
    MATRIX_SOURCES,
    EARLIER_PARTS = 2,
};

enum {
    MIX_OUTPUT,
    MIX_STREAMS,
    MIX_GAINS,
    MIX_MATRIX,
    MIX_SOURCES,
};

/* [tokens, length] as [tokens, 1, length], or as [tokens, length, 1]. */
static struct layout by_token(const struct ggml_tensor *tensor, int new_axis)
{
    struct layout layout = layout_of(tensor);
    layout_drop_outer(&layout);
    layout_insert(&layout, new_axis);
    return layout;
}

/* The streams are [tokens, stream, D], and a dot product wants them innermost. */
static clatch_input across_streams(struct recorder *recorder, struct layout layout)
{
    layout_swap(&layout, layout.rank - 2, layout.rank - 1);
    return value_of(recorder, layout);
}

static clatch_input dot(struct recorder *recorder, clatch_input x, clatch_input y)
{
    clatch_tensor *sums = recorder_result(recorder, CLATCH_F32);
    recorder_check(recorder, clatch_dot(recorder->stream, sums, x.tensor, y.tensor));
    return clatch_input_tensor(sums);
}

static clatch_status record_blend(struct recorder *recorder, const struct ggml_tensor *node)
{
    const struct ggml_tensor *given = node->src[1];
    const clatch_input weights =
        node->op_params[BLEND_IS_GATED]
            ? STEP(CLATCH_OP_SIGMOID, across_streams(recorder, layout_of(given)))
            : value_of(recorder, by_token(given, AXIS_ROW));
    const clatch_input sums =
        dot(recorder, across_streams(recorder, layout_of(node->src[0])), weights);
    const float scale = float_parameter(node, BLEND_SCALE);
    return store_result(recorder, scale == 1 ? sums : TIMES(sums, number(scale)));
}

static bool claims_matrix(const struct ggml_tensor *node)
{
    const int32_t rounds = node->op_params[MATRIX_ROUNDS];
    return claims_floats(node) && node->ne[0] <= CLATCH_MAX_SINKHORN_SIDE && rounds > 0 &&
           rounds <= INT32_MAX / 2 && float_parameter(node, MATRIX_EPSILON) >= 0;
}

static clatch_input matrix_part(struct recorder *recorder, const struct ggml_tensor *node,
                                int source)
{
    const int64_t streams = node->ne[0];
    struct layout part = layout_of(node->src[source]);
    layout_narrow(&part, AXIS_COLUMN, EARLIER_PARTS * streams, streams * streams);
    layout_split(&part, AXIS_COLUMN, streams);
    layout_drop_outer(&part);
    return value_of(recorder, part);
}

/* The softmax stands for the first round's step along the rows. */
static clatch_status record_matrix(struct recorder *recorder, const struct ggml_tensor *node)
{
    const float epsilon = float_parameter(node, MATRIX_EPSILON);
    struct layout scale = layout_of(node->src[MATRIX_SCALES]);
    layout_narrow(&scale, AXIS_COLUMN, EARLIER_PARTS, 1);
    const clatch_input scaled =
        TIMES(matrix_part(recorder, node, MATRIX_LOGITS), value_of(recorder, scale));
    clatch_tensor *weights = recorder_result(recorder, CLATCH_F32);
    TRY(clatch_softmax(recorder->stream, weights, scaled.tensor,
                       matrix_part(recorder, node, MATRIX_BIASES).tensor, 1));
    return clatch_sinkhorn(recorder->stream, recorder_whole(recorder, node),
                           PLUS(clatch_input_tensor(weights), number(epsilon)).tensor,
                           2 * node->op_params[MATRIX_ROUNDS] - 1, epsilon);
}

/* Without a matrix, each stream passes as it is. */
static clatch_input mixed_streams(struct recorder *recorder, const struct ggml_tensor *node)
{
    if (!node->src[MIX_MATRIX])
        return source_of(recorder, MIX_STREAMS);
    /* Both become [tokens, target, D, source]. */
    struct layout streams = layout_of(node->src[MIX_STREAMS]),
                  matrix = layout_of(node->src[MIX_MATRIX]);
    layout_insert(&streams, AXIS_ROW);
    layout_swap(&matrix, AXIS_ROW, AXIS_COLUMN);
    layout_insert(&matrix, AXIS_COLUMN);
    return dot(recorder, across_streams(recorder, streams), value_of(recorder, matrix));
}

static clatch_status record_mix(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input mixed = mixed_streams(recorder, node);
    const clatch_input output = value_of(recorder, by_token(node->src[MIX_OUTPUT], AXIS_ROW));
    const clatch_input gains = value_of(recorder, by_token(node->src[MIX_GAINS], AXIS_COLUMN));
    return store_result(recorder, PLUS(TIMES(output, gains), mixed));
}

const struct translation hyperconnection_translations[] = {
    {"DSV4_HC_PRE", 2, BLEND_PARAMETERS, claims_floats, record_blend, CLATCH_OP_NONE},
    {"DSV4_HC_COMB", MATRIX_SOURCES, MATRIX_PARAMETERS, claims_matrix, record_matrix,
     CLATCH_OP_NONE},
    {"DSV4_HC_POST", MIX_SOURCES, 0, claims_floats, record_mix, CLATCH_OP_NONE},
    {0},
};
