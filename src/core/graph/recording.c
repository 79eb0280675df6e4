#include "core/graph/recording.h"

#include "base/dtype.h"
#include "core/api/edge.h"
#include "core/graph/script.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 64,
    MAX_ENTRIES = 1 << 24,
};

clatch_status array_reserve(void *array, size_t item_bytes, int needed, int *capacity)
{
    if (needed <= *capacity)
        return CLATCH_OK;
    if (needed > MAX_ENTRIES)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "a graph can record at most %d operands",
                    MAX_ENTRIES);
    const int larger = *capacity ? 2 * *capacity : FIRST_CAPACITY;
    void *items;
    memcpy(&items, array, sizeof items);
    items = realloc(items, (size_t)larger * item_bytes);
    REQUIRE_MEMORY(items);
    memcpy(array, &items, sizeof items);
    *capacity = larger;
    return CLATCH_OK;
}

void recording_clear(struct recording *recording)
{
    while (recording->temporary_count)
        storage_release(recording->temporaries[--recording->temporary_count].storage);
    while (recording->held_count)
        storage_release(recording->held[--recording->held_count]);
    while (recording->constants) {
        struct constant *constant = recording->constants;
        recording->constants = constant->older;
        storage_release(constant->storage);
        free(constant);
    }
    script_release(recording->script);
    recording->script = NULL;
    recording->op_count = recording->parameter_count = 0;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    recording_clear(recording);
    free(recording->ops);
    free(recording->temporaries);
    free(recording->parameters);
    free(recording->held);
    free(recording);
}

clatch_status recording_put_temporary(struct recording *recording, struct temporary temporary)
{
    TRY(array_reserve(&recording->temporaries, sizeof temporary, recording->temporary_count + 1,
                      &recording->temporary_capacity));
    refcount_take(&temporary.storage->references);
    recording->temporaries[recording->temporary_count++] = temporary;
    return CLATCH_OK;
}

clatch_status recording_add_temporary(struct recording *recording, int64_t bytes,
                                      struct storage **storage)
{
    TRY(storage_create_temporary(recording->device, bytes, storage));
    (*storage)->recording = recording->serial;
    (*storage)->temporary = recording->temporary_count;
    const clatch_status status =
        recording_put_temporary(recording, (struct temporary){.storage = *storage, .bytes = bytes});
    if (status != CLATCH_OK)
        storage_release(*storage);
    return status;
}

clatch_status recording_add_parameter(struct recording *recording, struct parameter parameter)
{
    clatch_operand *view = &parameter.view;
    if ((!layout_is_empty(view) && !layout_is_contiguous(view)) ||
        dtype_bytes(view->dtype, layout_count(view)) !=
            recording->temporaries[parameter.temporary].bytes)
        return REFUSE("a parameter of shape %s is not all of a temporary, in row-major order",
                      SHAPE_TEXT(view));
    TRY(array_reserve(&recording->parameters, sizeof parameter, recording->parameter_count + 1,
                      &recording->parameter_capacity));
    view->byte_offset = 0;
    parameter.bound = NULL;
    recording->parameters[recording->parameter_count++] = parameter;
    return CLATCH_OK;
}

static void count_uses(struct recording *recording, const struct op *op, int change)
{
    for (int place = 0; place < op->task.operand_count; place++) {
        struct temporary *temporary = temporary_at(recording, op, place);
        if (temporary)
            *(operand_has(&op->task, place, IS_WRITTEN) ? &temporary->writes : &temporary->reads) +=
                change;
    }
}

void recording_remove_op(struct recording *recording, int index)
{
    struct op *op = &recording->ops[index];
    count_uses(recording, op, -1);
    op_init(op, (clatch_task_kind)0);
}

void recording_put_op(struct recording *recording, int index, const struct op *op,
                      bool ends_in_cast)
{
    op_copy(&recording->ops[index], op);
    recording->ops[index].ends_in_cast = ends_in_cast;
    count_uses(recording, op, 1);
    for (int place = 0; place < op->task.operand_count; place++) {
        struct temporary *temporary = temporary_at(recording, op, place);
        if (temporary && temporary->last_use < index)
            temporary->last_use = index;
    }
}

/* Arithmetic within a 16-bit type may keep more digits than it has. A change to it may not. */
static bool casts_to_16_bits(const struct op *op)
{
    const clatch_dtype dtype = op->task.operands[CLATCH_OPERAND_OUT].dtype;
    for (int place = CLATCH_OPERAND_IN; place < op->task.operand_count; place++)
        if (op->storages[place] && op->task.operands[place].dtype == dtype)
            return false;
    return dtype == CLATCH_F16 || dtype == CLATCH_BF16;
}

clatch_status recording_make_room(struct recording *recording)
{
    TRY(array_reserve(&recording->ops, sizeof(struct op), recording->op_count + 1,
                      &recording->op_capacity));
    return array_reserve(&recording->held, sizeof(struct storage *),
                         recording->held_count + CLATCH_TASK_MAX_OPERANDS,
                         &recording->held_capacity);
}

void recording_add_op(struct recording *recording, const struct op *op)
{
    for (int place = 0; place < op->task.operand_count; place++) {
        struct storage *storage = op->storages[place];
        if (storage && !storage_is_temporary(storage)) {
            refcount_take(&storage->references);
            recording->held[recording->held_count++] = storage;
        }
    }
    recording_put_op(recording, recording->op_count++, op, casts_to_16_bits(op));
}
