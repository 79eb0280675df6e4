/* Tries a search's libraries in another process, before the host opens any. */
#ifndef CLATCH_LOADER_PROBE_PROBE_H
#define CLATCH_LOADER_PROBE_PROBE_H

#include "loader/candidates.h"

/* Gives an objection to each candidate that crashes, exits or hangs. `cache_dir` may be NULL. */
void probe_candidates(clatch_loader *loader, const char *cache_dir, int seconds);

#endif
