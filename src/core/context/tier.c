#include "core/context/tier.h"

#include "base/numbers.h"
#include "core/api/edge.h"

#include <string.h>

/* Known here because, without a driver, the plugin is never opened to be asked. */
static const char *const opencl_tiers[] = {"portable", "simd", "warp", "mma", "wgmma"};

bool tier_is_for_opencl(const char *name)
{
    for (size_t at = 0; name && at < COUNT_OF(opencl_tiers); at++)
        if (strcmp(name, opencl_tiers[at]) == 0)
            return true;
    return false;
}

clatch_status check_tier(const char *name, const struct open_backend *cpu)
{
    if (!name || tier_is_for_opencl(name))
        return CLATCH_OK;
    clatch_backend_device *device = cpu->table->device(cpu->instance, 0);
    const size_t count = cpu->table->tier_count(device);
    for (size_t at = 0; at < count; at++)
        if (strcmp(name, cpu->table->tier(device, at)->name) == 0)
            return CLATCH_OK;
    error_set("there is no kernel tier \"%.64s\"; the CPU has", name);
    for (size_t at = 0; at < count; at++)
        error_set("%s %s,", error_message(), cpu->table->tier(device, at)->name);
    for (size_t at = 0; at < COUNT_OF(opencl_tiers); at++)
        error_set("%s%s %s", error_message(), at ? "," : " and OpenCL has", opencl_tiers[at]);
    return CLATCH_ERROR_INVALID_ARGUMENT;
}
