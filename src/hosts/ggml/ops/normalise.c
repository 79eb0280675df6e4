#include "steps.h"

#include <math.h>

enum {
    NORM_EPSILON,
    NORM_PARAMETERS = WORD(NORM_EPSILON),
};

enum {
    GROUP_COUNT,
    GROUP_EPSILON,
    GROUP_PARAMETERS = WORDS(GROUP_COUNT, GROUP_EPSILON),
};

enum {
    SOFTMAX_SCALE,
    SOFTMAX_ALIBI_BIAS,
    SOFTMAX_PARAMETERS = WORDS(SOFTMAX_SCALE, SOFTMAX_ALIBI_BIAS),
};

enum {
    SOFTMAX_MASK = 1,
    SOFTMAX_SINKS,
    SOFTMAX_SOURCES,
};

/* The mask repeats over heads and batches. */
static struct layout split_by_mask(const struct ggml_tensor *node, struct layout layout)
{
    const struct ggml_tensor *mask = node->src[SOFTMAX_MASK];
    for (int axis = AXIS_HEAD; mask && axis >= AXIS_BATCH; axis--)
        layout_split(&layout, axis, mask->ne[AXIS_COLUMN - axis]);
    return layout;
}

/* A packed vector with an element for each head, in the axes of the scores. */
static struct layout for_each_head(const struct ggml_tensor *node, struct layout vector)
{
    layout_reshape_like(&vector, &(struct layout){.rank = 3, .shape = {node->ne[2], 1, 1}});
    if (node->src[SOFTMAX_MASK])
        layout_split(&vector, 0, node->src[SOFTMAX_MASK]->ne[2]);
    return vector;
}

/* The first power of two of the heads share the bias evenly, and the rest fall between them. */
static double alibi_slope(const struct ggml_tensor *node, int64_t head)
{
    const double first = ldexp(1, ilogb((double)node->ne[2])), place = (double)head;
    const double share = place < first ? place + 1 : place - first + 0.5;
    return exp2(-float_parameter(node, SOFTMAX_ALIBI_BIAS) * share / first);
}

static const clatch_tensor *softmax_mask(struct recorder *recorder, const struct ggml_tensor *node)
{
    if (!node->src[SOFTMAX_MASK])
        return NULL;
    /* It may have spare rows. */
    struct layout mask = layout_of(node->src[SOFTMAX_MASK]);
    mask.shape[AXIS_ROW] = node->ne[1];
    mask = split_by_mask(node, mask);
    if (!(float_parameter(node, SOFTMAX_ALIBI_BIAS) > 0))
        return recorder_view(recorder, mask);
    const clatch_tensor *slopes =
        recorder_view_of(recorder, recorder_table(recorder, CLATCH_F32, node->ne[2], alibi_slope),
                         for_each_head(node, (struct layout){.dtype = CLATCH_F32}));
    return TIMES(value_of(recorder, mask), clatch_input_tensor(slopes)).tensor;
}

/* A head's sink is one more score in each row, whose weight is dropped. */
static clatch_status softmax_with_sinks(struct recorder *recorder, const struct ggml_tensor *node,
                                        const clatch_tensor *mask)
{
    clatch_stream *stream = recorder->stream;
    const struct layout out = split_by_mask(node, layout_of(node));
    const int last = out.rank - 1;
    clatch_input scores = TIMES(value_of(recorder, split_by_mask(node, layout_of(node->src[0]))),
                                number(float_parameter(node, SOFTMAX_SCALE)));
    if (mask)
        scores = PLUS(scores, clatch_input_tensor(mask));

    struct layout shape = out, own = {.dtype = CLATCH_F32};
    shape.shape[last]++;
    layout_reshape_like(&own, &shape);
    struct layout added = own;
    layout_narrow(&own, last, 0, node->ne[0]);
    layout_narrow(&added, last, node->ne[0], 1);
    clatch_tensor *rows = recorder_scratch(recorder, CLATCH_F32, &shape);
    clatch_tensor *weights = recorder_view_of(recorder, rows, own);
    const struct layout sinks = for_each_head(node, layout_of(node->src[SOFTMAX_SINKS]));
    TRY(clatch_copy(stream, weights, scores.tensor));
    TRY(clatch_copy(stream, recorder_view_of(recorder, rows, added),
                    recorder_view(recorder, sinks)));
    TRY(clatch_softmax(stream, rows, rows, NULL, 1));
    return store_in(recorder, out, clatch_input_tensor(weights));
}

