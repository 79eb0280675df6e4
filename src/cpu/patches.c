/* An item is a block of pixels, of one image or of several whole ones, for some of a group's
 * filters. */
#include "cpu/patches.h"

#include "base/half.h"
#include "cpu/windows.h"

#include <math.h>
#include <string.h>

enum {
    /* The most floats in a patch, unless one window has more. Filters that read only their own
     * channel do little with each, so their patch should stay in the L2 cache. */
    SHARED_PATCH_FLOATS = 512 * TILE,
    OWN_PATCH_FLOATS = 96 * TILE,
    /* In a block of fewer pixels, too much of the patch is halo. */
    FEW_PIXELS = 128,
};

/* A patch holds the whole span of its windows along an axis. If that is longer, it holds a run of
 * outputs for each tap instead. */
struct patch_axis {
    int64_t outputs, length, output_step, tap_step;
    bool is_by_tap;
};

struct patches {
    const struct cpu_call *call;
    const struct patch_work *work;
    /* The size of an item, and of its patch. */
    int64_t images, filters, channels;
    struct patch_axis axes[2];
    /* The floats from one pixel of the patch to the next. */
    int64_t pitch;
};

/* The places of one item. */
struct pixels {
    int64_t image, images, first[2], counts[2];
    int64_t channel, channels, filter, filters;
};

struct patch_scratch {
    struct product_space space;
    float bias[PRODUCT_MAX_COLUMNS];
    float *patch, *sums;
    int64_t *taps;
    _Alignas(CACHE_LINE) float rest[];
};

static int64_t group_filters(const struct patch_work *work)
{
    return work->out.shape[1] / work->groups;
}

static struct patch_axis axis_for(const struct patch_work *work, int axis, int64_t outputs)
{
    const int64_t stride = work->window.stride[axis], dilation = work->window.dilation[axis];
    const int64_t taps = work->lengths[axis];
    const int64_t span = (outputs - 1) * stride + (taps - 1) * dilation + 1;
    return span <= outputs * taps ? (struct patch_axis){outputs, span, stride, dilation, false}
                                  : (struct patch_axis){outputs, outputs * taps, 1, outputs, true};
}

static int64_t row_floats(const struct patches *patches)
{
    return patches->axes[1].length * patches->pitch;
}

static int64_t image_floats(const struct patches *patches)
{
    return patches->axes[0].length * row_floats(patches);
}

static int64_t block_pixels(const struct patches *patches)
{
    return patches->images * patches->axes[0].outputs * patches->axes[1].outputs;
}

/* Blocks of at most that many pixels and filters, with whole rows and images where they fit. */
static void size_blocks(struct patches *patches, int64_t pixels, int64_t filters)
{
    const struct patch_work *work = patches->work;
    const int64_t *shape = work->out.shape;
    const int64_t columns = even_piece(shape[3], pixels, 1);
    const int64_t rows = even_piece(shape[2], pixels / columns, 1);
    const bool is_whole = rows == shape[2] && columns == shape[3];
    patches->images = is_whole ? even_piece(shape[0], pixels / (rows * columns), 1) : 1;
    patches->axes[0] = axis_for(work, 0, rows);
    patches->axes[1] = axis_for(work, 1, columns);
    patches->filters = min_i64(filters, group_filters(work));
    patches->channels =
        work->meeting == MEET_ALL_COLUMNS ? work->x.shape[1] / work->groups : patches->filters;
    /* Filters with their channels first hop between pixels. An odd number of cache lines keeps
     * those from competing for a few sets. */
    const int64_t line = CACHE_LINE / sizeof(float);
    const bool hops = work->meeting == MEET_ALL_COLUMNS && work->tap_steps[0] > 1;
    patches->pitch = patches->channels + (hops && patches->channels % (2 * line) == 0 ? line : 0);
}

