/* Norms and softmax. An item is a band of short rows, or a chunk at a time of one long row. One
 * pass finds each row's total and another writes the row. A row of several chunks is read twice. */
#include "cpu/ops.h"
#include "cpu/totals.h"

#include <string.h>

enum {
    CHUNK = 32 * TILE,
    MAX_BAND_ROWS = 64,
};

struct banding {
    const struct cpu_call *call;
    int64_t length, rows;
    /* The floats that a chunk of a band takes. */
    int64_t space;
};

/* A weight or a bias as f32, which rows mostly share. */
struct kept_row {
    const char *source;
    float *values;
};

struct band_scratch {
    struct total totals[MAX_BAND_ROWS];
    struct kept_row weight, bias;
    float *values, *addend;
    _Alignas(CACHE_LINE) float space[];
};

static void divide_scratch(const void *context, void *memory)
{
    struct band_scratch *scratch = memory;
    const int64_t size = ((const struct banding *)context)->space;
    scratch->values = scratch->space;
    scratch->addend = scratch->space + size;
    scratch->weight = (struct kept_row){NULL, scratch->space + 2 * size};
    scratch->bias = (struct kept_row){NULL, scratch->space + 3 * size};
}

static struct block first_chunk(const struct banding *banding, int64_t item)
{
    struct block chunk = block_at(call_output(banding->call), banding->rows, banding->length, item);
    chunk.columns = CHUNK;
    return chunk;
}

static float *floats_of(const struct matrix *matrix, int64_t row)
{
    return (float *)matrix->first.start + row * matrix->row_stride;
}

/* The matrix itself if it has contiguous rows of f32, or else a dense one in `space`. */
static struct matrix target_for(const struct matrix *out, float *space)
{
    return row_target(out->first, space) == space
               ? matrix_over(space, CLATCH_F32, out->columns, out)
               : *out;
}

static void write_unless_there(const struct loops *loops, struct matrix out, struct matrix results)
{
    if (results.first.start != out.first.start)
        matrix_copy(loops, out, results);
}

static const float *load_kept(const struct loops *loops, const struct matrix *matrix,
                              int64_t number, struct kept_row *kept)
{
    if (!matrix->first.start)
        return NULL;
    const struct row row = matrix_row(matrix, number, 0);
    if (row.start == kept->source)
        return row_target(row, kept->values);
    kept->source = row.start;
    return row_load(loops, row, matrix->columns, kept->values);
}

/* A chunk of x * scale + the operand at `place`, which may be absent. */
static struct matrix load_chunk(const struct banding *banding, float scale, int place,
                                const struct block *chunk, struct band_scratch *scratch)
{
    const clatch_task *task = banding->call->task;
    const struct loops *loops = banding->call->loops;
    struct matrix x =
        matrix_load(loops, task_block(task, CLATCH_OPERAND_IN, chunk), CLATCH_F32, scratch->values);
    const struct matrix sum = matrix_over(scratch->values, CLATCH_F32, x.columns, &x);
    if (scale != 1) {
        for (int64_t row = 0; row < x.rows; row++)
            loops->scale(floats_of(&sum, row), floats_of(&x, row), scale, x.columns);
        x = sum;
    }
    if (!task_operand(task, place))
        return x;
    const struct matrix addend =
        matrix_load(loops, task_block(task, place, chunk), CLATCH_F32, scratch->addend);
    for (int64_t row = 0; row < x.rows; row++)
        apply_f32(loops, CLATCH_OP_ADD, floats_of(&sum, row), floats_of(&x, row),
                  floats_of(&addend, row), x.columns);
    return sum;
}

static void write_norms(const struct banding *banding, const struct matrix *x,
                        const struct block *chunk, struct band_scratch *scratch)
{
    const clatch_task *task = banding->call->task;
    const struct loops *loops = banding->call->loops;
    if (task_operand(task, CLATCH_NORM_SUM))
        matrix_copy(loops, task_block(task, CLATCH_NORM_SUM, chunk), *x);
    const struct matrix weight = task_block(task, CLATCH_NORM_WEIGHT, chunk);
    const struct matrix bias = task_block(task, CLATCH_NORM_BIAS, chunk);
    const struct matrix out = task_block(task, CLATCH_OPERAND_OUT, chunk);
    const struct matrix results = target_for(&out, scratch->values);
    float factors[MAX_BAND_ROWS];
    for (int64_t row = 0; row < x->rows; row++)
        factors[row] =
            (float)(1 / sqrt(sum_value(scratch->totals[row].sum) / (double)banding->length +
                             task->params.norm_epsilon));
    const bool narrows = has_adjacent_halves(out.first);
    for (int64_t row = 0; row < x->rows; row++) {
        const double centre =
            task->kind == CLATCH_TASK_LAYER_NORM ? scratch->totals[row].value.real : 0;
        const float *weights = load_kept(loops, &weight, row, &scratch->weight);
        const float *biases = load_kept(loops, &bias, row, &scratch->bias);
        if (narrows)
            loops->normalise_to_halves(array_at(matrix_row(&out, row, 0)), floats_of(x, row),
                                       centre, factors[row], weights, biases, x->columns);
        else
            loops->normalise(floats_of(&results, row), floats_of(x, row), centre, factors[row],
                             weights, biases, x->columns);
    }
    if (!narrows)
        write_unless_there(loops, out, results);
}

