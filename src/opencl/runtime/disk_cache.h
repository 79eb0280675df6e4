/* Compiled programs, kept under CACHE_DIR/programs. Safe under several threads and processes. */
#pragma once

#include <clatch/status.h>

#include <stdbool.h>
#include <stddef.h>

enum {
    /* Past this total, the entries that were used longest ago go. */
    DISK_CACHE_MAX_BYTES = 256 << 20,
    DISK_CACHE_MAX_ENTRY_BYTES = 64 << 20,
};

/* The key is a list of strings: source, options, device and driver. On a hit the caller frees
 * `*data`. Anything damaged or untrusted is a miss, and so is a NULL `cache_dir`. */
bool disk_cache_load(const char *cache_dir, const char *const *key_parts, size_t part_count,
                     unsigned char **data, size_t *size);

/* A failure leaves the cache as it was, and is worth no more than a log line. */
clatch_status disk_cache_store(const char *cache_dir, const char *const *key_parts,
                               size_t part_count, const unsigned char *data, size_t size);
