/* Recurrences. */
#include "opencl/ops/choose.h"

enum {
    GROUP = 128,
    /* Of a row of the state, in one work-item's registers. */
    OWN_VALUES = 16,
    MOST_TOKENS = 32,
    /* Two groups of this size fit any multiprocessor. */
    MOST_LOCAL_BYTES = 40 << 10,
};

static const struct kernel_family recurrence_kernel = {.name = "recurrence",
                                                       .sources = {"recurrence.cl"},
                                                       .params_bytes = sizeof(recurrence_params),
                                                       .buffer_count =
                                                           CLATCH_RECURRENCE_NEXT_STATE + 1,
                                                       .joins_chains = true};

static bool lie_alike(const clatch_operand *a, const clatch_operand *b)
{
    bool alike = a->dtype == b->dtype;
    for (int axis = 0; axis < a->rank; axis++)
        alike &= a->shape[axis] == 1 || a->strides[axis] == b->strides[axis];
    return alike;
}

/* A layout has no place for the next state, which must therefore lie like the first. */
static clatch_status add_recurrence(struct recipe *recipe, const clatch_task *task)
{
    const clatch_recurrence_rule rule = task->params.recurrence.rule;
    const clatch_operand *state = &task->operands[CLATCH_RECURRENCE_STATE];
    const clatch_operand *next = &task->operands[CLATCH_RECURRENCE_NEXT_STATE];
    const int64_t rows = inner_length(state, 1), size = inner_length(state, 0);
    const int group = group_size(recipe, GROUP);
    const int64_t lanes =
        min_i64(lane_count(recipe, group), power_of_two_above(ceil_div(size, OWN_VALUES)));
    const int decays =
        rule == CLATCH_RECURRENCE_SELECTIVE ? CLATCH_RECURRENCE_TERMS : CLATCH_RECURRENCE_GATES;
    const bool has_one_decay = inner_stride(&task->operands[decays], 0) == 0;
    /* As token_space in the kernel has them. */
    const int64_t key_rows = 2 + (rule == CLATCH_RECURRENCE_BONUS) +
                             2 * (rule == CLATCH_RECURRENCE_LOW_RANK) +
                             (rule != CLATCH_RECURRENCE_SELECTIVE && !has_one_decay);
    const int64_t token_bytes =
        dtype_bytes(CLATCH_F32, key_rows * round_up(size, 4 * lanes) + 2 * group / lanes + 4);
    const int64_t room = min_i64(recipe->device->local_bytes, MOST_LOCAL_BYTES) / token_bytes;
    /* One token leaves the local memory to more groups. */
    const int64_t tokens = inner_length(&task->operands[CLATCH_OPERAND_OUT], 1);
    const int64_t chunk = tokens == 1 ? 1 : max_i64(1, min_i64(room, MOST_TOKENS));

    clatch_task laid_out = *task;
    laid_out.operand_count = CLATCH_RECURRENCE_NEXT_STATE;
    struct launch *launch;
    TRY(add_launch(recipe, &recurrence_kernel, &laid_out, group, &launch));
    launch->buffers[CLATCH_RECURRENCE_NEXT_STATE] = next->memory;
    launch->groups = task_batch_count(task) * ceil_div(rows, group / lanes);
    *(recurrence_params *)launch_params(launch) = (recurrence_params){
        tokens, rows, next->byte_offset - state->byte_offset, task->params.recurrence.scale};
    for (int place = 0; place < laid_out.operand_count; place++)
        define(launch, "TYPES", operand_type(task, place));
    define(launch, "RULE", rule);
    define(launch, "SIZE", size);
    define(launch, "LANES", lanes);
    define(launch, "IN_REGISTERS", recipe->device->info.type != CLATCH_DEVICE_CPU);
    define(launch, "CHUNK", chunk);
    define(launch, "ONE_DECAY", has_one_decay);
    define(launch, "STATE_WIDTH", has_row_vectors(state, 4) && has_row_vectors(next, 4) ? 4 : 1);
    return CLATCH_OK;
}

clatch_status choose_recurrence(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *state = &task->operands[CLATCH_RECURRENCE_STATE];
    const clatch_operand *next = &task->operands[CLATCH_RECURRENCE_NEXT_STATE];
    if (lie_alike(state, next))
        return add_recurrence(recipe, task);
    const clatch_operand passing = scratch_like(recipe, next, CLATCH_F32, 1, 0);
    clatch_task ready = *task;
    ready.operands[CLATCH_RECURRENCE_STATE] = ready.operands[CLATCH_RECURRENCE_NEXT_STATE] =
        passing;
    TRY(add_copy(recipe, &passing, state));
    TRY(add_recurrence(recipe, &ready));
    return add_copy(recipe, next, &passing);
}
