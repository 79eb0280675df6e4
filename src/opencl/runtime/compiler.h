/* Turns a variant into a built program: from the disk cache if it is there, else from source. */
#ifndef CLATCH_OPENCL_COMPILER_H
#define CLATCH_OPENCL_COMPILER_H

#include "opencl/runtime/program.h"

/* Leaves `*program` alone on failure. */
clatch_status compile(clatch_backend_device *device, const struct variant *variant,
                      cl_program *program);

#endif
