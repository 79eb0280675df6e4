/* Triangles, their systems, diagonals and outer products. */
#include "base/numbers.h"
#include "steps.h"

enum {
    TRIANGLE_KIND,
    TRIANGLE_PARAMETERS = WORD(TRIANGLE_KIND),
};

/* How a column compares with its row, in each kind of triangle. */
static const clatch_op triangles[] = {
    [GGML_TRI_TYPE_UPPER_DIAG] = CLATCH_OP_GREATER_EQUAL,
    [GGML_TRI_TYPE_UPPER] = CLATCH_OP_GREATER,
    [GGML_TRI_TYPE_LOWER_DIAG] = CLATCH_OP_LESS_EQUAL,
    [GGML_TRI_TYPE_LOWER] = CLATCH_OP_LESS,
};

static clatch_status keep_where(struct recorder *recorder, const struct ggml_tensor *node,
                                clatch_op comparison)
{
    const clatch_input column = counting(recorder, node->ne[0], 0);
    const clatch_input inputs[] = {STEP(comparison, column, counting(recorder, node->ne[1], 1)),
                                   source_of(recorder, 0), number(0)};
    return clatch_elementwise(recorder->stream, CLATCH_OP_WHERE, recorder_whole(recorder, node), 3,
                              inputs);
}

static bool claims_triangle(const struct ggml_tensor *node)
{
    return claims_floats(node) && (size_t)node->op_params[TRIANGLE_KIND] < COUNT_OF(triangles);
}

static clatch_status record_triangle(struct recorder *recorder, const struct ggml_tensor *node)
{
    return keep_where(recorder, node, triangles[node->op_params[TRIANGLE_KIND]]);
}

static clatch_status record_diagonal(struct recorder *recorder, const struct ggml_tensor *node)
{
    return keep_where(recorder, node, CLATCH_OP_EQUAL);
}

static bool claims_solve(const struct ggml_tensor *node)
{
    return claims_floats(node) && node->type == GGML_TYPE_F32;
}

static clatch_status record_solve(struct recorder *recorder, const struct ggml_tensor *node)
{
    return clatch_solve_triangular(recorder->stream, recorder_whole(recorder, node),
                                   recorder_whole(recorder, node->src[0]),
                                   recorder_whole(recorder, node->src[1]), NULL);
}

static clatch_status record_outer_product(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct layout out = layout_of(node);
    struct layout right = layout_of(node->src[0]), left = layout_of(node->src[1]);
    /* Neighbouring matrices on the left share one on the right. */
    for (int axis = AXIS_HEAD; axis >= AXIS_BATCH; axis--) {
        const int64_t group = left.shape[axis] / right.shape[axis];
        layout_split(&out, axis, group);
        layout_split(&left, axis, group);
        layout_split(&right, axis, 1);
    }
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_a = 1;
    return clatch_gemm(recorder->stream, recorder_view(recorder, out),
                       recorder_view(recorder, left), recorder_view(recorder, right), &options);
}

const struct translation matrix_translations[] = {
    {"TRI", 1, TRIANGLE_PARAMETERS, claims_triangle, record_triangle, CLATCH_OP_NONE},
    {"DIAG", 1, 0, claims_floats, record_diagonal, CLATCH_OP_NONE},
    {"SOLVE_TRI", 2, 0, claims_solve, record_solve, CLATCH_OP_NONE},
    {"OUT_PROD", 2, 0, claims_floats, record_outer_product, CLATCH_OP_NONE},
    {0},
};
