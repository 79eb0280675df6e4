#include "ops.h"

/* Words 1 and 2 are ALiBi's bias and the soft cap. */
enum {
    ATTENTION_SCALE,
    ATTENTION_SUM_PRECISION = 3,
    /* A promise about the mask, which allows a shortcut and changes no result. */
    ATTENTION_MOST_VISIBLE_KEYS,
    ATTENTION_PARAMETERS =
        WORD(ATTENTION_SCALE) | WORDS(ATTENTION_SUM_PRECISION, ATTENTION_MOST_VISIBLE_KEYS),
};

static bool broadcasts_along(const struct ggml_tensor *tensor, const struct ggml_tensor *model,
                             int dimension)
{
    return tensor->ne[dimension] == 1 || tensor->ne[dimension] == model->ne[dimension];
}

static bool claims_attention(const struct ggml_tensor *node)
{
    const struct ggml_tensor *q = node->src[0];
    const struct ggml_tensor *k = node->src[1];
    const struct ggml_tensor *v = node->src[2];
    const struct ggml_tensor *mask = node->src[3];
    if (!is_sum_precision(node->op_params[ATTENTION_SUM_PRECISION]))
        return false;
    if (mask && !(is_float(mask) && broadcasts_along(mask, q, 2) && broadcasts_along(mask, q, 3)))
        return false;
    return is_float(node) && is_float(q) && is_float_or_quantised(k) && is_float_or_quantised(v) &&
           k->ne[2] == v->ne[2] && k->ne[0] <= CLATCH_MAX_HEAD_SIZE &&
           v->ne[0] <= CLATCH_MAX_HEAD_SIZE;
}

/* Attention takes only floats, so a quantised cache is expanded first. Its values can pass the
 * range of f16. */
static const clatch_tensor *as_floats(struct recorder *recorder, const struct ggml_tensor *tensor)
{
    const struct layout layout = layout_of(tensor);
    const clatch_tensor *view = recorder_view(recorder, layout);
    if (is_float(tensor))
        return view;
    clatch_tensor *expanded = recorder_scratch(recorder, CLATCH_BF16, &layout);
    recorder_check(recorder, clatch_copy(recorder->stream, expanded, view));
    return expanded;
}

static clatch_status record_attention(struct recorder *recorder, const struct ggml_tensor *node)
{
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    options.scale = float_parameter(node, ATTENTION_SCALE);
    /* Here f32 asks only for f32 sums, and ggml itself still rounds the queries to the keys' type.
     * Keys that are f32 must not be rounded for the sake of narrower values. */
    if (node->src[1]->type != GGML_TYPE_F32)
        options.precision = CLATCH_PRECISION_NARROW;
    if (node->src[3]) {
        struct layout mask = layout_of(node->src[3]);
        mask.shape[AXIS_ROW] = node->src[0]->ne[1];
        options.mask = recorder_view(recorder, mask);
    }
    /* ggml's result has the tokens outside the heads. */
    struct layout out = layout_of(node);
    layout_swap(&out, AXIS_HEAD, AXIS_ROW);
    const clatch_tensor *k = as_floats(recorder, node->src[1]);
    const clatch_tensor *v = as_floats(recorder, node->src[2]);
    return clatch_attention(recorder->stream, recorder_view(recorder, out),
                            recorder_whole(recorder, node->src[0]), k, v, &options);
}

const struct translation attention_translations[] = {
    {"FLASH_ATTN_EXT", 4, ATTENTION_PARAMETERS, claims_attention, record_attention, CLATCH_OP_NONE},
    {0},
};
