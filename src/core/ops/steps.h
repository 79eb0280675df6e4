/* A composite op as expressions. Unlike the views of composite.h, these pass varying lengths on.
 *
 * The first failure sticks in the composite's `status`. After it, steps do nothing and give NULL.
 */
#pragma once

#include "core/ops/composite.h"

/* A shape whose lengths may be symbols. */
struct dimensions {
    int rank;
    int64_t lengths[CLATCH_MAX_RANK];
};

#define DIMENSIONS(...) ((struct dimensions){COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

/* NULL has no axes. */
struct dimensions dimensions_of(const clatch_tensor *tensor);
struct dimensions dimensions_from(const clatch_operand *view);

/* Makes a call, unless an earlier one has failed. Its arguments take no steps. */
#define STEP(steps, call)                 \
    do {                                  \
        if ((steps)->status == CLATCH_OK) \
            (steps)->status = (call);     \
    } while (0)

/* Like composite_check, but lengths stay free. A new result may follow the layout of `model`. */
clatch_status steps_check(struct call *call, struct dimensions wanted, const clatch_tensor *model);

int64_t step_product(struct composite *steps, int64_t a, int64_t b);

/* A temporary, whose axes lie in memory like those of `model`, which may be NULL. */
clatch_tensor *step_new(struct composite *steps, clatch_dtype dtype, struct dimensions shape,
                        const clatch_tensor *model);

/* A tensor with a copy of packed elements. */
clatch_tensor *step_constant(struct composite *steps, clatch_dtype dtype, struct dimensions shape,
                             const void *data);

/* A row-major copy. */
clatch_tensor *step_packed(struct composite *steps, const clatch_tensor *x, clatch_dtype dtype);

/* Whether step_reshape gives a view, as it always does to split, add or drop axes. Otherwise it
 * gives a copy. */
bool can_be_seen_as(const clatch_tensor *x, struct dimensions shape);
clatch_tensor *step_reshape(struct composite *steps, const clatch_tensor *x,
                            struct dimensions shape);

clatch_tensor *step_permute(struct composite *steps, const clatch_tensor *x, const int *axes);
clatch_tensor *step_move_axis(struct composite *steps, const clatch_tensor *x, int from, int to);
clatch_tensor *step_slice(struct composite *steps, const clatch_tensor *x, int axis, int64_t start,
                          int64_t count, int64_t step);
clatch_tensor *step_broadcast(struct composite *steps, const clatch_tensor *x,
                              struct dimensions shape);

/* It fixes the lengths. */
clatch_tensor *step_part(struct composite *steps, const clatch_tensor *x, clatch_part part);

/* A temporary that awaits its shape. */
clatch_tensor *step_result(struct composite *steps, clatch_dtype dtype, clatch_order order);

/* An elementwise op. `b` is NULL for one of one input. */
clatch_tensor *step_apply(struct composite *steps, clatch_op op, clatch_dtype dtype,
                          const clatch_tensor *a, const clatch_tensor *b);

/* Over the axes from `first` on, which keep the length 1. */
clatch_tensor *step_reduce(struct composite *steps, clatch_reduction reduction, clatch_dtype dtype,
                           const clatch_tensor *x, int first);
