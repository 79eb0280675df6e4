/* Resize and Upsample. */
#include "images.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Before it there are only scales, and places are asymmetric. */
    TRANSFORMATIONS_OPSET = 11,
    /* As in the core. */
    LENGTH_LIMIT = 1 << 28,
    UNKNOWN = -1,
};

enum transformation {
    HALF_PIXEL,
    SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    HALF_PIXEL_FOR_NEAREST,
    ASYMMETRIC,
    ALIGN_CORNERS,
    CROP,
};

enum rounding {
    HALF_DOWN,
    HALF_UP,
    DOWN,
    UP,
};

enum policy {
    STRETCH,
    NOT_LARGER,
    NOT_SMALLER,
};

/* One that changes. `from` and `to` are the part that is cropped, as fractions. */
struct side {
    int axis;
    int64_t length, outputs;
    float scale, from, to;
};

struct sides {
    int count;
    struct side items[CLATCH_MAX_RANK];
};

static int filter_of(const struct node *node)
{
    return CHOICE(node, "mode", [CLATCH_FILTER_NEAREST] = "nearest", "linear", "cubic");
}

static int transformation_of(const struct node *node)
{
    return node->version < TRANSFORMATIONS_OPSET
               ? ASYMMETRIC
               : CHOICE(node, "coordinate_transformation_mode", "half_pixel",
                        "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn",
                        "asymmetric", "align_corners", "tf_crop_and_resize");
}

static int rounding_of(const struct node *node)
{
    return CHOICE(node, "nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil");
}

