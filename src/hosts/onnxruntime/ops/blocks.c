/* Operators that move blocks of pixels between the channels and the sides. */
#include "images.h"

#include <string.h>

enum {
    IMAGE_RANK = 4,
    /* The variant that spreads channels over the sides. */
    SPREADS = 1,
};

static bool has_mode(const struct node *node, const char *mode)
{
    return strcmp(text_attribute(node, "mode", "DCR"), mode) == 0;
}

static bool accepts_blocks(const struct node *node)
{
    return integer_attribute(node, "blocksize", 0) > 0 &&
           (has_mode(node, "DCR") || has_mode(node, "CRD"));
}

/* The deep image is [N, channels * side * side, rows, columns], and the wide one is
 * [N, channels, rows * side, columns * side]. One copy goes between views of them. */
static clatch_tensor *record_blocks(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0);
    const struct shape old = lengths_of(x);
    if (old.rank != IMAGE_RANK)
        return refuse(recorder, "its input has %d axes, and not 4", old.rank);
    const bool spreads = recorder->node->operation->variant == SPREADS;
    const int64_t side = integer_attribute(recorder->node, "blocksize", 0), batch = old.lengths[0],
                  area = computed(recorder, CLATCH_OP_MULTIPLY, side, side);
    int64_t counts[IMAGE_RANK] = {batch};
    struct shape shape = old;
    for (int axis = CHANNELS; axis < IMAGE_RANK; axis++) {
        const bool shrinks = spreads == (axis == CHANNELS);
        const int64_t factor = axis == CHANNELS ? area : side;
        shape.lengths[axis] = as_length(
            recorder, computed(recorder, shrinks ? CLATCH_OP_FLOOR_DIVIDE : CLATCH_OP_MULTIPLY,
                               old.lengths[axis], factor));
        counts[axis] = shrinks ? shape.lengths[axis] : old.lengths[axis];
    }
    const int64_t channels = counts[1], rows = counts[2], columns = counts[3];
    clatch_tensor *out = new_like(recorder, clatch_tensor_dtype(x), shape, x);
    clatch_tensor *wide = reshape(recorder, spreads ? out : x,
                                  (struct shape){6, {batch, channels, rows, side, columns, side}}),
                  *deep = spreads ? x : out;
    if (has_mode(recorder->node, "DCR")) {
        deep = reshape(recorder, deep,
                       (struct shape){6, {batch, side, side, channels, rows, columns}});
        deep = permute(recorder, deep, (const int[]){0, 3, 4, 1, 5, 2});
    } else {
        deep = reshape(recorder, deep,
                       (struct shape){6, {batch, channels, side, side, rows, columns}});
        deep = permute(recorder, deep, (const int[]){0, 1, 4, 2, 5, 3});
    }
    return result(recorder,
                  clatch_copy(recorder->stream, spreads ? wide : deep, spreads ? deep : wide), out);
}

/* Folds the first of the sides that x[images, taps, windows] has left, whose new length joins the
 * images. */
static clatch_tensor *fold_side(struct recorder *recorder, const clatch_tensor *x, int at,
                                int count, int64_t length, int64_t taps)
{
    clatch_window window = CLATCH_WINDOW_INIT;
    const int64_t stride = window.stride[1] = listed_setting(recorder, "strides", at, 1);
    window.dilation[1] = listed_setting(recorder, "dilations", at, 1);
    window.padding_before[1] = listed_setting(recorder, "pads", at, 0);
    const int64_t after = listed_setting(recorder, "pads", count + at, 0),
                  room = window.padding_before[1] + length + after -
                         (window.dilation[1] * (taps - 1) + 1),
                  windows = room / stride + 1;
    const struct shape old = shape_of(x);
    if (room < 0 || old.lengths[1] % taps || old.lengths[2] % windows)
        return refuse(recorder, "its input does not hold the blocks of such an image");
    window.padding_after[1] = (int32_t)(after - room % stride);
    const int64_t images = old.lengths[0], later_taps = old.lengths[1] / taps,
                  later_windows = old.lengths[2] / windows;
    x = reshape(recorder, x,
                (struct shape){7, {images, taps, later_taps, windows, later_windows, 1, 1}});
    x = permute(recorder, x, (const int[]){0, 2, 4, 5, 3, 6, 1});
    const struct shape shape = {5, {images, length, later_taps, later_windows, 1}};
    clatch_tensor *out = new_like(recorder, CLATCH_F32, shape, NULL);
    check(recorder, clatch_fold2d(recorder->stream, move_axis(recorder, out, 1, 4), x, &window));
    return reshape(recorder, out,
                   (struct shape){3, {span(shape, 0, 2), later_taps, later_windows}});
}

static clatch_tensor *record_columns(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0);
    const struct shape old = shape_of(x), sides = shape_from(recorder, host_integers(recorder, 1)),
                       block = shape_from(recorder, host_integers(recorder, 2));
    const int64_t area = span(block, 0, block.rank);
    if (old.rank != 3 || sides.rank != block.rank || area < 1 || old.lengths[1] % area)
        return refuse(recorder, "its input, image and block do not fit each other");
    struct shape shape = {2, {old.lengths[0], old.lengths[1] / area}};
    x = reshape(recorder, x, (struct shape){3, {span(shape, 0, 2), area, old.lengths[2]}});
    for (int at = 0; at < sides.rank; at++) {
        x = fold_side(recorder, x, at, sides.rank,
                      in_32_bits(recorder, "sides", sides.lengths[at], 0),
                      in_32_bits(recorder, "blocks", block.lengths[at], 1));
        append_axis(recorder, &shape, sides.lengths[at]);
    }
    return as_output(recorder, reshape(recorder, x, shape), 0);
}

const struct operation block_operations[] = {
    {"Col2Im", 18, FLOAT_TYPES, record_columns, .host_inputs = INPUT(1) | INPUT(2)},
    {"DepthToSpace", 1, ALL_TYPES, record_blocks, SPREADS, .accepts = accepts_blocks},
    {"SpaceToDepth", 1, ALL_TYPES, record_blocks, .accepts = accepts_blocks},
    {0},
};
