/* Any bytes are refused, or give signatures within the limits. */
#include "hosts/mlir/spirv.h"

#include "fuzz/fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct spirv module;
    if (spirv_read(data, size, &module))
        return 0;
    for (size_t i = 0; i < module.kernel_count; i++) {
        const struct signature *kernel = &module.kernels[i];
        REQUIRE_THAT(strlen(kernel->name) < size && kernel->count <= SPIRV_MAX_PARAMETERS);
        for (size_t at = 0; at < kernel->count; at++)
            REQUIRE_THAT(kernel->parameters[at].kind <= PARAMETER_LOCAL);
    }
    spirv_release(&module);
    return 0;
}
