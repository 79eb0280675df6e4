/* What fake drivers need: a dispatch table filled by name, and answers to queries. */
#pragma once

#include <clatch/loader.h>

#include <string.h>

#define SLOT(name, group) {#name, offsetof(cl_icd_dispatch, name)},
#define NO_SLOT(name, group, type)

/* A NULL `name` means all. */
static inline void set_slots(cl_icd_dispatch *table, const char *name, void (*function)(void))
{
    static const struct slot {
        const char *name;
        size_t offset;
    } slots[] = {CLATCH_CL_ENTRY_POINTS(SLOT, NO_SLOT){NULL, 0}};
    for (const struct slot *slot = slots; slot->name; slot++)
        if (!name || strcmp(name, slot->name) == 0)
            memcpy((char *)table + slot->offset, (void *)&function, sizeof function);
}

static inline void fill_slots(cl_icd_dispatch *table, void (*function)(void))
{
    set_slots(table, NULL, function);
}

static inline void clear_slot(cl_icd_dispatch *table, const char *name)
{
    set_slots(table, name, NULL);
}

static inline cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *needed)
{
    if (out && room < size)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, value, size);
    if (needed)
        *needed = size;
    return CL_SUCCESS;
}
