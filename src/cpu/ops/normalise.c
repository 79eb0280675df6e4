/* Norms and softmax. An item is a row: one pass finds its total and another writes it. A row that
 * is longer than a chunk is read twice. */
#include "cpu/ops.h"
#include "cpu/totals.h"

enum {
    CHUNK = 32 * TILE
};

/* A weight or a bias as f32, which rows mostly share. */
struct kept_row {
    const char *source;
    float *values;
};

struct row_scratch {
    struct kept_row weight, bias;
    float *values, *addend;
    _Alignas(64) float space[];
};

static int64_t row_length(const struct cpu_call *call)
{
    return inner_length(call_output(call), 0);
}

static int64_t chunk_space(const struct cpu_call *call)
{
    return round_up(min_i64(row_length(call), CHUNK), MAX_LANES);
}

static void divide_scratch(const void *context, void *memory)
{
    struct row_scratch *scratch = memory;
    const int64_t size = chunk_space(context);
    scratch->values = scratch->space;
    scratch->addend = scratch->space + size;
    scratch->weight = (struct kept_row){NULL, scratch->space + 2 * size};
    scratch->bias = (struct kept_row){NULL, scratch->space + 3 * size};
}

static const float *load_kept(const struct loops *loops, struct row row, int64_t count,
                              struct kept_row *kept)
{
    if (!row.start)
        return NULL;
    if (row.start == kept->source)
        return row_target(row, kept->values);
    kept->source = row.start;
    return row_load(loops, row, count, kept->values);
}

/* x * scale + addend, where the addend may be absent. */
static const float *load_chunk(const struct loops *loops, struct row x, float scale,
                               struct row addend, int64_t first, int64_t count,
                               struct row_scratch *scratch)
{
    const float *values = row_load(loops, row_from(x, first), count, scratch->values);
    if (scale != 1) {
        loops->scale(scratch->values, values, scale, count);
        values = scratch->values;
    }
    if (!addend.start)
        return values;
    apply_f32(loops, CLATCH_OP_ADD, scratch->values, values,
              row_load(loops, row_from(addend, first), count, scratch->addend), count);
    return scratch->values;
}

static void norm_row(const void *context, int64_t item, void *memory)
{
    const struct cpu_call *call = context;
    const clatch_task *task = call->task;
    const struct loops *loops = call->loops;
    struct row_scratch *scratch = memory;
    const struct position position = call_batch(call, item);
    const int64_t length = row_length(call);
    const struct row x = task_row(task, CLATCH_OPERAND_IN, &position);
    const struct row residual = task_row(task, CLATCH_NORM_RESIDUAL, &position);
    const bool centred = task->kind == CLATCH_TASK_LAYER_NORM;
    const struct reducer reducer = {loops, centred ? CLATCH_REDUCE_VAR : CLATCH_REDUCE_SUM,
                                    CLATCH_F32};

    struct total total = {0};
    const float *values = NULL;
    for (int64_t first = 0; first < length; first += CHUNK) {
        const int64_t count = min_i64(CHUNK, length - first);
        values = load_chunk(loops, x, 1, residual, first, count, scratch);
        total_add(&reducer, &total, values, centred ? NULL : values, count);
    }
    const double factor =
        1 / sqrt(sum_value(total.sum) / (double)length + task->params.norm_epsilon);

    const struct row weight = task_row(task, CLATCH_NORM_WEIGHT, &position);
    const struct row bias = task_row(task, CLATCH_NORM_BIAS, &position);
    const struct row sum = task_row(task, CLATCH_NORM_SUM, &position);
    for (int64_t first = 0; first < length; first += CHUNK) {
        const int64_t count = min_i64(CHUNK, length - first);
        if (length > CHUNK) {
            values = load_chunk(loops, x, 1, residual, first, count, scratch);
            scratch->weight.source = scratch->bias.source = NULL;
        }
        if (sum.start)
            row_write(loops, row_from(sum, first), count, values);
        const struct row out = row_from(task_row(task, CLATCH_OPERAND_OUT, &position), first);
        float *result = row_target(out, scratch->values);
        loops->normalise(result, values, centred ? total.value.real : 0, (float)factor,
                         load_kept(loops, row_from(weight, first), count, &scratch->weight),
                         load_kept(loops, row_from(bias, first), count, &scratch->bias), count);
        row_write(loops, out, count, result);
    }
}

/* Leaves exp(x - largest) in the scratch, and gives their total. */
static struct total weigh_chunk(const struct loops *loops, const float *x, int64_t count,
                                float *weights)
{
    const float largest = loops->fold(CLATCH_REDUCE_MAX, x, count);
    loops->exponentiate(weights, x, (float)exp_shift(largest), count);
    struct total total = {.count = count, .value.real = largest};
    for (int64_t first = 0; first < count; first += TILE)
        total.sum.rounded +=
            loops->fold(CLATCH_REDUCE_SUM, weights + first, min_i64(TILE, count - first));
    return total;
}

static void softmax_row(const void *context, int64_t item, void *memory)
{
    const struct cpu_call *call = context;
    const clatch_task *task = call->task;
    const struct loops *loops = call->loops;
    struct row_scratch *scratch = memory;
    const struct position position = call_batch(call, item);
    const int64_t length = row_length(call);
    const struct row x = task_row(task, CLATCH_OPERAND_IN, &position);
    const struct row mask = task_row(task, CLATCH_SOFTMAX_MASK, &position);
    const float scale = task->params.softmax_scale;

    struct total total = {0};
    for (int64_t first = 0; first < length; first += CHUNK) {
        const int64_t count = min_i64(CHUNK, length - first);
        const struct total next =
            weigh_chunk(loops, load_chunk(loops, x, scale, mask, first, count, scratch), count,
                        scratch->values);
        total_merge(&(struct reducer){loops, CLATCH_REDUCE_LOGSUMEXP, CLATCH_F32}, &total, &next);
    }
    const double sum = sum_value(total.sum);
    for (int64_t first = 0; first < length; first += CHUNK) {
        const int64_t count = min_i64(CHUNK, length - first);
        if (length > CHUNK)
            loops->exponentiate(scratch->values,
                                load_chunk(loops, x, scale, mask, first, count, scratch),
                                (float)exp_shift(total.value.real), count);
        const struct row out = row_from(task_row(task, CLATCH_OPERAND_OUT, &position), first);
        float *result = row_target(out, scratch->values);
        loops->scale(result, scratch->values, sum == 0 ? 0 : (float)(1 / sum), count);
        row_write(loops, out, count, result);
    }
}

static clatch_status run_rows(const struct cpu_call *call,
                              void (*run_item)(const void *, int64_t, void *))
{
    struct job job = job_over_rows(call, run_item);
    job.scratch_bytes = sizeof(struct row_scratch) + sizeof(float) * 4 * chunk_space(call);
    job.prepare = divide_scratch;
    return workers_run(call->workers, &job);
}

clatch_status cpu_norm(const struct cpu_call *call)
{
    return run_rows(call, norm_row);
}

clatch_status cpu_softmax(const struct cpu_call *call)
{
    return run_rows(call, softmax_row);
}
