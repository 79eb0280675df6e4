/* Finds the results in a run of nodes that nothing outside the run can see. These become
 * temporaries of the Clatch graph, which is what allows the core to fuse them away. */
#pragma once

#include "host.h"

struct liveness {
    const struct ggml_cgraph *cgraph;
    /* One for each slot of the graph's hash set. */
    struct tensor_life *lives;
};

/* Looks at nodes `first` to `end` - 1. Fails when out of memory. */
bool liveness_analyse(struct liveness *liveness, const struct ggml_cgraph *cgraph, int first,
                      int end);

/* Also releases the temporaries. */
void liveness_release(struct liveness *liveness);

/* Where the temporary under a tensor is to be kept, or NULL if it must stay in its buffer. */
clatch_tensor **liveness_temporary(const struct liveness *liveness,
                                   const struct ggml_tensor *tensor);

/* How often the host's whole graph uses a tensor, or 0 if it does not say. */
int32_t liveness_use_count(const struct ggml_cgraph *cgraph, const struct ggml_tensor *tensor);

/* Whether the host cut the graph short for an eval callback, which may read the last node and its
 * sources. Such a slice has no capacity and, unlike the scheduler's splits, no uid. */
static inline bool liveness_is_inspected(const struct ggml_cgraph *cgraph)
{
    return cgraph->size == 0 && cgraph->uid == 0;
}
