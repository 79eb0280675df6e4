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
    /* This has no function. The passes after it work on normalised ops. */
    {0},
    {CLATCH_TASK_MATMUL, fuse_sibling_products},
    {CLATCH_TASK_MATMUL, fuse_norm_into_product},
};

static int fuse_any_input(struct recording *recording, const struct pass *pass, int index)
{
    const clatch_task *task = &recording->ops[index].task;
    if (!pass->fuse || task->kind != pass->consumer)
        return NO_OP;
    int fused = NO_OP;
    for (int place = CLATCH_OPERAND_IN; fused == NO_OP && place < task->operand_count; place++)
        fused = pass->fuse(recording, index, place);
    return fused;
}

static void prepare_for(struct recording *recording, int pass)
{
    for (int index = 0; !passes[pass].fuse && index < recording->op_count; index++)
        if (!op_is_removed(&recording->ops[index]))
            task_normalise(&recording->ops[index].task);
}

/* A fusion for which the list has no room is only not repeated. */
static int fuse_and_list(struct recording *recording, int pass, int index, struct fusions *made)
{
    const int fused = fuse_any_input(recording, &passes[pass], index);
    if (fused != NO_OP && made &&
        array_reserve(&made->items, sizeof *made->items, made->count + 1, &made->capacity) ==
            CLATCH_OK)
        made->items[made->count++] = (struct fusion){pass, index};
    return fused;
}

void run_passes(struct recording *recording, struct fusions *made)
{
    for (int pass = 0; pass < (int)COUNT_OF(passes); pass++) {
        prepare_for(recording, pass);
        for (int index = 0; index < recording->op_count; index++)
            for (int latest = index; latest != NO_OP;)
                latest = fuse_and_list(recording, pass, latest, made);
    }
    narrow_temporaries(recording);
}

void repeat_passes(struct recording *recording, const struct fusions *known)
{
    for (int pass = 0, at = 0; pass < (int)COUNT_OF(passes); pass++) {
        prepare_for(recording, pass);
        for (; at < known->count && known->items[at].pass == pass; at++)
            fuse_any_input(recording, &passes[pass], known->items[at].consumer);
    }
    narrow_temporaries(recording);
}
