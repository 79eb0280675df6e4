/* Matrix products. An item is a block of the output, summed over all of K in f32. */
#include "base/error.h"
#include "cpu/ops.h"
#include "cpu/product.h"

#include <stdlib.h>

enum {
    BLOCK_ROWS = PRODUCT_MAX_ROWS,
    BLOCK_COLUMNS = 4 * MAX_TILE_COLUMNS,
};

struct matmul_scratch {
    struct product_space space;
    float main[BLOCK_ROWS][BLOCK_COLUMNS];
    float up[BLOCK_ROWS][BLOCK_COLUMNS];
};

struct block {
    struct position batch;
    int64_t row, column;
};

static struct matrix output_shaped(const struct cpu_call *call, const struct block *block,
                                   int place)
{
    return matrix_part(task_matrix(call->task, place, &block->batch), block->row, block->column,
                       BLOCK_ROWS, BLOCK_COLUMNS);
}

/* sums = a times the operand at `place`, transposed. */
static void multiply(const struct cpu_call *call, const struct block *block, int place, float *sums,
                     struct product_space *space)
{
    const int64_t depth = inner_length(&call->task->operands[CLATCH_OPERAND_IN], 0);
    product_clear(sums, BLOCK_COLUMNS, output_shaped(call, block, CLATCH_OPERAND_OUT).rows);
    if (depth == 0)
        return;
    const struct matrix a = matrix_part(task_matrix(call->task, CLATCH_OPERAND_IN, &block->batch),
                                        block->row, 0, BLOCK_ROWS, depth);
    const struct matrix b = matrix_part(task_matrix(call->task, place, &block->batch),
                                        block->column, 0, BLOCK_COLUMNS, depth);
    product_add(call->loops, sums, BLOCK_COLUMNS, &a, &b, space);
}

static void finish(const struct cpu_call *call, const struct block *block,
                   struct matmul_scratch *scratch)
{
    const struct loops *loops = call->loops;
    const clatch_matmul_params *params = &call->task->params.matmul;
    const struct matrix out = output_shaped(call, block, CLATCH_OPERAND_OUT);
    const struct matrix addend = output_shaped(call, block, CLATCH_MATMUL_ADDEND);
    const struct matrix bias = output_shaped(call, block, CLATCH_MATMUL_BIAS);
    const int64_t count = out.columns;
    float tile[BLOCK_COLUMNS];
    for (int64_t m = 0; m < out.rows; m++) {
        float *row = scratch->main[m];
        loops->scale(row, row, params->alpha, count);
        if (addend.first.start && params->beta != 0.0f)
            loops->add_scaled(row, row_load(loops, matrix_row(&addend, m, 0), count, tile),
                              params->beta, count);
        if (bias.first.start)
            loops->add_scaled(row, row_load(loops, matrix_row(&bias, m, 0), count, tile), 1.0f,
                              count);
        loops->elementwise(params->activation, row, row, row, count);
        if (task_operand(call->task, CLATCH_MATMUL_UP)) {
            loops->scale(tile, scratch->up[m], params->alpha, count);
            loops->elementwise(CLATCH_OP_MULTIPLY, row, row, tile, count);
        }
        row_write(loops, matrix_row(&out, m, 0), count, row);
    }
}

static void matmul_block(const void *context, int64_t item, void *memory)
{
    const struct cpu_call *call = context;
    const int64_t down = ceil_div(inner_length(call_output(call), 1), BLOCK_ROWS);
    const int64_t across = ceil_div(inner_length(call_output(call), 0), BLOCK_COLUMNS);
    const struct block block = {call_batch(call, item / across / down),
                                item / across % down * BLOCK_ROWS, item % across * BLOCK_COLUMNS};
    struct matmul_scratch *scratch = memory;
    multiply(call, &block, CLATCH_MATMUL_B, (float *)scratch->main, &scratch->space);
    if (task_operand(call->task, CLATCH_MATMUL_UP))
        multiply(call, &block, CLATCH_MATMUL_UP, (float *)scratch->up, &scratch->space);
    finish(call, &block, scratch);
}

static clatch_status multiply_blocks(const struct cpu_call *call)
{
    const int64_t m = inner_length(call_output(call), 1), n = inner_length(call_output(call), 0);
    const int64_t k = inner_length(&call->task->operands[CLATCH_OPERAND_IN], 0);
    const struct job job = {
        .item_count =
            task_batch_count(call->task) * ceil_div(m, BLOCK_ROWS) * ceil_div(n, BLOCK_COLUMNS),
        .item_cost = (min_i64(m, BLOCK_ROWS) + min_i64(n, BLOCK_COLUMNS)) * (k + 1),
        .scratch_bytes = sizeof(struct matmul_scratch),
        .context = call,
        .run_item = matmul_block,
    };
    return workers_run(call->workers, &job);
}

clatch_status cpu_matmul(const struct cpu_call *call)
{
    if (!task_operand(call->task, CLATCH_MATMUL_GAIN))
        return multiply_blocks(call);
    const int64_t k = inner_length(&call->task->operands[CLATCH_OPERAND_IN], 0);
    float *row = malloc((size_t)k * sizeof *row);
    if (!row)
        return FAIL_NO_HOST_MEMORY();
    clatch_task product = *call->task;
    const clatch_task norm = task_take_norm(
        &product, (clatch_operand){(clatch_memory *)row, 0, CLATCH_F32, 2, {1, k}, {k, 1}});
    clatch_status status = cpu_rms_norm(&(struct cpu_call){&norm, call->loops, call->workers});
    if (status == CLATCH_OK)
        status = multiply_blocks(&(struct cpu_call){&product, call->loops, call->workers});
    free(row);
    return status;
}
