/* A host's number as a value of a tensor's type. */
#pragma once

#include <clatch/task.h>

/* Rounds to a float type, and refuses what an integer type cannot hold. The scalar's class is not
 * above the type's, unless that is bool. */
clatch_status scalar_to_constant(const clatch_input *scalar, const char *name, clatch_dtype dtype,
                                 clatch_map_constant *constant);

/* One element of an unquantised type, in the low bytes. */
clatch_status scalar_to_element(double value, clatch_dtype dtype, uint64_t *bits);
