/* What the cases of elementwise ops share. */
#pragma once

#include "ops/groups.h"

#include <stdlib.h>

int op_count(void);

static inline int arity_of(clatch_op op)
{
    const int arity = clatch_op_arity(op);
    if (arity < 1 || arity > 3)
        abort();
    return arity;
}

bool op_takes(clatch_op op, clatch_dtype dtype);

/* Runs the op and ends the case. The type that the library gives for the result is checked too. */
void run_map(clatch_op op, struct test_tensor *out, const struct argument *arguments);
