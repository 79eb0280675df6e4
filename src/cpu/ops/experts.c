/* Products with chosen weights. An item is some columns of one expert, for all who chose it. */
#include "base/error.h"
#include "cpu/ops.h"
#include "cpu/product.h"

#include <string.h>

enum {
    BLOCK_ROWS = 8 * MAX_TILE_ROWS,
    BLOCK_COLUMNS = 2 * MAX_TILE_COLUMNS,
};

struct experts {
    const struct cpu_call *call;
    /* [R, U, N]: the task's output, or what its shares will mix. */
    clatch_operand results;
    /* The choices, counted in row-major order, sorted by expert. Those outside come last. */
    int64_t *order, *starts;
    int64_t count, slots, column_blocks;
};

struct experts_scratch {
    struct product_space space;
    float sums[2][BLOCK_ROWS * BLOCK_COLUMNS];
    /* The block's rows of x. */
    float rows[];
};

static struct row row_at(const clatch_operand *operand, int64_t first, int64_t second)
{
    const struct row origin = {operand->memory->bytes + operand->byte_offset, operand->dtype,
                               inner_stride(operand, 0)};
    return row_moved(origin, first * operand->strides[0] + second * operand->strides[1]);
}

static struct row row_of_choice(const struct experts *experts, const clatch_operand *operand,
                                int64_t choice)
{
    return row_at(operand, choice / experts->slots, choice % experts->slots);
}

static int64_t expert_of(const struct experts *experts, int64_t choice)
{
    const clatch_operand *choices = &experts->call->task->operands[CLATCH_EXPERTS_CHOICES];
    const int64_t expert = row_integer(row_of_choice(experts, choices, choice));
    return expert >= 0 && expert < experts->count ? expert : experts->count;
}

static void sort_choices(const struct experts *experts, int64_t choices)
{
    /* Counted two places on, each start has moved back to its own place when all are filled. */
    for (int64_t choice = 0; choice < choices; choice++)
        experts->starts[expert_of(experts, choice) + 2]++;
    for (int64_t expert = 0; expert < experts->count; expert++)
        experts->starts[expert + 2] += experts->starts[expert + 1];
    for (int64_t choice = 0; choice < choices; choice++)
        experts->order[experts->starts[expert_of(experts, choice) + 1]++] = choice;
}

/* Leaves in sums[0] what those rows of x give with a block of an expert's weights. */
static void multiply(const struct experts *experts, struct experts_scratch *scratch,
                     const int64_t *choices, int64_t rows, const struct block *block)
{
    const clatch_task *task = experts->call->task;
    const struct loops *loops = experts->call->loops;
    const int64_t depth = inner_length(call_input(experts->call), 0), columns = block->rows;
    for (int64_t row = 0; depth && row < rows; row++)
        row_read(loops, row_of_choice(experts, call_input(experts->call), choices[row]), depth,
                 scratch->rows + row * depth);
    const struct matrix x = f32_matrix(scratch->rows, depth, rows, depth);
    const bool is_gated = task_operand(task, CLATCH_EXPERTS_UP);
    for (int side = 0; side <= is_gated; side++) {
        struct matrix weights =
            task_block(task, side ? CLATCH_EXPERTS_UP : CLATCH_EXPERTS_WEIGHTS, block);
        weights.rows = columns;
        (rows <= PRODUCT_FEW_ROWS ? product_of_few : product_tiled)(
            loops, (struct sums){scratch->sums[side], BLOCK_COLUMNS, false}, &x, &weights,
            &scratch->space);
    }

    float tile[BLOCK_COLUMNS];
    const clatch_operand *bias = task_operand(task, CLATCH_EXPERTS_BIAS);
    const float *terms =
        bias ? row_load(loops, row_at(bias, block->outer.indices[0], block->row), columns, tile)
             : NULL;
    for (int64_t row = 0; row < rows; row++) {
        float *sums = scratch->sums[0] + row * BLOCK_COLUMNS;
        if (terms)
            loops->add_scaled(sums, terms, 1.0f, columns);
        if (task->params.experts.activation != CLATCH_OP_NONE)
            apply_f32(loops, task->params.experts.activation, sums, sums, sums, columns);
        if (is_gated)
            apply_f32(loops, CLATCH_OP_MULTIPLY, sums, sums, scratch->sums[1] + row * BLOCK_COLUMNS,
                      columns);
    }
}

