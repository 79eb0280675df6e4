/* Attention with dropout, and attention's gradients, on mma.sync. The gradients take a pass that
 * owns the queries and one that owns the keys, so that no two groups add to one output. */
#include "opencl/ops/attention.h"
#include "opencl/ops/reduce.h"

#include "common/training_params.h"

enum {
    /* A warp for each 16 rows of a tile. */
    GROUP = 2 * MASK_TILE,
    /* A lane's rows and sums fill its registers with a head of this size. */
    LONGEST_HEAD = 128,
    VECTOR = 8,
    RECORD_FLOATS = sizeof(query_record) / sizeof(float),
    /* The operands of the kernel. */
    MASK = 4,
    SECOND_OUT = 6,
    SCRATCH_BUFFER,
};

static const struct kernel_family passes_kernel = {
    .name = "attention_passes",
    .sources = {"common/training_params.h", "common/dropout.cl", "nvidia/mma.cl",
                "nvidia/row_tiles.cl", "nvidia/attention_passes.cl"},
    .params_bytes = sizeof(attention_passes_params),
    .buffer_count = SCRATCH_BUFFER + 1};
static const struct kernel_family mask_tiles_kernel = {
    .name = "mask_tiles",
    .sources = {"common/lanes.cl", "common/training_params.h", "nvidia/mask_tiles.cl"},
    .params_bytes = sizeof(attention_passes_params),
    .buffer_count = 2};

static bool is_multiplied(int place)
{
    return (place >= CLATCH_OPERAND_IN && place <= CLATCH_ATTENTION_V) ||
           place == CLATCH_ATTENTION_GRADIENT;
}

bool attention_passes_accept(const struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *q = &task->operands[CLATCH_OPERAND_IN],
                         *v = &task->operands[CLATCH_ATTENTION_V];
    const int64_t key_size = inner_length(q, 0), value_size = inner_length(v, 0);
    bool suits = tensor_cores_take(recipe, q->dtype) && recipe->group_limit >= GROUP &&
                 key_size <= LONGEST_HEAD && (key_size | value_size) % VECTOR == 0 &&
                 round_up(key_size, 16) == round_up(value_size, 16) &&
                 inner_length(q, 2) + inner_length(q, 1) + inner_length(v, 1) < INT32_MAX / 4 &&
                 ceil_div(inner_length(q, 1), MASK_TILE) * ceil_div(inner_length(v, 1), MASK_TILE) <
                     INT32_MAX;
    for (int place = 0; place < task->operand_count; place++)
        if (operand_has(task, place, IS_WRITTEN))
            suits &= has_row_vectors(&task->operands[place], 2);
        else if (is_multiplied(place))
            suits &= task->operands[place].dtype == q->dtype;
    return suits;
}

/* Axes along which the mask repeats share their tiles, if the kernel can tell. */
static clatch_status add_mask_tiles(struct recipe *recipe, const clatch_task *task,
                                    attention_passes_params *params)
{
    clatch_operand mask = task->operands[CLATCH_ATTENTION_MASK];
    const int heads = task->batch_rank;
    bool varies_in_batch = false;
    for (int axis = 0; axis < heads; axis++)
        varies_in_batch |= mask.strides[axis] != 0;
    for (int axis = 0; axis <= heads; axis++)
        if (axis < heads ? !varies_in_batch : mask.strides[axis] == 0)
            mask.shape[axis] = 1;
    const int64_t per_head =
                      ceil_div(params->queries, MASK_TILE) * ceil_div(params->keys, MASK_TILE),
                  count = operand_span(&mask, 0, heads + 1) * per_head;
    clatch_operand tiles = mask;
    tiles.memory = scratch_memory;
    tiles.byte_offset = params->tiles_offset = recipe_scratch(recipe, count);
    params->tiles_head_step = mask.shape[heads] > 1 ? per_head : 0;
    params->tiles_batch_step = varies_in_batch ? mask.shape[heads] * per_head : 0;

    const clatch_task survey = {
        .batch_rank = heads + 1, .operand_count = 2, .operands = {tiles, mask}};
    struct launch *launch;
    TRY(add_launch(recipe, &mask_tiles_kernel, &survey, GROUP, &launch));
    *(attention_passes_params *)launch_params(launch) = *params;
    launch->groups = count;
    define(launch, "MASK_TYPE", mask.dtype);
    return CLATCH_OK;
}

/* Fills in all but the peaks and the totals. */
static clatch_status add_records(struct recipe *recipe, const clatch_task *task,
                                 attention_passes_params *params)
{
    clatch_operand records = task->operands[CLATCH_OPERAND_IN];
    records.shape[records.rank - 1] = RECORD_FLOATS;
    records = scratch_like(recipe, &records, CLATCH_F32, 1, 0);
    records.rank--;
    params->records_offset = records.byte_offset;
    records.byte_offset = params->records_offset + (int64_t)offsetof(query_record, noise);
    if (task_operand(task, CLATCH_ATTENTION_NOISE))
        TRY(add_copy(recipe, &records, &task->operands[CLATCH_ATTENTION_NOISE]));
    records.byte_offset = params->records_offset + (int64_t)offsetof(query_record, mean);
    return task->kind == CLATCH_TASK_ATTENTION_GRADIENT
               ? add_sums(recipe, &records, &task->operands[CLATCH_ATTENTION_GRADIENT],
                          &task->operands[CLATCH_ATTENTION_RESULT])
               : CLATCH_OK;
}

