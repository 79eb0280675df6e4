/* Notes how tensors and ops follow the lengths, while they are recorded. */
#include "core/graph/script.h"

#include "core/ops/call.h"

#include <clatch/graph.h>

/* NULL if the tensor's layout is fixed, or follows no script that is still open. */
static struct step *step_of(const clatch_tensor *tensor)
{
    struct script *script = tensor->script ? script_with_serial(tensor->script) : NULL;
    return script ? &script->steps[tensor->step] : NULL;
}

static const int64_t *lengths_of(const clatch_tensor *tensor)
{
    const struct step *step = step_of(tensor);
    return step ? step->lengths : tensor->view.shape;
}

static void fix(const clatch_tensor *tensor, bool is_rigid)
{
    struct step *step = step_of(tensor);
    for (int axis = 0; step && axis < step->view.rank; axis++)
        step->lengths[axis] = length_fix(step->lengths[axis]);
    if (step)
        step->is_rigid |= is_rigid;
}

static void lock_and_fix(const clatch_tensor *tensor, bool is_rigid)
{
    if (!tensor || !tensor->script)
        return;
    LOCK_SCOPE(&scripts_lock);
    fix(tensor, is_rigid);
}

void script_fix_shape(const clatch_tensor *tensor)
{
    lock_and_fix(tensor, false);
}

void script_fix_layout(const clatch_tensor *tensor)
{
    lock_and_fix(tensor, true);
}

void clatch_tensor_lengths(const clatch_tensor *tensor, int64_t *lengths)
{
    if (!tensor || !lengths)
        return;
    if (tensor->script)
        mutex_lock(&scripts_lock);
    memcpy(lengths, lengths_of(tensor), (size_t)tensor->view.rank * sizeof *lengths);
    if (tensor->script)
        mutex_unlock(&scripts_lock);
}

/* Lengths of 0 and 1 are fixed, since they decide what broadcasts and which ops have work. */
static clatch_status add_step(struct script *script, int base, const struct view_change *change,
                              const int64_t *lengths, clatch_tensor *tensor)
{
    const struct storage *storage = tensor->storage;
    struct step step = {.base = base,
                        .change = *change,
                        .view = tensor->view,
                        .temporary = storage->recording == script->serial ? storage->temporary : -1,
                        .address = storage->address,
                        .bytes = storage->bytes};
    for (int axis = 0; axis < step.view.rank; axis++)
        step.lengths[axis] = length_in(step.view.shape[axis] > 1 ? script : NULL, lengths[axis]);
    for (int at = 0; at < change->count; at++)
        step.change.numbers[at] = length_in(script, change->numbers[at]);
    TRY(array_reserve(&script->steps, sizeof step, script->step_count + 1, &script->step_capacity));
    tensor->script = script->serial;
    tensor->step = script->step_count;
    script->steps[script->step_count++] = step;
    return CLATCH_OK;
}

static clatch_status note_temporary(clatch_tensor *tensor, const int64_t *lengths)
{
    struct script *script = script_with_serial(tensor->storage->recording);
    bool varies = false;
    for (int axis = 0; axis < tensor->view.rank; axis++)
        varies |= length_in(script, lengths[axis]) != tensor->view.shape[axis];
    return varies ? add_step(script, NO_STEP, &(struct view_change){.kind = VIEW_OF_ALL}, lengths,
                             tensor)
                  : CLATCH_OK;
}

clatch_status script_note_temporary(clatch_tensor *tensor, const int64_t *lengths)
{
    LOCK_SCOPE(&scripts_lock);
    return note_temporary(tensor, lengths);
}

static int64_t length_of_view(const struct view_change *change, const clatch_tensor *base,
                              const clatch_operand *view, int axis)
{
    const int64_t *own = lengths_of(base), *numbers = change->numbers;
    const int in_base = axis - (view->rank - base->view.rank),
              in_numbers = axis - (view->rank - change->count);
    switch (change->kind) {
    case VIEW_RESHAPE:
        return numbers[axis];
    case VIEW_PERMUTE:
        return own[numbers[axis]];
    case VIEW_SLICE:
        return axis == numbers[SLICE_AXIS] ? numbers[SLICE_COUNT] : own[axis];
    case VIEW_BROADCAST:
        return in_numbers < 0 || (in_base >= 0 && own[in_base] != 1) ? own[in_base]
                                                                     : numbers[in_numbers];
    default:
        return view->shape[axis];
    }
}

