/* Modules are cached by their bytes. MLIR loads them before there is a stream, so they belong to no
 * device, and are built for each at their first launch there. */
#pragma once

#include "failure.h"
#include "spirv.h"

#include <clatch/kernel.h>

struct clatch_mlir_kernel {
    clatch_mlir_module *module;
    const struct signature *signature;
};

/* Those that return a pointer return NULL as a failure. */
clatch_mlir_module *module_load(const void *code, size_t bytes);
void module_unload(clatch_mlir_module *module);
clatch_mlir_kernel *module_find_kernel(clatch_mlir_module *module, const char *name);
clatch_kernel *module_build_kernel(const clatch_mlir_kernel *kernel, clatch_device *device);

void modules_forget_device(const clatch_device *device);
