/* The winners of `clatch tune`: one text file under CACHE_DIR/tuning for each device identity.
 * docs/cache.md defines the format, which every later release must read. */
#pragma once

#include <clatch/status.h>

#include <stddef.h>
#include <stdint.h>

enum {
    TUNING_PROBLEM_BYTES = 48,
    TUNING_MAX_VALUES = 8,
    TUNING_MAX_ENTRIES = 4096,
};

struct tuning_entry {
    /* Printable ASCII without '#', and with no space at either end. */
    char problem[TUNING_PROBLEM_BYTES];
    /* People may edit the file, so check these before use. */
    int32_t values[TUNING_MAX_VALUES];
    /* At least 1. */
    int value_count;
};

/* The caller frees `*entries`, whatever the status. No file, or a NULL `cache_dir`, is no failure.
 * A damaged line gives CLATCH_ERROR_IO and a message that names it, along with the entries of the
 * good lines. A file of a newer version gives CLATCH_ERROR_UNSUPPORTED. */
clatch_status tuning_file_read(const char *cache_dir, const char *identity,
                               struct tuning_entry **entries, size_t *count);

/* Replaces or adds one problem, atomically, and keeps every other line. It never overwrites a
 * file of a newer version. */
clatch_status tuning_file_update(const char *cache_dir, const char *identity,
                                 const struct tuning_entry *entry);