static clatch_status add_pass(struct recipe *recipe, const clatch_task *task, int pass,
                              attention_passes_params params)
{
    enum {
        Q = CLATCH_OPERAND_IN,
        K = CLATCH_ATTENTION_K,
        V = CLATCH_ATTENTION_V,
        ABSENT = CLATCH_TASK_MAX_OPERANDS
    };
    static const int places[][MAX_OPERANDS] = {
        [PASS_FORWARD] = {0, Q, K, V, CLATCH_ATTENTION_MASK, ABSENT, ABSENT},
        [PASS_QUERIES] = {0, Q, K, V, CLATCH_ATTENTION_MASK, CLATCH_ATTENTION_GRADIENT, ABSENT},
        [PASS_KEYS] = {CLATCH_ATTENTION_OF_K, K, Q, CLATCH_ATTENTION_GRADIENT,
                       CLATCH_ATTENTION_MASK, V, CLATCH_ATTENTION_OF_V}};
    clatch_task launched = {.batch_rank = task->batch_rank, .operand_count = MAX_OPERANDS};
    for (int place = 0; place < MAX_OPERANDS; place++)
        if (task_operand(task, places[pass][place]))
            launched.operands[place] = task->operands[places[pass][place]];
    if (pass == PASS_KEYS && task_operand(&launched, MASK))
        swap_last_axes(&launched.operands[MASK]);
    const clatch_operand *out = &launched.operands[CLATCH_OPERAND_OUT];
    const int64_t size = round_up(params.key_size, 16);
    params.groups = (int32_t)ceil_div(inner_length(out, 1), MASK_TILE);

    struct launch *launch;
    TRY(add_launch(recipe, &passes_kernel, &launched, GROUP, &launch));
    *(attention_passes_params *)launch_params(launch) = params;
    launch->buffers[SCRATCH_BUFFER] = scratch_memory;
    launch->groups = operand_span(out, 0, out->rank - 2) * params.groups;
    define(launch, "PASS", pass);
    define(launch, "TILES", 1);
    define(launch, "KEY_SIZE", size);
    define(launch, "COLUMNS", size);
    /* Longer steps would take the registers or the local memory of another group. */
    define(launch, "KEYS", 2 * size <= LONGEST_HEAD && pass != PASS_KEYS ? 64 : 32);
    define(launch, "MMA_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(launch, "OUT_TYPE", out->dtype);
    define(launch, "SECOND_TYPE", operand_type(&launched, SECOND_OUT));
    define(launch, "MASK_TYPE", operand_type(&launched, MASK));
    define(launch, "DROPS", task_operand(task, CLATCH_ATTENTION_NOISE) != NULL);
    return CLATCH_OK;
}

clatch_status choose_attention_passes(struct recipe *recipe, const clatch_task *task)
{
    clatch_task ready = *task;
    for (int place = 0; place < task->operand_count; place++)
        if (is_multiplied(place) && !has_row_vectors(&ready.operands[place], VECTOR))
            TRY(repack(recipe, &ready.operands[place], ready.operands[place].dtype));
    const clatch_operand *q = &task->operands[CLATCH_OPERAND_IN],
                         *v = &task->operands[CLATCH_ATTENTION_V];
    const clatch_attention_params *given = &task->params.attention;
    attention_passes_params params = {.queries = (int32_t)inner_length(q, 1),
                                      .keys = (int32_t)inner_length(v, 1),
                                      .heads = (int32_t)inner_length(q, 2),
                                      .heads_per_kv =
                                          (int32_t)(inner_length(q, 2) / inner_length(v, 2)),
                                      .key_size = (int32_t)inner_length(q, 0),
                                      .value_size = (int32_t)inner_length(v, 0),
                                      .scale = given->scale,
                                      .kept_gain = given->kept_gain,
                                      .least_kept = given->least_kept};
    params.lead = given->causal ? params.keys - params.queries : params.keys;
    if (task_operand(task, CLATCH_ATTENTION_MASK))
        TRY(add_mask_tiles(recipe, &ready, &params));
    TRY(add_records(recipe, &ready, &params));
    if (task->kind == CLATCH_TASK_DROPOUT_ATTENTION)
        return add_pass(recipe, &ready, PASS_FORWARD, params);
    TRY(add_pass(recipe, &ready, PASS_QUERIES, params));
    return add_pass(recipe, &ready, PASS_KEYS, params);
}
