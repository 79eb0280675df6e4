/* Top-k either sorts, with many groups on a row, or selects, with one. */
#include "opencl/ops/choose.h"

enum {
    SORT_GROUP = 128,
    /* A row up to this length is one run, and so takes one launch. */
    LONGEST_RUN = 1024,
    /* Sorting a run costs its length for each element, so longer rows have shorter ones. */
    MERGED_RUN = 512,
    /* Selection reads each element only a few times, but needs this many rows to fill a GPU, and is
     * slow to sort more than this many elements. */
    ROWS_TO_SELECT = 64,
    MOST_TO_SELECT = 256,
    SCRATCH_BUFFER = CLATCH_TOP_K_PLACES + 1,
};

static const struct kernel_family sort_kernel = {
    .name = "sort_runs",
    .sources = {"common/typed.cl", "common/sort.cl", "sort_runs.cl"},
    .params_bytes = sizeof(sort_params),
    .buffer_count = SCRATCH_BUFFER + 1};
static const struct kernel_family merge_kernel = {
    .name = "merge_runs",
    .sources = {"common/typed.cl", "common/sort.cl", "merge_runs.cl"},
    .params_bytes = sizeof(sort_params),
    .buffer_count = SCRATCH_BUFFER + 1};

static clatch_status add_pass(struct recipe *recipe, const struct kernel_family *family,
                              const clatch_task *task, const sort_params *params, int group,
                              struct launch **launch)
{
    TRY(add_launch(recipe, family, task, group, launch));
    *(sort_params *)launch_params(*launch) = *params;
    if (params->runs > 1)
        (*launch)->buffers[SCRATCH_BUFFER] = scratch_memory;
    define(*launch, "IN_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(*launch, "PLACE_TYPE", operand_type(task, CLATCH_TOP_K_PLACES));
    define(*launch, "IS_LAST", params->merged_runs == 1);
    return CLATCH_OK;
}

static int64_t reserve_runs(struct recipe *recipe, int64_t rows, int64_t runs, int64_t pitch)
{
    return runs > 1 ? recipe_scratch(recipe, rows * runs * pitch * (int64_t)sizeof(uint64_t)) : 0;
}

static clatch_status add_merges(struct recipe *recipe, const clatch_task *task, sort_params params)
{
    const int64_t rows = task_batch_count(task);
    const int group = group_size(recipe, SORT_GROUP);
    while (params.runs > 1) {
        const int64_t merged_length =
            min_i64((int64_t)params.run_length * MERGE_WAYS, params.length);
        params.items = rows * params.runs * params.pitch;
        params.merged_runs = (uint32_t)ceil_div(params.runs, MERGE_WAYS);
        params.merged_pitch = (uint32_t)min_i64(params.k, merged_length);
        params.from_offset = params.to_offset;
        params.to_offset = reserve_runs(recipe, rows, params.merged_runs, params.merged_pitch);
        struct launch *launch;
        TRY(add_pass(recipe, &merge_kernel, task, &params, group, &launch));
        launch->groups = ceil_div(params.items, group);
        params.run_length = (uint32_t)merged_length;
        params.runs = params.merged_runs;
        params.pitch = params.merged_pitch;
    }
    return CLATCH_OK;
}

static clatch_status add_sort(struct recipe *recipe, const clatch_task *task, int64_t length,
                              int64_t k)
{
    const int64_t rows = task_batch_count(task);
    /* Half is left for what a compiler may add. */
    const int64_t fitting = recipe->device->local_bytes / (int64_t)(2 * sizeof(uint64_t));
    const int64_t room = min_i64(LONGEST_RUN, max_i64(2, fitting / 2 * 2));
    const int64_t run_length = length <= room ? length : min_i64(room, MERGED_RUN);
    const int group = group_size_with_local(recipe, SORT_GROUP, 1);
    sort_params params = {
        .length = (uint32_t)length,
        .k = (uint32_t)k,
        .run_length = (uint32_t)run_length,
        .runs = (uint32_t)ceil_div(length, run_length),
        .pitch = (uint32_t)min_i64(k, run_length),
        .share = (uint32_t)(recipe->lanes->is_serial ? run_length : SORT_GROUP),
        .wants_smallest = task->params.wants_smallest,
    };
    params.merged_runs = params.runs;
    params.to_offset = reserve_runs(recipe, rows, params.runs, params.pitch);
    struct launch *launch;
    TRY(add_pass(recipe, &sort_kernel, task, &params, group, &launch));
    define(launch, "ROOM", room);
    launch->groups = rows * params.runs * ceil_div(run_length, params.share);
    return add_merges(recipe, task, params);
}

clatch_status choose_top_k(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *x = &task->operands[CLATCH_OPERAND_IN];
    const int64_t length = inner_length(x, 0), k = inner_length(&task->operands[0], 0);
    const bool selects_well =
        length > LONGEST_RUN && k <= MOST_TO_SELECT &&
        (recipe->lanes->is_serial || task_batch_count(task) >= ROWS_TO_SELECT);
    /* Each of the few passes writes a standing for at most every element. */
    const bool sort_fits =
        dtype_bytes(x->dtype, 1) <= (int64_t)sizeof(uint32_t) &&
        (length <= LONGEST_RUN ||
         layout_count(x) <= slice_bytes(recipe) / (int64_t)(2 * sizeof(uint64_t)));
    return sort_fits && !selects_well ? add_sort(recipe, task, length, k)
                                      : choose_plain(recipe, task);
}

clatch_status add_sorted_rows(struct recipe *recipe, const clatch_operand *x, bool rises,
                              clatch_operand *values, clatch_operand *places)
{
    /* A graph may have resized it since the core looked. */
    if (inner_length(x, 0) > INT32_MAX)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "a row of 2^31 elements or more cannot be sorted");
    *values = scratch_like(recipe, x, x->dtype, 1, x->rank - 1);
    *places = scratch_like(recipe, x, CLATCH_I32, 1, x->rank - 1);
    clatch_task sort = {.kind = CLATCH_TASK_TOP_K,
                        .batch_rank = x->rank - 1,
                        .operand_count = CLATCH_TOP_K_PLACES + 1,
                        .params.wants_smallest = rises,
                        .operands = {*values, *x, *places}};
    for (int axis = 0; axis < sort.batch_rank; axis++)
        for (int place = 0; x->strides[axis] == 0 && place < sort.operand_count; place++)
            sort.operands[place].shape[axis] = 1;
    return choose_top_k(recipe, &sort);
}
