/* What the cases of elementwise ops share. */
#ifndef CLATCH_TESTS_MAPS_H
#define CLATCH_TESTS_MAPS_H

#include "ops/groups.h"

int op_count(void);
bool op_takes(clatch_op op, clatch_dtype dtype);

/* Runs the op and ends the case. The type that the library gives for the result is checked too. */
void run_map(clatch_op op, struct test_tensor *out, const struct argument *arguments);

#endif
