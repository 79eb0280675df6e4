/* What a device offers to the faster tiers, and how their kernels reach it. */
#pragma once

#include "backend/tiers.h"

#include <clatch/loader.h>
#include <clatch/plugin.h>

/* One form of the primitive that kernels/matrix/blocks.cl describes. */
struct matrix_unit {
    /* Paths below kernels/, and build options with a space before each. */
    const char *sources[2], *options;
    int lanes, block_columns;
    /* Its kernels must ask for sub-groups of `lanes`. */
    bool requires_width;
};

struct features {
    /* Bits of enum feature. */
    unsigned present;
    /* So many neighbouring work-items can shuffle. A sub-group may hold several such runs. */
    int lane_count;
    /* The driver has narrower sub-groups too, so kernels must ask for that width. */
    bool requires_width;
    /* The driver says how wide a kernel's sub-groups are, and nothing else guarantees that. */
    bool checks_width;
    const struct matrix_unit *matrix;
    /* For kernels/targets/subgroup.cl: the OpenCL C version, and macros with a newline before each.
     */
    const char *language;
    char macros[160];
};

/* Fills `device->features`, once the device's other facts are known. What a driver refuses to
 * answer counts as absent. */
void features_query(clatch_backend_device *device, const char *extensions);

/* Fails with CLATCH_ERROR_BUILD if the kernel's sub-groups are narrower than its lanes. */
clatch_status check_sub_group_width(const clatch_backend_device *device, cl_kernel kernel,
                                    int group);
