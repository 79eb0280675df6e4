/* Taps whose offsets differ by whole strides see the same elements, shifted. Such a bundle gathers
 * them once into a plane, and then each tap is a fixed offset in one flat loop over the block. */
#include "cpu/windows.h"

#include "base/half.h"

#include <math.h>
#include <string.h>

/* How the taps along one axis fall into bundles. */
struct bundling {
    /* From one tap of a bundle to the next: in taps, and in outputs. */
    int64_t tap_step, shift;
    int64_t most_taps;
};

struct bundle {
    int64_t first_tap, count;
};

struct range range_inside(int64_t origin, int64_t step, int64_t count, int64_t length)
{
    const int64_t first = origin < 0 ? min_i64(ceil_div(-origin, step), count) : 0;
    const int64_t end = origin < length ? min_i64(ceil_div(length - origin, step), count) : 0;
    return (struct range){first, max_i64(first, end)};
}

static void fill(const struct loops *loops, float *values, int64_t count, float value)
{
    matrix_fill(loops, f32_matrix(values, 0, 1, count), f32_bits(value));
}

/* Sets `to`, a matrix of f32, to what the tap (r, s) sees from each output of `block` and from
 * those beyond it. Places outside the image get `padding`. */
static void window_gather(const struct loops *loops, const clatch_window *window,
                          const struct block *block, const struct matrix *image, int64_t r,
                          int64_t s, float padding, const struct matrix *to)
{
    const int64_t top = tap_origin(window, 0, block->row, r),
                  left = tap_origin(window, 1, block->column, s);
    const struct range down = range_inside(top, window->stride[0], to->rows, image->rows);
    const struct range across = range_inside(left, window->stride[1], to->columns, image->columns);
    const struct matrix inside = matrix_part(*to, down.first, across.first, down.end - down.first,
                                             across.end - across.first);
    if (inside.rows < to->rows || inside.columns < to->columns)
        fill(loops, (float *)to->first.start, to->rows * to->row_stride, padding);
    if (inside.rows == 0 || inside.columns == 0)
        return;
    struct matrix seen = {matrix_row(image, top + down.first * window->stride[0],
                                     left + across.first * window->stride[1]),
                          image->row_stride, inside.rows, inside.columns};
    /* A stride that is never taken may be too large to multiply. */
    seen.row_stride *= inside.rows > 1 ? window->stride[0] : 1;
    seen.first.stride *= inside.columns > 1 ? window->stride[1] : 1;
    matrix_copy(loops, inside, seen);
}

static struct bundling bundling_of(const struct slider *slider, int axis)
{
    const int64_t stride = slider->window.stride[axis], dilation = slider->window.dilation[axis];
    int64_t common = stride;
    for (int64_t other = dilation; other != 0;) {
        const int64_t rest = common % other;
        common = other;
        other = rest;
    }
    const int64_t tap_step = stride / common, shift = max_i64(dilation / common, 1);
    return (struct bundling){
        tap_step, shift, min_i64(1 + MAX_HALO / shift, ceil_div(slider->lengths[axis], tap_step))};
}

static int64_t halo_of(struct bundling bundling, int64_t taps)
{
    return (taps - 1) * bundling.shift;
}

struct slider slider_create(const struct loops *loops, const clatch_window *window, int64_t height,
                            int64_t width, bool is_max, const clatch_operand *out)
{
    struct slider slider = {
        .loops = loops, .window = *window, .lengths = {height, width}, .is_max = is_max};
    /* A window that does not move may as well have the stride that bundles best. */
    for (int axis = 0; axis < 2; axis++)
        if (inner_length(out, 1 - axis) == 1)
            slider.window.stride[axis] = window->dilation[axis];
    const struct bundling across = bundling_of(&slider, 1);
    slider.columns = min_i64(inner_length(out, 0), SLIDE_MAX_COLUMNS);
    slider.pitch = slider.columns + halo_of(across, across.most_taps);
    slider.rows = min_i64(inner_length(out, 1), SLIDE_ELEMENTS / slider.pitch - MAX_HALO);
    return slider;
}

static int64_t flat_count(const struct slider *slider, const struct block *block)
{
    return round_up((block->rows - 1) * slider->pitch + block->columns, MAX_LANES);
}

struct matrix slider_start(const struct slider *slider, const struct block *block, float value,
                           struct slide_space *space)
{
    fill(slider->loops, space->results, flat_count(slider, block), value);
    return f32_matrix(space->results, slider->pitch, block->rows, block->columns);
}

/* The taps along an axis that reach the image from some output of the block. */
static struct range taps_in_reach(const struct slider *slider, int axis, int64_t first_output,
                                  int64_t outputs, int64_t length)
{
    const clatch_window *window = &slider->window;
    return range_inside(tap_origin(window, axis, first_output + outputs - 1, 0),
                        window->dilation[axis], slider->lengths[axis],
                        length + (outputs - 1) * window->stride[axis]);
}

/* Starts from a bundle of no taps. Returns false after the last. */
static bool next_bundle(struct bundle *bundle, struct bundling bundling, struct range taps)
{
    int64_t first =
        bundle->count ? bundle->first_tap + bundle->count * bundling.tap_step : taps.first;
    if (bundle->count && first >= taps.end) {
        const int64_t phase = (bundle->first_tap - taps.first) % bundling.tap_step + 1;
        first = phase < bundling.tap_step ? taps.first + phase : taps.end;
    }
    *bundle = (struct bundle){
        first, min_i64(bundling.most_taps, ceil_div(taps.end - first, bundling.tap_step))};
    return first < taps.end;
}

void slider_add(const struct slider *slider, const struct block *block, const struct matrix *image,
                const struct matrix *weights, struct slide_space *space)
{
    const struct loops *loops = slider->loops;
    const struct bundling down = bundling_of(slider, 0), across = bundling_of(slider, 1);
    const struct range rows = taps_in_reach(slider, 0, block->row, block->rows, image->rows);
    const struct range columns =
        taps_in_reach(slider, 1, block->column, block->columns, image->columns);
    struct tap taps[(MAX_HALO + 1) * (MAX_HALO + 1)];
    for (struct bundle r = {0}; next_bundle(&r, down, rows);)
        for (struct bundle s = {0}; next_bundle(&s, across, columns);) {
            const struct matrix plane = f32_matrix(
                space->plane, slider->pitch, block->rows + halo_of(down, r.count), slider->pitch);
            /* The last vector reads on, into results that are dropped. */
            memset(space->plane + plane.rows * plane.columns, 0, sizeof(float[MAX_LANES]));
            window_gather(loops, &slider->window, block, image, r.first_tap, s.first_tap,
                          slider->is_max ? -INFINITY : 0, &plane);
            int count = 0;
            for (int64_t i = 0; i < r.count; i++)
                for (int64_t j = 0; j < s.count; j++)
                    taps[count++] = (struct tap){
                        (int32_t)(i * down.shift * slider->pitch + j * across.shift), 1};
            if (weights) {
                struct matrix from =
                    matrix_part(*weights, r.first_tap, s.first_tap, r.count, s.count);
                from.first.stride *= s.count > 1 ? across.tap_step : 1;
                from.row_stride *= r.count > 1 ? down.tap_step : 1;
                const int64_t apart = sizeof *taps / sizeof(float);
                const struct row to = {(char *)&taps->weight, CLATCH_F32, apart};
                matrix_copy(loops, (struct matrix){to, apart * s.count, r.count, s.count}, from);
            }
            loops->slide(space->results, space->plane, taps, count, flat_count(slider, block),
                         slider->is_max);
        }
}
