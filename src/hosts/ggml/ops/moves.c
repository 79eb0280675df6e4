#include "ops.h"

#include "base/dtype.h"
#include "base/numbers.h"

/* What clatch_copy and clatch_gather_rows convert. */
static bool converts(const struct ggml_tensor *from, const struct ggml_tensor *to)
{
    return (is_float_or_quantised(from) && is_float(to)) ||
           (from->type == to->type && is_index(from) && is_index(to));
}

static bool quantises(const struct ggml_tensor *from, const struct ggml_tensor *to)
{
    return is_float(from) && is_float_or_quantised(to) && dtype_has_quantiser(layout_of(to).dtype);
}

static bool copy_converts(const struct ggml_tensor *from, const struct ggml_tensor *to)
{
    const bool has_f32 = from->type == GGML_TYPE_F32 || to->type == GGML_TYPE_F32;
    const bool has_i32 = from->type == GGML_TYPE_I32 || to->type == GGML_TYPE_I32;
    return converts(from, to) || quantises(from, to) ||
           (is_number(from) && is_number(to) && (from->type == to->type || (has_f32 && has_i32)));
}

static bool is_f8(const struct ggml_tensor *tensor)
{
    return !strcmp(host.ggml_type_name(tensor->type), clatch_dtype_name(CLATCH_F8_E4M3)) &&
           host.ggml_type_size(tensor->type) == 1;
}

/* Elements of one byte need not lie side by side. */
static bool has_bytes(const struct ggml_tensor *tensor)
{
    return is_f8(tensor) || has_packed_rows(tensor);
}

static struct layout bytes_of(const struct ggml_tensor *tensor)
{
    struct layout layout = layout_of_bytes(tensor);
    if (is_f8(tensor)) {
        layout.shape[AXIS_COLUMN] = tensor->ne[0];
        layout.strides[AXIS_COLUMN] = (int64_t)tensor->nb[0];
    }
    return layout;
}

/* ggml's f8 has any layout, while Clatch's comes in blocks. What does not fit those is cast in
 * packed memory, whose end is padded to a block. */
struct f8_stage {
    clatch_tensor *blocks, *values;
    /* Of those two, without the padding. */
    clatch_tensor *bytes, *floats;
};

static clatch_tensor *packed_view(struct recorder *recorder, const clatch_tensor *base,
                                  clatch_dtype dtype, struct layout shape)
{
    struct layout packed = {.dtype = dtype};
    layout_reshape_like(&packed, &shape);
    return recorder_view_of(recorder, base, packed);
}

static struct f8_stage stage_f8(struct recorder *recorder, struct layout bytes,
                                struct layout floats)
{
    const int64_t block = (int64_t)clatch_dtype_block_length(CLATCH_F8_E4M3);
    const struct layout flat = {.rank = 1,
                                .shape = {round_up(host.ggml_nelements(floats.tensor), block)}};
    struct f8_stage stage;
    stage.blocks = recorder_scratch(recorder, CLATCH_F8_E4M3, &flat);
    stage.values = recorder_scratch(recorder, CLATCH_F32, &flat);
    stage.bytes = packed_view(recorder, stage.blocks, CLATCH_U8, bytes);
    stage.floats = packed_view(recorder, stage.values, CLATCH_F32, floats);
    return stage;
}

/* The floats as packed f8, in the shape of `bytes`. */
static clatch_tensor *packed_f8(struct recorder *recorder, struct layout bytes,
                                struct layout floats)
{
    clatch_stream *stream = recorder->stream;
    const struct f8_stage stage = stage_f8(recorder, bytes, floats);
    recorder_check(recorder, clatch_copy(stream, stage.floats, recorder_view(recorder, floats)));
    recorder_check(recorder, clatch_copy(stream, stage.blocks, stage.values));
    return stage.bytes;
}

/* Once the stage has its bytes. */
static clatch_status expand_f8(struct recorder *recorder, struct f8_stage stage,
                               const struct ggml_tensor *node)
{
    recorder_check(recorder, clatch_copy(recorder->stream, stage.values, stage.blocks));
    return clatch_copy(recorder->stream, recorder_whole(recorder, node), stage.floats);
}

static bool claims_copy(const struct ggml_tensor *node)
{
    const struct ggml_tensor *source = node->src[0];
    return copy_converts(source, node) || (is_f8(source) && is_float(node)) ||
           (is_float(source) && is_f8(node)) ||
           (source->type == node->type && has_bytes(source) && has_bytes(node));
}

