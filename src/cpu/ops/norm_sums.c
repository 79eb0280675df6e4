/* Moments, and the sums of a norm's gradient. An item is a few neighbouring outputs, so that whole
 * lines of the cache are used where the terms lie across them. */
#include "backend/reduced_pair.h"
#include "cpu/ops.h"
#include "cpu/totals.h"

enum {
    NEIGHBOURS = 16
};

struct summing {
    const struct cpu_call *call;
    clatch_task task;
    /* The outputs along the last batch axis. */
    int64_t line;
};

struct tiles {
    float x[NEIGHBOURS][TILE], terms[NEIGHBOURS][TILE], other[NEIGHBOURS][TILE];
};

/* Some outputs, and some of their terms along B. */
struct piece {
    struct position at;
    int64_t outputs, first, count;
};

static struct piece first_piece(const struct summing *summing, int64_t item)
{
    const int64_t runs = ceil_div(summing->line, NEIGHBOURS), start = item % runs * NEIGHBOURS;
    return (struct piece){call_batch(summing->call, item / runs * summing->line + start),
                          .outputs = min_i64(NEIGHBOURS, summing->line - start)};
}

static int64_t output_stride(const clatch_task *task, int place)
{
    return task->batch_rank ? task->operands[place].strides[task->batch_rank - 1] : 0;
}

static int64_t piece_count(const clatch_task *task)
{
    const clatch_operand *x = &task->operands[CLATCH_OPERAND_IN];
    return inner_length(x, 1) * ceil_div(inner_length(x, 0), TILE);
}

static void load_piece(const struct summing *summing, int place, struct piece *piece,
                       int64_t number, float *tile)
{
    const clatch_task *task = &summing->task;
    const clatch_operand *input = &task->operands[place];
    const int64_t length = inner_length(input, 0), tiles = ceil_div(length, TILE);
    piece->first = number % tiles * TILE;
    piece->count = min_i64(TILE, length - piece->first);
    const struct matrix all = task_matrix(task, place, &piece->at);
    matrix_copy(summing->call->loops, f32_matrix(tile, TILE, piece->outputs, piece->count),
                (struct matrix){matrix_row(&all, number / tiles, piece->first),
                                output_stride(task, place), piece->outputs, piece->count});
}

static void write_output(const struct summing *summing, int place, const struct piece *piece,
                         int64_t output, double value)
{
    const struct row first = task_row(&summing->task, place, &piece->at);
    row_write(summing->call->loops, row_moved(first, output * output_stride(&summing->task, place)),
              1, &(float){(float)value});
}

static void find_moments(const void *context, int64_t item, void *scratch)
{
    const struct summing *summing = context;
    const struct reducer reducer = {summing->call->loops, CLATCH_REDUCE_VAR, CLATCH_F32};
    struct tiles *tiles = scratch;
    struct piece piece = first_piece(summing, item);
    struct total totals[NEIGHBOURS] = {0};
    for (int64_t number = 0; number < piece_count(&summing->task); number++) {
        load_piece(summing, CLATCH_OPERAND_IN, &piece, number, (float *)tiles->x);
        for (int64_t i = 0; i < piece.outputs; i++)
            total_add(&reducer, &totals[i], tiles->x[i], NULL, piece.count);
    }
    for (int64_t i = 0; i < piece.outputs; i++) {
        write_output(summing, CLATCH_OPERAND_OUT, &piece, i, totals[i].value.real);
        write_output(summing, CLATCH_MOMENTS_VARIANCES, &piece, i,
                     sum_value(totals[i].sum) / (double)totals[i].count);
    }
}

/* values = op(values, the input at `place`) */
static void apply_input(const struct summing *summing, clatch_op op, float (*values)[TILE],
                        int place, struct piece *piece, int64_t number, struct tiles *tiles)
{
    load_piece(summing, place, piece, number, (float *)tiles->other);
    for (int64_t i = 0; i < piece->outputs; i++)
        apply_f32(summing->call->loops, op, values[i], values[i], tiles->other[i], piece->count);
}

static void find_sums(const void *context, int64_t item, void *scratch)
{
    const struct summing *summing = context;
    const struct loops *loops = summing->call->loops;
    struct tiles *tiles = scratch;
    struct piece piece = first_piece(summing, item);
    double sums[NEIGHBOURS] = {0}, products[NEIGHBOURS] = {0};
    for (int64_t number = 0; number < piece_count(&summing->task); number++) {
        load_piece(summing, CLATCH_OPERAND_IN, &piece, number, (float *)tiles->x);
        load_piece(summing, CLATCH_SUMS_GRADIENT, &piece, number, (float *)tiles->terms);
        apply_input(summing, CLATCH_OP_SUBTRACT, tiles->x, CLATCH_SUMS_MEANS, &piece, number,
                    tiles);
        apply_input(summing, CLATCH_OP_MULTIPLY, tiles->x, CLATCH_SUMS_FACTORS, &piece, number,
                    tiles);
        if (task_operand(&summing->task, CLATCH_SUMS_WEIGHT))
            apply_input(summing, CLATCH_OP_MULTIPLY, tiles->terms, CLATCH_SUMS_WEIGHT, &piece,
                        number, tiles);
        for (int64_t i = 0; i < piece.outputs; i++) {
            sums[i] += loops->fold(CLATCH_REDUCE_SUM, tiles->terms[i], piece.count);
            products[i] += loops->dot(tiles->terms[i], tiles->x[i], piece.count);
        }
    }
    for (int64_t i = 0; i < piece.outputs; i++) {
        write_output(summing, CLATCH_OPERAND_OUT, &piece, i, sums[i]);
        write_output(summing, CLATCH_SUMS_PRODUCTS, &piece, i, products[i]);
    }
}

static clatch_status run(const struct cpu_call *call,
                         void (*run_item)(const void *, int64_t, void *))
{
    const clatch_operand *out = call_output(call), *x = call_input(call);
    const struct summing summing = {call, with_long_rows(call->task),
                                    out->rank ? inner_length(out, 0) : 1};
    const struct job job = {
        .item_count = layout_count(out) / summing.line * ceil_div(summing.line, NEIGHBOURS),
        .item_cost = min_i64(summing.line, NEIGHBOURS) * operand_span(x, out->rank, x->rank),
        .scratch_bytes = sizeof(struct tiles),
        .context = &summing,
        .run_item = run_item};
    return workers_run(call->workers, &job);
}

clatch_status cpu_moments(const struct cpu_call *call)
{
    return run(call, find_moments);
}

clatch_status cpu_norm_sums(const struct cpu_call *call)
{
    return run(call, find_sums);
}
