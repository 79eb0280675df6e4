/* The unquantised types: how they promote, how they cast, and the values at their edges. */
#pragma once

#include "support/tensors.h"

#define PLAIN_TYPE_COUNT 13
/* Bool, then the integers, then the floats. */
extern const clatch_dtype plain_types[PLAIN_TYPE_COUNT];

clatch_dtype random_type(struct random *random, enum format_class lowest,
                         enum format_class highest);

/* As in NumPy, with bf16 beside f16. */
clatch_dtype promoted_type(clatch_dtype a, clatch_dtype b);

/* The type that values of this one are worked on in: f32 for the 16-bit floats. */
clatch_dtype working_type(clatch_dtype dtype);

/* What clatch_copy makes of a value. */
long double cast_value(clatch_dtype to, clatch_dtype from, long double value);

/* The edges of a type's range, and of the functions on it, with the most telling first. */
int special_value_count(clatch_dtype dtype);
long double special_value(clatch_dtype dtype, int index);

/* A value of any size that the type holds, though often a small one. */
long double random_wide_value(clatch_dtype dtype, struct random *random);
