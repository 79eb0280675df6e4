/* Choosing the inner loops for this processor. */
#ifndef CLATCH_CPU_TIERS_H
#define CLATCH_CPU_TIERS_H

#include "cpu/loops.h"

enum {
    CPU_MAX_TIERS = 3
};

struct cpu_tiers {
    size_t count;
    clatch_tier_info infos[CPU_MAX_TIERS];
    /* The fastest that the processor has, whatever the limit. */
    const char *capabilities;
    const struct loops *loops;
};

/* `highest` may be NULL. The name of another backend's tier sets no limit. */
void cpu_tiers_choose(struct cpu_tiers *tiers, const char *highest);

#endif
