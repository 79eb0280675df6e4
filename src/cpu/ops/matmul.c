/* Matrix products. An item is a block of the output, summed over all of K in f32. */
#include "base/error.h"
#include "cpu/ops.h"
#include "cpu/product.h"

enum {
    FEW_ROWS_COLUMNS = 128,
};

struct matmul {
    const struct cpu_call *call;
    bool few_rows;
    /* The size of a block. */
    int64_t rows, columns;
};

struct matmul_scratch {
    struct product_space space;
    /* A block for the product with b, and one for that with `up` if it is present. */
    float sums[];
};

/* The block's rows of `a`, or those of the weights at `place`. */
static struct matrix factor_of(const clatch_task *task, const struct block *block, int place)
{
    const bool is_a = place == CLATCH_OPERAND_IN;
    struct matrix factor = task_matrix(task, place, &block->outer);
    factor.first = matrix_row(&factor, is_a ? block->row : block->column, 0);
    /* Empty operands may have no memory, and so no shape. */
    factor.rows = is_a ? block->rows : block->columns;
    return factor;
}

/* sums = a times the operand at `place`, transposed. */
static void multiply(const struct matmul *matmul, const struct block *block, int place, float *sums,
                     struct product_space *space)
{
    const struct matrix a = factor_of(matmul->call->task, block, CLATCH_OPERAND_IN);
    const struct matrix b = factor_of(matmul->call->task, block, place);
    (matmul->few_rows ? product_of_few : product_tiled)(
        matmul->call->loops, (struct sums){sums, matmul->columns, false}, &a, &b, space);
}

/* Most blocks need no more than a product's ending does. Returns whether this is one. */
static bool multiply_and_end(const struct matmul *matmul, const struct block *block,
                             struct matmul_scratch *scratch)
{
    const clatch_task *task = matmul->call->task;
    const struct loops *loops = matmul->call->loops;
    const clatch_matmul_params *params = &task->params.matmul;
    const struct matrix out = task_block(task, CLATCH_OPERAND_OUT, block);
    const struct matrix addend = task_block(task, CLATCH_MATMUL_ADDEND, block);
    const struct matrix bias = task_block(task, CLATCH_MATMUL_BIAS, block);
    struct ending ending = {float_rows_of(&out), float_rows_of(&addend), float_rows_of(&bias),
                            params->activation};
    float shared_bias[PRODUCT_MAX_COLUMNS];
    if (bias.first.start && !ending.bias.values && bias.row_stride == 0) {
        row_read(loops, bias.first, bias.columns, shared_bias);
        ending.bias.values = shared_bias;
    }
    if (matmul->few_rows || task_operand(task, CLATCH_MATMUL_UP) || params->alpha != 1.0f ||
        (addend.first.start && (!ending.addend.values || params->beta != 1.0f)) ||
        (bias.first.start && !ending.bias.values))
        return false;
    if (!ending.out.values)
        ending.out = (struct float_rows){scratch->sums, out.columns};
    const struct matrix a = factor_of(task, block, CLATCH_OPERAND_IN);
    const struct matrix b = factor_of(task, block, CLATCH_MATMUL_B);
    product_ended(loops, (struct sums){scratch->sums, out.columns, false}, &ending, &a, &b,
                  &scratch->space);
    if (ending.out.values == scratch->sums)
        matrix_copy(loops, out, matrix_over(scratch->sums, CLATCH_F32, out.columns, &out));
    return true;
}