/* How many blocks there are along the images, rows, columns, groups and filters. */
static clatch_operand item_grid(const struct patches *patches)
{
    const struct patch_work *work = patches->work;
    const int64_t *shape = work->out.shape;
    return (clatch_operand){.rank = 5,
                            .shape = {ceil_div(shape[0], patches->images),
                                      ceil_div(shape[2], patches->axes[0].outputs),
                                      ceil_div(shape[3], patches->axes[1].outputs), work->groups,
                                      ceil_div(group_filters(work), patches->filters)}};
}

static int64_t item_count(const struct patches *patches)
{
    const clatch_operand grid = item_grid(patches);
    return operand_span(&grid, 0, grid.rank);
}

static struct pixels pixels_of(const struct patches *patches, int64_t item)
{
    const struct patch_work *work = patches->work;
    const clatch_operand grid = item_grid(patches);
    const struct position at = position_of(&grid, grid.rank, item);
    const int64_t group = at.indices[3], within = at.indices[4] * patches->filters;
    struct pixels pixels = {.image = at.indices[0] * patches->images,
                            .filter = group * group_filters(work) + within,
                            .filters = min_i64(patches->filters, group_filters(work) - within)};
    pixels.images = min_i64(patches->images, work->out.shape[0] - pixels.image);
    for (int axis = 0; axis < 2; axis++) {
        const int64_t most = patches->axes[axis].outputs;
        pixels.first[axis] = at.indices[1 + axis] * most;
        pixels.counts[axis] = min_i64(most, work->out.shape[2 + axis] - pixels.first[axis]);
    }
    const bool shares = work->meeting == MEET_ALL_COLUMNS;
    pixels.channel = shares ? group * patches->channels : pixels.filter;
    pixels.channels = shares ? patches->channels : pixels.filters;
    return pixels;
}

/* With room for the last vector to read on. */
static int64_t patch_floats(const struct patches *patches)
{
    return round_up(patches->images * image_floats(patches), MAX_LANES) + MAX_LANES;
}

static int64_t sum_floats(const struct patches *patches)
{
    return round_up(block_pixels(patches) * patches->filters, MAX_LANES);
}

static void divide_scratch(const void *context, void *memory)
{
    const struct patches *patches = context;
    const struct patch_work *work = patches->work;
    struct patch_scratch *scratch = memory;
    scratch->patch = scratch->rest;
    scratch->sums = scratch->patch + patch_floats(patches);
    scratch->taps = (int64_t *)(scratch->sums + sum_floats(patches));
    const int64_t channels = work->meeting == MEET_ALL_COLUMNS ? patches->channels : 1;
    /* Lanes past the last channel are dropped, but a subnormal there would be slow. */
    if (work->meeting != MEET_ALL_COLUMNS && group_filters(work) % patches->call->loops->lanes)
        memset(scratch->patch, 0, sizeof(float) * patch_floats(patches));
    for (int64_t r = 0; r < work->lengths[0]; r++)
        for (int64_t s = 0; s < work->lengths[1]; s++) {
            int64_t *taps = scratch->taps + r * work->tap_steps[1] + s * work->tap_steps[2];
            const int64_t first = r * patches->axes[0].tap_step * row_floats(patches) +
                                  s * patches->axes[1].tap_step * patches->pitch;
            for (int64_t channel = 0; channel < channels; channel++)
                taps[channel * work->tap_steps[0]] = first + channel;
        }
}

/* Places of the image, `step` apart, that are adjacent in the patch from `place` on. */
struct run {
    int64_t origin, step, count, place;
    struct range inside;
};

static int64_t run_count(const struct patches *patches, int axis)
{
    return patches->axes[axis].is_by_tap ? patches->work->lengths[axis] : 1;
}

static struct run run_of(const struct patches *patches, const struct pixels *pixels, int axis,
                         int64_t tap)
{
    const struct patch_work *work = patches->work;
    const struct patch_axis *along = &patches->axes[axis];
    struct run run = {.origin = tap_origin(&work->window, axis, pixels->first[axis], tap),
                      .step = along->is_by_tap ? work->window.stride[axis] : 1,
                      .count = along->is_by_tap
                                   ? pixels->counts[axis]
                                   : along->length - (along->outputs - pixels->counts[axis]) *
                                                         along->output_step,
                      .place = tap * along->tap_step};
    run.inside = range_inside(run.origin, run.step, run.count, work->x.shape[2 + axis]);
    return run;
}

