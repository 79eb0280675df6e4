#include "cpu/panels.h"

#include <string.h>

enum {
    PANEL_ELEMENTS = 16 * TILE,
    /* Of a square panel. */
    PANEL_SIDE = 128,
};

/* The axis along which memory is nearest, or the last if it never moves. */
static int nearest_axis(const clatch_operand *operand)
{
    int nearest = operand->rank - 1;
    int64_t least = INT64_MAX;
    for (int axis = operand->rank - 1; axis >= 0; axis--) {
        const int64_t distance = llabs(operand->strides[axis]);
        if (operand->shape[axis] > 1 && distance != 0 && distance < least) {
            least = distance;
            nearest = axis;
        }
    }
    return nearest;
}

static void move_later(int64_t *values, int from, int to)
{
    const int64_t moved = values[from];
    memmove(values + from, values + from + 1, sizeof *values * (to - from));
    values[to] = moved;
}

static void move_axis(clatch_task *task, int from, int to)
{
    for (int place = 0; from != to && place < task->operand_count; place++) {
        move_later(task->operands[place].shape, from, to);
        move_later(task->operands[place].strides, from, to);
    }
}

/* Returns whether an input lies across the output. */
static bool arrange_axes(clatch_task *task)
{
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT];
    const clatch_operand *first = task_operand(task, CLATCH_OPERAND_IN);
    const int last = out->rank - 1;
    if (last == 0 || dtype_is_quantised(out->dtype) || (first && dtype_is_quantised(first->dtype)))
        return false;
    move_axis(task, nearest_axis(out), last);
    for (int place = CLATCH_OPERAND_IN; place < task->operand_count; place++) {
        const clatch_operand *input = task_operand(task, place);
        if (input && input->strides[last] != 0 && nearest_axis(input) != last) {
            move_axis(task, nearest_axis(input), last - 1);
            return true;
        }
    }
    return false;
}

struct job panels_lay_out(struct panels *panels, const struct cpu_call *call,
                          void (*run_item)(const void *, int64_t, void *))
{
    panels->loops = call->loops;
    panels->task = *call->task;
    panels->crossed = arrange_axes(&panels->task);
    const clatch_operand *out = &panels->task.operands[CLATCH_OPERAND_OUT];
    const int64_t rows = row_count(out), columns = inner_length(out, 0);
    const int64_t least_rows = panels->crossed ? min_i64(rows, PANEL_SIDE) : 1;
    panels->columns = min_i64(columns, PANEL_ELEMENTS / least_rows);
    panels->rows = min_i64(rows, PANEL_ELEMENTS / panels->columns);
    return (struct job){.item_count = block_count(out, panels->rows, panels->columns),
                        .item_cost = panels->rows * panels->columns,
                        .context = panels,
                        .run_item = run_item};
}

void panels_get(const struct panels *panels, int64_t item, struct matrix *operands)
{
    const clatch_task *task = &panels->task;
    const struct block block =
        block_at(&task->operands[CLATCH_OPERAND_OUT], panels->rows, panels->columns, item);
    for (int place = 0; place < task->operand_count; place++)
        operands[place] = task_block(task, place, &block);
}