static clatch_status record_f8_cast(struct recorder *recorder, const struct ggml_tensor *node)
{
    const struct ggml_tensor *source = node->src[0];
    if (is_f8(node)) {
        const clatch_tensor *bytes = packed_f8(recorder, bytes_of(node), layout_of(source));
        return clatch_copy(recorder->stream, recorder_view(recorder, bytes_of(node)), bytes);
    }
    const struct f8_stage stage = stage_f8(recorder, bytes_of(source), layout_of(node));
    recorder_check(recorder, clatch_copy(recorder->stream, stage.bytes,
                                         recorder_view(recorder, bytes_of(source))));
    return expand_f8(recorder, stage, node);
}

/* ggml copies the elements in order, whatever the two shapes. */
clatch_status record_copy(struct recorder *recorder, const struct ggml_tensor *node)
{
    const struct ggml_tensor *source = node->src[0];
    const bool typed = copy_converts(source, node);
    if (!typed && source->type != node->type)
        return record_f8_cast(recorder, node);
    struct layout from = typed ? layout_of(source) : bytes_of(source);
    struct layout to = typed ? layout_of(node) : bytes_of(node);
    /* Another shape might split blocks. */
    const bool to_blocks = clatch_dtype_block_length(to.dtype) > 1;
    if (host.ggml_is_contiguous(node) && !to_blocks)
        layout_reshape_like(&to, &from);
    else if (host.ggml_is_contiguous(source) && clatch_dtype_block_length(from.dtype) == 1)
        layout_reshape_like(&from, &to);

    const clatch_tensor *elements = recorder_view(recorder, from);
    const bool may_overlap = root_of(source) == root_of(node);
    if (may_overlap || memcmp(from.shape, to.shape, sizeof to.shape) != 0) {
        clatch_tensor *packed =
            recorder_scratch(recorder, to_blocks ? from.dtype : to.dtype, &from);
        recorder_check(recorder, clatch_copy(recorder->stream, packed, elements));
        elements = recorder_reshape(recorder, packed, &to);
    }
    return clatch_copy(recorder->stream, recorder_view(recorder, to), elements);
}

static bool claims_get_rows(const struct ggml_tensor *node)
{
    return (converts(node->src[0], node) || (is_f8(node->src[0]) && is_float(node))) &&
           is_index(node->src[1]);
}

static clatch_status record_get_rows(struct recorder *recorder, const struct ggml_tensor *node)
{
    const struct ggml_tensor *table = node->src[0];
    struct layout places = layout_of(node->src[1]);
    layout_drop_outer(&places);
    const clatch_tensor *indices = recorder_view(recorder, places);
    if (converts(table, node))
        return clatch_gather_rows(recorder->stream, recorder_whole(recorder, node),
                                  recorder_whole(recorder, table), indices);
    const struct f8_stage stage = stage_f8(recorder, layout_of(node), layout_of(node));
    recorder_check(recorder, clatch_gather_rows(recorder->stream, stage.bytes,
                                                recorder_view(recorder, bytes_of(table)), indices));
    return expand_f8(recorder, stage, node);
}

static bool claims_set_rows(const struct ggml_tensor *node)
{
    const struct ggml_tensor *rows = node->src[0];
    return is_float(rows) && (is_float(node) || is_f8(node) || quantises(rows, node)) &&
           is_index(node->src[1]);
}

/* The indices of SET_ROWS repeat over heads and batches. */
static struct layout split_repeats(struct layout layout, const struct ggml_tensor *node)
{
    const struct ggml_tensor *indices = node->src[1];
    layout_split(&layout, AXIS_HEAD, indices->ne[1]);
    layout_split(&layout, AXIS_BATCH, indices->ne[2]);
    return layout;
}

static clatch_status record_set_rows(struct recorder *recorder, const struct ggml_tensor *node)
{
    if (host.ggml_is_empty(node->src[0]))
        return CLATCH_OK;
    const bool typed = is_float_or_quantised(node);
    const struct layout table = split_repeats(typed ? layout_of(node) : bytes_of(node), node);
    const struct layout rows = split_repeats(layout_of(node->src[0]), node);
    struct layout indices = layout_of(node->src[1]);
    layout_drop_outer(&indices);
    const clatch_tensor *source =
        typed ? recorder_view(recorder, rows) : packed_f8(recorder, rows, rows);
    return clatch_scatter_rows(recorder->stream, recorder_view(recorder, table), source,
                               recorder_view(recorder, split_repeats(indices, node)));
}

const struct translation move_translations[] = {
    {"CONT", 1, 0, claims_copy, record_copy, CLATCH_OP_NONE},
    {"DUP", 1, 0, claims_copy, record_copy, CLATCH_OP_NONE},
    {"CPY", 2, 0, claims_copy, record_copy, CLATCH_OP_NONE},
    {"GET_ROWS", 2, 0, claims_get_rows, record_get_rows, CLATCH_OP_NONE},
    {"SET_ROWS", 3, 0, claims_set_rows, record_set_rows, CLATCH_OP_NONE},
    {0},
};
