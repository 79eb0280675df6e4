/* Reading images at given points, and over given boxes. */
#include "cpu/ops.h"

#include <math.h>

enum {
    MOST_AXES = 3,
    MOST_TAPS = 4,
};

/* The elements that a filter weighs along one axis, as distances in memory. */
struct taps {
    int count;
    int64_t offsets[MOST_TAPS];
    float weights[MOST_TAPS];
};

static float element_at(const struct loops *loops, struct row image, int64_t offset)
{
    float copy;
    image.stride = 1;
    return *row_load(loops, row_moved(image, offset), 1, &copy);
}

/* -1 for the constant. */
static int64_t padded_index(const clatch_sample_params *params, int64_t index, int64_t length)
{
    if (index >= 0 && index < length)
        return index;
    if (params->padding == CLATCH_PAD_CONSTANT)
        return -1;
    if (params->padding == CLATCH_PAD_EDGE || length == 1)
        return index < 0 ? 0 : length - 1;
    const int64_t repeats = params->coordinates == CLATCH_COORDINATES_EDGES,
                  period = params->padding == CLATCH_PAD_WRAP ? length : 2 * (length - 1 + repeats),
                  phase = (index % period + period) % period;
    return phase < length ? phase : period - repeats - phase;
}

static float weight_at(clatch_filter filter, float distance)
{
    if (filter != CLATCH_FILTER_CUBIC)
        return 1 - distance;
    return distance < 1 ? (distance - 1) * ((1.25F * distance - 1) * distance - 1)
                        : -0.75F * (distance - 1) * (distance - 2) * (distance - 2);
}

static struct taps taps_around(const clatch_sample_params *params, float place, int64_t length,
                               int64_t stride)
{
    if (params->coordinates == CLATCH_COORDINATES_CENTRES)
        place = (place + 1) / 2 * (float)(length - 1);
    if (params->coordinates == CLATCH_COORDINATES_EDGES)
        place = ((place + 1) * (float)length - 1) / 2;
    place = fminf(fmaxf(place, -0x1p60F), 0x1p60F);
    if (params->filter == CLATCH_FILTER_NEAREST)
        place = rintf(place);
    const float whole = floorf(place);
    const int first = params->filter == CLATCH_FILTER_CUBIC ? -1 : 0;
    struct taps taps = {0};
    for (int tap = first; tap < first + (1 << params->filter); tap++) {
        const int64_t index = padded_index(params, (int64_t)whole + tap, length);
        taps.offsets[taps.count] = index * stride;
        taps.weights[taps.count] = weight_at(params->filter, fabsf(place - whole - (float)tap));
        taps.count += index >= 0;
    }
    return taps;
}

static void sample_point(const void *context, int64_t item, void *scratch)
{
    (void)scratch;
    const struct cpu_call *call = context;
    const clatch_operand *x = &call->task->operands[CLATCH_SAMPLE_IMAGE];
    const struct position at = call_batch(call, item);
    const struct row image = task_row(call->task, CLATCH_SAMPLE_IMAGE, &at);
    const int axes = x->rank - at.rank;
    float point[MOST_AXES], sum = 0;
    row_read(call->loops, task_row(call->task, CLATCH_OPERAND_IN, &at), axes, point);
    struct taps taps[MOST_AXES];
    for (int axis = 0; axis < MOST_AXES; axis++)
        taps[axis] = axis < axes ? taps_around(&call->task->params.sample, point[axis],
                                               inner_length(x, axis), inner_stride(x, axis))
                                 : (struct taps){.count = 1, .weights = {1}};
    for (int d = 0; d < taps[2].count; d++)
        for (int h = 0; h < taps[1].count; h++)
            for (int w = 0; w < taps[0].count; w++)
                sum += taps[2].weights[d] * taps[1].weights[h] * taps[0].weights[w] *
                       element_at(call->loops, image,
                                  taps[2].offsets[d] + taps[1].offsets[h] + taps[0].offsets[w]);
    row_write(call->loops, task_row(call->task, CLATCH_OPERAND_OUT, &at), 1, &sum);
}

clatch_status cpu_sample(const struct cpu_call *call)
{
    const struct job job = {.item_count = task_batch_count(call->task),
                            .item_cost = (int64_t)MOST_TAPS * MOST_TAPS,
                            .context = call,
                            .run_item = sample_point};
    return workers_run(call->workers, &job);
}

