/* Ops whose steps depend on each other, so that one group takes a whole sequence or matrix. The
 * watchdog cannot cut a group short, so here the steps are shared out among launches. */
#include "backend/cells.h"
#include "opencl/ops/choose.h"
#include "opencl/runtime/work.h"

#include "common/cells_params.h"

#include <assert.h>

static_assert(CELL_PLAIN == CLATCH_CELL_PLAIN && CELL_GRU == CLATCH_CELL_GRU &&
                  CELL_LSTM == CLATCH_CELL_LSTM && CELL_LSTM_COUPLED == CLATCH_CELL_LSTM_COUPLED &&
                  OP_RELU == CLATCH_OP_RELU && OP_SIGMOID == CLATCH_OP_SIGMOID,
              "the kernels' numbers must be the public ones");

enum {
    GROUP = 256,
    SMALL_GROUP = 32,
    /* The rows of weights that a work-item loads at once. */
    WIDTH = 4,
};

static const struct kernel_family cells_kernel = {.name = "cells",
                                                  .sources = {"common/cells_params.h", "cells.cl"},
                                                  .params_bytes = sizeof(cells_params),
                                                  .buffer_count = CLATCH_CELLS_STEPS + 1};
static const struct kernel_family determinant_kernel = {.name = "determinant",
                                                        .sources = {"determinant.cl"},
                                                        .params_bytes = sizeof(plain_params),
                                                        .buffer_count = 2,
                                                        .divides_exactly = true};

/* As many as one core does in the time of a job. */
static int64_t steps_of_launch(const struct recipe *recipe, const clatch_task *task, int64_t steps)
{
    const double allowed = recipe->device->most_job_work / (double)core_count(recipe->device),
                 needed = task_work(task) / (double)task_batch_count(task);
    return max_i64(1, allowed > 0 && needed > allowed ? (int64_t)((double)steps * allowed / needed)
                                                      : steps);
}

static clatch_status add_steps(struct recipe *recipe, const clatch_task *task, int64_t first,
                               int64_t end)
{
    const clatch_cell_params *cell = &task->params.cells;
    const clatch_operand *out = &task->operands[CLATCH_CELLS_OUTPUTS];
    struct launch *launch;
    TRY(add_launch(recipe, &cells_kernel, task, group_size_with_local(recipe, GROUP, 1), &launch));
    launch->groups = task_batch_count(task);
    cells_params *params = launch_params(launch);
    *params = (cells_params){inner_length(out, 1), first, end, (int32_t)inner_length(out, 0),
                             .clip = cell->clip};
    for (size_t at = 0; at < COUNT_OF(params->activations); at++)
        params->activations[at] = (int32_t)cell->activations[at];
    define(launch, "CELL", cell->cell);
    define(launch, "GATES", shape_of_cell(cell->cell).gates);
    define(launch, "IN_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(launch, "OUT_TYPE", out->dtype);
    define(launch, "TERM_TYPE", operand_type(task, CLATCH_CELLS_TERMS));
    define(launch, "COUNT_TYPE", operand_type(task, CLATCH_CELLS_STEPS));
    return CLATCH_OK;
}

clatch_status choose_cells(struct recipe *recipe, const clatch_task *task)
{
    const struct cell_shape shape = shape_of_cell(task->params.cells.cell);
    clatch_task ready = *task;
    clatch_operand *work = &ready.operands[CLATCH_OPERAND_OUT],
                   weights = task->operands[CLATCH_CELLS_WEIGHTS];
    work->shape[task->batch_rank] = STATE_ROWS + shape.gates;
    *work = scratch_like(recipe, work, CLATCH_F32, 1, 0);
    operand_narrow(work, task->batch_rank, 0, shape.states);
    TRY(add_copy(recipe, work, &task->operands[CLATCH_CELLS_STATE]));
    ready.operands[CLATCH_CELLS_STATE].memory = NULL;

    swap_last_axes(&weights);
    ready.operands[CLATCH_CELLS_WEIGHTS] =
        scratch_like(recipe, &weights, CLATCH_F32, WIDTH, task->batch_rank);
    TRY(add_copy(recipe, &ready.operands[CLATCH_CELLS_WEIGHTS], &weights));

    const int64_t length = inner_length(&task->operands[CLATCH_OPERAND_IN], 1),
                  share = steps_of_launch(recipe, task, length);
    for (int64_t first = 0; first < length; first += share)
        TRY(add_steps(recipe, &ready, first, min_i64(first + share, length)));
    return add_copy(recipe, &task->operands[CLATCH_OPERAND_OUT], work);
}

clatch_status choose_determinant(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *x = &task->operands[CLATCH_OPERAND_IN];
    const int64_t n = inner_length(x, 0), share = steps_of_launch(recipe, task, n);
    clatch_task ready = *task;
    ready.operands[CLATCH_OPERAND_IN] = scratch_like(recipe, x, CLATCH_F32, 1, 0);
    TRY(add_copy(recipe, &ready.operands[CLATCH_OPERAND_IN], x));
    const int group = group_size_with_local(recipe, n > SMALL_GROUP ? GROUP : SMALL_GROUP, 1);
    for (int64_t first = 0; first < max_i64(n, 1); first += share) {
        struct launch *launch;
        TRY(add_launch(recipe, &determinant_kernel, &ready, group, &launch));
        launch->groups = task_batch_count(task);
        *(plain_params *)launch_params(launch) =
            (plain_params){.length[CLATCH_OPERAND_IN][0] = n,
                           .words = {(uint32_t)first, (uint32_t)min_i64(first + share, n)}};
        define(launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    }
    return CLATCH_OK;
}