/* A row of channels for each of `count` pixels along the width. */
static struct matrix pixel_rows(const clatch_operand *images, const int64_t *indices, int64_t count,
                                int64_t channels)
{
    int64_t elements = 0;
    for (int axis = 0; axis < images->rank; axis++)
        elements += indices[axis] * images->strides[axis];
    const struct row origin = {images->memory->bytes + images->byte_offset, images->dtype,
                               images->strides[1]};
    return (struct matrix){row_moved(origin, elements), images->strides[3], count, channels};
}

static void pad(const struct patches *patches, float *line, int64_t first, int64_t end)
{
    const float padding = patches->work->meeting == MEET_LARGEST ? -INFINITY : 0;
    if (first < end)
        matrix_fill(patches->call->loops,
                    f32_matrix(line + first * patches->pitch, 0, 1, (end - first) * patches->pitch),
                    f32_bits(padding));
}

static void copy_runs(const struct patches *patches, const struct pixels *pixels, int64_t image,
                      const struct run *down, const struct run *across, float *patch)
{
    const struct range columns = across->inside;
    for (int64_t i = 0; i < down->count; i++) {
        float *line =
            patch + (down->place + i) * row_floats(patches) + across->place * patches->pitch;
        if (i < down->inside.first || i >= down->inside.end || columns.first == columns.end) {
            pad(patches, line, 0, across->count);
            continue;
        }
        const int64_t corner[] = {image, pixels->channel, down->origin + i * down->step,
                                  across->origin + columns.first * across->step};
        struct matrix seen =
            pixel_rows(&patches->work->x, corner, columns.end - columns.first, pixels->channels);
        /* A stride that is never taken may be too large to multiply. */
        seen.row_stride *= seen.rows > 1 ? across->step : 1;
        pad(patches, line, 0, columns.first);
        matrix_copy(
            patches->call->loops,
            matrix_over(line + columns.first * patches->pitch, CLATCH_F32, patches->pitch, &seen),
            seen);
        pad(patches, line, columns.end, across->count);
    }
}

static struct gathered fill_patch(const struct patches *patches, const struct pixels *pixels,
                                  struct patch_scratch *scratch)
{
    int64_t count = 0;
    for (int64_t image = 0; image < pixels->images; image++) {
        const int64_t first = image * image_floats(patches);
        for (int64_t r = 0; r < run_count(patches, 0); r++)
            for (int64_t s = 0; s < run_count(patches, 1); s++) {
                const struct run down = run_of(patches, pixels, 0, r);
                const struct run across = run_of(patches, pixels, 1, s);
                copy_runs(patches, pixels, pixels->image + image, &down, &across,
                          scratch->patch + first);
            }
        const int64_t down = patches->axes[0].output_step * row_floats(patches),
                      across = patches->axes[1].output_step * patches->pitch;
        for (int64_t p = 0; p < pixels->counts[0]; p++)
            for (int64_t q = 0; q < pixels->counts[1]; q++)
                scratch->space.rows[count++] = first + p * down + q * across;
    }
    return (struct gathered){scratch->patch, scratch->space.rows, scratch->taps, count};
}

/* How many of the item's pixels in a row are evenly spaced in the output. */
static int64_t even_pixels(const clatch_operand *out, const struct pixels *pixels)
{
    const int64_t line = pixels->counts[1], plane = line * pixels->counts[0];
    if (plane > line && out->strides[2] != line * out->strides[3])
        return line;
    return out->strides[0] == plane * out->strides[3] ? plane * pixels->images : plane;
}

/* The output of `count` of the item's pixels, from its pixel number `first`. */
static struct matrix output_of(const clatch_operand *out, const struct pixels *pixels,
                               int64_t first, int64_t count)
{
    const int64_t line = first / pixels->counts[1];
    const int64_t corner[] = {pixels->image + line / pixels->counts[0], pixels->filter,
                              pixels->first[0] + line % pixels->counts[0], pixels->first[1]};
    return pixel_rows(out, corner, count, pixels->filters);
}

