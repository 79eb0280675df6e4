/* What reductions, running sums and products share. */
#pragma once

#include "core/ops/call.h"

/* Checks the types of a call's operands for that reduction, and sets its parameters. `count` is the
 * number of elements that go into each output. */
clatch_status set_reduction(struct call *call, clatch_reduction reduction, int64_t count,
                            double correction);

/* The one reduced axis of a reduction, with its stride in each operand. */
struct reduced_axis {
    int64_t length;
    int64_t strides[CLATCH_REDUCE_FACTOR + 1];
};

/* Sends a checked reduction whose operands have only their batch axes so far. With the reduced axis
 * they may be more than an operand holds; it then becomes several tasks. */
clatch_status send_reduction(struct call *call, const struct reduced_axis *reduced);
