/* Attention with dropout, and attention's gradients, as matrix products. The weights pass through
 * scratch memory: some heads at a time, or some queries of one. */
#include "opencl/ops/attention.h"

#include "common/training_params.h"

enum {
    LEAST_GROUP = 128,
    MOST_LANES = 256,
    KEYS_PER_LANE = 8,
    /* Two matrices of products in f32, and two of results. */
    BYTES_OF_A_WEIGHT = 4 * sizeof(float),
    VECTOR = 8,
    /* The operands of the kernel. */
    WEIGHTS = 0,
    PRODUCTS,
    MASK,
    NOISE,
    CHANGES,
    OF_PRODUCTS,
    OPERANDS,
};

static const struct kernel_family weights_kernel = {
    .name = "attention_weights",
    .sources = {"common/lanes.cl", "common/row.cl", "common/training_params.h", "common/dropout.cl",
                "attention_weights.cl"},
    .params_bytes = sizeof(attention_weights_params),
    .buffer_count = OPERANDS};

static bool has_gradient(const clatch_task *task)
{
    return task->kind == CLATCH_TASK_ATTENTION_GRADIENT;
}

static bool follows_queries(int place)
{
    return place != CLATCH_ATTENTION_K && place != CLATCH_ATTENTION_V &&
           place < CLATCH_ATTENTION_OF_K;
}

static clatch_dtype type_of_weights(const struct recipe *recipe, const clatch_task *task)
{
    const clatch_dtype type = task->operands[CLATCH_ATTENTION_V].dtype;
    bool is_shared = true;
    for (int place = CLATCH_OPERAND_IN; place <= CLATCH_ATTENTION_K; place++)
        is_shared &= task->operands[place].dtype == type;
    is_shared &= !has_gradient(task) || task->operands[CLATCH_ATTENTION_GRADIENT].dtype == type;
    return is_shared && tensor_cores_take(recipe, type) && has_targets(recipe, FAMILY_TILES)
               ? type
               : CLATCH_F32;
}

static clatch_operand turned(clatch_operand matrices)
{
    swap_last_axes(&matrices);
    return matrices;
}

/* out = alpha * a b^T + addend, which may be NULL. */
static clatch_status multiply(struct recipe *recipe, clatch_operand out, float alpha,
                              clatch_operand a, clatch_operand b, const clatch_operand *addend)
{
    const clatch_task product = {
        .kind = CLATCH_TASK_MATMUL,
        .batch_rank = out.rank - 2,
        .operand_count = (addend ? CLATCH_MATMUL_ADDEND : CLATCH_MATMUL_B) + 1,
        .params.matmul = {.alpha = alpha, .beta = 1},
        .operands = {out, a, b, {0}, addend ? *addend : (clatch_operand){0}}};
    const int64_t scratch_used = recipe->scratch_used;
    TRY(choose_matmul(recipe, &product));
    recipe->scratch_used = scratch_used;
    return CLATCH_OK;
}

static clatch_status add_weights(struct recipe *recipe, const clatch_task *rows,
                                 const clatch_attention_params *given, int64_t lead)
{
    const clatch_operand *weights = &rows->operands[WEIGHTS];
    const int64_t keys = inner_length(weights, 0),
                  wanted = min_i64(power_of_two_above(ceil_div(keys, KEYS_PER_LANE)), MOST_LANES);
    const int group = group_size_with_local(recipe, max_i64(LEAST_GROUP, wanted), sizeof(float));
    const attention_weights_params params = {
        inner_length(weights, 1),
        lead,
        {task_batch_count(rows), keys, (int32_t)min_i64(wanted, group), given->scale},
        given->least_kept,
        given->kept_gain};
    struct launch *launch;
    TRY(add_launch(recipe, &weights_kernel, rows, group, &launch));
    *(attention_weights_params *)launch_params(launch) = params;
    launch->groups = ceil_div(params.rows.rows, group / params.rows.lanes);
    define(launch, "WIDTH", 1);
    define(launch, "ADJACENT", false);
    define(launch, "FIXED_LANES", 0);
    define(launch, "OUT_TYPE", weights->dtype);
    define(launch, "MASK_TYPE", operand_type(rows, MASK));
    define(launch, "DROPS", task_operand(rows, NOISE) != NULL);
    define(launch, "HAS_GRADIENT", task_operand(rows, CHANGES) != NULL);
    return CLATCH_OK;
}

/* In a slice each head of keys has one of queries, whose first sees the keys up to `lead`. The
 * gradients by keys and values add to `earlier`, which may be NULL. */
