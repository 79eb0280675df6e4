/* A seeded generator that gives the same numbers everywhere. Start it as `{seed}`. */
#pragma once

#include <stdint.h>

struct random {
    uint64_t state;
};

uint64_t random_bits(struct random *random);

/* From 0 to limit - 1. */
int64_t random_below(struct random *random, int64_t limit);

/* From `low` up to `high`, evenly. */
double random_between(struct random *random, double low, double high);
