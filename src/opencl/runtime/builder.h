/* Building programs, and keeping their binaries in the disk cache. */
#pragma once

#include "opencl/runtime/device.h"

struct binary {
    unsigned char *bytes;
    size_t size;
};

struct build {
    clatch_backend_device *device;
    /* For the device's log. */
    const char *name;
    /* What decides the binary: the device's identity, the options, and the parts of the source. */
    const char *const *key;
    size_t key_count;
    /* If it has bytes, they are built in place of the source. */
    struct binary spirv;
    bool needs_sm90a, skips_cache;
    /* If not NULL, it gets the compiler's log of a failure, for the caller to free. */
    char **log;
    /* If not NULL, it gets an order for a program that must be compiled, and none is made. */
    struct workshop *workshop;
};

enum {
    OPTIONS_PART = 1,
    FIRST_SOURCE_PART,
};

/* Both leave `*program` alone on failure. A binary needs only the options of the key. */
clatch_status build_program(const struct build *build, cl_program *program);
clatch_status build_binary(const struct build *build, struct binary binary, cl_program *program);

/* A 0 follows the bytes. The caller frees them, whatever the status. */
clatch_status get_binary(const clatch_backend_device *device, cl_program program,
                         struct binary *binary);
