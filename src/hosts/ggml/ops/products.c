#include "ops.h"

enum {
    MUL_MAT_SUM_PRECISION,
    MUL_MAT_HINT,
    MUL_MAT_WEIGHT_PRECISION,
    MUL_MAT_INPUT_PRECISION,
    MUL_MAT_PARAMETERS = WORDS(MUL_MAT_SUM_PRECISION, MUL_MAT_INPUT_PRECISION),
};

/* The one hint says that the weights are a Hadamard matrix, which is no less true of a product. */
#define HINT_HADAMARD 1

static bool claims_mul_mat(const struct ggml_tensor *node)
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

static clatch_status record_mul_mat(struct recorder *recorder, const struct ggml_tensor *node)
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

/* A row has one input for all its experts, or one for each. */
static bool claims_mul_mat_id(const struct ggml_tensor *node)
{
    const struct ggml_tensor *x = node->src[1], *choices = node->src[2];
    return claims_mul_mat(node) && is_index(choices) && node->src[0]->ne[2] > 0 &&
           (x->ne[1] == 1 || x->ne[1] == choices->ne[0]);
}

static clatch_status record_mul_mat_id(struct recorder *recorder, const struct ggml_tensor *node)
{
    clatch_experts_options options = CLATCH_EXPERTS_OPTIONS_INIT;
    options.precision = mul_mat_precision(node);
    return clatch_experts(recorder->stream, recorder_inner(recorder, node, 3),
                          recorder_inner(recorder, node->src[1], 3),
                          recorder_inner(recorder, node->src[0], 3),
                          recorder_inner(recorder, node->src[2], 2), &options);
}

static bool claims_add_id(const struct ggml_tensor *node)
{
    return is_float(node) && is_float(node->src[0]) && is_float(node->src[1]) &&
           is_index(node->src[2]) && node->ne[3] == 1;
}

/* Adds the rows of a table that the choices name. */
static clatch_status record_add_id(struct recorder *recorder, const struct ggml_tensor *node)
{
    clatch_tensor *rows = recorder_result(recorder, CLATCH_F32);
    recorder_check(recorder, clatch_gather_rows(recorder->stream, rows,
                                                recorder_inner(recorder, node->src[1], 2),
                                                recorder_inner(recorder, node->src[2], 2)));
    return clatch_binary(recorder->stream, CLATCH_OP_ADD, recorder_inner(recorder, node, 3),
                         recorder_inner(recorder, node->src[0], 3), rows);
}

const struct translation product_translations[] = {
    {"MUL_MAT_ID", 3, MUL_MAT_PARAMETERS, claims_mul_mat_id, record_mul_mat_id, CLATCH_OP_NONE},
    {"ADD_ID", 3, 0, claims_add_id, record_add_id, CLATCH_OP_NONE},
    {"MUL_MAT", 2, MUL_MAT_PARAMETERS, claims_mul_mat, record_mul_mat, CLATCH_OP_NONE},
    {0},
};
