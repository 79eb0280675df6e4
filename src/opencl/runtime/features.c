#include "opencl/runtime/features.h"

#include "base/numbers.h"
#include "opencl/runtime/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_LANES = 8,
    /* Wider sub-groups run as several of these, which saves kernels only a shuffle or two. */
    MOST_LANES = 32,
};

/* The sums of a block of outputs do not fit Intel's usual 128 registers. */
#define XMX {"targets/matrix_xmx.cl"}, " -cl-intel-256-GRF-per-thread"

static const struct matrix_unit xmx_8 = {XMX, 8, 8, true}, xmx_16 = {XMX, 16, 16, true};
static const struct matrix_unit wmma = {{"targets/matrix_wmma.cl"}, "", 32, 16, false};
static const struct matrix_unit mma = {
    {"nvidia/mma.cl", "targets/matrix_mma.cl"}, "", 32, 16, false};

#define ANSWERS(answer, question) (QUERY_DEVICE(answer, device, question) == CLATCH_OK)

/* Some names begin with others. */
static bool lists(const char *extensions, const char *name)
{
    for (const char *at = extensions; (at = strstr(at, name)); at++)
        if (strchr(" ", at[strlen(name)]))
            return true;
    return false;
}

static void add_macro(struct features *features, const char *name, int value)
{
    const size_t used = strlen(features->macros);
    snprintf(features->macros + used, sizeof features->macros - used, "\n#define %s %d", name,
             value);
}

static void add_form(struct features *features, enum feature feature, const char *macro)
{
    features->present |= feature;
    add_macro(features, macro, 1);
}

static void add_matrix_unit(struct features *features, const struct matrix_unit *unit,
                            bool takes_bf16)
{
    features->present |= FEATURE_MATRIX | (takes_bf16 ? FEATURE_MATRIX_BF16 : 0);
    features->matrix = unit;
}

static void find_nvidia_forms(struct features *features, int version)
{
    if (version < 61)
        return;
    features->lane_count = MOST_LANES;
    features->present |=
        FEATURE_PTX | (version >= 75 ? FEATURE_MMA : 0) | (version == 90 ? FEATURE_WGMMA : 0);
    add_form(features, FEATURE_SHUFFLES, "PTX_SHUFFLES");
    add_form(features, FEATURE_BYTE_DOTS, "PTX_DOTS");
    if (version >= 75)
        add_matrix_unit(features, &mma, version >= 80);
}

/* AMD's own driver has no extensions for these, but its compiler has built-ins. It names a device
 * after its instruction set, as in "gfx90a:xnack-". 0 for any other driver. */
static long amd_architecture(const clatch_backend_device *device, const char *extensions)
{
    if (!lists(extensions, "cl_amd_device_attribute_query") ||
        strncmp(device->text.name, "gfx", 3) != 0)
        return 0;
    return strtol(device->text.name + 3, NULL, 16);
}

static void find_amd_forms(clatch_backend_device *device, long architecture)
{
    struct features *features = &device->features;
    const long generation = architecture >> 8;
    features->lane_count = MOST_LANES;
    add_form(features, FEATURE_SHUFFLES, "AMD_BUILT_INS");
    if (generation >= 0x11)
        add_form(features, FEATURE_BYTE_DOTS, "AMD_MIXED_DOTS");
    else if (architecture == 0x906 || architecture == 0x908 || architecture == 0x90a ||
             (architecture >= 0x940 && generation == 9) || architecture == 0x1011 ||
             architecture == 0x1012 || architecture >= 0x1030)
        add_form(features, FEATURE_BYTE_DOTS, "AMD_DOTS");
    if ((generation == 0x11 || architecture >> 4 == 0x120) && device->family == DEVICE_AMD_RDNA) {
        add_matrix_unit(features, &wmma, true);
        add_macro(features, "WMMA_REPEATS_INPUTS", generation == 0x11);
    }
}