static void divide_results(const struct patches *patches, const struct pixels *pixels,
                           int64_t count, struct float_rows results)
{
    for (int64_t m = 0; m < count; m++) {
        const float divisor = patches->work->divisor(
            patches->call->task, pixels->first[0] + m / pixels->counts[1] % pixels->counts[0],
            pixels->first[1] + m % pixels->counts[1]);
        patches->call->loops->divide(results.values + m * results.stride, divisor, pixels->filters);
    }
}

static void run_block(const void *context, int64_t item, void *memory)
{
    const struct patches *patches = context;
    const struct patch_work *work = patches->work;
    const struct loops *loops = patches->call->loops;
    struct patch_scratch *scratch = memory;
    const struct pixels pixels = pixels_of(patches, item);
    const struct gathered windows = fill_patch(patches, &pixels, scratch);
    const struct matrix filters =
        matrix_part(work->filters, pixels.filter, 0, pixels.filters, work->filters.columns);

    const int64_t even = even_pixels(&work->out, &pixels);
    const struct matrix out = output_of(&work->out, &pixels, 0, even);
    struct ending ending = {.out = float_rows_of(&out), .activation = work->activation};
    const bool is_direct = ending.out.values && even == windows.row_count;
    if (!is_direct)
        ending.out = (struct float_rows){scratch->sums, pixels.filters};
    if (work->bias.start) {
        row_read(loops, row_from(work->bias, pixels.filter), pixels.filters, scratch->bias);
        ending.bias.values = scratch->bias;
    }
    product_of_gathered(loops, work->meeting, (struct sums){scratch->sums, pixels.filters, false},
                        &ending, &windows, &filters, &scratch->space);
    if (work->divisor)
        divide_results(patches, &pixels, windows.row_count, ending.out);
    for (int64_t m = 0; !is_direct && m < windows.row_count; m += even)
        matrix_copy(
            loops, output_of(&work->out, &pixels, m, even),
            f32_matrix(scratch->sums + m * pixels.filters, pixels.filters, even, pixels.filters));
}

static struct patches lay_out(const struct cpu_call *call, const struct patch_work *work)
{
    const bool shares = work->meeting == MEET_ALL_COLUMNS;
    struct patches patches = {.call = call, .work = work};
    int64_t filters = even_piece(group_filters(work), PRODUCT_MAX_COLUMNS, MAX_TILE_COLUMNS);
    size_blocks(&patches, PRODUCT_MAX_ROWS, filters);
    int64_t pixels = block_pixels(&patches);
    while (pixels > 1 && patches.images * image_floats(&patches) >
                             (shares ? SHARED_PATCH_FLOATS : OWN_PATCH_FLOATS)) {
        /* Whole pixels copy fastest, so their channels are cut last. */
        if (!shares && filters > MAX_TILE_COLUMNS && pixels <= FEW_PIXELS)
            filters = round_up(filters / 2, MAX_TILE_COLUMNS);
        else
            pixels /= 2;
        size_blocks(&patches, pixels, filters);
    }
    while (!is_shared_evenly(item_count(&patches), call->workers->thread_count) &&
           product_shrink(&pixels, &filters))
        size_blocks(&patches, pixels, filters);
    return patches;
}

clatch_status patches_run(const struct cpu_call *call, const struct patch_work *work)
{
    const struct patches patches = lay_out(call, work);
    const int64_t depth = work->filters.columns;
    const struct job job = {
        .item_count = item_count(&patches),
        .item_cost = product_cost(block_pixels(&patches), patches.filters, depth),
        .scratch_bytes = sizeof(struct patch_scratch) + sizeof(int64_t) * depth +
                         sizeof(float) * (patch_floats(&patches) + sum_floats(&patches)),
        .context = &patches,
        .prepare = divide_scratch,
        .run_item = run_block};
    return workers_run(call->workers, &job);
}
