/* What the families of workloads share. */
#ifndef CLATCH_CLI_WORKLOADS_PARTS_H
#define CLATCH_CLI_WORKLOADS_PARTS_H

#include "cli/workload.h"

/* Errors of rounded inputs add up, and the worst of many outputs is this many steps off. */
#define ROUNDING_GROWTH 4
#define NORM_EPSILON 1e-5

/* The widest relative gap between neighbouring values of a float type, or of what a quantised
 * type's products may be rounded to. */
double rounding_step(clatch_dtype dtype);

/* A workload with a poisoned output and the tolerance of its type, but no call yet. */
struct workload describe(struct operand out, struct operand first, struct operand second);

/* The same for an output of that type and of the first input's shape. */
struct workload describe_map(clatch_dtype dtype, struct operand first, struct operand second);

#endif
