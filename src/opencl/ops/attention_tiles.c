/* Attention for prompts on mma.sync. */
#include "opencl/ops/attention.h"

enum {
    GROUP = 128,
    TILE_QUERIES = GROUP / 32 * 16,
    /* A lane's queries and sums fill its registers with a head of this size, or with two tiles of
     * half the size. */
    LONGEST_HEAD = 256,
    /* For each compute unit. With fewer, pairs would spread unevenly. */
    TILES_TO_PAIR = 16,
};

static const struct kernel_family tiles_kernel = {
    .name = "attention_tiles",
    .sources = {PROMPT_ATTENTION_SOURCES, "nvidia/mma.cl", "nvidia/row_tiles.cl",
                "nvidia/attention_tiles.cl"},
    .params_bytes = sizeof(attention_params),
    .buffer_count = ATTENTION_BUFFERS};

bool attention_tiles_accepts(const struct recipe *recipe, const clatch_task *task)
{
    const attention_params params = attention_params_of(task);
    return max_i64(params.key_size, params.value_size) <= LONGEST_HEAD &&
           recipe->group_limit >= GROUP && is_prompt_for_tensor_cores(recipe, task);
}

clatch_status choose_attention_tiles(struct recipe *recipe, const clatch_task *task)
{
    attention_params params = attention_params_of(task);
    const int64_t heads = task_batch_count(task) * params.heads;
    const int64_t longest = round_up(max_i64(params.key_size, params.value_size), 16);
    /* Two tiles share each load of the keys, but leave no registers for a mask. */
    const bool takes_two =
        2 * longest <= LONGEST_HEAD && 4 * longest > LONGEST_HEAD &&
        !task_operand(task, CLATCH_ATTENTION_MASK) &&
        heads * params.queries >=
            TILES_TO_PAIR * TILE_QUERIES * (int64_t)recipe->device->info.compute_units;
    const int64_t tiles = takes_two ? 2 : 1;
    const int64_t keys = 2 * tiles * longest <= LONGEST_HEAD ? 64 : 32;
    params.groups = (int32_t)ceil_div(params.queries, tiles * TILE_QUERIES);

    struct launch *launch;
    TRY(add_prompt_launch(recipe, &tiles_kernel, task, &params, GROUP, &launch));
    launch->groups = heads * params.groups;
    define(launch, "SPLIT", false);
    define(launch, "TILES", tiles);
    define(launch, "KEY_SIZE", round_up(params.key_size, 16));
    define(launch, "COLUMNS", round_up(params.value_size, 16));
    define(launch, "KEYS", keys);
    return CLATCH_OK;
}
