#include "base/os/drivers.h"

#include <stddef.h>

/* The plain name comes only with a development package on most systems. */
static const char *const loaders[] = {"libOpenCL.so.1", "libOpenCL.so", NULL};

/* Container runtimes mount these, or a package installs them, often with no .icd file. */
static const char *const unregistered[] = {
    "libnvidia-opencl.so.1",
    "libamdocl64.so",
    "/opt/rocm/lib/libamdocl64.so",
    "/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so",
    NULL,
};

const struct driver_places driver_places = {
    loaders, unregistered, ':',
    "Install the OpenCL driver for your GPU (on Debian: nvidia-opencl-icd, intel-opencl-icd or "
    "mesa-opencl-icd), or give the container access to it."};
