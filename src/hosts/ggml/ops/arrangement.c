/* Nodes that put their sources' elements in other places. */
#include "ops.h"

enum {
    CONCAT_DIMENSION,
    CONCAT_PARAMETERS = WORD(CONCAT_DIMENSION),
};

/* Two words for each dimension: what comes before, and after. */
enum {
    PAD_WRAPS = 2 * GGML_MAX_DIMS,
    PAD_PARAMETERS = WORDS(0, PAD_WRAPS),
    REFLECT_PARAMETERS = WORDS(0, 1),
};

/* A shift for each dimension. */
enum {
    ROLL_PARAMETERS = WORDS(0, GGML_MAX_DIMS - 1),
};

static bool all_pass(const struct ggml_tensor *node, bool (*test)(const struct ggml_tensor *))
{
    for (int place = 0; node->src[place]; place++)
        if (node->src[place]->type != node->type || !test(node->src[place]))
            return false;
    return test(node);
}

static bool claims_numbers(const struct ggml_tensor *node)
{
    return all_pass(node, is_number);
}

static bool claims_concat(const struct ggml_tensor *node)
{
    return (uint32_t)node->op_params[CONCAT_DIMENSION] < GGML_MAX_DIMS &&
           (claims_numbers(node) || all_pass(node, has_packed_rows));
}

static clatch_status record_concat(struct recorder *recorder, const struct ggml_tensor *node)
{
    const int axis = AXIS_COLUMN - node->op_params[CONCAT_DIMENSION];
    struct layout (*const lay_out)(const struct ggml_tensor *) =
        claims_numbers(node) ? layout_of : layout_of_bytes;
    int64_t covered = 0;
    for (int place = 0; node->src[place]; place++) {
        struct layout part = lay_out(node->src[place]), room = lay_out(node);
        layout_narrow(&room, axis, covered, part.shape[axis]);
        covered += part.shape[axis];
        if (part.shape[axis] > 0)
            TRY(clatch_copy(recorder->stream, recorder_view(recorder, room),
                            recorder_view(recorder, part)));
    }
    return CLATCH_OK;
}

static clatch_status record_repeat(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct layout out = layout_of(node), x = layout_of(node->src[0]);
    for (int axis = AXIS_COLUMN; axis >= AXIS_BATCH; axis--) {
        layout_split(&out, axis, x.shape[axis]);
        layout_insert(&x, axis);
    }
    return clatch_copy(recorder->stream, recorder_view(recorder, out), recorder_view(recorder, x));
}

/* The first `dimensions` gain so many elements before them, from every `step`th word. The node's
 * shape says how many come after. */
static clatch_status pad(struct recorder *recorder, const struct ggml_tensor *node,
                         clatch_padding padding, int dimensions, int step)
{
    clatch_pad_options options = CLATCH_PAD_OPTIONS_INIT;
    options.padding = padding;
    for (int dimension = 0; dimension < dimensions; dimension++) {
        const int axis = AXIS_COLUMN - dimension;
        options.before[axis] = node->op_params[dimension * step];
        options.after[axis] =
            node->ne[dimension] - node->src[0]->ne[dimension] - options.before[axis];
    }
    return clatch_pad(recorder->stream, recorder_whole(recorder, node),
                      recorder_whole(recorder, node->src[0]), &options);
}

static clatch_status record_pad(struct recorder *recorder, const struct ggml_tensor *node)
{
    const clatch_padding padding =
        node->op_params[PAD_WRAPS] ? CLATCH_PAD_WRAP : CLATCH_PAD_CONSTANT;
    return pad(recorder, node, padding, GGML_MAX_DIMS, 2);
}

static clatch_status record_reflect(struct recorder *recorder, const struct ggml_tensor *node)
{
    return pad(recorder, node, CLATCH_PAD_REFLECT, 1, 2);
}

static clatch_status record_roll(struct recorder *recorder, const struct ggml_tensor *node)
{
    return pad(recorder, node, CLATCH_PAD_WRAP, GGML_MAX_DIMS, 1);
}

const struct translation arrangement_translations[] = {
    {"CONCAT", 2, CONCAT_PARAMETERS, claims_concat, record_concat, CLATCH_OP_NONE},
    {"REPEAT", 1, 0, claims_numbers, record_repeat, CLATCH_OP_NONE},
    {"PAD", 1, PAD_PARAMETERS, claims_numbers, record_pad, CLATCH_OP_NONE},
    {"PAD_REFLECT_1D", 1, REFLECT_PARAMETERS, claims_numbers, record_reflect, CLATCH_OP_NONE},
    {"ROLL", 1, ROLL_PARAMETERS, claims_numbers, record_roll, CLATCH_OP_NONE},
    {0},
};
