/* SET and ACC: the first source, with the second written or added into a window of it. */
#include "ops.h"

enum {
    WINDOW_ROW_BYTES,
    WINDOW_HEAD_BYTES,
    WINDOW_BATCH_BYTES,
    WINDOW_OFFSET,
    WINDOW_IS_IN_PLACE,
    WINDOW_PARAMETERS = WORDS(WINDOW_ROW_BYTES, WINDOW_IS_IN_PLACE),
};

static struct layout window_of(const struct ggml_tensor *node)
{
    struct layout window = layout_of(node->src[1]);
    const int64_t element_bytes = (int64_t)host.ggml_type_size(node->type);
    window.tensor = node;
    window.byte_offset = node->op_params[WINDOW_OFFSET];
    window.strides[AXIS_COLUMN] = 1;
    window.strides[AXIS_ROW] = node->op_params[WINDOW_ROW_BYTES] / element_bytes;
    window.strides[AXIS_HEAD] = node->op_params[WINDOW_HEAD_BYTES] / element_bytes;
    window.strides[AXIS_BATCH] = node->op_params[WINDOW_BATCH_BYTES] / element_bytes;
    return window;
}

/* Whether each step along an axis passes all that the axes inside it reach. */
static bool is_nested(const struct layout *layout)
{
    int64_t reach = 0;
    for (int axis = AXIS_COLUMN; axis >= AXIS_BATCH; axis--) {
        if (layout->shape[axis] > 1 && layout->strides[axis] <= reach)
            return false;
        reach += (layout->shape[axis] - 1) * layout->strides[axis];
    }
    return true;
}

static bool claims_window(const struct ggml_tensor *node)
{
    const struct ggml_tensor *part = node->src[1];
    if (!(is_float(part) || is_index(part)) || part->type != node->type ||
        host.ggml_is_empty(part) || !host.ggml_is_contiguous(node) ||
        !host.ggml_is_contiguous(node->src[0]))
        return false;
    for (int word = WINDOW_ROW_BYTES; word <= WINDOW_OFFSET; word++)
        if (node->op_params[word] % (int32_t)host.ggml_type_size(node->type) != 0)
            return false;
    const struct layout window = window_of(node);
    return is_nested(&window);
}

/* The op combines the window's old contents with the second source, or is CLATCH_OP_NONE. */
static clatch_status record_window(struct recorder *recorder, const struct ggml_tensor *node)
{
    clatch_stream *stream = recorder->stream;
    if (!node->op_params[WINDOW_IS_IN_PLACE])
        recorder_check(recorder, clatch_copy(stream, recorder_whole(recorder, node),
                                             recorder_whole(recorder, node->src[0])));
    clatch_tensor *window = recorder_view(recorder, window_of(node));
    const clatch_tensor *part = recorder_whole(recorder, node->src[1]);
    return recorder->op == CLATCH_OP_NONE
               ? clatch_copy(stream, window, part)
               : clatch_binary(stream, recorder->op, window, window, part);
}

const struct translation window_translations[] = {
    {"SET", 2, WINDOW_PARAMETERS, claims_window, record_window, CLATCH_OP_NONE},
    {"ACC", 2, WINDOW_PARAMETERS, claims_window, record_window, CLATCH_OP_ADD},
    {0},
};
