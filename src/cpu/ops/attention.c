/* Attention. An item is a block of one head's queries, which meets the keys a block at a time and
 * rescales what it has summed whenever a query's largest score grows. */
#include "backend/attention.h"
#include "cpu/ops.h"
#include "cpu/product.h"
#include "cpu/totals.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK_QUERIES = 8 * MAX_TILE_ROWS,
    BLOCK_KEYS = PACKED_DEPTH,
};

struct attention_scratch {
    struct product_space space;
    float weights[BLOCK_QUERIES][BLOCK_KEYS];
    float sums[BLOCK_QUERIES][CLATCH_MAX_HEAD_SIZE];
    /* A block of keys or values that the products cannot read where it lies. */
    float staged[BLOCK_KEYS][CLATCH_MAX_HEAD_SIZE];
    double totals[BLOCK_QUERIES];
    float largest[BLOCK_QUERIES];
};

struct head {
    /* The block's queries, and all keys. */
    struct matrix out, q, mask, k, v;
    struct row key_rows;
    int64_t keys;
    float sink, slope;
    /* How many keys the first query sees, perhaps less than none. */
    int64_t first_reach;
};

static float number_of_head(const struct cpu_call *call, int place, const struct position *head,
                            float otherwise)
{
    float number = otherwise;
    if (task_operand(call->task, place))
        row_read(call->loops, task_row(call->task, place, head), 1, &number);
    return number;
}

static struct head head_of(const struct cpu_call *call, int64_t item)
{
    const clatch_task *task = call->task;
    const clatch_operand *out = call_output(call), *k = &task->operands[CLATCH_ATTENTION_K];
    const int64_t queries = inner_length(out, 1), keys = attention_key_count(task);
    const struct block block = block_at(out, BLOCK_QUERIES, inner_length(out, 0), item);
    struct position position = block.outer;
    struct head head = {
        .out = task_block(task, CLATCH_OPERAND_OUT, &block),
        .q = task_matrix(task, CLATCH_OPERAND_IN, &position),
        .mask = task_matrix(task, CLATCH_ATTENTION_MASK, &position),
        .keys = keys,
        .sink = number_of_head(call, CLATCH_ATTENTION_SINKS, &position, -INFINITY),
        .slope = number_of_head(call, CLATCH_ATTENTION_SLOPES, &position, 1),
        .first_reach = task->params.attention.causal ? block.row + keys - queries + 1 : keys,
    };
    head.q = matrix_part(head.q, block.row, 0, block.rows, head.q.columns);
    head.mask = matrix_part(head.mask, block.row, 0, block.rows, keys);
    position.indices[task->batch_rank] /= inner_length(out, 2) / inner_length(k, 2);
    head.k = task_matrix(task, CLATCH_ATTENTION_K, &position);
    head.v = task_matrix(task, CLATCH_ATTENTION_V, &position);
    position.rank = task->batch_rank;
    head.key_rows = task_row(task, CLATCH_ATTENTION_KEY_ROWS, &position);
    return head;
}

/* Turns one query's products with `count` keys into weights. Returns whether any is not 0. */
static bool weigh(const struct cpu_call *call, const struct head *head, int64_t query,
                  int64_t first_key, int64_t count, struct attention_scratch *scratch)
{
    const struct loops *loops = call->loops;
    float *scores = scratch->weights[query], tile[BLOCK_KEYS];
    loops->scale(scores, scores, call->task->params.attention.scale, count);
    const float cap = call->task->params.attention.soft_cap;
    for (int64_t i = 0; cap != 0 && i < count; i++)
        scores[i] = cap * tanhf(scores[i] / cap);
    if (head->mask.first.start)
        loops->add_scaled(scores,
                          row_load(loops, matrix_row(&head->mask, query, first_key), count, tile),
                          head->slope, count);
    for (int64_t i = max_i64(head->first_reach + query - first_key, 0); i < count; i++)
        scores[i] = -INFINITY;

    const float best = loops->fold(CLATCH_REDUCE_MAX, scores, count);
    float *largest = &scratch->largest[query];
    if (best > *largest) {
        const float shrink = expf(*largest - best);
        loops->scale(scratch->sums[query], scratch->sums[query], shrink, head->out.columns);
        scratch->totals[query] *= shrink;
        *largest = best;
    }
    loops->exponentiate(scores, scores, (float)exp_shift(*largest), count);
    scratch->totals[query] += loops->fold(CLATCH_REDUCE_SUM, scores, count);
    return best != -INFINITY;
}

