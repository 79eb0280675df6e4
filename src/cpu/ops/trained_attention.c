/* Attention with dropout, and attention's gradients. An item is a head of keys and values with all
 * its queries, which meet all the keys a block of queries at a time. */
#include "cpu/ops.h"
#include "cpu/product.h"
#include "cpu/totals.h"

#include <string.h>

enum {
    BLOCK_QUERIES = 8 * MAX_TILE_ROWS
};

/* The f32 matrices in a thread's scratch memory. */
enum room {
    WEIGHTS,
    CHANGES,
    OF_QUERIES,
    OF_KEYS,
    OF_VALUES,
    ROOM_COUNT
};

struct plan {
    const struct cpu_call *call;
    bool has_gradient;
    int64_t starts[ROOM_COUNT + 1], pitches[ROOM_COUNT];
};

struct attention_space {
    struct product_space space;
    _Alignas(CACHE_LINE) float rooms[];
};

static struct matrix room_at(const struct plan *plan, struct attention_space *space, enum room room,
                             int64_t rows, int64_t columns)
{
    return f32_matrix(space->rooms + plan->starts[room], plan->pitches[room], rows, columns);
}

static float *floats_of(const struct matrix *matrix, int64_t row)
{
    return (float *)matrix->first.start + row * matrix->row_stride;
}

/* to = a b^T, or += with `adds`. */
static void multiply(const struct plan *plan, const struct matrix *to, bool adds, struct matrix a,
                     struct matrix b, struct attention_space *space)
{
    for (int64_t first = 0; first < b.rows; first += PRODUCT_MAX_COLUMNS) {
        const struct matrix part = matrix_part(b, first, 0, PRODUCT_MAX_COLUMNS, b.columns);
        product_tiled(plan->call->loops,
                      (struct sums){floats_of(to, 0) + first, to->row_stride, adds}, &a, &part,
                      &space->space);
    }
}

/* One query's products with `count` keys, of which it sees the first `seen`, become its weights. */
static void weigh(const struct cpu_call *call, float *scores, struct row mask, int64_t seen,
                  int64_t count)
{
    const struct loops *loops = call->loops;
    float tile[TILE];
    memset(scores + seen, 0, sizeof(float) * (size_t)(count - seen));
    if (seen == 0)
        return;
    loops->scale(scores, scores, call->task->params.attention.scale, seen);
    for (int64_t first = 0; mask.start && first < seen; first += TILE) {
        const int64_t length = min_i64(TILE, seen - first);
        loops->add_scaled(scores + first, row_load(loops, row_from(mask, first), length, tile), 1,
                          length);
    }
    loops->exponentiate(scores, scores,
                        (float)exp_shift(loops->fold(CLATCH_REDUCE_MAX, scores, seen)), seen);
    double total = 0;
    for (int64_t first = 0; first < seen; first += TILE)
        total += loops->fold(CLATCH_REDUCE_SUM, scores + first, min_i64(TILE, seen - first));
    loops->scale(scores, scores, total == 0 ? 0 : (float)(1 / total), seen);
}

static void drop_out(const clatch_attention_params *params, struct row noise, float *values,
                     int64_t count)
{
    if (!noise.start)
        return;
    uint32_t bits;
    memcpy(&bits, noise.start, sizeof bits);
    for (int64_t key = 0; key < count; key++) {
        const uint32_t x = bits * 0x85ebca6bU + (uint32_t)key * 0x9e3779b9U;
        const uint64_t product = (uint64_t)x * (x ^ bits);
        const bool stays = (uint32_t)(product ^ product >> 32) >= params->least_kept;
        values[key] = stays ? values[key] * params->kept_gain : 0;
    }
}

/* From the gradient by a query's weights to that by its products with the keys. */
static void pass_through_softmax(const struct cpu_call *call, float *changes, const float *weights,
                                 int64_t count)
{
    double mean = 0;
    for (int64_t first = 0; first < count; first += TILE)
        mean += call->loops->dot(changes + first, weights + first, min_i64(TILE, count - first));
    call->loops->normalise(changes, changes, mean, call->task->params.attention.scale, weights,
                           NULL, count);
}

