/* GPUs of Intel and AMD, as their makers' drivers for Linux describe them. */
#pragma once

#include "opencl/runtime/device.h"

struct vendor_gpu {
    /* As its compiler knows it. */
    const char *target;
    /* What the plugin should find it to be. */
    enum device_family family;
    const char *name;
    bool is_integrated;
    cl_uint compute_units;
    size_t group_limit;
    cl_ulong memory_mib, cache_kib, local_kib;
    /* Intel's sub-groups may also be wider, up to 32. */
    cl_uint least_width;
    /* Intel's IP version, or AMD's graphics IP. */
    cl_uint major, minor, revision;
    /* Beside those that all of the vendor's have. */
    const char *extensions;
};

/* One without a target ends them. */
extern const struct vendor_gpu vendor_gpus[];

/* Or NULL. */
const struct vendor_gpu *find_gpu(const char *target);

bool is_amds(const struct vendor_gpu *gpu);

/* clGetDeviceInfo, for an `id` that points to a GPU. */
cl_int answer_as_gpu(cl_device_id id, cl_device_info what, size_t room, void *out, size_t *needed);
