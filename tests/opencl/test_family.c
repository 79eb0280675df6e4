/* Families by name alone. vendor-choices has the GPUs whose drivers tell their generation. */
#include "base/numbers.h"
#include "opencl/runtime/device.h"
#include "support/suite.h"

#include <stdio.h>

static const struct {
    const char *name, *vendor;
    clatch_device_type type;
    enum device_family family;
} samples[] = {
    {"NVIDIA H100 80GB HBM3", "NVIDIA Corporation", CLATCH_DEVICE_DISCRETE_GPU, DEVICE_NVIDIA},
    {"Mesa Intel(R) Xe Graphics (TGL GT2)", "Intel", CLATCH_DEVICE_INTEGRATED_GPU,
     DEVICE_INTEL_XE_LP},
    {"Intel(R) Xeon(R) Processor", "Intel(R) Corporation", CLATCH_DEVICE_CPU, DEVICE_CPU},
    {"Intel(R) FPGA Emulation Device", "Intel(R) Corporation", CLATCH_DEVICE_ACCELERATOR,
     DEVICE_UNKNOWN},
    {"AMD Radeon RX 7900 XTX (radeonsi, navi31)", "AMD", CLATCH_DEVICE_DISCRETE_GPU,
     DEVICE_AMD_GCN},
    {"QUALCOMM Adreno(TM) 740", "QUALCOMM", CLATCH_DEVICE_INTEGRATED_GPU, DEVICE_ADRENO},
    {"FD740", "freedreno", CLATCH_DEVICE_INTEGRATED_GPU, DEVICE_ADRENO},
    {"Mali-G610 r0p0", "ARM", CLATCH_DEVICE_INTEGRATED_GPU, DEVICE_MALI},
    {"PowerVR B-Series BXE-4-32", "Imagination Technologies", CLATCH_DEVICE_INTEGRATED_GPU,
     DEVICE_POWERVR},
    {"Apple M1 (G13G B1)", "Mesa", CLATCH_DEVICE_INTEGRATED_GPU, DEVICE_APPLE},
    {"Vivante OpenCL Device", "Vivante Corporation", CLATCH_DEVICE_INTEGRATED_GPU, DEVICE_UNKNOWN},
    /* The wrapping driver passes on the processor's vendor, which must not sway tests. */
    {"Fake GPU", "GenuineIntel", CLATCH_DEVICE_INTEGRATED_GPU, DEVICE_UNKNOWN},
    {"Fake GPU", "AuthenticAMD", CLATCH_DEVICE_INTEGRATED_GPU, DEVICE_UNKNOWN},
};

/* The device has no driver, so a query of an extension that it lacks would crash. */
START_TEST(names_tell_the_family)
{
    clatch_backend_device device = {.info = {.type = samples[_i].type, .compute_units = 6}};
    snprintf(device.text.identity, sizeof device.text.identity, "%s", samples[_i].name);
    snprintf(device.text.vendor, sizeof device.text.vendor, "%s", samples[_i].vendor);
    find_family(&device, "cl_khr_fp16");
    ck_assert_int_eq(device.family, samples[_i].family);
    ck_assert_int_eq(core_count(&device), 6);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("family");
    tcase_add_loop_test(suite_add_case(suite, "family"), names_tell_the_family, 0,
                        COUNT_OF(samples));
    return suite_run_in_process(suite);
}