clatch_status script_note_view(const clatch_tensor *base, const struct view_change *change,
                               clatch_tensor *view)
{
    LOCK_SCOPE(&scripts_lock);
    struct script *script = script_with_serial(base->script);
    for (int at = 0; !script && at < change->count; at++)
        script = script_of_symbol(change->numbers[at]);
    if (!script)
        return CLATCH_OK;
    if (change->kind == VIEW_ANY)
        fix(base, true);
    clatch_tensor parent = *base;
    if (!step_of(base))
        TRY(add_step(script, NO_STEP, &(struct view_change){.kind = VIEW_ANY}, base->view.shape,
                     &parent));
    int64_t lengths[CLATCH_MAX_RANK];
    for (int axis = 0; axis < view->view.rank; axis++)
        lengths[axis] = length_of_view(change, base, &view->view, axis);
    return add_step(script, parent.step, change, lengths, view);
}

/* The axes of a group have one length. The groups are the batch axes, reduced axes and letters. */
enum {
    FIRST_LETTER = CLATCH_MAX_RANK,
    GROUP_COUNT = FIRST_LETTER + 'Z' - 'A' + 1,
};

static int group_of(const clatch_task *task, int place, int axis)
{
    if (axis < task->batch_rank || operand_has(task, place, IS_REDUCED))
        return axis;
    const char letter = task_kinds[task->kind].operands[place].axes[axis - task->batch_rank];
    return FIRST_LETTER + (letter <= 'Z' ? letter - 'A' : letter - 'a');
}

/* Ops only move and add axes, so each of an operand's is among the tensor's axes of that length and
 * stride, unless it is a broadcast. False if the op did more to the tensor than that. */
static bool find_axes(const clatch_operand *operand, const clatch_operand *tensor,
                      signed char *axes)
{
    unsigned left = 0;
    for (int own = 0; own < tensor->rank; own++)
        left |= (unsigned)(tensor->shape[own] > 1) << own;
    for (int axis = 0; axis < operand->rank; axis++) {
        int count = 0;
        for (int own = 0; operand->shape[axis] > 1 && own < tensor->rank; own++)
            if (tensor->shape[own] == operand->shape[axis] &&
                tensor->strides[own] == operand->strides[axis]) {
                axes[axis] = (signed char)own;
                left &= ~(1u << own);
                count++;
            }
        if (operand->shape[axis] > 1 && operand->strides[axis] && count != 1)
            return false;
    }
    return !left && !layout_is_empty(tensor) && operand->dtype == tensor->dtype &&
           operand->byte_offset == tensor->byte_offset;
}

/* Of several repeated axes of one length, any could be the operand's, so all must stay alike. */
static clatch_status join_groups(struct script *script, const clatch_task *task, int place,
                                 const clatch_tensor *tensor, int64_t *groups)
{
    const clatch_operand *operand = &task->operands[place], *view = &tensor->view;
    for (int axis = 0; axis < operand->rank; axis++)
        for (int own = 0; operand->shape[axis] > 1 && own < view->rank; own++) {
            if (view->shape[own] != operand->shape[axis] ||
                view->strides[own] != operand->strides[axis])
                continue;
            const int group = group_of(task, place, axis);
            const bool is_free = group < FIRST_LETTER || strchr(task_kinds[task->kind].free_axes,
                                                                'A' + group - FIRST_LETTER);
            const int64_t length = length_in(is_free ? script : NULL, lengths_of(tensor)[own]);
            groups[group] = groups[group] ? groups[group] : length;
            TRY(lengths_unite(script, &groups[group], length));
        }
    return CLATCH_OK;
}

