#include "opencl/runtime/family.h"

#include "base/numbers.h"
#include "opencl/runtime/device.h"

#include <string.h>

/* Not every release of the Khronos headers has these. */
enum {
    QUERY_AMD_WAVE_WIDTH = 0x4043,
    QUERY_INTEL_IP_VERSION = 0x4250,
    QUERY_INTEL_ENGINES_PER_CORE = 0x4254,
};

#define INTEL_IP(architecture, release) ((architecture) << 22 | (release) << 14)

/* Words in the names of a device, its vendor or its platform, under its maker's driver or Mesa's.
 * Vendor ids would not do, since drivers of GPUs that are not on PCI make them up. */
static const struct {
    const char *word;
    enum device_family family;
} marks[] = {
    {"NVIDIA", DEVICE_NVIDIA}, {"Intel(R)", DEVICE_INTEL_XE_LP},
    {"AMD ", DEVICE_AMD_GCN},  {"Advanced Micro Devices", DEVICE_AMD_GCN},
    {"Adreno", DEVICE_ADRENO}, {"freedreno", DEVICE_ADRENO},
    {"Mali", DEVICE_MALI},     {"PowerVR", DEVICE_POWERVR},
    {"Apple", DEVICE_APPLE},
};

const struct family_traits *traits_of(const clatch_backend_device *device)
{
    static const struct family_traits traits[DEVICE_FAMILY_COUNT] = {
        [DEVICE_UNKNOWN] = {.lanes_per_unit = 16},
        [DEVICE_CPU] = {16, .has_255_registers = true, .holds_rows_beside_tokens = true},
        [DEVICE_NVIDIA] = {64, .has_255_registers = true, .holds_rows_beside_tokens = true},
        [DEVICE_INTEL_XE_LP] = {.lanes_per_unit = 8},
        [DEVICE_INTEL_XE_HPG] = {.lanes_per_unit = 8},
        [DEVICE_INTEL_XE2] = {.lanes_per_unit = 8},
        [DEVICE_AMD_GCN] = {.lanes_per_unit = 64},
        [DEVICE_AMD_RDNA] = {64, .has_255_registers = true},
        [DEVICE_ADRENO] = {.lanes_per_unit = 64},
        [DEVICE_MALI] = {.lanes_per_unit = 16},
        [DEVICE_POWERVR] = {.lanes_per_unit = 16},
        [DEVICE_APPLE] = {.lanes_per_unit = 16},
    };
    return &traits[device->family];
}

static enum device_family family_by_name(const clatch_backend_device *device)
{
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(device->text.identity, marks[i].word) ||
            strstr(device->text.vendor, marks[i].word))
            return marks[i].family;
    return DEVICE_UNKNOWN;
}

/* 0 if the driver does not answer. */
static cl_uint query_number(const clatch_backend_device *device, cl_device_info question)
{
    cl_uint answer;
    return QUERY_DEVICE(answer, device, question) == CLATCH_OK ? answer : 0;
}

static enum device_family intel_generation(cl_uint version)
{
    if (version < INTEL_IP(12, 50))
        return DEVICE_INTEL_XE_LP;
    const bool is_ponte_vecchio = version >= INTEL_IP(12, 60) && version < INTEL_IP(12, 70);
    return is_ponte_vecchio || version >= INTEL_IP(20, 0) ? DEVICE_INTEL_XE2 : DEVICE_INTEL_XE_HPG;
}

void find_family(clatch_backend_device *device, const char *extensions)
{
    if (device->info.type == CLATCH_DEVICE_CPU || device->is_oclgrind)
        device->family = DEVICE_CPU;
    else if (device->info.type != CLATCH_DEVICE_ACCELERATOR)
        device->family = family_by_name(device);
    if (device->family == DEVICE_INTEL_XE_LP &&
        strstr(extensions, "cl_intel_device_attribute_query")) {
        device->family = intel_generation(query_number(device, QUERY_INTEL_IP_VERSION));
        /* Intel's driver counts each vector engine as a compute unit. */
        device->units_per_core = query_number(device, QUERY_INTEL_ENGINES_PER_CORE);
    }
    if (device->family == DEVICE_AMD_GCN && strstr(extensions, "cl_amd_device_attribute_query") &&
        query_number(device, QUERY_AMD_WAVE_WIDTH) == 32)
        device->family = DEVICE_AMD_RDNA;
}
