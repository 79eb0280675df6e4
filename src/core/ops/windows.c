#include "core/ops/windows.h"

#include <inttypes.h>

static const char *const sides[] = {"height", "width"};

clatch_status check_exact_rank(const clatch_tensor *tensor, const char *name, int rank)
{
    if (tensor->view.rank != rank)
        return REFUSE("%s has shape %s, but needs a rank of %d", name, SHAPE_TEXT(&tensor->view),
                      rank);
    return CLATCH_OK;
}

clatch_status check_groups(const clatch_operand *x, const clatch_operand *filters, int64_t groups)
{
    if (groups < 1 || x->shape[CHANNELS] % groups || filters->shape[0] % groups)
        return REFUSE("groups is %" PRId64 ", but must be positive and divide the %" PRId64
                      " channels of x and the %" PRId64 " filters",
                      groups, x->shape[CHANNELS], filters->shape[0]);
    if (filters->shape[CHANNELS] != x->shape[CHANNELS] / groups)
        return REFUSE("filters has shape %s, but x of shape %s has %" PRId64 " channels in a group",
                      SHAPE_TEXT(filters), SHAPE_TEXT(x), x->shape[CHANNELS] / groups);
    return CLATCH_OK;
}

static clatch_status check_pair(const int32_t *pair, const char *name, int least)
{
    if (pair[0] < least || pair[1] < least)
        return REFUSE("%s is [%d, %d], but must be %d or more", name, pair[0], pair[1], least);
    return CLATCH_OK;
}

static clatch_status check_steps(const clatch_window *window)
{
    TRY(check_pair(window->stride, "stride", 1));
    return check_pair(window->dilation, "dilation", 1);
}

static clatch_status measure_reach(int64_t taps, int32_t dilation, const char *name, int64_t *reach)
{
    if (taps < 1 || taps - 1 > (INT32_MAX - 1) / dilation)
        return REFUSE("the window's %s is %" PRId64
                      ", but must be 1 or more, and below 2^31 when dilated",
                      name, taps);
    *reach = dilation * (taps - 1) + 1;
    return CLATCH_OK;
}

static clatch_status count_along(clatch_slide slide, const char *name, int64_t taps, bool rounds_up,
                                 int64_t *length)
{
    const int64_t end = slide.padding_before + *length, padded = end + slide.padding_after;
    if (padded > INT32_MAX)
        return REFUSE("the padded %s is %" PRId64 ", but must be below 2^31", name, padded);
    int64_t reach;
    TRY(measure_reach(taps, slide.dilation, name, &reach));
    const int64_t room = padded - reach + slide.stride;
    if (room < 0)
        return REFUSE("the window spans a %s of %" PRId64 ", but the padded image has %" PRId64,
                      name, reach, padded);
    *length = room / slide.stride;
    *length += rounds_up && room % slide.stride && *length * slide.stride < end;
    return CLATCH_OK;
}

clatch_status count_windows(clatch_slide slide, const char *name, int64_t taps, int64_t *length)
{
    if (slide.stride < 1 || slide.dilation < 1 || slide.padding_before < 0 ||
        slide.padding_after < 0)
        return REFUSE("a slide is {%d, %d, %d, %d}, but its stride and dilation must be 1 or more, "
                      "and its padding 0 or more",
                      slide.stride, slide.dilation, slide.padding_before, slide.padding_after);
    return count_along(slide, name, taps, false, length);
}

clatch_status count_image_windows(const clatch_window *window, const int64_t *taps, bool rounds_up,
                                  int64_t *lengths)
{
    TRY(check_steps(window));
    TRY(check_pair(window->padding_before, "padding_before", 0));
    TRY(check_pair(window->padding_after, "padding_after", 0));
    for (int axis = 0; axis < 2; axis++) {
        const clatch_slide slide = {window->stride[axis], window->dilation[axis],
                                    window->padding_before[axis], window->padding_after[axis]};
        TRY(count_along(slide, sides[axis], taps[axis], rounds_up, &lengths[axis]));
    }
    return CLATCH_OK;
}

clatch_status measure_folded_image(const clatch_window *window, const int64_t *taps,
                                   int64_t *lengths)
{
    TRY(check_steps(window));
    for (int axis = 0; axis < 2; axis++) {
        int64_t reach;
        TRY(measure_reach(taps[axis], window->dilation[axis], sides[axis], &reach));
        if (lengths[axis] < 1 || lengths[axis] - 1 > (INT32_MAX - reach) / window->stride[axis])
            return REFUSE(
                "there are %" PRId64
                " windows along the %s, but there must be 1 or more, spanning less than 2^31",
                lengths[axis], sides[axis]);
        lengths[axis] = (lengths[axis] - 1) * window->stride[axis] + reach -
                        window->padding_before[axis] - window->padding_after[axis];
        if (lengths[axis] < 0 || lengths[axis] > INT32_MAX)
            return REFUSE("without its padding the %s is %" PRId64
                          ", but must be 0 or more, and below 2^31",
                          sides[axis], lengths[axis]);
    }
    return CLATCH_OK;
}
