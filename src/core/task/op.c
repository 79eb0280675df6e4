#include "core/task/op.h"

#include "backend/footprint.h"
#include "base/dtype.h"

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

/* The elements of a block share its bytes, which only these kinds write together. */
static bool overlaps_itself(const struct op *op, int output)
{
    return op->storages[output] && dtype_is_quantised(op->task.operands[output].dtype) &&
           op->task.kind != CLATCH_TASK_COPY && op->task.kind != CLATCH_TASK_SCATTER;
}

static bool have_same_letters(const struct operand_rule *rules, int a, int b)
{
    enum {
        CASE_BIT = 'a' - 'A'
    };
    const char *first = rules[a].axes, *second = rules[b].axes;
    while (*first && (*first | CASE_BIT) == (*second | CASE_BIT))
        first++, second++;
    return !*first && !*second;
}

static bool overlap_is_forbidden(const struct op *op, int output, int other)
{
    if (other == output)
        return overlaps_itself(op, output);
    if (!storages_may_meet(op->storages[other], op->storages[output]))
        return false;
    const bool is_in_place = operand_has(&op->task, other, IN_PLACE) &&
                             !task_has(&op->task, PICKS_ROWS) &&
                             op_same_view(op, output, op, other) &&
                             have_same_letters(task_kinds[op->task.kind].operands, output, other);
    return !is_in_place && op_may_overlap(op, output, op, other);
}

bool op_find_forbidden_overlap(const struct op *op, int *output, int *other)
{
    const int count = op->task.operand_count;
    for (*output = 0; *output < count; ++*output)
        for (*other = 0; operand_has(&op->task, *output, IS_WRITTEN) && *other < count; ++*other)
            if (overlap_is_forbidden(op, *output, *other))
                return true;
    return false;
}

void op_move_blocks_as_bytes(struct op *op)
{
    const clatch_dtype dtype = op->task.operands[CLATCH_OPERAND_OUT].dtype;
    if (dtype_is_quantised(dtype) && dtype == op->task.operands[CLATCH_OPERAND_IN].dtype) {
        layout_as_bytes(&op->task.operands[CLATCH_OPERAND_OUT]);
        layout_as_bytes(&op->task.operands[CLATCH_OPERAND_IN]);
    }
}

void op_take_part(struct op *op, clatch_part part)
{
    clatch_task *task = &op->task;
    bool reads_parts = false;
    for (int place = 0; place < task->operand_count; place++)
        if (op->storages[place] && dtype_is_complex(task->operands[place].dtype)) {
            layout_take_part(&task->operands[place], part);
            reads_parts |= place != CLATCH_OPERAND_OUT;
        }
    if (part == CLATCH_PART_IMAGINARY && task->kind == CLATCH_TASK_PAD)
        task->params.pad.constant = 0;
    if (part == CLATCH_PART_REAL || reads_parts)
        return;
    while (task->operand_count > CLATCH_OPERAND_IN)
        op->storages[--task->operand_count] = NULL;
    task->kind = CLATCH_TASK_FILL;
    task->batch_rank = task->operands[CLATCH_OPERAND_OUT].rank;
    task->params.fill_bits = 0;
}