static void finish(const struct matmul *matmul, const struct block *block, float *sums, float *up)
{
    const clatch_task *task = matmul->call->task;
    const struct loops *loops = matmul->call->loops;
    const clatch_matmul_params *params = &task->params.matmul;
    const struct matrix out = task_block(task, CLATCH_OPERAND_OUT, block);
    const struct matrix addend = task_block(task, CLATCH_MATMUL_ADDEND, block);
    const struct matrix bias = task_block(task, CLATCH_MATMUL_BIAS, block);
    const int64_t count = out.columns;
    float tile[PRODUCT_MAX_COLUMNS];
    for (int64_t m = 0; m < out.rows; m++) {
        float *row = sums + m * matmul->columns;
        if (params->alpha != 1.0f)
            loops->scale(row, row, params->alpha, count);
        if (addend.first.start && params->beta != 0.0f)
            loops->add_scaled(row, row_load(loops, matrix_row(&addend, m, 0), count, tile),
                              params->beta, count);
        if (bias.first.start)
            loops->add_scaled(row, row_load(loops, matrix_row(&bias, m, 0), count, tile), 1.0f,
                              count);
        if (params->activation != CLATCH_OP_NONE)
            apply_f32(loops, params->activation, row, row, row, count);
        if (up) {
            loops->scale(tile, up + m * matmul->columns, params->alpha, count);
            apply_f32(loops, CLATCH_OP_MULTIPLY, row, row, tile, count);
        }
    }
    matrix_copy(loops, out, matrix_over(sums, CLATCH_F32, matmul->columns, &out));
}

static void matmul_block(const void *context, int64_t item, void *memory)
{
    const struct matmul *matmul = context;
    const struct block block =
        block_at(call_output(matmul->call), matmul->rows, matmul->columns, item);
    struct matmul_scratch *scratch = memory;
    if (multiply_and_end(matmul, &block, scratch))
        return;
    float *up = NULL;
    multiply(matmul, &block, CLATCH_MATMUL_B, scratch->sums, &scratch->space);
    if (task_operand(matmul->call->task, CLATCH_MATMUL_UP)) {
        up = scratch->sums + matmul->rows * matmul->columns;
        multiply(matmul, &block, CLATCH_MATMUL_UP, up, &scratch->space);
    }
    finish(matmul, &block, scratch->sums, up);
}

static struct matmul size_blocks(const struct cpu_call *call)
{
    const clatch_operand *out = call_output(call), *b = &call->task->operands[CLATCH_MATMUL_B];
    const int64_t m = inner_length(out, 1), n = inner_length(out, 0);
    if (m <= PRODUCT_FEW_ROWS) {
        const int64_t most = inner_stride(b, 0) == 1 ? FEW_ROWS_COLUMNS : PRODUCT_MAX_COLUMNS;
        return (struct matmul){call, true, m, even_piece(n, most, MAX_TILE_COLUMNS)};
    }
    int64_t rows = even_piece(m, PRODUCT_MAX_ROWS, MAX_TILE_ROWS);
    int64_t columns = even_piece(n, PRODUCT_MAX_COLUMNS, MAX_TILE_COLUMNS);
    while (!is_shared_evenly(block_count(out, rows, columns), call->workers->thread_count))
        if (!product_shrink(&rows, &columns))
            break;
    return (struct matmul){call, false, rows, columns};
}

static clatch_status multiply_blocks(const struct cpu_call *call)
{
    const struct matmul matmul = size_blocks(call);
    const int64_t k = inner_length(call_input(call), 0);
    const int64_t products = task_operand(call->task, CLATCH_MATMUL_UP) ? 2 : 1;
    const struct job job = {
        .item_count = block_count(call_output(call), matmul.rows, matmul.columns),
        .item_cost = product_cost(matmul.rows, matmul.columns, k),
        .scratch_bytes =
            sizeof(struct matmul_scratch) + sizeof(float) * products * matmul.rows * matmul.columns,
        .context = &matmul,
        .run_item = matmul_block,
    };
    return workers_run(call->workers, &job);
}

clatch_status cpu_matmul(const struct cpu_call *call)
{
    if (!task_operand(call->task, CLATCH_MATMUL_GAIN))
        return multiply_blocks(call);
    const int64_t m = inner_length(call_input(call), 1), k = inner_length(call_input(call), 0);
    clatch_memory rows = {.bytes = malloc(dtype_bytes(CLATCH_F32, m * k))};
    REQUIRE_MEMORY(rows.bytes);
    clatch_task product = *call->task;
    const clatch_task norm =
        task_take_norm(&product, (clatch_operand){&rows, 0, CLATCH_F32, 2, {m, k}, {k, 1}});
    clatch_status status = cpu_normalise(&(struct cpu_call){&norm, call->loops, call->workers});
    if (status == CLATCH_OK)
        status = multiply_blocks(&(struct cpu_call){&product, call->loops, call->workers});
    free(rows.bytes);
    return status;
}
