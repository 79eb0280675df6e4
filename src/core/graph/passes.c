#include "core/graph/passes.h"

#include "base/numbers.h"
#include "core/task/normalise.h"

struct pass {
    clatch_task_kind consumer;
    int (*fuse)(struct recording *recording, int consumer, int place);
};

/* Those that look for a map of one step come before the one that makes longer maps. An add between
 * a matmul and a norm goes to the matmul, where it saves a trip to memory. */
static const struct pass passes[] = {
    {CLATCH_TASK_CONV, rewrite_pointwise_conv},
    {CLATCH_TASK_MAP, fuse_copy_into_map},
    {CLATCH_TASK_MAP, fuse_composed_norm},
    {CLATCH_TASK_RMS_NORM, fuse_centred_norm},
    {CLATCH_TASK_SOFTMAX, fuse_softmax_prologue},
    {CLATCH_TASK_MATMUL, fuse_scale_into_matmul},
    {CLATCH_TASK_MATMUL, fuse_attention},
    {CLATCH_TASK_MAP, fuse_matmul_epilogue},
    {CLATCH_TASK_MAP, fuse_conv_epilogue},
    {CLATCH_TASK_MAP, fuse_gated_matmul},
    {CLATCH_TASK_MAP, fuse_norm_weight},
    {CLATCH_TASK_RMS_NORM, fuse_norm_residual},
    {CLATCH_TASK_LAYER_NORM, fuse_norm_residual},
    {CLATCH_TASK_SCATTER, fuse_rope_scatter},
    {CLATCH_TASK_MAP, fuse_maps},
    /* Again, now that a guard against NaN is one map. */
    {CLATCH_TASK_MATMUL, fuse_attention},
    {CLATCH_TASK_MAP, fuse_composed_activation},
    {CLATCH_TASK_COPY, fuse_copy},
    {CLATCH_TASK_COPY, fuse_maps},
};

static const struct pass passes_on_normalised_ops[] = {
    {CLATCH_TASK_MATMUL, fuse_sibling_products},
    {CLATCH_TASK_MATMUL, fuse_norm_into_product},
};

static int fuse_any_input(struct recording *recording, const struct pass *pass, int index)
{
    const clatch_task *task = &recording->ops[index].task;
    if (task->kind != pass->consumer)
        return NO_OP;
    int fused = NO_OP;
    for (int place = CLATCH_OPERAND_IN; fused == NO_OP && place < task->operand_count; place++)
        fused = pass->fuse(recording, index, place);
    return fused;
}

static void run_each(struct recording *recording, const struct pass *list, size_t count)
{
    for (size_t pass = 0; pass < count; pass++)
        for (int index = 0; index < recording->op_count; index++)
            for (int latest = index; latest != NO_OP;)
                latest = fuse_any_input(recording, &list[pass], latest);
}

void run_passes(struct recording *recording)
{
    run_each(recording, passes, COUNT_OF(passes));
    for (int index = 0; index < recording->op_count; index++)
        if (!op_is_removed(&recording->ops[index]))
            task_normalise(&recording->ops[index].task);
    run_each(recording, passes_on_normalised_ops, COUNT_OF(passes_on_normalised_ops));
    narrow_temporaries(recording);
}
