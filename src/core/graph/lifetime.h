/* Where a value comes from, and whether anything but one op can see it. */
#pragma once

#include "core/graph/recording.h"

enum {
    /* Ops further apart are not fused, which keeps the work linear in the number of ops. */
    FUSION_WINDOW = 64,
    NO_OP = -1,
};

/* The nearest earlier op whose output may overlap the operand, or NO_OP. */
int find_writer(const struct recording *recording, int consumer, int place);

/* The writer, unless it ends in a cast that the two would lose by becoming one. Passes find what to
 * fuse through this, so none of them can drop a cast. */
int find_producer(const struct recording *recording, int consumer, int place);

/* Whether `reads` operands of the consumer are all that ever sees the producer's output: it lies in
 * a temporary, or is overwritten later. */
bool is_private(const struct recording *recording, int producer, int consumer, int reads);

/* The producer, if its output is private. */
int find_private_producer(const struct recording *recording, int consumer, int place, int reads);
