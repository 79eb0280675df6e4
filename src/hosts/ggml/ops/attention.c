/* Attention, and the scores by which sparse attention picks its keys. */
#include "ops.h"

#include <math.h>

enum {
    ATTENTION_SCALE,
    ATTENTION_MAX_BIAS,
    ATTENTION_SOFT_CAP,
    ATTENTION_SUM_PRECISION,
    /* A promise about the mask, which allows a shortcut and changes no result. */
    ATTENTION_MOST_VISIBLE_KEYS,
    ATTENTION_PARAMETERS = WORDS(ATTENTION_SCALE, ATTENTION_MOST_VISIBLE_KEYS),
};

enum {
    SOURCE_Q,
    SOURCE_K,
    SOURCE_V,
    SOURCE_MASK,
    SOURCE_SINKS,
    SOURCE_KEY_ROWS,
    ATTENTION_SOURCES,
    /* The indexer has these in place of the values. */
    SOURCE_HEAD_WEIGHTS = SOURCE_V,
    INDEXER_SOURCES = SOURCE_MASK + 1,
};

/* The indexer takes as many tokens at a time as keep its scores for all heads within this count. */
#define MOST_INDEXER_SCORES (INT64_C(1) << 25)

/* A mask with the heads and the batch of `like`, over which ggml repeats it. */
static const clatch_tensor *repeated_mask(struct recorder *recorder, struct layout mask,
                                          const struct layout *like)
{
    struct layout whole = mask;
    bool broadcasts = true;
    for (int axis = AXIS_BATCH; axis <= AXIS_HEAD; axis++)
        if (mask.shape[axis] != 1) {
            broadcasts &= mask.shape[axis] == like->shape[axis];
            whole.shape[axis] = like->shape[axis];
        }
    if (broadcasts)
        return recorder_view(recorder, mask);
    for (int axis = AXIS_HEAD; axis >= AXIS_BATCH; axis--) {
        const int64_t period = mask.shape[axis];
        layout_split(&mask, axis, period);
        mask.shape[axis] = whole.shape[axis] / period;
        mask.strides[axis] = 0;
    }
    clatch_tensor *copy = recorder_scratch(recorder, mask.dtype, &mask);
    recorder_check(recorder, clatch_copy(recorder->stream, copy, recorder_view(recorder, mask)));
    return recorder_reshape(recorder, copy, &whole);
}

static bool claims_attention(const struct ggml_tensor *node)
{
    const struct ggml_tensor *q = node->src[SOURCE_Q];
    const struct ggml_tensor *k = node->src[SOURCE_K];
    const struct ggml_tensor *v = node->src[SOURCE_V];
    const struct ggml_tensor *mask = node->src[SOURCE_MASK];
    const struct ggml_tensor *sinks = node->src[SOURCE_SINKS];
    const struct ggml_tensor *rows = node->src[SOURCE_KEY_ROWS];
    const float cap = float_parameter(node, ATTENTION_SOFT_CAP);
    if (!is_sum_precision(node->op_params[ATTENTION_SUM_PRECISION]) || (cap != 0 && !isnormal(cap)))
        return false;
    if ((mask && !is_float(mask)) ||
        (sinks && !(is_float(sinks) && sinks->type == GGML_TYPE_F32)) ||
        (rows && !(is_index(rows) && k->ne[1] > 0)))
        return false;
    return is_float(node) && is_float(q) && is_float_or_quantised(k) && is_float_or_quantised(v) &&
           k->ne[2] == v->ne[2] && k->ne[0] <= CLATCH_MAX_HEAD_SIZE &&
           v->ne[0] <= CLATCH_MAX_HEAD_SIZE;
}

/* ALiBi's slopes fall geometrically to 2^-max_bias over the largest power of two of heads. Any
 * further heads take the half steps between them. */
static double alibi_slope(const struct ggml_tensor *node, int64_t head)
{
    const double power = ldexp(1, ilogb((double)node->src[SOURCE_Q]->ne[2])), place = (double)head;
    const double steps = place < power ? place + 1 : place - power + 0.5;
    return exp2(-float_parameter(node, ATTENTION_MAX_BIAS) * steps / power);
}

