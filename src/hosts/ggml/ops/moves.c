#include "ops.h"

#include "../buffer.h"

#include <stdlib.h>

static bool is_plain(const struct ggml_tensor *tensor)
{
    return is_float(tensor) || is_index(tensor);
}

/* What clatch_copy and the row ops convert. */
static bool converts(const struct ggml_tensor *from, const struct ggml_tensor *to)
{
    return (is_float_or_quantised(from) && is_float(to)) ||
           (from->type == to->type && is_index(from) && is_index(to));
}

static bool claims_copy(const struct ggml_tensor *node)
{
    const struct ggml_tensor *source = node->src[0];
    return converts(source, node) ||
           (source->type == node->type && has_packed_rows(source) && has_packed_rows(node));
}

/* ggml copies the elements in order, whatever the two shapes. */
clatch_status record_copy(struct recorder *recorder, const struct ggml_tensor *node)
{
    const struct ggml_tensor *source = node->src[0];
    const bool typed = converts(source, node);
    struct layout from = typed ? layout_of(source) : layout_of_bytes(source);
    struct layout to = typed ? layout_of(node) : layout_of_bytes(node);
    if (host.ggml_is_contiguous(node))
        layout_reshape_like(&to, &from);
    else if (host.ggml_is_contiguous(source) && is_plain(source) && typed)
        layout_reshape_like(&from, &to);

    const clatch_tensor *elements = recorder_view(recorder, from);
    const bool may_overlap = root_of(source) == root_of(node);
    if (may_overlap || memcmp(from.shape, to.shape, sizeof to.shape) != 0) {
        clatch_tensor *packed = recorder_scratch(recorder, to.dtype, &from);
        recorder_check(recorder, clatch_copy(recorder->stream, packed, elements));
        elements = recorder_reshape(recorder, packed, &to);
    }
    return clatch_copy(recorder->stream, recorder_view(recorder, to), elements);
}

static bool claims_get_rows(const struct ggml_tensor *node)
{
    return converts(node->src[0], node) && is_index(node->src[1]);
}

static clatch_status record_get_rows(struct recorder *recorder, const struct ggml_tensor *node)
{
    struct layout indices = layout_of(node->src[1]);
    layout_drop_outer(&indices);
    return clatch_gather_rows(recorder->stream, recorder_whole(recorder, node),
                              recorder_whole(recorder, node->src[0]),
                              recorder_view(recorder, indices));
}

static bool claims_set_rows(const struct ggml_tensor *node)
{
    return is_float(node) && is_float(node->src[0]) && is_index(node->src[1]);
}

/* The indices of SET_ROWS repeat over heads and batches. */
static void split_repeats(struct layout *layout, const struct ggml_tensor *node)
{
    const struct ggml_tensor *indices = node->src[1];
    layout_split(layout, AXIS_HEAD, indices->ne[1]);
    layout_split(layout, AXIS_BATCH, indices->ne[2]);
}

static clatch_status scatter(struct recorder *recorder, const struct ggml_tensor *node,
                             struct layout table, const clatch_tensor *split_rows)
{
    struct layout indices = layout_of(node->src[1]);
    layout_drop_outer(&indices);
    split_repeats(&indices, node);
    split_repeats(&table, node);
    return clatch_scatter_rows(recorder->stream, recorder_view(recorder, table), split_rows,
                               recorder_view(recorder, indices));
}

static clatch_status record_set_rows(struct recorder *recorder, const struct ggml_tensor *node)
{
    if (host.ggml_is_empty(node->src[0]))
        return CLATCH_OK;
    struct layout rows = layout_of(node->src[0]);
    split_repeats(&rows, node);
    return scatter(recorder, node, layout_of(node), recorder_view(recorder, rows));
}

/* Clatch does not quantise, so writes to a quantised KV cache go through ggml's own quantiser. The
 * detour would serve too, but would carry the whole cache both ways. */
bool claims_quantising(const struct ggml_tensor *node)
{
    const enum ggml_type type = node->type;
    const bool is_cache_type = type == GGML_TYPE_Q4_0 || type == GGML_TYPE_Q4_1 ||
                               type == GGML_TYPE_Q5_0 || type == GGML_TYPE_Q5_1 ||
                               type == GGML_TYPE_Q8_0 || type == GGML_TYPE_IQ4_NL;
    return is_cache_type && buffer_holds(node) && has_packed_rows(node) &&
           node->src[0]->type == GGML_TYPE_F32 && is_float(node->src[0]);
}

/* Fills `destination`, a tensor of bytes, with the blocks of the node's first source. */
static void quantise_into(struct recorder *recorder, const struct ggml_tensor *node,
                          clatch_tensor *destination)
{
    const clatch_tensor *source = recorder_whole(recorder, node->src[0]);
    if (recorder->status != CLATCH_OK)
        return;
    const size_t value_bytes = clatch_tensor_byte_count(source);
    const size_t block_bytes = clatch_tensor_byte_count(destination);
    float *values = malloc(value_bytes + block_bytes);
    if (!values) {
        recorder_fail(recorder, CLATCH_ERROR_OUT_OF_MEMORY, "out of host memory");
        return;
    }
    void *blocks = (char *)values + value_bytes;
    clatch_stream *stream = recorder->stream;
    if (recorder_check(recorder, clatch_tensor_read(stream, source, values, value_bytes))) {
        const int64_t row_count = host.ggml_nelements(node->src[0]) / node->ne[0];
        host.ggml_quantize_chunk(node->type, values, blocks, 0, row_count, node->ne[0], NULL);
        recorder_check(recorder, clatch_tensor_write(stream, destination, blocks, block_bytes));
    }
    free(values);
}

static clatch_status run_quantising_copy(struct recorder *recorder, const struct ggml_tensor *node)
{
    quantise_into(recorder, node, recorder_view(recorder, layout_of_bytes(node)));
    return recorder->status;
}

static clatch_status run_quantising_set_rows(struct recorder *recorder,
                                             const struct ggml_tensor *node)
{
    if (host.ggml_is_empty(node->src[0]))
        return CLATCH_OK;
    const struct layout table = layout_of_bytes(node);
    struct layout rows = table;
    rows.shape[AXIS_ROW] = node->src[0]->ne[1];
    split_repeats(&rows, node);
    clatch_tensor *blocks = recorder_scratch(recorder, CLATCH_U8, &rows);
    quantise_into(recorder, node, blocks);
    TRY(recorder->status);
    return scatter(recorder, node, table, blocks);
}

const struct translation move_translations[] = {
    {"CONT", 1, 0, claims_copy, record_copy, CLATCH_OP_NONE},
    {"DUP", 1, 0, claims_copy, record_copy, CLATCH_OP_NONE},
    {"CPY", 2, 0, claims_copy, record_copy, CLATCH_OP_NONE},
    {"CPY", 2, 0, claims_quantising, run_quantising_copy, CLATCH_OP_NONE},
    {"GET_ROWS", 2, 0, claims_get_rows, record_get_rows, CLATCH_OP_NONE},
    {"SET_ROWS", 3, 0, claims_set_rows, record_set_rows, CLATCH_OP_NONE},
    {"SET_ROWS", 3, 0, claims_quantising, run_quantising_set_rows, CLATCH_OP_NONE},
    {0},
};