static void expert_columns(const void *context, int64_t item, void *memory)
{
    const struct experts *experts = context;
    struct experts_scratch *scratch = memory;
    const int64_t expert = item / experts->column_blocks, end = experts->starts[expert + 1];
    const int64_t column = item % experts->column_blocks * BLOCK_COLUMNS;
    const int64_t columns = min_i64(BLOCK_COLUMNS, experts->results.shape[2] - column);
    const struct block block = {
        {1, {expert}}, column, 0, columns, inner_length(call_input(experts->call), 0)};
    for (int64_t first = experts->starts[expert]; first < end; first += BLOCK_ROWS) {
        const int64_t rows = min_i64(BLOCK_ROWS, end - first);
        if (expert < experts->count)
            multiply(experts, scratch, experts->order + first, rows, &block);
        else
            memset(scratch->sums[0], 0, sizeof scratch->sums[0]);
        for (int64_t row = 0; row < rows; row++) {
            const struct row out =
                row_of_choice(experts, &experts->results, experts->order[first + row]);
            row_write(experts->call->loops, row_from(out, column), columns,
                      scratch->sums[0] + row * BLOCK_COLUMNS);
        }
    }
}

static void mix_row(const void *context, int64_t row, void *scratch)
{
    (void)scratch;
    const struct experts *experts = context;
    const clatch_task *task = experts->call->task;
    const struct loops *loops = experts->call->loops;
    const clatch_operand *addend = task_operand(task, CLATCH_EXPERTS_ADDEND);
    for (int64_t column = 0; column < experts->results.shape[2]; column += TILE) {
        const int64_t count = min_i64(TILE, experts->results.shape[2] - column);
        float sums[TILE] = {0}, tile[TILE], share;
        for (int64_t slot = 0; slot < experts->slots; slot++) {
            row_read(loops, row_at(&task->operands[CLATCH_EXPERTS_SHARES], row, slot), 1, &share);
            const struct row result = row_from(row_at(&experts->results, row, slot), column);
            loops->add_scaled(sums, (const float *)result.start, share, count);
        }
        if (addend)
            loops->add_scaled(
                sums, row_load(loops, row_from(row_at(addend, row, 0), column), count, tile), 1.0f,
                count);
        row_write(loops, row_from(row_at(call_output(experts->call), row, 0), column), count, sums);
    }
}

static clatch_status run_experts(const struct experts *experts, int64_t choices, bool is_mixed)
{
    REQUIRE_MEMORY(experts->order && experts->results.memory->bytes);
    sort_choices(experts, choices);
    const int64_t depth = inner_length(call_input(experts->call), 0);
    const struct job products = {
        .item_count = (experts->count + 1) * experts->column_blocks,
        .item_cost = ceil_div(choices * BLOCK_COLUMNS * (depth + 1), experts->count + 1),
        .scratch_bytes =
            sizeof(struct experts_scratch) + sizeof(float) * min_i64(choices, BLOCK_ROWS) * depth,
        .context = experts,
        .run_item = expert_columns};
    TRY(workers_run(experts->call->workers, &products));
    struct job mixing = job_over_rows(experts->call, mix_row);
    mixing.context = experts;
    return is_mixed ? workers_run(experts->call->workers, &mixing) : CLATCH_OK;
}

clatch_status cpu_experts(const struct cpu_call *call)
{
    const clatch_operand *out = call_output(call);
    const int64_t rows = out->shape[0], slots = call_input(call)->shape[1], width = out->shape[2];
    struct experts experts = {.call = call,
                              .results = *out,
                              .count = call->task->operands[CLATCH_EXPERTS_WEIGHTS].shape[0],
                              .slots = slots,
                              .column_blocks = ceil_div(width, BLOCK_COLUMNS)};
    clatch_memory unmixed = {0};
    const bool is_mixed = task_operand(call->task, CLATCH_EXPERTS_SHARES);
    if (is_mixed) {
        unmixed.bytes = malloc(dtype_bytes(CLATCH_F32, rows * slots * width));
        experts.results = (clatch_operand){
            &unmixed, 0, CLATCH_F32, 3, {rows, slots, width}, {slots * width, width, 1}};
    }
    experts.order = calloc(rows * slots + experts.count + 3, sizeof *experts.order);
    experts.starts = experts.order ? experts.order + rows * slots : NULL;
    const clatch_status status = run_experts(&experts, rows * slots, is_mixed);
    free(experts.order);
    free(unmixed.bytes);
    return status;
}
