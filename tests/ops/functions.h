/* The elementwise ops on single values, from the Python array API standard and not from the op
 * list, with the accuracy that docs/ops.md promises. */
#pragma once

#include "ops/types.h"

#include <clatch/elementwise.h>

/* In units in the last place; 0 stands for a result that is exact or correctly rounded. */
int function_ulps(clatch_op op);

/* The error that the manual allows on top of that, in its words, or NULL. */
const char *function_extra_error(clatch_op op);

struct estimate {
    long double value, error;
};

/* For an op of a float type, on values of its working type. Tests give 0 or 1. */
struct estimate function_of_floats(clatch_op op, clatch_dtype dtype, const long double *inputs);

/* For an op of an integer type or bool. */
long double function_of_integers(clatch_op op, clatch_dtype dtype, const long double *inputs);

/* The values of that type that a result may have. */
struct interval interval_of(struct estimate estimate, clatch_dtype dtype);

/* An error that lets a zero have either sign, and changes nothing else. */
#define EITHER_ZERO 0x1p-2000L
