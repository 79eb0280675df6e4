/* Passing the op list's formulas to kernels, so that each compiles only those that it uses. */
#ifndef CLATCH_OPENCL_FORMULA_H
#define CLATCH_OPENCL_FORMULA_H

#include "opencl/runtime/recipe.h"

/* The type that a kernel holds an element of `dtype` as: CARRIED in kernels/common/typed.cl. */
clatch_dtype carried_type(clatch_dtype dtype);

/* The type of the variables in a formula for `dtype`. */
clatch_dtype variable_type(clatch_dtype dtype);

/* The carried type of what a step gives. */
clatch_dtype step_result_type(clatch_map_step step);

/* Appends FORMULA(T, U, formula, code) to the macro `name`. */
void define_formula(struct launch *launch, const char *name, clatch_op op, clatch_dtype dtype,
                    int64_t code);

#endif
