/* Finding the largest elements, and masking all but those. */
#include "steps.h"

#include <math.h>

enum {
    SORT_ORDER,
    SORT_PARAMETERS = WORD(SORT_ORDER),
};

/* The sources of TOP_K_MASK. A pick is a column, or with blocks a row of columns. It counts only if
 * its score is above -infinity. The extra columns always count. */
enum {
    MASK_VALUES,
    MASK_PICKS,
    MASK_SCORES,
    MASK_BLOCKS,
    MASK_EXTRA,
    MASK_SOURCES,
};

static bool claims_places(const struct ggml_tensor *node)
{
    const struct ggml_tensor *x = node->src[0];
    return is_index(node) && is_float(x) && x->ne[0] > 0 && x->ne[0] <= INT32_MAX;
}

static bool claims_argsort(const struct ggml_tensor *node)
{
    const int32_t order = node->op_params[SORT_ORDER];
    return claims_places(node) && (order == GGML_SORT_ORDER_ASC || order == GGML_SORT_ORDER_DESC);
}

static clatch_status record_top_k(struct recorder *recorder, const struct ggml_tensor *node)
{
    const struct layout x = layout_of(node->src[0]);
    clatch_top_k_options options = CLATCH_TOP_K_OPTIONS_INIT;
    options.smallest = is_op(node, "ARGSORT") && node->op_params[SORT_ORDER] == GGML_SORT_ORDER_ASC;
    return clatch_top_k(recorder->stream, recorder_result(recorder, x.dtype),
                        recorder_whole(recorder, node), recorder_view(recorder, x), node->ne[0],
                        &options);
}

/* Of equal elements ggml takes the last, so this searches backwards. */
static clatch_status record_argmax(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct layout x = layout_of(node->src[0]);
    const int64_t last = x.shape[AXIS_COLUMN] - 1;
    layout_narrow(&x, AXIS_COLUMN, last, last + 1);
    x.strides[AXIS_COLUMN] *= -1;
    clatch_tensor *from_end = recorder_result(recorder, CLATCH_I32);
    recorder_check(recorder, clatch_reduce(recorder->stream, CLATCH_REDUCE_ARGMAX, from_end,
                                           recorder_view(recorder, x), 1, (int[]){AXIS_COLUMN}));
    struct layout out = layout_of(node);
    layout_swap(&out, AXIS_ROW, AXIS_COLUMN);
    return store_in(recorder, out,
                    MINUS(clatch_input_integer(last), clatch_input_tensor(from_end)));
}

static bool claims_top_k_mask(const struct ggml_tensor *node)
{
    struct ggml_tensor *const *sources = node->src;
    return is_float(node) && is_float(sources[MASK_VALUES]) && is_index(sources[MASK_PICKS]) &&
           (!sources[MASK_SCORES] || is_float(sources[MASK_SCORES])) &&
           (!sources[MASK_BLOCKS] || is_index(sources[MASK_BLOCKS])) &&
           (!sources[MASK_EXTRA] || is_index(sources[MASK_EXTRA]));
}

/* The mask repeats along each outer axis. */
static struct layout split_by_mask(const struct ggml_tensor *node, const struct ggml_tensor *tensor)
{
    struct layout layout = layout_of(tensor);
    for (int axis = AXIS_ROW; axis >= AXIS_BATCH; axis--)
        layout_split(&layout, axis, node->src[MASK_VALUES]->ne[AXIS_COLUMN - axis]);
    return layout;
}

/* Each element as a row of its own, for a gather or a scatter. */
static clatch_tensor *as_table(struct recorder *recorder, const struct ggml_tensor *tensor)
{
    struct layout layout = split_by_mask(recorder->node, tensor);
    layout_insert(&layout, layout.rank);
    return recorder_view(recorder, layout);
}

static clatch_input gathered(struct recorder *recorder, const clatch_tensor *table,
                             clatch_dtype dtype, clatch_input indices)
{
    clatch_tensor *rows = recorder_result(recorder, dtype);
    recorder_check(recorder, clatch_gather_rows(recorder->stream, rows, table, indices.tensor));
    return clatch_input_tensor(rows);
}

/* The columns that each pick stands for, and -1 for those of a pick that does not count. */
static const clatch_tensor *picked_columns(struct recorder *recorder,
                                           const struct ggml_tensor *node)
{
    const struct ggml_tensor *scores = node->src[MASK_SCORES], *blocks = node->src[MASK_BLOCKS];
    struct layout shape = split_by_mask(node, node->src[MASK_PICKS]);
    const clatch_input picks = value_of(recorder, shape);
    if (!scores && !blocks)
        return picks.tensor;
    clatch_input columns = clatch_input_tensor(as_table(recorder, node->src[MASK_PICKS]));
    const clatch_input limit = clatch_input_integer(blocks ? blocks->ne[1] : scores->ne[0]);
    const clatch_input below = STEP(CLATCH_OP_LESS, columns, limit);
    clatch_input counts = STEP(CLATCH_OP_LOGICAL_AND, below,
                               STEP(CLATCH_OP_GREATER_EQUAL, columns, clatch_input_integer(0)));
    if (scores) {
        const clatch_input score =
            gathered(recorder, as_table(recorder, scores), CLATCH_F32, picks);
        counts =
            STEP(CLATCH_OP_LOGICAL_AND, counts, STEP(CLATCH_OP_GREATER, score, number(-INFINITY)));
    }
    if (blocks) {
        const struct layout table = layout_of(blocks);
        columns = gathered(recorder, recorder_view(recorder, table), table.dtype, picks);
        shape.shape[shape.rank - 1] *= blocks->ne[0];
    }
    columns = STEP(CLATCH_OP_WHERE, counts, columns, clatch_input_integer(-1));
    return recorder_reshape(recorder, columns.tensor, &shape);
}

static void unmask(struct recorder *recorder, const struct ggml_tensor *node,
                   const clatch_tensor *columns)
{
    const clatch_input values = gathered(recorder, as_table(recorder, node->src[MASK_VALUES]),
                                         layout_of(node).dtype, clatch_input_tensor(columns));
    recorder_check(recorder, clatch_scatter_rows(recorder->stream, as_table(recorder, node),
                                                 values.tensor, columns));
}

static clatch_status record_top_k_mask(struct recorder *recorder, const struct ggml_tensor *node)
{
    const struct ggml_tensor *extra = node->src[MASK_EXTRA];
    TRY(clatch_fill(recorder->stream, recorder_whole(recorder, node), -INFINITY));
    if (!host.ggml_is_empty(node->src[MASK_PICKS]))
        unmask(recorder, node, picked_columns(recorder, node));
    if (extra && !host.ggml_is_empty(extra))
        unmask(recorder, node, recorder_view(recorder, split_by_mask(node, extra)));
    return recorder->status;
}

const struct translation selection_translations[] = {
    {"ARGSORT", 1, SORT_PARAMETERS, claims_argsort, record_top_k, CLATCH_OP_NONE},
    {"TOP_K", 1, 0, claims_places, record_top_k, CLATCH_OP_NONE},
    {"ARGMAX", 1, 0, claims_places, record_argmax, CLATCH_OP_NONE},
    {"TOP_K_MASK", MASK_SOURCES, 0, claims_top_k_mask, record_top_k_mask, CLATCH_OP_NONE},
    {0},
};
