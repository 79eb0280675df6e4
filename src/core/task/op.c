#include "core/task/op.h"

#include "base/dtype.h"
#include "core/tensor/footprint.h"

const char *task_kind_name(clatch_task_kind kind)
{
    static const char *const names[] = {
        [CLATCH_TASK_MAP] = "map",
        [CLATCH_TASK_FILL] = "fill",
        [CLATCH_TASK_COPY] = "copy",
        [CLATCH_TASK_REDUCE] = "reduce",
        [CLATCH_TASK_RMS_NORM] = "rms_norm",
        [CLATCH_TASK_SOFTMAX] = "softmax",
        [CLATCH_TASK_ROPE] = "rope",
        [CLATCH_TASK_GATHER] = "gather",
        [CLATCH_TASK_SCATTER] = "scatter",
        [CLATCH_TASK_MATMUL] = "matmul",
        [CLATCH_TASK_ATTENTION] = "attention",
        [CLATCH_TASK_LAYER_NORM] = "layer_norm",
        [CLATCH_TASK_SCAN] = "scan",
        [CLATCH_TASK_CONV] = "conv",
        [CLATCH_TASK_POOL] = "pool",
    };
    return names[kind];
}

bool op_same_view(const struct op *a, int a_place, const struct op *b, int b_place)
{
    return a->storages[a_place] == b->storages[b_place] &&
           layout_equal(&a->task.operands[a_place], &b->task.operands[b_place]);
}

/* What to add to an offset in `from` to make it one in `to`. */
static int64_t distance(const struct storage *to, const struct storage *from)
{
    return (int64_t)(from->origin - to->origin);
}

bool op_may_overlap(const struct op *a, int a_place, const struct op *b, int b_place)
{
    if (!storages_may_meet(a->storages[a_place], b->storages[b_place]))
        return false;
    struct footprint first, second;
    footprint_of_operand(&a->task, a_place, &first);
    footprint_of_operand(&b->task, b_place, &second);
    const int64_t shift = distance(a->storages[a_place], b->storages[b_place]);
    second.start += shift;
    second.end += shift;
    return footprints_may_overlap(&first, &second);
}

void op_unite_aliases(struct op *op)
{
    struct storage *storage = op->storages[CLATCH_OPERAND_OUT];
    const clatch_operand *out = &op->task.operands[CLATCH_OPERAND_OUT];
    for (int place = CLATCH_OPERAND_IN; place < op->task.operand_count; place++) {
        if (op->storages[place] == storage || !storages_may_meet(op->storages[place], storage))
            continue;
        clatch_operand moved = op->task.operands[place];
        moved.byte_offset += distance(storage, op->storages[place]);
        if (layout_equal(&moved, out))
            *op_add_operand(op, place, storage) = *out;
    }
}

static bool works_in_place_on(const clatch_task *task, int place)
{
    switch (task->kind) {
    case CLATCH_TASK_MAP:
    case CLATCH_TASK_COPY:
        return true;
    case CLATCH_TASK_RMS_NORM:
    case CLATCH_TASK_LAYER_NORM:
        return place == CLATCH_OPERAND_IN || place == CLATCH_NORM_RESIDUAL;
    case CLATCH_TASK_SOFTMAX:
    case CLATCH_TASK_SCAN:
        return place == CLATCH_OPERAND_IN;
    case CLATCH_TASK_ROPE:
        return place == CLATCH_OPERAND_IN && !task_operand(task, CLATCH_ROPE_INDICES);
    case CLATCH_TASK_MATMUL:
        return place == CLATCH_MATMUL_ADDEND;
    default:
        return false;
    }
}

static int find_overlap_with(const struct op *op, int output)
{
    for (int place = 0; place < op->task.operand_count; place++) {
        if (place == output || !storages_may_meet(op->storages[place], op->storages[output]))
            continue;
        if (works_in_place_on(&op->task, place) && op_same_view(op, output, op, place))
            continue;
        if (op_may_overlap(op, output, op, place))
            return place;
    }
    return -1;
}

int op_find_forbidden_overlap(const struct op *op)
{
    const int place = find_overlap_with(op, CLATCH_OPERAND_OUT);
    const bool has_sum = task_writes(&op->task, CLATCH_NORM_SUM) && op->storages[CLATCH_NORM_SUM];
    return place < 0 && has_sum ? find_overlap_with(op, CLATCH_NORM_SUM) : place;
}

void op_move_blocks_as_bytes(struct op *op)
{
    if (dtype_is_quantised(op->task.operands[CLATCH_OPERAND_OUT].dtype)) {
        layout_as_bytes(&op->task.operands[CLATCH_OPERAND_OUT]);
        layout_as_bytes(&op->task.operands[CLATCH_OPERAND_IN]);
    }
}
