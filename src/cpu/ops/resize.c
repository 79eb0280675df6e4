/* Resizing. An item is a row of the output: the rows of x around it are blended into one, which is
 * then sampled along its length. */
#include "cpu/ops.h"

#include <math.h>

#define ONE (INT64_C(1) << 32)

/* A place along one axis, and the elements that the filter reaches from there. */
struct reach {
    int64_t whole, first, last, length;
    float fraction, narrowing;
};

static struct reach reach_of(const struct cpu_call *call, int axis, int64_t position)
{
    const clatch_resize_params *resize = &call->task->params.resize;
    const bool is_nearest = resize->filter == CLATCH_FILTER_NEAREST;
    const int64_t place =
        resize->start[axis] + position * resize->step[axis] + is_nearest * ONE / 2;
    const int64_t fraction = place & (ONE - 1), whole = (place - fraction) / ONE;
    const float widening = resize->widening[axis];
    const int64_t radius =
        (int64_t)ceilf(resize->filter == CLATCH_FILTER_LINEAR ? widening : 2 * widening);
    struct reach found = {whole,
                          whole + 1 - radius,
                          whole + radius,
                          inner_length(call_input(call), 1 - axis),
                          (float)fraction / (float)ONE,
                          1 / widening};
    if (is_nearest) {
        found.first = found.last = whole;
    } else if (resize->skips_outside) {
        found.first = max_i64(found.first, 0);
        found.last = min_i64(found.last, found.length - 1);
    }
    return found;
}

static float weight_of(const clatch_resize_params *resize, const struct reach *around,
                       int64_t element)
{
    const float d = fabsf((float)(element - around->whole) - around->fraction) * around->narrowing;
    if (resize->filter == CLATCH_FILTER_NEAREST)
        return 1;
    if (resize->filter == CLATCH_FILTER_LINEAR)
        return d < 1 ? 1 - d : 0;
    return d < 1   ? (d - 1) * (((resize->cubic_slope + 2) * d - 1) * d - 1)
           : d < 2 ? resize->cubic_slope * (d - 1) * (d - 2) * (d - 2)
                   : 0;
}

static int64_t inside(const struct reach *around, int64_t element)
{
    return max_i64(0, min_i64(element, around->length - 1));
}

/* Returns the sum of the weights. Rows with none are skipped, since they may hold infinities. */
static float blend_rows(const struct cpu_call *call, const struct matrix *image, int64_t row,
                        float *blend, float *tile)
{
    const struct reach down = reach_of(call, 0, row);
    float total = 0;
    for (int64_t w = 0; w < image->columns; w++)
        blend[w] = 0;
    for (int64_t h = down.first; h <= down.last; h++) {
        const float weight = weight_of(&call->task->params.resize, &down, h);
        if (weight == 0)
            continue;
        const float *values =
            row_load(call->loops, matrix_row(image, inside(&down, h), 0), image->columns, tile);
        for (int64_t w = 0; w < image->columns; w++)
            blend[w] += weight * values[w];
        total += weight;
    }
    return total;
}

static void resize_row(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const int64_t height = inner_length(call_output(call), 1),
                  width = inner_length(call_output(call), 0);
    const struct position at = call_batch(call, item / height);
    const struct matrix image = task_matrix(call->task, CLATCH_OPERAND_IN, &at),
                        out = task_matrix(call->task, CLATCH_OPERAND_OUT, &at);
    float *results = scratch, *blend = results + width;
    const float rows_weight = blend_rows(call, &image, item % height, blend, blend + image.columns);
    for (int64_t column = 0; column < width; column++) {
        const struct reach across = reach_of(call, 1, column);
        float sum = 0, total = 0;
        for (int64_t w = across.first; w <= across.last; w++) {
            const float weight = weight_of(&call->task->params.resize, &across, w);
            sum += weight != 0 ? weight * blend[inside(&across, w)] : 0;
            total += weight;
        }
        results[column] = sum / (total * rows_weight);
    }
    row_write(call->loops, matrix_row(&out, item % height, 0), width, results);
}

clatch_status cpu_resize(const struct cpu_call *call)
{
    struct job job = job_over_rows(call, resize_row);
    job.item_cost += 2 * inner_length(call_input(call), 0);
    job.scratch_bytes = sizeof(float) * (size_t)job.item_cost;
    return workers_run(call->workers, &job);
}
