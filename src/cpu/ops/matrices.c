/* Triangular systems, determinants and Sinkhorn's iteration. */
#include "cpu/ops.h"

#include <math.h>

enum {
    /* An item of a system is this many of its columns. */
    SOLVE_COLUMNS = 64
};

static void solve_columns(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_solve_params *solve = &call->task->params.solve;
    const int64_t n = inner_length(call_output(call), 1);
    const struct block block = block_at(call_output(call), n, SOLVE_COLUMNS, item);
    const struct matrix out = task_block(call->task, CLATCH_OPERAND_OUT, &block),
                        a = task_matrix(call->task, CLATCH_OPERAND_IN, &block.outer),
                        b = task_block(call->task, CLATCH_SOLVE_B, &block);
    float rest[SOLVE_COLUMNS], tile[SOLVE_COLUMNS];
    for (int64_t done = 0; done < n; done++) {
        const int64_t row = solve->upper ? n - 1 - done : done, first = solve->upper ? row + 1 : 0;
        const float *factors = row_load(call->loops, matrix_row(&a, row, 0), n, scratch);
        row_read(call->loops, matrix_row(&b, row, 0), b.columns, rest);
        for (int64_t known = first; known < first + done; known++) {
            const float *solved =
                row_load(call->loops, matrix_row(&out, known, 0), b.columns, tile);
            for (int64_t column = 0; column < b.columns; column++)
                rest[column] -= factors[known] * solved[column];
        }
        for (int64_t column = 0; !solve->unit_diagonal && column < b.columns; column++)
            rest[column] /= factors[row];
        row_write(call->loops, matrix_row(&out, row, 0), b.columns, rest);
    }
}

clatch_status cpu_solve(const struct cpu_call *call)
{
    const int64_t n = inner_length(call_output(call), 1);
    const struct job job = {.item_count = block_count(call_output(call), n, SOLVE_COLUMNS),
                            .item_cost = n * n,
                            .scratch_bytes = sizeof(float) * (size_t)n,
                            .context = call,
                            .run_item = solve_columns};
    return workers_run(call->workers, &job);
}

/* Clears the column under a place on the diagonal, and gives what that multiplies the determinant
 * by. */
static float eliminate(float *matrix, int64_t n, int64_t k)
{
    int64_t best = k;
    for (int64_t row = k + 1; row < n; row++)
        if (fabsf(matrix[row * n + k]) > fabsf(matrix[best * n + k]) || isnan(matrix[row * n + k]))
            best = row;
    for (int64_t column = k; column < n; column++) {
        const float value = matrix[best * n + column];
        matrix[best * n + column] = matrix[k * n + column];
        matrix[k * n + column] = value;
    }
    const float pivot = matrix[k * n + k];
    for (int64_t row = k + 1; pivot != 0 && row < n; row++) {
        const float factor = matrix[row * n + k] / pivot;
        for (int64_t column = k + 1; column < n; column++)
            matrix[row * n + column] -= factor * matrix[k * n + column];
    }
    return best == k ? pivot : -pivot;
}

static void find_determinant(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const struct position at = call_batch(call, item);
    const int64_t n = inner_length(call_input(call), 0);
    if (n > 0)
        matrix_copy(call->loops, f32_matrix(scratch, n, n, n),
                    task_matrix(call->task, CLATCH_OPERAND_IN, &at));
    float product = 1;
    for (int64_t k = 0; k < n; k++)
        product *= eliminate(scratch, n, k);
    row_write(call->loops, task_row(call->task, CLATCH_OPERAND_OUT, &at), 1, &product);
}

clatch_status cpu_determinant(const struct cpu_call *call)
{
    const int64_t n = inner_length(call_input(call), 0);
    const struct job job = {.item_count = task_batch_count(call->task),
                            .item_cost = n * n,
                            .scratch_bytes = sizeof(float) * (size_t)(n * n),
                            .context = call,
                            .run_item = find_determinant};
    return workers_run(call->workers, &job);
}

/* Each of `count` lines has `length` values, `step` apart. */
static void normalise_lines(float *first, int64_t count, int64_t line_step, int64_t length,
                            int64_t step, float epsilon)
{
    for (int64_t line = 0; line < count; line++) {
        float *values = first + line * line_step, sum = epsilon;
        for (int64_t i = 0; i < length; i++)
            sum += values[i * step];
        for (int64_t i = 0; i < length; i++)
            values[i * step] /= sum;
    }
}

static void balance(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_sinkhorn_params *sinkhorn = &call->task->params.sinkhorn;
    const struct position at = call_batch(call, item);
    const struct matrix x = task_matrix(call->task, CLATCH_OPERAND_IN, &at);
    const struct matrix rows = f32_matrix(scratch, x.columns, x.rows, x.columns);
    matrix_copy(call->loops, rows, x);
    for (int32_t step = 0; step < sinkhorn->steps; step++)
        if (step % 2)
            normalise_lines(scratch, x.rows, x.columns, x.columns, 1, sinkhorn->epsilon);
        else
            normalise_lines(scratch, x.columns, 1, x.rows, x.columns, sinkhorn->epsilon);
    matrix_copy(call->loops, task_matrix(call->task, CLATCH_OPERAND_OUT, &at), rows);
}

clatch_status cpu_sinkhorn(const struct cpu_call *call)
{
    const int64_t elements =
        inner_length(call_output(call), 0) * inner_length(call_output(call), 1);
    const struct job job = {.item_count = task_batch_count(call->task),
                            .item_cost = elements * call->task->params.sinkhorn.steps,
                            .scratch_bytes = sizeof(float) * (size_t)elements,
                            .context = call,
                            .run_item = balance};
    return workers_run(call->workers, &job);
}
