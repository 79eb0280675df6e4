#include "base/os/drivers.h"

#include <stddef.h>

/* Most vendors give their own library this name. */
static const char *const loaders[] = {"libOpenCL.so", NULL};

/* An app may open a vendor's library only by name, and a shell's program finds it only by path. */
static const char *const unregistered[] = {
    "/vendor/lib64/libOpenCL.so",        "libOpenCL_adreno.so",
    "/vendor/lib64/libOpenCL_adreno.so", "libGLES_mali.so",
    "/vendor/lib64/egl/libGLES_mali.so", "libPVROCL.so",
    "/vendor/lib64/libPVROCL.so",        NULL,
};

const struct driver_places driver_places = {
    loaders, unregistered, ':',
    "Not every Android device has a driver. An app must name libOpenCL.so in its manifest, with "
    "uses-native-library; in a shell, add /vendor/lib64 to LD_LIBRARY_PATH."};
