/* One launch, in the form that both families of calls are turned into. */
#pragma once

#include "module.h"

struct launch {
    size_t grid[3], block[3];
    size_t local_bytes;
    /* Only the first SPIRV_MAX_PARAMETERS are read. An unknown size is 0. */
    size_t count;
    const clatch_mlir_argument *arguments;
};

void launch_kernel(clatch_mlir_stream *stream, const clatch_mlir_kernel *kernel,
                   const struct launch *launch);
