/* Runs a node with ggml's own CPU code, on copies of its operands. That serves nodes which work in
 * place: those that Clatch has no op for, and those whose memory is another backend's. */
#pragma once

#include "host.h"

/* The scheduler copies a split's inputs before any of its nodes runs. If an input is a view of a
 * node that works in place in that same split, the copy comes too early and must be made again. */
struct early_copies {
    /* From malloc. */
    struct early_copy *entries;
    size_t count;
    /* They belong to a split that has been started, so the next copy begins a new list. */
    bool are_old;
};

/* Sees each input that the scheduler copies. Fails when out of memory. */
bool early_copies_note(struct early_copies *copies, const struct ggml_tensor *source,
                       struct ggml_tensor *destination);
void early_copies_begin_graph(struct early_copies *copies, const struct ggml_cgraph *cgraph);

/* Failures are logged. This makes ggml's transfers, so the caller must hold no engine's lock. */
clatch_status detour_run(const struct ggml_tensor *node, const struct early_copies *copies);
