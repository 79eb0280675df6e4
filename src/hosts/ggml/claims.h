/* Which nodes a device takes from ggml's scheduler.
 *
 * The scheduler copies a node's sources to the backend that runs it, but never its result. A node
 * that works in place writes to its root's memory, whoever owns that. So such a node should go
 * where its root goes, even if Clatch has no op for it. The scheduler has the last word: detour.h
 * and loans.h serve the nodes that it parts from their roots. */
#ifndef CLATCH_GGML_CLAIMS_H
#define CLATCH_GGML_CLAIMS_H

#include "engine.h"

bool claims_node(const struct engine *engine, const struct ggml_tensor *node);

#endif
