#include "ops.h"

/* The values of ggml_prec, most of which older headers lack. */
enum {
    PRECISION_ANY = 0,
    PRECISION_F32 = 10,
    PRECISION_BF16 = 15,
    PRECISION_F16 = 20,
    PRECISION_Q8 = 30,
    PRECISION_Q4 = 40,
};

/* The one hint says that the weights are a Hadamard matrix, which is no less true of a product. */
#define HINT_HADAMARD 1

/* Clatch sums in f32, which meets each of these. */
static bool is_sum_precision(int32_t precision)
{
    return precision == PRECISION_ANY || precision == PRECISION_F32 ||
           precision == PRECISION_BF16 || precision == PRECISION_F16;
}

bool claims_mul_mat(const struct ggml_tensor *node)
{
    const int32_t hint = node->op_params[MUL_MAT_HINT];
    return is_float(node) && is_float_or_quantised(node->src[0]) && is_float(node->src[1]) &&
           is_sum_precision(node->op_params[MUL_MAT_SUM_PRECISION]) &&
           (hint == 0 || hint == HINT_HADAMARD);
}

/* Whether a source that may be converted down to `lowest` may be rounded as a narrow product does:
 * to the type of float weights, and to 8-bit blocks beside quantised ones. */
static bool allows_narrowing(int32_t lowest, const struct ggml_tensor *weights)
{
    return lowest == PRECISION_ANY || lowest == PRECISION_Q8 || lowest == PRECISION_Q4 ||
           (lowest == PRECISION_F16 && is_float(weights)) ||
           (lowest == PRECISION_BF16 && weights->type == GGML_TYPE_BF16);
}

/* ggml's GPU backends take f32 sums to mean f32 inputs too, and models count on that. */
static clatch_precision mul_mat_precision(const struct ggml_tensor *node)
{
    const bool narrow = node->op_params[MUL_MAT_SUM_PRECISION] != PRECISION_F32 &&
                        allows_narrowing(node->op_params[MUL_MAT_WEIGHT_PRECISION], node->src[0]) &&
                        allows_narrowing(node->op_params[MUL_MAT_INPUT_PRECISION], node->src[0]);
    return narrow ? CLATCH_PRECISION_NARROW : CLATCH_PRECISION_EXACT;
}

clatch_status record_mul_mat(struct recorder *recorder, const struct ggml_tensor *node)
{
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
    options.precision = mul_mat_precision(node);
    return clatch_gemm(recorder->stream, recorder_view(recorder, out), recorder_view(recorder, x),
                       recorder_view(recorder, weights), &options);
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

clatch_status record_attention(struct recorder *recorder, const struct ggml_tensor *node)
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