/* The narrowest sub-group that the compiler may choose, or can be told to; or 0. */
static int find_width(clatch_backend_device *device, const char *extensions)
{
    size_t widths[16] = {0}, narrowest = 0, group;
    if (lists(extensions, "cl_intel_required_subgroup_size") &&
        ANSWERS(widths, CL_DEVICE_SUB_GROUP_SIZES_INTEL))
        for (const size_t *width = widths; width < widths + COUNT_OF(widths) && *width; width++) {
            device->features.requires_width |= *width < FEWEST_LANES;
            if (*width >= FEWEST_LANES && (!narrowest || *width < narrowest))
                narrowest = *width;
        }
    cl_uint most_sub_groups;
    if (widths[0] || !(device->api->groups & CLATCH_CL_GROUP_SUB_GROUPS) ||
        !ANSWERS(most_sub_groups, CL_DEVICE_MAX_NUM_SUB_GROUPS) || !most_sub_groups ||
        !ANSWERS(group, CL_DEVICE_MAX_WORK_GROUP_SIZE))
        return (int)narrowest;
    device->features.checks_width = true;
    return (int)min_i64((int64_t)(group / most_sub_groups), MOST_LANES);
}

static void find_standard_forms(clatch_backend_device *device, const char *extensions)
{
    struct features *features = &device->features;
    const char *shuffles = lists(extensions, "cl_khr_subgroup_shuffle")    ? "KHR_SHUFFLES"
                           : lists(extensions, "cl_intel_subgroups")       ? "INTEL_SHUFFLES"
                           : lists(extensions, "cl_qcom_subgroup_shuffle") ? "QCOM_SHUFFLES"
                                                                           : NULL;
    const int width = shuffles ? find_width(device, extensions) : 0;
    if (width >= FEWEST_LANES && (width & (width - 1)) == 0) {
        features->lane_count = (int)min_i64(width, MOST_LANES);
        add_form(features, FEATURE_SHUFFLES, shuffles);
    }
    features->requires_width &= features->lane_count == width;

    if (lists(extensions, "cl_khr_integer_dot_product"))
        add_form(features, FEATURE_BYTE_DOTS, "KHR_DOTS");
    else if (lists(extensions, "cl_arm_integer_dot_product_int8"))
        add_form(features, FEATURE_BYTE_DOTS, "ARM_DOTS");
    /* XMX has a form only for the narrowest sub-groups of a device. */
    if (lists(extensions, "cl_intel_subgroup_matrix_multiply_accumulate") &&
        lists(extensions, "cl_intel_subgroup_local_block_io") && (width == 8 || width == 16))
        add_matrix_unit(features, width == 8 ? &xmx_8 : &xmx_16, true);

    /* Compilers declare these extensions only for the later languages. A device of OpenCL 3.0 may
     * name 1.2 as its language, and yet takes 3.0. */
    char version[DEVICE_TEXT_BYTES] = "";
    if (ANSWERS(version, CL_DEVICE_VERSION) && strncmp(version, "OpenCL 3", 8) == 0)
        features->language = "CL3.0";
    else if (ANSWERS(version, CL_DEVICE_OPENCL_C_VERSION) &&
             strncmp(version, "OpenCL C 2", 10) == 0)
        features->language = "CL2.0";
}

void features_query(clatch_backend_device *device, const char *extensions)
{
    struct features *features = &device->features;
    *features =
        (struct features){.present = device->info.type == CLATCH_DEVICE_CPU ? FEATURE_CPU : 0,
                          .lane_count = 1,
                          .language = "CL1.2"};
    const long architecture = amd_architecture(device, extensions);
    if (device->nvidia_version)
        find_nvidia_forms(features, device->nvidia_version);
    else if (architecture >= 0x900)
        find_amd_forms(device, architecture);
    else
        find_standard_forms(device, extensions);
    /* The scales of quantised weights are often subnormal. */
    cl_device_fp_config halves;
    if (!device->nvidia_version && lists(extensions, "cl_khr_fp16") &&
        ANSWERS(halves, CL_DEVICE_HALF_FP_CONFIG) && halves & CL_FP_DENORM)
        add_form(features, FEATURE_HALVES, "NATIVE_HALVES");
    add_macro(features, "SUB_GROUP", features->lane_count);
}

clatch_status check_sub_group_width(const clatch_backend_device *device, cl_kernel kernel,
                                    int group)
{
    const int lanes = device->features.lane_count;
    if (!device->features.checks_width || lanes == 1 || group % lanes)
        return CLATCH_OK;
    size_t width = 0;
    TRY(QUERY_CL(width, device, clGetKernelSubGroupInfo, kernel, device->id,
                 CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, sizeof(size_t),
                 &(size_t){(size_t)group}));
    if (width == 0 || width % (size_t)lanes)
        return FAIL(CLATCH_ERROR_BUILD, "the kernel has sub-groups of %zu, and needs %d", width,
                    lanes);
    return CLATCH_OK;
}
