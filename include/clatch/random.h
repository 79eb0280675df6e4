/* Seeded random numbers, which are not for secrets. The rules at the top of <clatch/ops.h> hold. */
#ifndef CLATCH_RANDOM_H
#define CLATCH_RANDOM_H

#include <clatch/tensor.h>

typedef enum clatch_distribution {
    /* The multiples of 2^-24 from 0 to below 1. Every device gives the same bits. */
    CLATCH_RANDOM_UNIFORM = 0,
    /* With mean 0 and variance 1. Devices differ only by their rounding. */
    CLATCH_RANDOM_NORMAL = 1,
} clatch_distribution;

/* Fills an f32 tensor that has a shape, and then adds 1 to state[1], so that each launch of a graph
 * draws anew. `state` is i64 [2]: a seed, and the number of the draw.
 *
 * Elements 4i to 4i + 3, in row-major order, come from the words that Philox4x32-10 gives with the
 * seed as its key, and with i and then the draw as its counter. A uniform number is a word's high
 * 24 bits. Two of those, u and v, give the normal numbers sqrt(-2 log(1 - u)) times cos(2 pi v) and
 * times sin(2 pi v). */
CLATCH_API clatch_status clatch_random(clatch_stream *stream, clatch_distribution distribution,
                                       clatch_tensor *out, clatch_tensor *state);

#endif
