/* The places of a pooling's maxima, and the gradients of poolings. An item is a plane. */
#include "cpu/ops.h"
#include "cpu/windows.h"

#include <math.h>
#include <string.h>

/* A window along one axis: where it starts, its taps in the image, and how many a mean counts. */
struct reach {
    int64_t origin, step;
    struct range taps;
    float counted;
};

static struct reach reach_of(const clatch_pool_params *params, int axis, int64_t output,
                             int64_t length)
{
    const clatch_window *window = &params->window;
    const int64_t before = window->padding_before[axis], start = output * window->stride[axis],
                  step = window->dilation[axis];
    const struct range taps = range_inside(start - before, step, params->lengths[axis], length);
    const struct range counted = params->pooling == CLATCH_POOL_MEAN
                                     ? taps
                                     : range_inside(start, step, params->lengths[axis],
                                                    before + length + window->padding_after[axis]);
    return (struct reach){start - before, step, taps, (float)(counted.end - counted.first)};
}

static struct matrix as_floats(const struct loops *loops, const struct matrix *plane, float *room)
{
    const struct matrix floats = f32_matrix(room, plane->columns, plane->rows, plane->columns);
    if (plane->rows && plane->columns)
        matrix_copy(loops, floats, *plane);
    return floats;
}

static int64_t place_of_largest(const float *image, int64_t width, struct reach down,
                                struct reach across)
{
    int64_t best = -1;
    for (int64_t r = down.taps.first; r < down.taps.end; r++)
        for (int64_t s = across.taps.first; s < across.taps.end; s++) {
            const int64_t place =
                (down.origin + r * down.step) * width + across.origin + s * across.step;
            if (best < 0 || image[place] > image[best] || isnan(image[place]))
                best = place;
        }
    return best;
}

static void find_maxima(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_pool_params *params = &call->task->params.pool;
    const struct position at = call_batch(call, item);
    const struct matrix x = task_matrix(call->task, CLATCH_OPERAND_IN, &at),
                        out = task_matrix(call->task, CLATCH_OPERAND_OUT, &at),
                        places = task_matrix(call->task, CLATCH_POOL_PLACES, &at);
    int64_t *found = scratch;
    float *values = (float *)(found + out.columns), *image = values + out.columns;
    as_floats(call->loops, &x, image);
    for (int64_t p = 0; p < out.rows; p++) {
        const struct reach down = reach_of(params, 0, p, x.rows);
        for (int64_t q = 0; q < out.columns; q++) {
            found[q] = place_of_largest(image, x.columns, down, reach_of(params, 1, q, x.columns));
            values[q] = found[q] < 0 ? -INFINITY : image[found[q]];
        }
        row_write(call->loops, matrix_row(&out, p, 0), out.columns, values);
        row_copy(call->loops, matrix_row(&places, p, 0), (struct row){scratch, CLATCH_I64, 1},
                 out.columns);
    }
}

/* With maxima, only the tap at `chosen` gets the value. */
static void spread(float *image, int64_t width, struct reach down, struct reach across, float value,
                   const int64_t *chosen)
{
    for (int64_t r = down.taps.first; r < down.taps.end; r++)
        for (int64_t s = across.taps.first; s < across.taps.end; s++) {
            const int64_t place =
                (down.origin + r * down.step) * width + across.origin + s * across.step;
            if (!chosen || place == *chosen)
                image[place] += chosen ? value : value / (down.counted * across.counted);
        }
}

static void spread_plane(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_pool_params *params = &call->task->params.pool;
    const struct position at = call_batch(call, item);
    const struct matrix gradient = task_matrix(call->task, CLATCH_OPERAND_IN, &at),
                        out = task_matrix(call->task, CLATCH_OPERAND_OUT, &at),
                        places = task_matrix(call->task, CLATCH_POOL_PLACES, &at);
    float *image = memset(scratch, 0, sizeof(float) * (size_t)(out.rows * out.columns)),
          *values = image + out.rows * out.columns;
    as_floats(call->loops, &gradient, values);
    for (int64_t p = 0; p < gradient.rows; p++) {
        const struct reach down = reach_of(params, 0, p, out.rows);
        for (int64_t q = 0; q < gradient.columns; q++) {
            const int64_t chosen = places.first.start ? row_integer(matrix_row(&places, p, q)) : 0;
            spread(image, out.columns, down, reach_of(params, 1, q, out.columns), *values++,
                   places.first.start ? &chosen : NULL);
        }
    }
    matrix_copy(call->loops, out, f32_matrix(image, out.columns, out.rows, out.columns));
}

static clatch_status run(const struct cpu_call *call,
                         void (*run_item)(const void *, int64_t, void *))
{
    const clatch_operand *out = call_output(call), *input = call_input(call);
    const int first = call->task->batch_rank;
    const int64_t elements =
        operand_span(out, first, out->rank) + operand_span(input, first, input->rank);
    const struct job job = {.item_count = task_batch_count(call->task),
                            .item_cost = elements,
                            .scratch_bytes = sizeof(float) * (size_t)elements +
                                             sizeof(int64_t) * (size_t)inner_length(out, 0),
                            .context = call,
                            .run_item = run_item};
    return workers_run(call->workers, &job);
}

clatch_status cpu_pool_places(const struct cpu_call *call)
{
    return run(call, find_maxima);
}

clatch_status cpu_pool_gradient(const struct cpu_call *call)
{
    return run(call, spread_plane);
}