/* `block` has the head and its queries. */
static void attend(const struct plan *plan, const struct block *block, struct matrix k,
                   struct matrix v, struct attention_space *space)
{
    const struct cpu_call *call = plan->call;
    const clatch_task *task = call->task;
    const clatch_attention_params *params = &task->params.attention;
    const int64_t lead = params->causal ? k.rows - inner_length(call_input(call), 1) : k.rows;
    const int64_t keys = max_i64(1, min_i64(k.rows, block->row + block->rows + lead));
    k.rows = v.rows = keys;
    const struct matrix q = task_block(task, CLATCH_OPERAND_IN, block),
                        out = task_block(task, CLATCH_OPERAND_OUT, block),
                        gradient = task_block(task, CLATCH_ATTENTION_GRADIENT, block),
                        mask = task_matrix(task, CLATCH_ATTENTION_MASK, &block->outer),
                        weights = room_at(plan, space, WEIGHTS, q.rows, keys),
                        changes = room_at(plan, space, CHANGES, q.rows, keys),
                        sums = room_at(plan, space, OF_QUERIES, q.rows, out.columns);
    multiply(plan, &weights, false, q, k, space);
    if (plan->has_gradient)
        multiply(plan, &changes, false, gradient, v, space);
    for (int64_t row = 0, query = block->row; row < q.rows; row++, query++) {
        const int64_t seen = max_i64(0, min_i64(keys, query + lead + 1));
        const struct row noise =
            row_from(task_row(task, CLATCH_ATTENTION_NOISE, &block->outer), query);
        weigh(call, floats_of(&weights, row), matrix_row(&mask, query, 0), seen, keys);
        if (plan->has_gradient) {
            drop_out(params, noise, floats_of(&changes, row), seen);
            pass_through_softmax(call, floats_of(&changes, row), floats_of(&weights, row), keys);
        }
        drop_out(params, noise, floats_of(&weights, row), seen);
    }
    multiply(plan, &sums, false, plan->has_gradient ? changes : weights,
             matrix_transposed(plan->has_gradient ? k : v), space);
    matrix_copy(call->loops, out, sums);
    if (!plan->has_gradient)
        return;
    const struct matrix of_keys = room_at(plan, space, OF_KEYS, keys, k.columns),
                        of_values = room_at(plan, space, OF_VALUES, keys, v.columns);
    multiply(plan, &of_keys, true, matrix_transposed(changes), matrix_transposed(q), space);
    multiply(plan, &of_values, true, matrix_transposed(weights), matrix_transposed(gradient),
             space);
}

static void attend_to_head(const void *context, int64_t item, void *memory)
{
    const struct plan *plan = context;
    const clatch_task *task = plan->call->task;
    const clatch_operand *q = call_input(plan->call), *keys = &task->operands[CLATCH_ATTENTION_K];
    const struct position at = position_of(keys, task->batch_rank + 1, item);
    const struct matrix k = task_matrix(task, CLATCH_ATTENTION_K, &at),
                        v = task_matrix(task, CLATCH_ATTENTION_V, &at);
    const int64_t heads = inner_length(q, 2) / inner_length(keys, 2),
                  blocks = ceil_div(inner_length(q, 1), BLOCK_QUERIES);
    struct attention_space *space = memory;
    memset(space->rooms + plan->starts[OF_KEYS], 0,
           sizeof(float) * (size_t)(plan->starts[ROOM_COUNT] - plan->starts[OF_KEYS]));
    for (int64_t number = 0; number < heads * blocks; number++) {
        struct block block =
            block_at(q, BLOCK_QUERIES, CLATCH_MAX_HEAD_SIZE, item * heads * blocks + number);
        block.columns = CLATCH_MAX_HEAD_SIZE;
        attend(plan, &block, k, v, space);
    }
    if (!plan->has_gradient)
        return;
    matrix_copy(plan->call->loops, task_matrix(task, CLATCH_ATTENTION_OF_K, &at),
                room_at(plan, space, OF_KEYS, k.rows, k.columns));
    matrix_copy(plan->call->loops, task_matrix(task, CLATCH_ATTENTION_OF_V, &at),
                room_at(plan, space, OF_VALUES, v.rows, v.columns));
}

clatch_status cpu_trained_attention(const struct cpu_call *call)
{
    const clatch_operand *k = &call->task->operands[CLATCH_ATTENTION_K],
                         *v = &call->task->operands[CLATCH_ATTENTION_V];
    struct plan plan = {call, .has_gradient = call->task->kind == CLATCH_TASK_ATTENTION_GRADIENT};
    const int64_t keys = inner_length(k, 1), summed_keys = plan.has_gradient ? keys : 0;
    const int64_t sizes[ROOM_COUNT][2] = {
        [WEIGHTS] = {BLOCK_QUERIES, keys},
        [CHANGES] = {BLOCK_QUERIES, summed_keys},
        [OF_QUERIES] = {BLOCK_QUERIES, inner_length(call_output(call), 0)},
        [OF_KEYS] = {summed_keys, inner_length(k, 0)},
        [OF_VALUES] = {summed_keys, inner_length(v, 0)}};
    for (int room = 0; room < ROOM_COUNT; room++) {
        plan.pitches[room] = round_up(sizes[room][1], MAX_TILE_COLUMNS);
        plan.starts[room + 1] =
            plan.starts[room] + round_up(sizes[room][0], MAX_TILE_ROWS) * plan.pitches[room];
    }
    const struct job job = {.item_count = operand_span(k, 0, k->rank - 2),
                            .item_cost =
                                keys * (inner_length(call_input(call), 1) + inner_length(k, 0)),
                            .scratch_bytes = sizeof(struct attention_space) +
                                             sizeof(float) * (size_t)plan.starts[ROOM_COUNT],
                            .context = &plan,
                            .run_item = attend_to_head};
    return workers_run(call->workers, &job);
}
