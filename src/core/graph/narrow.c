/* An f32 temporary that the device would cast to 16 bits for every reader is written that way in
 * the first place, if that cannot cost its range. */
#include "core/context/device.h"
#include "core/graph/passes.h"

/* Attention gives means of its values. */
static bool stays_within_f16(const struct op *op)
{
    return op->task.kind == CLATCH_TASK_ATTENTION &&
           op->task.operands[CLATCH_ATTENTION_V].dtype == CLATCH_F16;
}

static void consider_use(struct temporary *temporary, const struct op *op, int place)
{
    const bool is_f32 = op->task.operands[place].dtype == CLATCH_F32;
    if (is_f32 && place == CLATCH_OPERAND_OUT && task_has(&op->task, NARROWS)) {
        temporary->may_pass_f16 |= !stays_within_f16(op);
        return;
    }
    const clatch_dtype wanted = is_f32 && place == CLATCH_OPERAND_IN
                                    ? device_input_type(temporary->storage->device, &op->task)
                                    : CLATCH_F32;
    temporary->narrowed =
        !temporary->narrowed || temporary->narrowed == wanted ? wanted : CLATCH_F32;
}

static bool is_narrowed(const struct temporary *temporary)
{
    return temporary && (temporary->narrowed == CLATCH_BF16 ||
                         (temporary->narrowed == CLATCH_F16 && !temporary->may_pass_f16));
}

void narrow_temporaries(struct recording *recording)
{
    struct op *const end = recording->ops + recording->op_count;
    for (const struct op *op = recording->ops; op < end; op++)
        for (int place = 0; place < op->task.operand_count; place++)
            if (temporary_at(recording, op, place))
                consider_use(temporary_at(recording, op, place), op, place);
    for (struct op *op = recording->ops; op < end; op++) {
        for (int place = 0; place < op->task.operand_count; place++) {
            struct temporary *temporary = temporary_at(recording, op, place);
            if (!is_narrowed(temporary))
                continue;
            op->task.operands[place].dtype = temporary->narrowed;
            op->task.operands[place].byte_offset /= 2;
        }
    }
    for (int index = 0; index < recording->temporary_count; index++)
        if (is_narrowed(&recording->temporaries[index]))
            recording->temporaries[index].bytes /= 2;
}
