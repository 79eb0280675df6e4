/* The libraries that a search will open, in order. Listing them opens none. */
#ifndef CLATCH_LOADER_CANDIDATES_H
#define CLATCH_LOADER_CANDIDATES_H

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

/* The strings must last as long as the loader. */
void candidates_add(clatch_loader *loader, struct candidate candidate);

/* Each of the loader's candidates, and then NULL. */
static inline struct candidate *candidate_at(const clatch_loader *loader, size_t index)
{
    return index < loader->candidates.count ? loader->candidates.items[index] : NULL;
}

/* The named library alone, or if that is NULL, all that the machine may have. */
void candidates_list(clatch_loader *loader, const char *named_library);

/* Two versions of PoCL have one soname, so the later one's modules bind to the earlier one and
 * corrupt memory, often too quietly for the probe to see. */
#define POCL_SONAME "libpocl.so.2"
bool candidate_is_pocl(const struct candidate *candidate);

/* The system's ICD loader would open whatever is being avoided. */
void candidates_avoid_system_loader(clatch_loader *loader, const char *objection);

#endif