static clatch_status add_slice(struct recipe *recipe, const clatch_task *slice, int64_t lead,
                               const clatch_operand *earlier)
{
    const clatch_operand *operands = slice->operands, q = operands[CLATCH_OPERAND_IN],
                         k = operands[CLATCH_ATTENTION_K], v = operands[CLATCH_ATTENTION_V];
    const clatch_dtype type = type_of_weights(recipe, slice);
    const float scale = slice->params.attention.scale;
    clatch_operand shape = q;
    shape.shape[q.rank - 1] = inner_length(&k, 1);
    clatch_task rows = {.batch_rank = q.rank - 1, .operand_count = OPERANDS};
    clatch_operand *made = rows.operands;
    made[WEIGHTS] = scratch_like(recipe, &shape, type, VECTOR, 0);
    made[PRODUCTS] = scratch_like(recipe, &shape, CLATCH_F32, VECTOR, 0);
    made[MASK] = operands[CLATCH_ATTENTION_MASK];
    made[NOISE] = operands[CLATCH_ATTENTION_NOISE];
    TRY(multiply(recipe, made[PRODUCTS], 1, q, k, NULL));
    if (!has_gradient(slice)) {
        TRY(add_weights(recipe, &rows, &slice->params.attention, lead));
        return multiply(recipe, operands[CLATCH_OPERAND_OUT], 1, made[WEIGHTS], turned(v), NULL);
    }
    const clatch_operand gradient = operands[CLATCH_ATTENTION_GRADIENT];
    made[CHANGES] = scratch_like(recipe, &shape, CLATCH_F32, VECTOR, 0);
    made[OF_PRODUCTS] = scratch_like(recipe, &shape, type, VECTOR, 0);
    TRY(multiply(recipe, made[CHANGES], 1, gradient, v, NULL));
    TRY(add_weights(recipe, &rows, &slice->params.attention, lead));
    TRY(multiply(recipe, operands[CLATCH_OPERAND_OUT], scale, made[OF_PRODUCTS], turned(k), NULL));
    TRY(multiply(recipe, operands[CLATCH_ATTENTION_OF_K], scale, turned(made[OF_PRODUCTS]),
                 turned(q), earlier));
    return multiply(recipe, operands[CLATCH_ATTENTION_OF_V], 1, turned(made[WEIGHTS]),
                    turned(gradient), earlier ? earlier + 1 : NULL);
}

/* One of the `sharers` heads of queries for each head of keys, and some of its queries. */
static clatch_task slice_of(const clatch_task *task, int64_t sharer, int64_t sharers, int64_t first,
                            int64_t count)
{
    clatch_task slice = *task;
    const int heads = task->batch_rank;
    for (int place = 0; place < task->operand_count; place++) {
        clatch_operand *operand = &slice.operands[place];
        if (!operand->memory || !follows_queries(place))
            continue;
        operand_narrow(operand, heads, sharer, operand->shape[heads] / sharers);
        operand->strides[heads] *= sharers;
        operand_narrow(operand, heads + 1, first, count);
    }
    return slice;
}

static clatch_status add_slices(struct recipe *recipe, const clatch_task *task, int64_t sharers,
                                int64_t most_queries)
{
    const int64_t queries = inner_length(&task->operands[CLATCH_OPERAND_IN], 1),
                  keys = inner_length(&task->operands[CLATCH_ATTENTION_K], 1),
                  runs = ceil_div(queries, most_queries), count = sharers * runs;
    const bool adds_up = has_gradient(task) && count > 1;
    clatch_operand sums[2];
    for (int i = 0; adds_up && i < 2; i++)
        sums[i] =
            scratch_like(recipe, &task->operands[CLATCH_ATTENTION_OF_K + i], CLATCH_F32, 1, 0);
    const int64_t scratch_used = recipe->scratch_used;
    for (int64_t number = 0; number < count; number++) {
        const int64_t first = number % runs * most_queries;
        clatch_task slice =
            slice_of(task, number / runs, sharers, first, min_i64(most_queries, queries - first));
        for (int i = 0; adds_up && number < count - 1 && i < 2; i++)
            slice.operands[CLATCH_ATTENTION_OF_K + i] = sums[i];
        recipe->scratch_used = scratch_used;
        TRY(add_slice(recipe, &slice, task->params.attention.causal ? keys - queries + first : keys,
                      adds_up && number > 0 ? sums : NULL));
    }
    return CLATCH_OK;
}

/* Some positions along `axis`, from number `part` on, and one along each axis before it. */
static clatch_task part_of(const clatch_task *task, int axis, int64_t part, int64_t step,
                           int64_t sharers)
{
    clatch_task narrowed = *task;
    for (; axis >= 0; axis--, step = 1) {
        const int64_t length = task->operands[CLATCH_ATTENTION_K].shape[axis],
                      parts = ceil_div(length, step), first = part % parts * step;
        part /= parts;
        for (int place = 0; place < task->operand_count; place++) {
            const int64_t unit = axis == task->batch_rank && follows_queries(place) ? sharers : 1;
            if (task_operand(task, place))
                operand_narrow(&narrowed.operands[place], axis, first * unit,
                               min_i64(step, length - first) * unit);
        }
    }
    return narrowed;
}

clatch_status choose_attention_products(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *q = &task->operands[CLATCH_OPERAND_IN],
                         *k = &task->operands[CLATCH_ATTENTION_K];
    const int64_t sharers = inner_length(q, 2) / inner_length(k, 2),
                  row_bytes = round_up(inner_length(k, 1), VECTOR) * BYTES_OF_A_WEIGHT,
                  most_queries = max_i64(1, slice_bytes(recipe) / row_bytes);
    /* The outermost axis of which a part has several positions, or else the heads. */
    int axis = task->batch_rank;
    int64_t step = max_i64(1, most_queries / inner_length(q, 1));
    for (; axis > 0 && step >= k->shape[axis]; axis--)
        step /= k->shape[axis];
    const int64_t parts = operand_span(k, 0, axis) * ceil_div(k->shape[axis], step),
                  scratch_used = recipe->scratch_used;
    for (int64_t part = 0; part < parts; part++) {
        const clatch_task narrowed = part_of(task, axis, part, step, sharers);
        recipe->scratch_used = scratch_used;
        TRY(add_slices(recipe, &narrowed, sharers, most_queries));
    }
    return CLATCH_OK;
}

clatch_status choose_trained_attention(struct recipe *recipe, const clatch_task *task)
{
    return choose_target(recipe, FAMILY_TRAINED_ATTENTION, task);
}
