/* A walk from an op back through those that only serve it, for passes that fuse more than two. */
#pragma once

#include "core/graph/rewrite.h"

enum {
    /* A composed RMSNorm: the square, mean, add, root and two multiplies. */
    LONGEST_TRAIL = 6
};

struct trail {
    const struct recording *recording;
    int members[LONGEST_TRAIL];
    int count;
    /* The newest member, with the indices of the first. */
    struct op op;
};

void trail_start(struct trail *trail, const struct recording *recording, int first);

static inline int trail_newest(const struct trail *trail)
{
    return trail->members[trail->count - 1];
}

/* Goes on to the map that alone gives `view` to the input at `place` of the op at `reader`. */
bool trail_step_to_map(struct trail *trail, int reader, int place, clatch_operand view);

/* The same for an input of the newest member. */
bool trail_step_back(struct trail *trail, int place);

/* Goes on to the mean of rows of that length that alone gives `means` to the newest member. */
bool trail_step_to_mean(struct trail *trail, int place, clatch_operand means, int64_t row_length);

/* Takes the last axis off a view that has one value for each row. False if it has more. */
bool drop_row_axis(clatch_operand *view, int64_t *row_length);
