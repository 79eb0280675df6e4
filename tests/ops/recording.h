/* Cases that record plain ops, with their references in a row, and run what fusion makes of them.
 */
#pragma once

#include "ops/groups.h"

void begin_recording(void);

/* `b` is NULL for an op of one input. */
void record_op(clatch_op op, struct test_tensor *out, const struct test_tensor *a,
               const struct test_tensor *b);

/* Records an op into a new temporary, shaped as `a`. */
struct test_tensor *record_step(clatch_op op, const struct test_tensor *a,
                                const struct test_tensor *b);

/* A view of `count` positions along one axis of a temporary that has been written. */
struct test_tensor *record_part(const struct test_tensor *whole, int axis, int64_t first,
                                int64_t count);

/* Ends the case, which fails unless the graph has that many ops. */
void run_recording_of(size_t op_count);

static inline void run_recording(void)
{
    run_recording_of(1);
}
