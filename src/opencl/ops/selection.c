/* Combining rows and listing places. Each first sorts or counts in scratch memory. */
#include "opencl/ops/choose.h"
#include "opencl/runtime/watchdog.h"

#include "common/selection_params.h"

#include <assert.h>

static_assert(OP_ADD == CLATCH_OP_ADD && OP_MULTIPLY == CLATCH_OP_MULTIPLY &&
                  OP_MAXIMUM == CLATCH_OP_MAXIMUM,
              "the kernels' numbers must be the public ones");

enum {
    GROUP = 256,
    /* Every element may look through this many indices, which spares the launches of a sort. */
    MOST_UNSORTED = 32,
    COMBINE_ORDER = CLATCH_COMBINE_INDICES + 1,
    SUPPRESS_ORDER = CLATCH_SUPPRESS_BOXES + 1,
};

static const struct kernel_family combine_kernel = {
    .name = "combine",
    .sources = {"common/selection_params.h", "common/typed.cl", "common/arithmetic.cl",
                "common/search.cl", "combine.cl"},
    .params_bytes = sizeof(combine_params),
    .buffer_count = COMBINE_ORDER + 1};
static const struct kernel_family nonzero_kernel = {
    .name = "nonzero",
    .sources = {"common/selection_params.h", "common/search.cl", "nonzero.cl"},
    .params_bytes = sizeof(nonzero_params),
    .buffer_count = CLATCH_NONZERO_PLACES + 1};
static const struct kernel_family suppress_kernel = {
    .name = "suppress",
    .sources = {"common/selection_params.h", "suppress.cl"},
    .params_bytes = sizeof(suppress_params),
    .buffer_count = SUPPRESS_ORDER + 1,
    .divides_exactly = true};

/* i32 sorts faster. An index outside the table stays outside. */
static clatch_status narrow_indices(struct recipe *recipe, clatch_operand *indices, int64_t rows)
{
    if (indices->dtype == CLATCH_I32 || rows > INT32_MAX)
        return CLATCH_OK;
    const clatch_operand keys = scratch_like(recipe, indices, CLATCH_I32, 1, indices->rank - 1);
    clatch_task clip = {
        .kind = CLATCH_TASK_MAP,
        .operand_count = 2,
        .params.map = {.step_count = 1,
                       .constant_count = 2,
                       .steps = {{CLATCH_OP_CLIP, CLATCH_OPERAND_IN, CLATCH_MAP_FIRST_CONSTANT,
                                  CLATCH_MAP_FIRST_CONSTANT + 1, CLATCH_I64}},
                       .constants = {{UINT64_MAX}, {INT32_MAX}}},
        .operands = {keys, *indices}};
    for (int axis = 0; axis < keys.rank; axis++)
        if (keys.strides[axis] != 0)
            add_batch_axis(&clip, keys.shape[axis],
                           (const int64_t[]){keys.strides[axis], indices->strides[axis]});
    *indices = keys;
    return choose_map(recipe, &clip);
}

static clatch_dtype combining_type(clatch_dtype dtype, clatch_op op)
{
    if (dtype_is_float(dtype) || dtype == CLATCH_F64)
        return carried_type(dtype);
    const bool compares = op == CLATCH_OP_MAXIMUM || op == CLATCH_OP_MINIMUM;
    return compares && dtype_is_signed_integer(dtype) ? CLATCH_I64 : CLATCH_U64;
}

clatch_status choose_combine(struct recipe *recipe, const clatch_task *task)
{
    const clatch_op op = task->params.combining_op;
    clatch_task ready = *task;
    clatch_operand *out = &ready.operands[CLATCH_OPERAND_OUT],
                   *table = &ready.operands[CLATCH_OPERAND_IN],
                   *rows = &ready.operands[CLATCH_COMBINE_ROWS],
                   *keys = &ready.operands[CLATCH_COMBINE_INDICES];
    if (!op && out->dtype == table->dtype && out->dtype == rows->dtype)
        out->dtype = table->dtype = rows->dtype = bits_type(out->dtype);
    const combine_params params = {layout_count(out), inner_length(out, 1), inner_length(out, 0),
                                   inner_length(keys, 0)};
    const bool is_sorted = params.updates > MOST_UNSORTED;
    if (is_sorted) {
        clatch_operand indices = *keys;
        TRY(narrow_indices(recipe, &indices, params.rows));
        TRY(add_sorted_rows(recipe, &indices, true, keys, &ready.operands[COMBINE_ORDER]));
        ready.operand_count = COMBINE_ORDER + 1;
    }
    const int group = group_size(recipe, GROUP);
    struct launch *launch;
    TRY(add_launch(recipe, &combine_kernel, &ready, group, &launch));
    *(combine_params *)launch_params(launch) = params;
    launch->groups = ceil_div(params.items, group);
    define(launch, "OUT_TYPE", out->dtype);
    define(launch, "IN_TYPE", table->dtype);
    define(launch, "ROW_TYPE", rows->dtype);
    define(launch, "KEY_TYPE", keys->dtype);
    define(launch, "ARITHMETIC", combining_type(out->dtype, op));
    define(launch, "OP", op);
    define(launch, "IS_SORTED", is_sorted);
    return CLATCH_OK;
}