static clatch_status record_attention(struct recorder *recorder, const struct ggml_tensor *node)
{
    /* ggml's result has the tokens outside the heads. */
    struct layout out = layout_of(node);
    layout_swap(&out, AXIS_HEAD, AXIS_ROW);
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    options.scale = float_parameter(node, ATTENTION_SCALE);
    options.soft_cap = fabsf(float_parameter(node, ATTENTION_SOFT_CAP));
    options.sinks = recorder_inner(recorder, node->src[SOURCE_SINKS], 1);
    options.key_rows = recorder_inner(recorder, node->src[SOURCE_KEY_ROWS], 2);
    /* Here f32 asks only for f32 sums, and ggml itself still rounds the queries to the keys' type.
     * Keys that are f32 must not be rounded for the sake of narrower values. */
    if (node->src[SOURCE_K]->type != GGML_TYPE_F32)
        options.precision = CLATCH_PRECISION_NARROW;
    if (node->src[SOURCE_MASK]) {
        struct layout mask = layout_of(node->src[SOURCE_MASK]);
        mask.shape[AXIS_ROW] = out.shape[AXIS_ROW];
        options.mask = repeated_mask(recorder, mask, &out);
        if (float_parameter(node, ATTENTION_MAX_BIAS) > 0)
            options.slopes =
                recorder_table(recorder, CLATCH_F32, out.shape[AXIS_HEAD], alibi_slope);
    }
    return clatch_attention(recorder->stream, recorder_view(recorder, out),
                            recorder_whole(recorder, node->src[SOURCE_Q]),
                            recorder_whole(recorder, node->src[SOURCE_K]),
                            recorder_whole(recorder, node->src[SOURCE_V]), &options);
}

static bool claims_indexer(const struct ggml_tensor *node)
{
    return is_float(node) && is_float(node->src[SOURCE_Q]) &&
           is_float_or_quantised(node->src[SOURCE_K]) && is_float(node->src[SOURCE_HEAD_WEIGHTS]) &&
           is_float(node->src[SOURCE_MASK]);
}

/* Some tokens of an f32 layout that has them as its second axis. */
static clatch_tensor *tokens_of(struct recorder *recorder, struct layout layout, int64_t first,
                                int64_t count)
{
    layout.byte_offset += first * layout.strides[1] * (int64_t)sizeof(float);
    layout.shape[1] = count;
    return recorder_view(recorder, layout);
}

/* out[B, T, S] = mask + the sum over H of weights[B, T, H] * relu(q[B, T, H, D] k[B, S, D]^T) */
static clatch_status record_indexer(struct recorder *recorder, const struct ggml_tensor *node)
{
    const struct layout whole = layout_of(node), q = layout_of(node->src[SOURCE_Q]);
    struct layout k = layout_of(node->src[SOURCE_K]), out = whole,
                  weights = layout_of(node->src[SOURCE_HEAD_WEIGHTS]);
    layout_swap(&k, AXIS_HEAD, AXIS_ROW);
    layout_swap(&weights, AXIS_HEAD, AXIS_ROW);
    layout_swap(&out, AXIS_HEAD, AXIS_ROW);
    clatch_gemm_options scoring = CLATCH_GEMM_OPTIONS_INIT, summing = CLATCH_GEMM_OPTIONS_INIT;
    scoring.activation = CLATCH_OP_RELU;
    /* Beside other keys the queries would become bf16, which is coarser than ggml allows here. */
    if (node->src[SOURCE_K]->type == GGML_TYPE_F16)
        scoring.precision = CLATCH_PRECISION_NARROW;
    scoring.transpose_b = true;
    summing.beta = 1;
    const clatch_tensor *keys = recorder_view(recorder, k);
    const clatch_tensor *mask = repeated_mask(recorder, layout_of(node->src[SOURCE_MASK]), &whole);
    recorder_check(recorder, clatch_copy(recorder->stream, recorder_view(recorder, whole), mask));

    struct layout scores = q;
    scores.shape[AXIS_COLUMN] = k.shape[AXIS_ROW];
    const int64_t tokens = q.shape[1];
    const int64_t per_token = q.shape[AXIS_BATCH] * q.shape[AXIS_ROW] * k.shape[AXIS_ROW];
    const int64_t at_a_time = MAX(1, MOST_INDEXER_SCORES / MAX(1, per_token));
    const int kept = recorder->node_tensor_count;
    for (int64_t first = 0; first < tokens; first += at_a_time) {
        const int64_t count = scores.shape[1] = MIN(at_a_time, tokens - first);
        clatch_tensor *room = recorder_scratch(recorder, CLATCH_F32, &scores);
        recorder_check(recorder, clatch_gemm(recorder->stream, room,
                                             tokens_of(recorder, q, first, count), keys, &scoring));
        recorder_check(recorder,
                       clatch_gemm(recorder->stream, tokens_of(recorder, out, first, count),
                                   tokens_of(recorder, weights, first, count), room, &summing));
        while (recorder->node_tensor_count > kept)
            clatch_tensor_release(recorder->node_tensors[--recorder->node_tensor_count]);
    }
    return recorder->status;
}

const struct translation attention_translations[] = {
    {"FLASH_ATTN_EXT", ATTENTION_SOURCES, ATTENTION_PARAMETERS, claims_attention, record_attention,
     CLATCH_OP_NONE},
    {"LIGHTNING_INDEXER", INDEXER_SOURCES, 0, claims_indexer, record_indexer, CLATCH_OP_NONE},
    {0},
};
