/* Reading the attributes of windows. */
#include "images.h"

#include <string.h>

int32_t in_32_bits(struct recorder *recorder, const char *name, int64_t value, int64_t least)
{
    if (value >= least && value <= INT32_MAX)
        return (int32_t)value;
    refuse(recorder, "its %s are out of range", name);
    return (int32_t)least;
}

int32_t listed_setting(struct recorder *recorder, const char *name, int place, int32_t neutral)
{
    const struct integers values = integers_attribute(recorder->node, name);
    if (place < values.count)
        return in_32_bits(recorder, name, values.items[place], neutral);
    if (values.count)
        refuse(recorder, "it has too few %s", name);
    return neutral;
}

static const char *automatic_padding(const struct node *node)
{
    return text_attribute(node, "auto_pad", "NOTSET");
}

bool pads_to_the_same_size(const struct node *node)
{
    return strncmp(automatic_padding(node), "SAME", strlen("SAME")) == 0;
}

struct slides stated_slides(struct recorder *recorder, const clatch_tensor *x,
                            const clatch_tensor *filters)
{
    struct slides slides = {MOST_SIDES,
                            {1, 1, 1},
                            {1, 1, 1},
                            {CLATCH_SLIDE_INIT, CLATCH_SLIDE_INIT, CLATCH_SLIDE_INIT}};
    const struct shape image = lengths_of(x), bank = shape_of(filters);
    const int count = image.rank - FIRST_SPATIAL;
    if (count < 1 || count > MOST_SIDES)
        refuse(recorder, "an input has %d axes, and not 3 to 5", image.rank);
    if (filters && bank.rank != image.rank)
        refuse(recorder, "an input has %d axes, and its filters have %d", image.rank, bank.rank);
    if (recorder->failure)
        return slides;
    slides.first_side = MOST_SIDES - count;
    for (int at = 0, side = slides.first_side; at < count; at++, side++) {
        const int axis = FIRST_SPATIAL + at;
        clatch_slide *slide = &slides.along[side];
        slides.lengths[side] =
            in_32_bits(recorder, "sides", clatch_length_fix(image.lengths[axis]), 0);
        slides.taps[side] = filters ? in_32_bits(recorder, "filters", bank.lengths[axis], 1)
                                    : listed_setting(recorder, "kernel_shape", at, 1);
        slide->stride = listed_setting(recorder, "strides", at, 1);
        slide->dilation = listed_setting(recorder, "dilations", at, 1);
        if (pads_to_the_same_size(recorder->node) ||
            strcmp(automatic_padding(recorder->node), "VALID") == 0)
            continue;
        slide->padding_before = listed_setting(recorder, "pads", at, 0);
        slide->padding_after = listed_setting(recorder, "pads", count + at, 0);
    }
    return slides;
}

int64_t window_reach(const struct slides *slides, int side)
{
    return (int64_t)slides->along[side].dilation * (slides->taps[side] - 1) + 1;
}

struct slides padded_slides(struct recorder *recorder, const clatch_tensor *x,
                            const clatch_tensor *filters)
{
    struct slides slides = stated_slides(recorder, x, filters);
    const bool starts_with_more = strcmp(automatic_padding(recorder->node), "SAME_LOWER") == 0;
    for (int side = 0; side < MOST_SIDES && pads_to_the_same_size(recorder->node); side++) {
        clatch_slide *slide = &slides.along[side];
        const int64_t length = slides.lengths[side], missing = round_up(length, slide->stride) -
                                                               slide->stride +
                                                               window_reach(&slides, side) - length;
        const int32_t total = in_32_bits(recorder, "pads", max_i64(missing, 0), 0);
        slide->padding_before = total / 2 + starts_with_more * total % 2;
        slide->padding_after = total - slide->padding_before;
    }
    return slides;
}

clatch_window plane_window(const struct slides *slides)
{
    const clatch_slide down = slides->along[1], across = slides->along[2];
    return (clatch_window){{down.stride, across.stride},
                           {down.dilation, across.dilation},
                           {down.padding_before, across.padding_before},
                           {down.padding_after, across.padding_after}};
}

clatch_tensor *as_image(struct recorder *recorder, clatch_tensor *x)
{
    return clatch_tensor_rank(x) == FIRST_SPATIAL + 1 ? insert_axis(recorder, x, FIRST_SPATIAL) : x;
}

clatch_tensor *from_image(struct recorder *recorder, clatch_tensor *x, const struct slides *slides)
{
    return slides->first_side == MOST_SIDES - 1 ? remove_axis(recorder, x, FIRST_SPATIAL) : x;
}

bool accepts_filters(const struct node *node, int filters_input)
{
    const struct value *filters = value_at(&node->inputs, filters_input);
    const int listed = integers_attribute(node, "kernel_shape").count;
    const int count = listed || !filters ? listed : filters->rank - FIRST_SPATIAL;
    return filters && count >= 1 && count <= MOST_SIDES;
}
