#include "core/graph/passes.h"

#include "base/numbers.h"
#include "core/graph/script.h"

/* Those that look for a map of one step come before the one that makes longer maps. An add between
 * a matmul and a norm goes to the matmul, where it saves a trip to memory. */
static const struct {
    clatch_task_kind consumer;
    int (*fuse)(struct recording *recording, int consumer, int place);
} passes[] = {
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
    {CLATCH_TASK_GATHER, fuse_route},
    {CLATCH_TASK_SOFTMAX, fuse_route_shares},
    {CLATCH_TASK_MAP, fuse_route_shares},
    {CLATCH_TASK_MAP, fuse_experts},
    {CLATCH_TASK_MAP, fuse_norm_weight},
    {CLATCH_TASK_RMS_NORM, fuse_norm_residual},
    {CLATCH_TASK_LAYER_NORM, fuse_norm_residual},
    {CLATCH_TASK_ROPE, fuse_norm_into_rope},
    {CLATCH_TASK_SCATTER, fuse_rope_scatter},
    /* An activation that is spelled out must be whole before a gate or a residual joins it. */
    {CLATCH_TASK_MAP, fuse_maps_of_one_source},
    {CLATCH_TASK_MAP, fuse_composed_activation},
    {CLATCH_TASK_MAP, fuse_gated_matmul},
    {CLATCH_TASK_MAP, fuse_maps},
    /* Again, now that a guard against NaN is one map. */
    {CLATCH_TASK_MATMUL, fuse_attention},
    {CLATCH_TASK_COPY, fuse_copy},
    {CLATCH_TASK_COPY, fuse_maps},
    /* This has no function. The passes after it work on normalised ops. */
    {0},
    {CLATCH_TASK_MATMUL, fuse_sibling_products},
    {CLATCH_TASK_MATMUL, fuse_norm_into_product},
};

_Static_assert(COUNT_OF(passes) <= 32, "a script has one bit for each pass");

static int try_pass(struct recording *recording, const struct script *script, size_t pass,
                    int index)
{
    const clatch_task *task = &recording->ops[index].task;
    if (task->kind != passes[pass].consumer ||
        (script && !recording->script && !(script->ops[index].passes >> pass & 1)))
        return NO_OP;
    int fused = NO_OP;
    for (int place = CLATCH_OPERAND_IN; fused == NO_OP && place < task->operand_count; place++)
        fused = passes[pass].fuse(recording, index, place);
    if (fused != NO_OP && recording->script)
        recording->script->ops[index].passes |= 1u << pass;
    return fused;
}

void run_passes(struct recording *recording, const struct script *script)
{
    for (size_t pass = 0; pass < COUNT_OF(passes); pass++)
        for (int index = 0; index < recording->op_count; index++) {
            if (!passes[pass].fuse && !op_is_removed(&recording->ops[index]))
                task_normalise(&recording->ops[index].task);
            for (int latest = index; passes[pass].fuse && latest != NO_OP;)
                latest = try_pass(recording, script, pass, latest);
        }
    narrow_temporaries(recording);
}
