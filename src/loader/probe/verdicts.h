/* Remembers which of a search's libraries did no harm, until one of their files changes. */
#pragma once

#include "loader/candidates.h"

/* `marks` has one of these for each of the loader's candidates, and a NUL. */
enum {
    MARK_HARMLESS = '+',
    MARK_UNKNOWN = '?',
};

/* Leaves `marks` as it is if nothing valid is remembered. */
void verdicts_recall(const clatch_loader *loader, const char *cache_dir, char *marks);

/* `files` is a list of strings, ended by an empty one. A failure costs only a later probe. */
void verdicts_remember(const clatch_loader *loader, const char *cache_dir, const char *marks,
                       const char *files);
