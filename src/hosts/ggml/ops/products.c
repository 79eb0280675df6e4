#include "ops.h"

enum {
    MUL_MAT_PRECISION,
};

enum {
    ATTENTION_SCALE,
    ATTENTION_ALIBI_BIAS,
    ATTENTION_SOFTCAP,
};

bool claims_mul_mat(const struct ggml_tensor *node)
{
    return is_float(node) && is_float_or_quantised(node->src[0]) && is_float(node->src[1]);
}

void record_mul_mat(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op)
{
    (void)op;
    struct layout out = layout_of(node);
    struct layout weights = layout_of(node->src[0]);
    struct layout x = layout_of(node->src[1]);
    /* Neighbouring matrices of x share one of the weights, as grouped queries share their keys. */
    for (int axis = AXIS_HEAD; axis >= AXIS_BATCH; axis--) {
        const int64_t group = x.shape[axis] / weights.shape[axis];
        if (group == 1 || weights.shape[axis] == 1)
            continue;
        layout_split(&out, axis, group);
        layout_split(&x, axis, group);
        layout_split(&weights, axis, 1);
    }

    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_b = 1;
    /* Models ask for f32 where their activations would overflow f16. */
    if (node->op_params[MUL_MAT_PRECISION] == GGML_PREC_DEFAULT)
        options.precision = CLATCH_PRECISION_NARROW;
    recorder_check(recorder, clatch_gemm(recorder->stream, recorder_view(recorder, &out),
                                         recorder_view(recorder, &x),
                                         recorder_view(recorder, &weights), &options));
}

static bool broadcasts_along(const struct ggml_tensor *tensor, const struct ggml_tensor *model,
                             int dimension)
{
    return tensor->ne[dimension] == 1 || tensor->ne[dimension] == model->ne[dimension];
}

bool claims_attention(const struct ggml_tensor *node)
{
    const struct ggml_tensor *q = node->src[0];
    const struct ggml_tensor *k = node->src[1];
    const struct ggml_tensor *v = node->src[2];
    const struct ggml_tensor *mask = node->src[3];
    const struct ggml_tensor *sinks = node->src[4];
    if (sinks || float_parameter(node, ATTENTION_ALIBI_BIAS) != 0.0F ||
        float_parameter(node, ATTENTION_SOFTCAP) != 0.0F)
        return false;
    if (mask && !(is_float(mask) && broadcasts_along(mask, q, 2) && broadcasts_along(mask, q, 3)))
        return false;
    return is_float(node) && is_float(q) && is_float_or_quantised(k) && is_float_or_quantised(v) &&
           k->ne[2] == v->ne[2] && k->ne[0] <= CLATCH_MAX_HEAD_SIZE &&
           v->ne[0] <= CLATCH_MAX_HEAD_SIZE;
}

/* Attention takes only floats, so a quantised cache is expanded first. */
static const clatch_tensor *as_floats(struct recorder *recorder, const struct ggml_tensor *tensor)
{
    const struct layout layout = layout_of(tensor);
    const clatch_tensor *view = recorder_view(recorder, &layout);
    if (is_float(tensor))
        return view;
    clatch_tensor *expanded = recorder_scratch(recorder, CLATCH_F16, &layout);
    recorder_check(recorder, clatch_copy(recorder->stream, expanded, view));
    return expanded;
}

void record_attention(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op)
{
    (void)op;
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    options.scale = float_parameter(node, ATTENTION_SCALE);
    options.precision = CLATCH_PRECISION_NARROW;
    if (node->src[3]) {
        struct layout mask = layout_of(node->src[3]);
        mask.shape[AXIS_ROW] = node->src[0]->ne[1];
        options.mask = recorder_view(recorder, &mask);
    }
    /* ggml's result has the tokens outside the heads. */
    struct layout out = layout_of(node);
    layout_swap(&out, AXIS_HEAD, AXIS_ROW);
    const clatch_tensor *k = as_floats(recorder, node->src[1]);
    const clatch_tensor *v = as_floats(recorder, node->src[2]);
    recorder_check(recorder,
                   clatch_attention(recorder->stream, recorder_view(recorder, &out),
                                    recorder_whole(recorder, node->src[0]), k, v, &options));
}