static clatch_status follow_tensors(struct script *script, const struct call *call,
                                    struct scripted_operand *operands)
{
    const struct op *op = &call->op;
    const clatch_task *task = &op->task;
    int64_t groups[GROUP_COUNT] = {0};
    for (int place = 0; place < task->operand_count; place++)
        if (op->storages[place] && !(call->new_results >> place & 1))
            TRY(join_groups(script, task, place, call->tensors[place], groups));
    for (int place = 0; place < task->operand_count; place++) {
        struct scripted_operand *operand = &operands[place];
        if (!op->storages[place])
            continue;
        /* Every op takes its outputs without const, and only a new output is changed. */
        clatch_tensor *tensor = (clatch_tensor *)call->tensors[place];
        clatch_operand result = tensor->view;
        for (int axis = 0; axis < operand->view.rank; axis++) {
            const int64_t length = groups[group_of(task, place, axis)];
            if (length)
                operand->view.shape[axis] = length;
            if (length && operand->axes[axis] != NO_AXIS)
                result.shape[operand->axes[axis]] = length;
        }
        if (call->new_results >> place & 1)
            TRY(note_temporary(tensor, result.shape));
        operand->step = step_of(tensor) ? tensor->step : NO_STEP;
    }
    return CLATCH_OK;
}

static bool is_traceable(const struct script *script, const struct op *op, int place,
                         const clatch_tensor *tensor, signed char *axes)
{
    const struct step *step = step_of(tensor);
    return tensor->storage == op->storages[place] &&
           (!step ||
            (tensor->script == script->serial && layout_equal(&step->view, &tensor->view))) &&
           find_axes(&op->task.operands[place], &tensor->view, axes);
}

/* Says whether its operands follow their tensors. If not, they stay as they were recorded. */
static clatch_status add_op(struct script *script, const struct call *call, bool *follows)
{
    const struct op *op = &call->op;
    const int count = op->task.operand_count;
    TRY(array_reserve(&script->ops, sizeof *script->ops, script->op_count + 1,
                      &script->op_capacity));
    TRY(array_reserve(&script->operands, sizeof *script->operands, script->operand_count + count,
                      &script->operand_capacity));
    struct scripted_operand *operands = &script->operands[script->operand_count];
    *follows = true;
    for (int place = 0; place < count; place++) {
        operands[place] =
            (struct scripted_operand){.storage = op->storages[place], .step = NO_STEP};
        if (!op->storages[place])
            continue;
        operands[place].view = op->task.operands[place];
        memset(operands[place].axes, NO_AXIS, sizeof operands[place].axes);
        *follows &= is_traceable(script, op, place, call->tensors[place], operands[place].axes);
    }
    if (*follows)
        TRY(follow_tensors(script, call, operands));
    for (int place = 0; place < count; place++)
        if (op->storages[place])
            refcount_take(&op->storages[place]->references);
    script->operand_count += count;
    struct scripted_op *added = &script->ops[script->op_count++];
    memcpy(added->head, &op->task, sizeof added->head);
    added->passes = 0;
    return CLATCH_OK;
}

clatch_status script_note_op(struct script *script, struct call *call, bool has_work)
{
    struct op *op = &call->op;
    const clatch_tensor *const *tensors = call->tensors;
    uint64_t *bits = op->task.kind == CLATCH_TASK_FILL ? &op->task.params.fill_bits : NULL;
    const bool fills_length = bits && op->task.operands[CLATCH_OPERAND_OUT].dtype == CLATCH_I64;
    bool varies = script || fills_length, follows = false;
    for (int place = 0; place < op->task.operand_count; place++)
        varies |= op->storages[place] && tensors[place]->script;
    if (!varies)
        return CLATCH_OK;
    LOCK_SCOPE(&scripts_lock);
    if (fills_length)
        *bits = (uint64_t)length_in(script, (int64_t)*bits);
    const clatch_status status = script && has_work ? add_op(script, call, &follows) : CLATCH_OK;
    for (int place = 0; !follows && place < op->task.operand_count; place++)
        if (op->storages[place])
            fix(tensors[place], has_work);
    if (fills_length)
        *bits = (uint64_t)length_peek((int64_t)*bits);
    return status;
}