static void norm_band(const void *context, int64_t item, void *memory)
{
    const struct banding *banding = context;
    struct band_scratch *scratch = memory;
    const bool centred = banding->call->task->kind == CLATCH_TASK_LAYER_NORM;
    const struct reducer reducer = {banding->call->loops,
                                    centred ? CLATCH_REDUCE_VAR : CLATCH_REDUCE_SUM, CLATCH_F32};
    struct block chunk = first_chunk(banding, item);
    memset(scratch->totals, 0, sizeof *scratch->totals * banding->rows);
    struct matrix x = {0};
    for (chunk.column = 0; chunk.column < banding->length; chunk.column += CHUNK) {
        x = load_chunk(banding, 1, CLATCH_NORM_RESIDUAL, &chunk, scratch);
        for (int64_t row = 0; row < x.rows; row++)
            total_add(&reducer, &scratch->totals[row], floats_of(&x, row),
                      centred ? NULL : floats_of(&x, row), x.columns);
    }
    for (chunk.column = 0; chunk.column < banding->length; chunk.column += CHUNK) {
        if (banding->length > CHUNK) {
            x = load_chunk(banding, 1, CLATCH_NORM_RESIDUAL, &chunk, scratch);
            scratch->weight.source = scratch->bias.source = NULL;
        }
        write_norms(banding, &x, &chunk, scratch);
    }
}

/* Leaves exp(x - the row's largest) in `weights`, and merges their sum into each row's total. */
static void weigh(const struct loops *loops, const struct matrix *x, const struct matrix *weights,
                  struct total *totals)
{
    float largest[MAX_BAND_ROWS];
    for (int64_t row = 0; row < x->rows; row++)
        largest[row] = loops->fold(CLATCH_REDUCE_MAX, floats_of(x, row), x->columns);
    for (int64_t row = 0; row < x->rows; row++)
        loops->exponentiate(floats_of(weights, row), floats_of(x, row),
                            (float)exp_shift(largest[row]), x->columns);
    for (int64_t row = 0; row < x->rows; row++) {
        struct total next = {.count = x->columns, .value.real = largest[row]};
        for (int64_t first = 0; first < x->columns; first += TILE)
            next.sum.rounded += loops->fold(CLATCH_REDUCE_SUM, floats_of(weights, row) + first,
                                            min_i64(TILE, x->columns - first));
        total_merge(&(struct reducer){loops, CLATCH_REDUCE_LOGSUMEXP, CLATCH_F32}, &totals[row],
                    &next);
    }
}

static void softmax_band(const void *context, int64_t item, void *memory)
{
    const struct banding *banding = context;
    const struct loops *loops = banding->call->loops;
    const clatch_task *task = banding->call->task;
    const float scale = task->params.softmax_scale;
    const bool rereads = banding->length > CHUNK;
    struct band_scratch *scratch = memory;
    struct block chunk = first_chunk(banding, item);
    memset(scratch->totals, 0, sizeof *scratch->totals * banding->rows);
    for (chunk.column = 0; chunk.column < banding->length; chunk.column += CHUNK) {
        const struct matrix x = load_chunk(banding, scale, CLATCH_SOFTMAX_MASK, &chunk, scratch);
        const struct matrix out = task_block(task, CLATCH_OPERAND_OUT, &chunk);
        /* The output may be x itself, which a second reading needs unchanged. */
        const struct matrix weights = rereads
                                          ? matrix_over(scratch->values, CLATCH_F32, x.columns, &x)
                                          : target_for(&out, scratch->values);
        weigh(loops, &x, &weights, scratch->totals);
    }
    for (chunk.column = 0; chunk.column < banding->length; chunk.column += CHUNK) {
        const struct matrix out = task_block(task, CLATCH_OPERAND_OUT, &chunk);
        const struct matrix weights = target_for(&out, scratch->values);
        if (rereads) {
            const struct matrix x =
                load_chunk(banding, scale, CLATCH_SOFTMAX_MASK, &chunk, scratch);
            loops->exponentiate(floats_of(&weights, 0), floats_of(&x, 0),
                                (float)exp_shift(scratch->totals[0].value.real), x.columns);
        }
        for (int64_t row = 0; row < out.rows; row++) {
            const double sum = sum_value(scratch->totals[row].sum);
            loops->scale(floats_of(&weights, row), floats_of(&weights, row),
                         sum == 0 ? 0 : (float)(1 / sum), out.columns);
        }
        write_unless_there(loops, out, weights);
    }
}

clatch_status cpu_normalise(const struct cpu_call *call)
{
    const bool is_softmax = call->task->kind == CLATCH_TASK_SOFTMAX;
    const int64_t length = inner_length(call_output(call), 0);
    const int64_t rows = min_i64(ceil_div(2 * TILE, length), MAX_BAND_ROWS);
    const struct banding banding = {call, length, rows,
                                    round_up(rows * min_i64(length, CHUNK), MAX_LANES)};
    const struct job job = {.item_count = block_count(call_output(call), rows, length),
                            .item_cost = rows * length,
                            .scratch_bytes =
                                sizeof(struct band_scratch) + sizeof(float) * 4 * banding.space,
                            .context = &banding,
                            .prepare = divide_scratch,
                            .run_item = is_softmax ? softmax_band : norm_band};
    return workers_run(call->workers, &job);
}