/* A bin along one axis. Of its samples, `visited` from `first` on include all that lie in the
 * image, and one outside if there is any. */
struct bin {
    float start, side, samples, first;
    int32_t visited;
};

static struct bin bin_along(const struct cpu_call *call, const float *box, int axis, int64_t number)
{
    const clatch_region_params *params = &call->task->params.regions;
    const float shift = params->is_aligned ? 0.5F : 0, low = box[axis] * params->scale - shift,
                extent = box[2 + axis] * params->scale - shift - low;
    struct bin bin = {.side = (params->is_aligned ? extent : fmaxf(extent, 1)) /
                              (float)inner_length(call_output(call), axis)};
    bin.start = low + (float)number * bin.side;
    bin.samples = params->samples ? (float)params->samples : ceilf(bin.side);
    bin.visited = params->samples;
    if (params->samples || !(bin.samples > 0))
        return bin;
    /* Samples are more than half an element apart. */
    const float enough = 2 * (float)inner_length(call_input(call), axis) + 8;
    if (bin.samples > enough)
        bin.first = fminf(fmaxf(floorf((-3 - bin.start) * (bin.samples / bin.side)), 0),
                          bin.samples - enough);
    bin.visited = (int32_t)fminf(bin.samples, enough);
    return bin;
}

static struct taps taps_of_sample(const struct cpu_call *call, const struct bin *bin, int axis,
                                  int32_t number)
{
    static const clatch_sample_params linear = {CLATCH_FILTER_LINEAR, CLATCH_PAD_EDGE,
                                                CLATCH_COORDINATES_INDICES};
    const int64_t length = inner_length(call_input(call), axis);
    const float place = bin->start + (bin->first + (float)number + 0.5F) * bin->side / bin->samples;
    if (!(place >= -1 && place <= (float)length))
        return (struct taps){0};
    return taps_around(&linear, fminf(fmaxf(place, 0), (float)(length - 1)), length,
                       inner_stride(call_input(call), axis));
}

static float pool_bin(const struct cpu_call *call, struct row image, const struct bin *down,
                      const struct bin *across)
{
    if (!down->visited || !across->visited)
        return 0;
    float sum = 0, largest = -INFINITY;
    for (int32_t row = 0; row < down->visited; row++) {
        const struct taps rows = taps_of_sample(call, down, 1, row);
        float row_sum = 0;
        for (int32_t column = 0; column < across->visited; column++) {
            const struct taps columns = taps_of_sample(call, across, 0, column);
            for (int h = 0; h < 2; h++)
                for (int w = 0; w < 2; w++) {
                    const float term = rows.count && columns.count
                                           ? rows.weights[h] * columns.weights[w] *
                                                 element_at(call->loops, image,
                                                            rows.offsets[h] + columns.offsets[w])
                                           : 0;
                    row_sum += term;
                    largest = term > largest || isnan(term) ? term : largest;
                }
        }
        sum += row_sum;
    }
    return call->task->params.regions.takes_largest ? largest
                                                    : sum / (down->samples * across->samples);
}

static void pool_row_of_bins(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const struct position at = position_of(call_output(call), 3, item),
                          region = {1, {at.indices[0]}};
    const int64_t number = row_integer(task_row(call->task, CLATCH_REGIONS_IMAGES, &region)),
                  columns = inner_length(call_output(call), 0);
    const bool has_image = number >= 0 && number < call_input(call)->shape[0];
    const struct position plane = {2, {number, at.indices[1]}};
    float box[4], *values = scratch;
    row_read(call->loops, task_row(call->task, CLATCH_REGIONS_BOXES, &region), 4, box);
    const struct bin down = bin_along(call, box, 1, at.indices[2]);
    for (int64_t column = 0; column < columns; column++) {
        const struct bin across = bin_along(call, box, 0, column);
        values[column] = has_image ? pool_bin(call, task_row(call->task, CLATCH_OPERAND_IN, &plane),
                                              &down, &across)
                                   : 0;
    }
    row_write(call->loops, task_row(call->task, CLATCH_OPERAND_OUT, &at), columns, values);
}

clatch_status cpu_regions(const struct cpu_call *call)
{
    struct job job = job_over_rows(call, pool_row_of_bins);
    job.scratch_bytes = sizeof(float) * (size_t)job.item_cost;
    job.item_cost *= (int64_t)MOST_TAPS * MOST_TAPS;
    return workers_run(call->workers, &job);
}