static void multiply(const struct cpu_call *call, struct sums c, const struct matrix *a,
                     const struct matrix *b, struct attention_scratch *scratch)
{
    (a->rows <= PRODUCT_FEW_ROWS ? product_of_few : product_tiled)(call->loops, c, a, b,
                                                                   &scratch->space);
}

/* `count` keys or values. Blocks can be read only along their rows, which suits keys alone. */
static struct matrix block_of_cache(const struct cpu_call *call, const struct head *head,
                                    const struct matrix *cache, int64_t first_key, int64_t count,
                                    struct attention_scratch *scratch)
{
    if (!head->key_rows.start && (cache == &head->k || !dtype_is_quantised(cache->first.dtype)))
        return matrix_part(*cache, first_key, 0, count, cache->columns);
    for (int64_t i = 0; i < count; i++) {
        const int64_t key = first_key + i;
        const int64_t row = head->key_rows.start ? row_integer(row_from(head->key_rows, key)) : key;
        if (row >= 0 && row < cache->rows)
            row_read(call->loops, matrix_row(cache, row, 0), cache->columns, scratch->staged[i]);
        else
            memset(scratch->staged[i], 0, sizeof scratch->staged[i]);
    }
    return f32_matrix((float *)scratch->staged, CLATCH_MAX_HEAD_SIZE, count, cache->columns);
}

static void meet_keys(const struct cpu_call *call, const struct head *head, int64_t first_key,
                      int64_t count, struct attention_scratch *scratch)
{
    float *scores = (float *)scratch->weights;
    const struct matrix k = block_of_cache(call, head, &head->k, first_key, count, scratch);
    multiply(call, (struct sums){scores, BLOCK_KEYS, false}, &head->q, &k, scratch);
    bool seen = false;
    for (int64_t query = 0; query < head->out.rows; query++)
        seen |= weigh(call, head, query, first_key, count, scratch);
    if (!seen)
        return;
    const struct matrix weights = f32_matrix(scores, BLOCK_KEYS, head->out.rows, count);
    const struct matrix v =
        matrix_transposed(block_of_cache(call, head, &head->v, first_key, count, scratch));
    for (int64_t column = 0; column < v.rows; column += PRODUCT_MAX_COLUMNS) {
        const struct matrix part = matrix_part(v, column, 0, PRODUCT_MAX_COLUMNS, count);
        multiply(call, (struct sums){(float *)scratch->sums + column, CLATCH_MAX_HEAD_SIZE, true},
                 &weights, &part, scratch);
    }
}

static void attend(const void *context, int64_t item, void *memory)
{
    const struct cpu_call *call = context;
    const struct head head = head_of(call, item);
    struct attention_scratch *scratch = memory;
    memset(scratch->sums, 0, sizeof scratch->sums[0] * head.out.rows);
    for (int64_t query = 0; query < head.out.rows; query++) {
        scratch->totals[query] = 0.0;
        scratch->largest[query] = -INFINITY;
    }
    const int64_t keys = min_i64(head.keys, head.first_reach + head.out.rows - 1);
    for (int64_t first = 0; first < keys; first += BLOCK_KEYS)
        meet_keys(call, &head, first, min_i64(BLOCK_KEYS, keys - first), scratch);
    for (int64_t query = 0; query < head.out.rows; query++) {
        float *row = scratch->sums[query];
        const double total =
            scratch->totals[query] + exp(head.sink - exp_shift(scratch->largest[query]));
        if (total == 0.0 || (isnan(total) && call->task->params.attention.clears_nans))
            memset(row, 0, sizeof scratch->sums[query]);
        else
            call->loops->scale(row, row, (float)(1.0 / total), head.out.columns);
        row_write(call->loops, matrix_row(&head.out, query, 0), head.out.columns, row);
    }
}

clatch_status cpu_attention(const struct cpu_call *call)
{
    const clatch_operand *out = call_output(call), *k = &call->task->operands[CLATCH_ATTENTION_K];
    const int64_t queries = inner_length(out, 1);
    const struct job job = {
        .item_count = block_count(out, BLOCK_QUERIES, inner_length(out, 0)),
        .item_cost = attention_key_count(call->task) *
                     (inner_length(k, 0) + inner_length(out, 0) + min_i64(queries, BLOCK_QUERIES)),
        .scratch_bytes = sizeof(struct attention_scratch),
        .context = call,
        .run_item = attend,
    };
    return workers_run(call->workers, &job);
}