static int policy_of(const struct node *node)
{
    return CHOICE(node, "keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
}

/* The core widens a filter by the distance between places. ONNX does so by the scale, which is
 * something else where corners are aligned. */
static bool accepts_resize(const struct node *node)
{
    const int filter = filter_of(node), transformation = transformation_of(node);
    if (filter == UNKNOWN || transformation == UNKNOWN || rounding_of(node) == UNKNOWN ||
        policy_of(node) == UNKNOWN || node->inputs.items[0]->rank == CLATCH_MAX_RANK)
        return false;
    if (filter == CLATCH_FILTER_NEAREST)
        return transformation != CROP || has_type(node->inputs.items[0], REAL_TYPES);
    return has_type(node->inputs.items[0], FLOAT_TYPES) &&
           (transformation < ALIGN_CORNERS || !integer_attribute(node, "antialias", 0));
}

/* The attribute, or else that input. NULL if it is absent or empty. */
static const float *listed_reals(struct recorder *recorder, const char *name, int index, int count)
{
    const struct attribute *attribute = find_attribute(recorder->node, name);
    const struct value *value = value_at(&recorder->node->inputs, index);
    const int64_t given = attribute ? (int64_t)(attribute->bytes / sizeof(float))
                          : value   ? clatch_tensor_element_count(value->on_host)
                                    : 0;
    if (given != count)
        return given ? refuse(recorder, "its %s must have %d elements", name, count) : NULL;
    return attribute ? attribute->data
           : value   ? host_elements(recorder, value->on_host, CLATCH_F32)
                     : NULL;
}

static int64_t as_outputs(struct recorder *recorder, double count)
{
    if (count >= 0 && count < LENGTH_LIMIT)
        return (int64_t)count;
    refuse(recorder, "a side would have %g elements, but must have from 0 to 2^28", count);
    return 0;
}

static void keep_aspect_ratio(struct recorder *recorder, struct sides *sides, int policy)
{
    float scale = sides->items[0].scale;
    for (int at = 1; at < sides->count; at++)
        scale = (policy == NOT_LARGER ? fminf : fmaxf)(scale, sides->items[at].scale);
    for (struct side *side = sides->items; side < sides->items + sides->count; side++) {
        side->scale = scale;
        side->outputs = as_outputs(recorder, roundf(scale * (float)side->length));
    }
}

static bool is_whole(const struct side *side)
{
    return side->from == 0 && side->to == 1;
}

static struct sides changing_sides(struct recorder *recorder, struct shape shape)
{
    const struct node *node = recorder->node;
    const struct integers axes = integers_attribute(node, "axes"),
                          sizes = host_lengths(recorder, 3);
    const int count = axes.count ? axes.count : shape.rank,
              policy = sizes.count ? policy_of(node) : STRETCH;
    if (__builtin_popcount(resolve_axes(recorder, axes, shape.rank)) != axes.count)
        refuse(recorder, "an axis is named twice");
    const float *scales =
        listed_reals(recorder, "scales", node->version < TRANSFORMATIONS_OPSET ? 1 : 2, count);
    const float *crop =
        transformation_of(node) == CROP ? listed_reals(recorder, "roi", 1, 2 * count) : NULL;
    if (sizes.count != (scales ? 0 : count))
        refuse(recorder, "it needs either scales or sizes for %d axes", count);
    struct sides sides = {0};
    for (int at = 0; at < count && !recorder->failure; at++) {
        struct side side = {resolve_axis(recorder, axes.count ? axes.items[at] : at, shape.rank),
                            .from = crop ? crop[at] : 0, .to = crop ? crop[count + at] : 1};
        const int64_t length = shape.lengths[side.axis];
        /* A length that stays may go on varying. */
        if (policy == STRETCH && is_whole(&side) &&
            (scales ? scales[at] == 1 : is_same(recorder, sizes.items[at], length)))
            continue;
        side.length = as_outputs(recorder, (double)clatch_length_fix(length));
        side.outputs = as_outputs(recorder, scales ? (double)scales[at] * (double)side.length
                                                   : (double)clatch_length_fix(sizes.items[at]));
        side.scale = scales        ? scales[at]
                     : side.length ? (float)side.outputs / (float)side.length
                                   : 1;
        if (scales ? !(side.scale > 0) : side.outputs && !side.length)
            refuse(recorder, "axis %d needs a positive scale, and elements to scale", side.axis);
        sides.items[sides.count++] = side;
    }
    if (policy != STRETCH)
        keep_aspect_ratio(recorder, &sides, policy);
    return sides;
}

/* Output i lies at `start + i * step`. */
static void lay_out_places(const struct side *side, int transformation, double *start, double *step)
{
    const double last = (double)side->length - 1, outputs = (double)side->outputs;
    *step = 1.0 / side->scale;
    *start = (*step - 1) / 2;
    if (transformation == SYMMETRIC)
        *start += ((double)side->length - outputs * *step) / 2;
    else if (transformation == HALF_PIXEL_FOR_NEAREST)
        *start = *step / 2;
    else if (transformation == ASYMMETRIC || (transformation == PYTORCH_HALF_PIXEL && outputs == 1))
        *start = 0;
    if (transformation < ALIGN_CORNERS)
        return;
    const double extent = ((double)side->to - side->from) * last;
    *start = side->from * last + (transformation == CROP && outputs == 1 ? extent / 2 : 0);
    /* The core takes a step of 0 for its default, and rounds this one up to 0. */
    *step = outputs > 1 && extent != 0 ? extent / (outputs - 1) : -DBL_MIN;
}

/* The same with the CPU provider's roundings, which decide between two pixels. */
static float rounded_place(const struct side *side, int transformation, int64_t output)
{
    const float at = (float)output, length = (float)side->length, outputs = (float)side->outputs;
    switch (transformation) {
    case SYMMETRIC:
        return (float)(length / 2 * (1 - outputs / (side->scale * length)) +
                       (at + 0.5) / side->scale - 0.5);
    case HALF_PIXEL_FOR_NEAREST:
        return (at + 0.5f) / side->scale;
    case ASYMMETRIC:
        return at / side->scale;
    case ALIGN_CORNERS:
    case CROP:
        if (side->outputs == 1)
            return transformation == CROP ? (side->from + side->to) / 2 * (length - 1) : 0;
        return side->from * (length - 1) +
               at * (side->to - side->from) * (length - 1) / (outputs - 1);
    default:
        return transformation == PYTORCH_HALF_PIXEL && side->outputs == 1
                   ? 0
                   : (at + 0.5f) / side->scale - 0.5f;
    }
}

static float rounded(float place, int rounding)
{
    const float below = floorf(place), tie_width = 1e-6f;
    if (rounding == DOWN || rounding == UP)
        return rounding == UP ? ceilf(place) : below;
    return fabsf(place - below - 0.5f) <= tie_width ? below + (float)(rounding == HALF_UP)
                                                    : roundf(place);
}

/* The element that each output takes. The caller frees the list. */
static int32_t *nearest_places(struct recorder *recorder, const struct side *side)
{
    const struct node *node = recorder->node;
    const int transformation = transformation_of(node),
              rounding = node->version >= TRANSFORMATIONS_OPSET ? rounding_of(node)
                         : side->scale < 1                      ? UP
                                                                : DOWN;
    int32_t *places = allocated(recorder, malloc((size_t)side->outputs * sizeof *places));
    for (int64_t at = 0; places && at < side->outputs; at++) {
        const double place = rounded(rounded_place(side, transformation, at), rounding);
        places[at] = (int32_t)fmin(fmax(place, 0), (double)side->length - 1);
    }
    return places;
}

static clatch_tensor *with_side(struct recorder *recorder, clatch_dtype dtype,
                                const clatch_tensor *x, const struct side *sides, int count)
{
    struct shape shape = lengths_of(x);
    for (int at = 0; at < count; at++)
        shape.lengths[sides[at].axis] = sides[at].outputs;
    return new_like(recorder, dtype, shape, x);
}

/* Rows for a gather along an axis. They hold the channels, which mostly are adjacent. */
static clatch_tensor *as_rows(struct recorder *recorder, const clatch_tensor *x, int axis)
{
    const int last = clatch_tensor_rank(x) - 1;
    x = move_axis(recorder, x, axis, last);
    return axis > CHANNELS ? move_axis(recorder, x, CHANNELS, last)
                           : insert_axis(recorder, x, last + 1);
}

static clatch_tensor *pick_along(struct recorder *recorder, const clatch_tensor *x,
                                 const struct side *side, const int32_t *places)
{
    clatch_tensor *out = with_side(recorder, clatch_tensor_dtype(x), x, side, 1);
    const clatch_tensor *indices = literal(recorder, CLATCH_I32, 1, &side->outputs, places);
    return result(recorder,
                  clatch_gather_rows(recorder->stream, as_rows(recorder, out, side->axis),
                                     as_rows(recorder, x, side->axis), indices),
                  out);
}

/* One copy, in the layout of x, repeats each element along all these sides. */
static clatch_tensor *repeat_along(struct recorder *recorder, clatch_tensor *x,
                                   const struct sides *sides)
{
    if (!sides->count)
        return x;
    clatch_tensor *out = with_side(recorder, clatch_tensor_dtype(x), x, sides->items, sides->count);
    const struct shape old = lengths_of(x);
    struct shape once = {0}, repeated = {0};
    for (int axis = 0; axis < old.rank; axis++) {
        append_axis(recorder, &once, old.lengths[axis]);
        append_axis(recorder, &repeated, old.lengths[axis]);
        for (const struct side *side = sides->items; side < sides->items + sides->count; side++)
            if (side->axis == axis) {
                append_axis(recorder, &once, 1);
                append_axis(recorder, &repeated, side->outputs / side->length);
            }
    }
    return result(
        recorder,
        clatch_copy(recorder->stream, reshape(recorder, out, repeated), reshape(recorder, x, once)),
        out);
}

static clatch_tensor *take_nearest(struct recorder *recorder, clatch_tensor *x,
                                   const struct sides *sides)
{
    struct sides repeated = {0};
    for (const struct side *side = sides->items; side < sides->items + sides->count; side++) {
        int32_t *places = nearest_places(recorder, side);
        bool repeats = places && side->outputs % side->length == 0 &&
                       clatch_tensor_rank(x) + repeated.count < CLATCH_MAX_RANK;
        for (int64_t at = 0; repeats && at < side->outputs; at++)
            repeats = places[at] == at / (side->outputs / side->length);
        if (repeats)
            repeated.items[repeated.count++] = *side;
        else
            x = pick_along(recorder, x, side, places);
        free(places);
    }
    return repeat_along(recorder, x, &repeated);
}

/* The axes of one or two sides as a height and a width. */
static clatch_tensor *as_planes(struct recorder *recorder, const clatch_tensor *x,
                                const struct side *sides, int count)
{
    const int last = clatch_tensor_rank(x) - 1, height = sides[0].axis;
    x = move_axis(recorder, x, height, last);
    return count == 1 ? insert_axis(recorder, x, last)
                      : move_axis(recorder, x, sides[1].axis - (sides[1].axis > height), last);
}

static clatch_tensor *interpolate(struct recorder *recorder, clatch_tensor *x,
                                  const struct sides *sides)
{
    const struct node *node = recorder->node;
    for (int first = 0; first < sides->count; first += 2) {
        const struct side *pair = &sides->items[first];
        const int count = (int)min_i64(sides->count - first, 2);
        clatch_resize2d_options options = CLATCH_RESIZE2D_OPTIONS_INIT;
        options.filter = (clatch_filter)filter_of(node);
        options.cubic_slope = real_attribute(node, "cubic_coeff_a", -0.75);
        options.antialias = integer_attribute(node, "antialias", 0) != 0;
        options.skips_outside = integer_attribute(node, "exclude_outside", 0) != 0;
        for (int at = 0, place = 2 - count; at < count; at++, place++)
            lay_out_places(&pair[at], transformation_of(node), &options.start[place],
                           &options.step[place]);
        const bool is_last = first + count == sides->count;
        clatch_tensor *out =
            with_side(recorder, is_last ? output_type(recorder, 0) : CLATCH_F32, x, pair, count);
        check(recorder,
              clatch_resize2d(recorder->stream, as_planes(recorder, out, pair, count),
                              as_planes(recorder, x, pair, count), count == 1 ? 1 : pair[0].outputs,
                              pair[count - 1].outputs, &options));
        x = out;
    }
    return x;
}

static bool is_outside(const struct side *side, int64_t output)
{
    const float place = rounded_place(side, CROP, output);
    return place < 0 || place > (float)(side->length - 1);
}

/* The outputs that lie outside x are at the ends of a side. */
static void extrapolate(struct recorder *recorder, const clatch_tensor *out,
                        const struct side *side)
{
    const double value = real_attribute(recorder->node, "extrapolation_value", 0);
    int64_t first = 0, end = side->outputs;
    while (first < end && is_outside(side, first))
        first++;
    while (first < end && is_outside(side, end - 1))
        end--;
    clatch_tensor *before = slice(recorder, out, side->axis, 0, first, 1),
                  *after = slice(recorder, out, side->axis, end, side->outputs - end, 1);
    check(recorder, clatch_fill(recorder->stream, before, value));
    check(recorder, clatch_fill(recorder->stream, after, value));
}

static clatch_tensor *record_resize(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0);
    const struct sides sides = changing_sides(recorder, lengths_of(x));
    bool changes = false, has_outputs = !recorder->failure;
    for (const struct side *side = sides.items; side < sides.items + sides.count; side++) {
        changes |= side->outputs != side->length || !is_whole(side);
        has_outputs &= side->outputs && side->length;
    }
    if (!has_outputs)
        return with_side(recorder, clatch_tensor_dtype(x), x, sides.items, sides.count);
    if (!changes)
        return x;
    x = filter_of(recorder->node) == CLATCH_FILTER_NEAREST ? take_nearest(recorder, x, &sides)
                                                           : interpolate(recorder, x, &sides);
    for (int at = 0; at < sides.count; at++)
        if (!is_whole(&sides.items[at]))
            extrapolate(recorder, x, &sides.items[at]);
    return x;
}

const struct operation resize_operations[] = {
    {"Resize", 10, ALL_TYPES, record_resize, .host_inputs = INPUT(1) | INPUT(2) | INPUT(3),
     .accepts = accepts_resize},
    {"Upsample", 7, ALL_TYPES, record_resize, .host_inputs = INPUT(1), .accepts = accepts_resize},
    {0},
};
