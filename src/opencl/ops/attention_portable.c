/* Attention on any device. */
#include "opencl/ops/attention.h"

static const struct kernel_family attention_kernel = {
    .name = "attention",
    .sources = {SPLIT_ATTENTION_SOURCES, "attention.cl"},
    .params_bytes = sizeof(attention_params),
    .buffer_count = ATTENTION_BUFFERS};

static int load_width(const clatch_operand *cache)
{
    return dtype_is_quantised(cache->dtype) || has_row_vectors(cache, 8) ? 8 : 1;
}

/* Whether the kernel's local arrays fit. */
static bool fits(const struct recipe *recipe, const attention_params *params, int64_t group,
                 int64_t rows, int64_t width)
{
    const int64_t floats =
        rows * (params->key_size + group) + group + round_up(params->value_size, group * width);
    return dtype_bytes(CLATCH_F32, floats) <= recipe->device->local_bytes;
}

static clatch_status add_pass(struct recipe *recipe, const clatch_task *task)
{
    const attention_params params = attention_params_of(task);
    const bool simd = recipe->lanes->is_serial;
    const int width = load_width(&task->operands[CLATCH_ATTENTION_V]);
    int group = simd ? 1 : group_size(recipe, params.keys <= 256 ? 256 : 128);
    while (group > 0 && !fits(recipe, &params, group, 1, width))
        group /= 2;
    if (group == 0)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the heads do not fit the device's local memory");
    const int64_t units = core_count(recipe->device), rounds = ceil_div(params.keys, group);
    const int64_t shared_rows = params.queries * params.heads_per_kv;
    struct split_plan plan = {.group = group, .rows = 1, .column_slices = 1, .round_keys = group};
    /* Rows that share a group share its loads, but a short cache needs every group it can get. */
    if (!simd && split_tile_count(task, &plan) * rounds > 2 * units)
        plan.rows = shared_rows >= 64 && traits_of(recipe->device)->has_255_registers ? 8
                    : shared_rows >= 3                                                ? 4
                                                                                      : 1;
    while (plan.rows > 1 && !fits(recipe, &params, group, plan.rows, width))
        plan.rows /= 2;
    const int64_t tiles = split_tile_count(task, &plan);
    plan.wanted_splits = simd || tiles >= units ? 1 : 4 * units / tiles;

    struct launch *launch;
    TRY(add_split_attention(recipe, &attention_kernel, task, &plan, &launch));
    define(launch, "KEY_WIDTH", load_width(&task->operands[CLATCH_ATTENTION_K]));
    define(launch, "WIDTH", width);
    define(launch, "COLUMN_LANES", min_i64(group, power_of_two_above(params.value_size / width)));
    return CLATCH_OK;
}

clatch_status choose_attention_portable(struct recipe *recipe, const clatch_task *task)
{
    return add_attention_passes(recipe, task, add_pass, CLATCH_F32);
}
