/* The libraries of a search, which lists them, then tries them in another process, and only then
 * opens them. */
#pragma once

#include "loader/findings.h"

enum library_role {
    /* The user named it. It is an ICD loader or a driver. */
    LIBRARY_NAMED,
    LIBRARY_SYSTEM_LOADER,
    LIBRARY_REGISTERED_DRIVER,
    LIBRARY_UNREGISTERED_DRIVER,
};

struct candidate {
    enum library_role role;
    /* For library_open. It is NULL for a place that yields no library. */
    const char *name;
    const char *subject;
    /* Why it must not or cannot be opened, or NULL. */
    const char *objection;
    enum verdict verdict;
};

/* Each of the loader's candidates, and then NULL. */
static inline struct candidate *candidate_at(const clatch_loader *loader, size_t index)
{
    return index < loader->candidates.count ? loader->candidates.items[index] : NULL;
}

/* The named library alone, or if that is NULL, all that the machine may have. */
void candidates_list(clatch_loader *loader, const char *named_library);

/* Adds the drivers that are registered with the system's ICD loader. That loader drops a driver
 * that fails without saying why, and may be missing itself, so they are opened directly as well. */
void registry_list(clatch_loader *loader);

/* Two versions of PoCL have one soname, so the later one's modules bind to the earlier one and
 * corrupt memory, often too quietly for the probe to see. */
#define POCL_SONAME "libpocl.so.2"
bool candidate_is_pocl(const struct candidate *candidate);

/* The system's ICD loader would open whatever is being avoided. */
void candidates_avoid_system_loader(clatch_loader *loader, const char *objection);

/* Gives an objection to each candidate that crashes, exits or hangs. */
void probe_candidates(clatch_loader *loader, const clatch_loader_options *options);

/* Opens it, and notes the outcome or the objection to it. */
void library_examine(clatch_loader *loader, const struct candidate *candidate);
