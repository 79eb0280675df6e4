/* Pooling. Results are stored with their channels last. */
#include "images.h"

#include <string.h>

enum {
    BYTE_TYPES = 1 << CLATCH_I8 | 1 << CLATCH_U8
};

/* Padding to the same size leaves nothing to round. */
static bool rounds_up(const struct node *node)
{
    return integer_attribute(node, "ceil_mode", 0) && !pads_to_the_same_size(node);
}

static clatch_tensor *pool(struct recorder *recorder, clatch_pooling pooling, clatch_dtype dtype,
                           clatch_tensor *x, const struct slides *slides, bool round_up)
{
    const clatch_pool2d_options options = {sizeof options, plane_window(slides), round_up};
    const int32_t *taps = slides->taps;
    clatch_tensor *out = new_result(recorder, dtype, CLATCH_ORDER_CHANNELS_LAST);
    clatch_stream *stream = recorder->stream;
    x = as_image(recorder, x);
    check(recorder, slides->first_side
                        ? clatch_pool2d(stream, pooling, out, x, taps[1], taps[2], &options)
                        : clatch_pool3d(stream, pooling, out, x, taps, slides->along, &options));
    return from_image(recorder, out, slides);
}

/* Gives the window that `ceil_mode` adds the padding that it overhangs. */
static struct slides with_room_for_last_windows(struct recorder *recorder, struct slides slides)
{
    for (int side = 0; side < MOST_SIDES && rounds_up(recorder->node); side++) {
        clatch_slide *slide = &slides.along[side];
        const int64_t end = (int64_t)slide->padding_before + slides.lengths[side],
                      room = end + slide->padding_after - window_reach(&slides, side),
                      last_start = round_up(room, slide->stride);
        if (last_start < end && room > -slide->stride)
            slide->padding_after =
                in_32_bits(recorder, "pads", slide->padding_after + last_start - room, 0);
    }
    return slides;
}

static clatch_tensor *record_average(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0);
    const struct slides slides = padded_slides(recorder, x, NULL);
    const clatch_pooling pooling = integer_attribute(recorder->node, "count_include_pad", 0)
                                       ? CLATCH_POOL_MEAN_WITH_PADDING
                                       : CLATCH_POOL_MEAN;
    return pool(recorder, pooling, output_type(recorder, 0), x, &slides, rounds_up(recorder->node));
}

/* Each window of x as the last axes. */
static clatch_tensor *windows_of(struct recorder *recorder, const clatch_tensor *x,
                                 const struct slides *slides)
{
    const int first = slides->first_side;
    const int64_t taps[] = {slides->taps[0], slides->taps[1], slides->taps[2]};
    clatch_tensor *out = new_result(recorder, clatch_tensor_dtype(x), CLATCH_ORDER_ROW_MAJOR);
    return result(recorder,
                  clatch_unfold(recorder->stream, out, x, MOST_SIDES - first, taps + first,
                                slides->along + first),
                  out);
}

static clatch_tensor *counting_in(struct recorder *recorder, struct shape shape)
{
    return reshape(recorder, counting(recorder, span(shape, 0, shape.rank)), shape);
}

/* Row-major places in a plane become column-major ones. */
static clatch_tensor *turn_places(struct recorder *recorder, const clatch_tensor *places,
                                  struct shape plane)
{
    clatch_tensor *turned = NULL;
    for (int axis = 0; axis < plane.rank; axis++) {
        clatch_tensor *part = APPLY(recorder, CLATCH_OP_FLOOR_DIVIDE, TENSOR(places),
                                    INTEGER(span(plane, axis + 1, plane.rank)));
        part = APPLY(recorder, CLATCH_OP_REMAINDER, TENSOR(part), INTEGER(plane.lengths[axis]));
        part = APPLY(recorder, CLATCH_OP_MULTIPLY, TENSOR(part), INTEGER(span(plane, 0, axis)));
        turned = turned ? binary(recorder, CLATCH_OP_ADD, turned, part) : part;
    }
    return turned;
}

/* Where in all of x each maximum is first found. The places of a plane count from its end for now,
 * so that the zeros of the padding come after them. */
