#include "steps.h"

static const int all_axes[] = {AXIS_BATCH, AXIS_HEAD, AXIS_ROW, AXIS_COLUMN};

static clatch_status reduce_rows(struct recorder *recorder, const struct ggml_tensor *node,
                                 clatch_reduction reduction)
{
    return clatch_reduce(recorder->stream, reduction, recorder_whole(recorder, node),
                         recorder_whole(recorder, node->src[0]), 1, &all_axes[AXIS_COLUMN]);
}

static clatch_status record_sum_rows(struct recorder *recorder, const struct ggml_tensor *node)
{
    return reduce_rows(recorder, node, CLATCH_REDUCE_SUM);
}

static clatch_status record_mean(struct recorder *recorder, const struct ggml_tensor *node)
{
    return reduce_rows(recorder, node, CLATCH_REDUCE_MEAN);
}

static clatch_status sum_all(struct recorder *recorder, const clatch_tensor *terms)
{
    return clatch_reduce(recorder->stream, CLATCH_REDUCE_SUM,
                         recorder_whole(recorder, recorder->node), terms, GGML_MAX_DIMS, all_axes);
}

static clatch_status record_sum(struct recorder *recorder, const struct ggml_tensor *node)
{
    return sum_all(recorder, recorder_whole(recorder, node->src[0]));
}

static bool claims_count_equal(const struct ggml_tensor *node)
{
    return is_index(node) && is_index(node->src[0]) && is_index(node->src[1]);
}

static clatch_status record_count_equal(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input a = value_of(recorder, layout_of(node->src[0]));
    return sum_all(recorder, STEP(CLATCH_OP_EQUAL, a, source_of(recorder, 1)).tensor);
}

static clatch_status record_running_sums(struct recorder *recorder, const struct ggml_tensor *node)
{
    return clatch_cumulative_sum(recorder->stream, recorder_whole(recorder, node),
                                 recorder_whole(recorder, node->src[0]), AXIS_COLUMN);
}

const struct translation reduction_translations[] = {
    {"SUM", 1, 0, claims_floats, record_sum, CLATCH_OP_NONE},
    {"SUM_ROWS", 1, 0, claims_floats, record_sum_rows, CLATCH_OP_NONE},
    {"MEAN", 1, 0, claims_floats, record_mean, CLATCH_OP_NONE},
    {"COUNT_EQUAL", 2, 0, claims_count_equal, record_count_equal, CLATCH_OP_NONE},
    {"CUMSUM", 1, 0, claims_floats, record_running_sums, CLATCH_OP_NONE},
    {0},
};
