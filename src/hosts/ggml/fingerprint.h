/* A copy of everything in a ggml graph that its recording depends on. */
#ifndef CLATCH_GGML_FINGERPRINT_H
#define CLATCH_GGML_FINGERPRINT_H

#include "host.h"

#include <clatch/graph.h>

/* Bytes from malloc, or NULL. The graph has at least one node. */
void *fingerprint_take(const struct ggml_cgraph *cgraph, size_t *bytes);

/* Visits a cache that has fingerprints for keys, and drops what would keep a buffer alive. */
clatch_cache_verdict fingerprint_drop_user(void *buffer, const void *key, size_t key_bytes,
                                           void *program);

#endif
