/* Devices whose registers and compilers are alike enough to share default sizes. */
#pragma once

#include <clatch/plugin.h>

#include <stdbool.h>

enum device_family {
    DEVICE_UNKNOWN,
    DEVICE_CPU,
    DEVICE_NVIDIA,
    /* Up to Tiger Lake and Raptor Lake, and any of Intel's whose driver does not tell. */
    DEVICE_INTEL_XE_LP,
    /* Arc A and Meteor Lake. */
    DEVICE_INTEL_XE_HPG,
    /* Ponte Vecchio, Lunar Lake, Arc B and later, whose registers are twice as wide. */
    DEVICE_INTEL_XE2,
    /* Waves of 64, as on CDNA too, and any of AMD's whose driver does not tell. */
    DEVICE_AMD_GCN,
    DEVICE_AMD_RDNA,
    DEVICE_ADRENO,
    DEVICE_MALI,
    DEVICE_POWERVR,
    DEVICE_APPLE,
    DEVICE_FAMILY_COUNT
};

struct family_traits {
    /* What drivers call a compute unit differs: the f32 lanes of the family's narrower ones. */
    int lanes_per_unit;
    bool has_255_registers;
    /* Its compiler fits a GEMV with twice the rows, and several tokens, without spills. */
    bool holds_rows_beside_tokens;
};

const struct family_traits *traits_of(const clatch_backend_device *device);

/* Sets `family` and `units_per_core`. The device's type and names must be known. */
void find_family(clatch_backend_device *device, const char *extensions);