static clatch_tensor *find_maxima(struct recorder *recorder, const clatch_tensor *x,
                                  const clatch_tensor *maxima, const struct slides *slides)
{
    struct shape plane = {0}, planes = shape_of(x);
    const struct shape pooled = shape_of(maxima);
    for (int axis = FIRST_SPATIAL; axis < planes.rank; axis++) {
        append_axis(recorder, &plane, planes.lengths[axis]);
        planes.lengths[axis] = 1;
        maxima = insert_axis(recorder, maxima, planes.rank);
    }
    const int64_t area = span(plane, 0, plane.rank);
    const clatch_tensor *from_end =
        APPLY(recorder, CLATCH_OP_SUBTRACT, TENSOR(counting_in(recorder, plane)), INTEGER(area));
    const clatch_tensor *windows = windows_of(recorder, x, slides),
                        *is_found = binary(recorder, CLATCH_OP_LOGICAL_OR,
                                           binary(recorder, CLATCH_OP_EQUAL, windows, maxima),
                                           unary(recorder, CLATCH_OP_ISNAN, windows));
    clatch_tensor *places = APPLY(recorder, CLATCH_OP_WHERE, TENSOR(is_found),
                                  TENSOR(windows_of(recorder, from_end, slides)), INTEGER(0));
    places = reduce(recorder, CLATCH_REDUCE_MIN, CLATCH_I64, places, ~0u << planes.rank);
    places =
        APPLY(recorder, CLATCH_OP_ADD, TENSOR(reshape(recorder, places, pooled)), INTEGER(area));
    if (integer_attribute(recorder->node, "storage_order", 0))
        places = turn_places(recorder, places, plane);
    return binary(
        recorder, CLATCH_OP_ADD, places,
        APPLY(recorder, CLATCH_OP_MULTIPLY, TENSOR(counting_in(recorder, planes)), INTEGER(area)));
}

static clatch_tensor *record_maximum(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const bool has_bytes = has_type(node->inputs.items[0], BYTE_TYPES),
               finds = !has_one_output(node);
    clatch_tensor *x = input(recorder, 0);
    /* Every byte is an f16. A maximum must not be rounded before it is looked for. */
    if (has_bytes)
        x = cast(recorder, x, CLATCH_F16);
    const clatch_dtype dtype =
        has_bytes || finds ? clatch_tensor_dtype(x) : output_type(recorder, 0);
    struct slides slides = padded_slides(recorder, x, NULL);
    clatch_tensor *maxima = pool(recorder, CLATCH_POOL_MAX, dtype, x, &slides, rounds_up(node));
    if (finds) {
        slides = with_room_for_last_windows(recorder, slides);
        set_output(recorder, 1, find_maxima(recorder, x, maxima, &slides));
    }
    return as_output(recorder, maxima, 0);
}

static clatch_tensor *raise_to(struct recorder *recorder, clatch_tensor *x, double exponent)
{
    if (exponent == 1)
        return x;
    return exponent == 2     ? unary(recorder, CLATCH_OP_SQUARE, x)
           : exponent == 0.5 ? unary(recorder, CLATCH_OP_SQRT, x)
                             : APPLY(recorder, CLATCH_OP_POW, TENSOR(x), REAL(exponent));
}

static clatch_tensor *record_norms(struct recorder *recorder)
{
    const double power = (double)integer_attribute(recorder->node, "p", 2);
    clatch_tensor *x = widened(recorder, input(recorder, 0));
    x = raise_to(recorder, unary(recorder, CLATCH_OP_ABS, x), power);
    if (find_attribute(recorder->node, "kernel_shape")) {
        const struct slides slides =
            with_room_for_last_windows(recorder, padded_slides(recorder, x, NULL));
        x = pool(recorder, CLATCH_POOL_MEAN_WITH_PADDING, CLATCH_F32, x, &slides, false);
        x = scale(recorder, x, (double)slides.taps[0] * slides.taps[1] * slides.taps[2], 0);
    } else {
        x = reduce(recorder, CLATCH_REDUCE_SUM, clatch_tensor_dtype(x), x, ~0u << FIRST_SPATIAL);
    }
    return as_output(recorder, raise_to(recorder, x, 1 / power), 0);
}

/* With VALID, ONNX's texts and runtimes differ on what ceil_mode does. */
static bool accepts_pool(const struct node *node)
{
    return accepts_filters(node, 0) &&
           !(rounds_up(node) && strcmp(text_attribute(node, "auto_pad", ""), "VALID") == 0);
}

/* They also differ on how many taps count of a dilated window that overhangs the padding. */
static bool accepts_average(const struct node *node)
{
    const struct integers dilations = integers_attribute(node, "dilations");
    bool is_dilated = false;
    for (int at = 0; at < dilations.count; at++)
        is_dilated |= dilations.items[at] > 1;
    return accepts_pool(node) &&
           !(is_dilated && rounds_up(node) && integer_attribute(node, "count_include_pad", 0));
}

const struct operation pool_operations[] = {
    {"AveragePool", 7, FLOAT_TYPES, record_average, .accepts = accepts_average},
    {"GlobalLpPool", 2, REAL_TYPES, record_norms, .growth = GROWS_FAST},
    {"LpPool", 2, FLOAT_TYPES, record_norms, .accepts = accepts_pool},
    {"MaxPool", 1, FLOAT_TYPES | BYTE_TYPES, record_maximum, .accepts = accepts_pool},
    {0},
};
