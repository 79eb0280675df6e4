/* What a search has found so far. Once the search ends, this is the public clatch_loader. */
#pragma once

#include "base/error.h"

#include <clatch/loader.h>

#include <stdbool.h>

struct pointer_list {
    void **items;
    size_t count;
};

struct clatch_loader {
    struct pointer_list platforms;
    struct pointer_list steps;
    const char *reason;

    /* The libraries to open; see candidates.h. */
    struct pointer_list candidates;
    /* Every platform that was examined, usable or not. */
    struct pointer_list seen_platforms;
    bool has_library, allows_helpers;
    /* The faults among the steps, as one line, or NULL. */
    const char *faults;

    /* Everything that is freed with the loader. */
    struct pointer_list allocations;
    /* A failed allocation sets this, and the search fails when it ends. */
    bool out_of_memory;
};

enum verdict {
    VERDICT_FOUND,
    /* Nothing is there, which is normal on most machines. */
    VERDICT_ABSENT,
    /* Something is there and does not work, which the user will want to hear about. */
    VERDICT_FAULT,
};

void findings_append(clatch_loader *loader, struct pointer_list *list, void *item);

/* Takes over the result of an allocation and returns it, or NULL for lack of memory. */
void *findings_keep(clatch_loader *loader, void *allocation);

/* Text that lasts as long as the loader. It is empty for lack of memory. */
PRINTF_LIKE(2) const char *findings_format(clatch_loader *loader, const char *format, ...);

/* Copies both strings. */
void findings_note(clatch_loader *loader, enum verdict verdict, const char *subject,
                   const char *outcome);

/* Notes the error message as a fault, unless `status` is CLATCH_OK. Returns whether it is. */
bool findings_check(clatch_loader *loader, const char *subject, clatch_status status);
