/* An f32 temporary that every reader may round to 16 bits is written that way in the first place,
 * so that tensor cores need no kernel to cast it. */
#include "base/dtype.h"
#include "core/graph/passes.h"

enum {
    /* Up to this many rows, kernels take f32 as it is. */
    FEW_ROWS = 8
};

static bool writes_any_float(const struct op *op)
{
    switch (op->task.kind) {
    case CLATCH_TASK_MAP:
    case CLATCH_TASK_RMS_NORM:
    case CLATCH_TASK_LAYER_NORM:
    case CLATCH_TASK_CONV:
    case CLATCH_TASK_POOL:
    case CLATCH_TASK_ROPE:
    case CLATCH_TASK_ATTENTION:
        return true;
    case CLATCH_TASK_MATMUL:
        return op->storages[CLATCH_MATMUL_UP];
    default:
        return false;
    }
}

/* The type in which a task would like its first input. */
static clatch_dtype wanted_input_type(const clatch_task *task)
{
    if (task->kind == CLATCH_TASK_CONV && task->params.conv.precision == CLATCH_PRECISION_NARROW)
        return task->operands[CLATCH_CONV_FILTERS].dtype;
    clatch_dtype partner = CLATCH_F32;
    if (task->kind == CLATCH_TASK_MATMUL &&
        task->params.matmul.precision == CLATCH_PRECISION_NARROW)
        partner = task->operands[CLATCH_MATMUL_B].dtype;
    else if (task->kind == CLATCH_TASK_ATTENTION &&
             task->params.attention.precision == CLATCH_PRECISION_NARROW)
        partner = task->operands[CLATCH_ATTENTION_K].dtype;
    if (partner == CLATCH_F32 || inner_length(&task->operands[CLATCH_OPERAND_IN], 1) <= FEW_ROWS)
        return CLATCH_F32;
    return dtype_is_quantised(partner) ? CLATCH_F16 : partner;
}

static void consider_use(struct temporary *temporary, const struct op *op, int place)
{
    const bool is_f32 = op->task.operands[place].dtype == CLATCH_F32;
    if (is_f32 && place == CLATCH_OPERAND_OUT && writes_any_float(op))
        return;
    const clatch_dtype wanted =
        is_f32 && place == CLATCH_OPERAND_IN ? wanted_input_type(&op->task) : CLATCH_F32;
    temporary->narrowed =
        !temporary->narrowed || temporary->narrowed == wanted ? wanted : CLATCH_F32;
}

static bool is_narrowed(const struct temporary *temporary)
{
    return temporary && temporary->narrowed && temporary->narrowed != CLATCH_F32;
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
            temporary->bytes = temporary->storage->bytes / 2;
        }
    }
}
