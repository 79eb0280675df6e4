/* A mock ICD driver that describes platforms and devices, and can run nothing. Like NVIDIA's, it
 * exports neither clGetPlatformIDs nor clIcdGetPlatformIDsKHR: clGetExtensionFunctionAddress leads
 * to its platforms, and each handle begins with a pointer to a dispatch table. */
#pragma once

#include <clatch/loader.h>

#include <stdbool.h>

enum {
    FAKE_MAX_PLATFORMS = 4,
    FAKE_MAX_DEVICES = 4,
};

/* Everything left as zero gives a working OpenCL 3.0 platform or device. */
struct fake_device {
    /* NULL ends the list. */
    const char *name;
    const char *version;
    const char *extensions;
    bool is_unavailable;
    bool lacks_compiler;
};

struct fake_platform {
    /* NULL ends the list. */
    const char *name;
    const char *version;
    const char *extensions;
    /* A function that the driver does not have. */
    const char *missing_function;
    cl_int get_devices_error;
    /* The dispatch table ends after OpenCL 1.2, at an unreadable page. */
    bool has_short_table;
    struct fake_device devices[FAKE_MAX_DEVICES];
};

struct fake_driver {
    /* May be NULL. Gets "-on-platforms" or "-on-devices" before either is listed. */
    void (*on_call)(const char *moment);
    cl_int get_platforms_error;
    struct fake_platform platforms[FAKE_MAX_PLATFORMS];
};

/* Exported by the driver, which keeps a copy. */
CLATCH_API void fake_driver_configure(const struct fake_driver *description);
