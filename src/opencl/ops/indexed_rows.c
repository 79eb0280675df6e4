/* Gathers, scatters and copies from or to quantised rows. */
#include "opencl/ops/choose.h"

static const struct kernel_family indexed_rows_kernel = {
    .name = "indexed_rows",
    .sources = {"common/quantised.cl", "common/typed.cl", "indexed_rows.cl"},
    .params_bytes = sizeof(indexed_params),
    .buffer_count = 3,
    .joins_chains = true};

static const struct kernel_family quantise_kernel = {
    .name = "quantise",
    .sources = {"common/quantised.cl", "quantise.cl"},
    .params_bytes = sizeof(indexed_params),
    .buffer_count = 3,
    .divides_exactly = true,
    .joins_chains = true};

static int vector_width(const clatch_task *task)
{
    const clatch_operand *out = &task->operands[0], *source = &task->operands[CLATCH_OPERAND_IN];
    const int width = natural_width(task), last = out->rank - 1;
    if (dtype_is_quantised(source->dtype))
        return 8;
    if (dtype_is_quantised(out->dtype))
        return dtype_traits(out->dtype)->block_length;
    return has_vectors(out, last, width) && has_vectors(source, last, width) ? width : 1;
}

clatch_status choose_indexed_rows(struct recipe *recipe, const clatch_task *task)
{
    clatch_task move = as_move(task);
    /* A copy's last batch axis is its row. */
    move.batch_rank -= move.kind == CLATCH_TASK_COPY;
    const clatch_operand *out = &move.operands[0], *source = &move.operands[CLATCH_OPERAND_IN];
    const clatch_operand *indices = task_operand(&move, CLATCH_ROWS_INDICES);
    const bool scatter = move.kind == CLATCH_TASK_SCATTER;
    const bool quantises = dtype_is_quantised(out->dtype);
    const int width = vector_width(&move), group = group_size(recipe, quantises ? 64 : 256);
    indexed_params params = {.row_vectors = inner_length(out, 0) / width, .rows = 1};
    if (indices) {
        params.rows = inner_length(indices, 0);
        params.table_rows = inner_length(scatter ? out : source, 1);
    }
    params.vectors = task_batch_count(&move) * params.rows * params.row_vectors;
    if (params.vectors == 0)
        return CLATCH_OK;

    struct launch *launch;
    TRY(add_launch(recipe, quantises ? &quantise_kernel : &indexed_rows_kernel, &move, group,
                   &launch));
    *(indexed_params *)launch_params(launch) = params;
    launch->groups = ceil_div(params.vectors, group);
    define(launch, "OUT_TYPE", out->dtype);
    define(launch, "IN_TYPE", source->dtype);
    define(launch, "INDEX_TYPE", operand_type(&move, CLATCH_ROWS_INDICES));
    define(launch, "SCATTER", scatter);
    define(launch, "WIDTH", width);
    if (quantises)
        define(launch, "IN_VECTOR", has_row_vectors(source, 8));
    else
        define(launch, "OUT_VECTOR", width == 1 || has_row_vectors(out, width));
    define(launch, "BLOCKS_ALIGNED", blocks_aligned(quantises ? out : source));
    return CLATCH_OK;
}
