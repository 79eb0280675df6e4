/* Nodes that put their sources' elements in other places. */
#include "ops.h"

enum {
    CONCAT_DIMENSION,
    CONCAT_PARAMETERS = WORD(CONCAT_DIMENSION),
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

const struct translation arrangement_translations[] = {
    {"CONCAT", 2, CONCAT_PARAMETERS, claims_concat, record_concat, CLATCH_OP_NONE},
    {"REPEAT", 1, 0, claims_numbers, record_repeat, CLATCH_OP_NONE},
    {0},
};