static bool claims_softmax(const struct ggml_tensor *node)
{
    const struct ggml_tensor *sinks = node->src[SOFTMAX_SINKS];
    return claims_floats(node) && (!sinks || host.ggml_is_contiguous(sinks));
}

static clatch_status record_softmax(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_tensor *mask = softmax_mask(recorder, node);
    if (node->src[SOFTMAX_SINKS])
        return softmax_with_sinks(recorder, node, mask);
    return clatch_softmax(recorder->stream,
                          recorder_view(recorder, split_by_mask(node, layout_of(node))),
                          recorder_view(recorder, split_by_mask(node, layout_of(node->src[0]))),
                          mask, float_parameter(node, SOFTMAX_SCALE));
}

static clatch_status record_rms_norm(struct recorder *recorder, const struct ggml_tensor *node)
{
    return clatch_rms_norm(recorder->stream, recorder_whole(recorder, node),
                           recorder_whole(recorder, node->src[0]), NULL,
                           float_parameter(node, NORM_EPSILON));
}

static clatch_status record_layer_norm(struct recorder *recorder, const struct ggml_tensor *node)
{
    return clatch_layer_norm(recorder->stream, recorder_whole(recorder, node),
                             recorder_whole(recorder, node->src[0]), NULL, NULL,
                             float_parameter(node, NORM_EPSILON));
}

static clatch_status record_l2_norm(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_input x = source_of(recorder, 0);
    const clatch_input length = reduced(recorder, CLATCH_REDUCE_NRM2, x, AXIS_COLUMN);
    const clatch_input least = number(float_parameter(node, NORM_EPSILON));
    return store_result(recorder, OVER(x, STEP(CLATCH_OP_MAXIMUM, length, least)));
}

static bool claims_group_norm(const struct ggml_tensor *node)
{
    return claims_floats(node) && node->op_params[GROUP_COUNT] > 0 &&
           host.ggml_is_contiguous(node) && host.ggml_is_contiguous(node->src[0]);
}

/* `count` groups of `size` channels from channel `first` on, each as one row. */
static clatch_tensor *groups_of(struct recorder *recorder, const struct ggml_tensor *tensor,
                                int64_t first, int64_t count, int64_t size)
{
    const int64_t plane = tensor->ne[0] * tensor->ne[1];
    struct layout rows = layout_of(tensor);
    layout_reshape_like(
        &rows, &(struct layout){.rank = 2, .shape = {tensor->ne[3], tensor->ne[2] * plane}});
    layout_narrow(&rows, 1, first * plane, count * size * plane);
    layout_split(&rows, 1, size * plane);
    return recorder_view(recorder, rows);
}

/* Where the groups do not divide the channels, the last is smaller. */
static clatch_status record_group_norm(struct recorder *recorder, const struct ggml_tensor *node)
{
    const int64_t channels = node->ne[2];
    int64_t size = (channels - 1) / node->op_params[GROUP_COUNT] + 1;
    for (int64_t first = 0; first < channels; size = channels - first) {
        const int64_t count = (channels - first) / size;
        TRY(clatch_layer_norm(recorder->stream, groups_of(recorder, node, first, count, size),
                              groups_of(recorder, node->src[0], first, count, size), NULL, NULL,
                              float_parameter(node, GROUP_EPSILON)));
        first += count * size;
    }
    return CLATCH_OK;
}

const struct translation normalise_translations[] = {
    {"RMS_NORM", 1, NORM_PARAMETERS, claims_floats, record_rms_norm, CLATCH_OP_NONE},
    {"NORM", 1, NORM_PARAMETERS, claims_floats, record_layer_norm, CLATCH_OP_NONE},
    {"L2_NORM", 1, NORM_PARAMETERS, claims_floats, record_l2_norm, CLATCH_OP_NONE},
    {"GROUP_NORM", 1, GROUP_PARAMETERS, claims_group_norm, record_group_norm, CLATCH_OP_NONE},
    {"SOFT_MAX", SOFTMAX_SOURCES, SOFTMAX_PARAMETERS, claims_softmax, record_softmax,
     CLATCH_OP_NONE},
    {0},
};
