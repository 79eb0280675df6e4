/* What is decided about each node of a graph, before any is claimed. */
#pragma once

#include "model.h"

struct verdict {
    bool is_claimed;
    /* Why it is not. Once set, it stays. */
    const char *objection;
    /* How often the longest path to it leaves Clatch. No node of the host's lies between two
     * claimed nodes of one stage, so those can be one group. */
    int stage;
};

/* `verdicts` has one for each node. */
static inline const struct verdict *producer_verdict(const struct model *model,
                                                     const struct verdict *verdicts,
                                                     const struct value *value)
{
    return value && value->producer ? &verdicts[value->producer - model->nodes] : NULL;
}

/* Objects to the nodes of each group that would cost more in copies than it saves. */
OrtStatus *strand_islands(const struct model *model, struct verdict *verdicts);

/* One line for each node that is left to the host, and one for them all. */
void log_objections(const OrtLogger *logger, const struct model *model,
                    const struct verdict *verdicts);