/* For a task of no elements. */
static clatch_status fill_output(struct recipe *recipe, const clatch_task *task, uint64_t bits)
{
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT];
    clatch_task fill = {
        .kind = CLATCH_TASK_FILL, .operand_count = 1, .params.fill_bits = bits, .operands = {*out}};
    add_batch_axis(&fill, 1, (const int64_t[]){1});
    for (int axis = 0; axis < out->rank; axis++)
        add_batch_axis(&fill, out->shape[axis], &out->strides[axis]);
    return choose_fill(recipe, &fill);
}

clatch_status choose_nonzero(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *x = &task->operands[CLATCH_OPERAND_IN];
    const nonzero_params params = {layout_count(x), inner_length(x, 0)};
    if (params.length == 0)
        return fill_output(recipe, task, 0);
    const clatch_operand sums =
        scratch_like(recipe, x, params.length > INT32_MAX ? CLATCH_I64 : CLATCH_I32, 1, 0);
    TRY(choose_scan(recipe, &(clatch_task){.kind = CLATCH_TASK_SCAN,
                                           .batch_rank = task->batch_rank,
                                           .operand_count = 2,
                                           .params.reduce = {CLATCH_REDUCE_SUM, CLATCH_I64, 1},
                                           .operands = {sums, *x}}));
    clatch_task counted = *task;
    counted.operands[CLATCH_OPERAND_IN] = sums;
    const int group = group_size(recipe, GROUP);
    struct launch *launch;
    TRY(add_launch(recipe, &nonzero_kernel, &counted, group, &launch));
    *(nonzero_params *)launch_params(launch) = params;
    launch->groups = ceil_div(params.items, group);
    define(launch, "COUNT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    define(launch, "SUM_TYPE", sums.dtype);
    define(launch, "PLACE_TYPE", operand_type(task, CLATCH_NONZERO_PLACES));
    return CLATCH_OK;
}

clatch_status choose_suppress(struct recipe *recipe, const clatch_task *task)
{
    const clatch_suppress_params *given = &task->params.suppress;
    const clatch_operand *places = &task->operands[CLATCH_OPERAND_OUT],
                         *scores = &task->operands[CLATCH_OPERAND_IN];
    if (inner_length(scores, 0) == 0)
        return fill_output(recipe, task, places->dtype == CLATCH_I64 ? UINT64_MAX : UINT32_MAX);
    clatch_task sorted = *task;
    sorted.operand_count = SUPPRESS_ORDER + 1;
    TRY(add_sorted_rows(recipe, scores, false, &sorted.operands[CLATCH_OPERAND_IN],
                        &sorted.operands[SUPPRESS_ORDER]));
    const int group = group_size_with_local(recipe, GROUP, 1);
    const int64_t boxes = inner_length(scores, 0),
                  share = round_up(steps_of_launch(recipe, task, boxes), group);
    for (int64_t first = 0; first < boxes; first += share) {
        struct launch *launch;
        TRY(add_launch(recipe, &suppress_kernel, &sorted, group, &launch));
        *(suppress_params *)launch_params(launch) =
            (suppress_params){.first = first,
                              .end = min_i64(first + share, boxes),
                              .room = inner_length(places, 0),
                              .most_overlap = given->most_overlap,
                              .score_bound = given->score_bound,
                              .has_score_bound = given->has_score_bound,
                              .has_centres = given->has_centres};
        launch->groups = task_batch_count(task);
        define(launch, "PLACE_TYPE", places->dtype);
        define(launch, "SCORE_TYPE", scores->dtype);
        define(launch, "BOX_TYPE", operand_type(task, CLATCH_SUPPRESS_BOXES));
    }
    return CLATCH_OK;
}
