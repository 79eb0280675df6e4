/* A copy between floats goes away if its producer can write that layout and type itself. */
#include "base/dtype.h"
#include "core/graph/passes.h"

/* Otherwise storing the result is a cast, and a second cast may round it in another way than one.
 */
static bool computes_in_f32(const clatch_task *task)
{
    if (task->kind == CLATCH_TASK_MAP)
        return task->params.map.steps[task->params.map.step_count - 1].dtype == CLATCH_F32;
    if (task->kind == CLATCH_TASK_REDUCE || task->kind == CLATCH_TASK_SCAN)
        return task->params.reduce.arithmetic == CLATCH_F32;
    const clatch_dtype input = task->operands[CLATCH_OPERAND_IN].dtype;
    return dtype_is_float(input) || dtype_is_quantised(input);
}

int fuse_copy(struct recording *recording, int consumer, int place)
{
    struct absorption absorption;
    if (!is_float_copy(&recording->ops[consumer]) ||
        !begin_absorption(recording, consumer, place, (clatch_task_kind)0, &absorption))
        return NO_OP;
    if (!task_has(&absorption.fused.task, ABSORBS_COPY) ||
        task_has(&absorption.fused.task, PICKS_ROWS))
        return NO_OP;
    const clatch_operand *operands = absorption.consumer.task.operands;
    if (operands[CLATCH_OPERAND_OUT].dtype != operands[place].dtype &&
        !computes_in_f32(&absorption.fused.task))
        return NO_OP;
    return end_absorption(recording, &absorption);
}
