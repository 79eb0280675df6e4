/* Building programs, and keeping their binaries in the disk cache. */
#ifndef CLATCH_OPENCL_BUILDER_H
#define CLATCH_OPENCL_BUILDER_H

#include "opencl/runtime/device.h"

struct build {
    clatch_backend_device *device;
    const char *options;
    /* What decides the binary: the device's identity, the options, and the parts of the source. */
    const char *const *key;
    size_t key_count;
    /* If not NULL, it gets the compiler's log of a failure, for the caller to free. */
    char **log;
};

enum {
    FIRST_SOURCE_PART = 2
};

struct binary {
    unsigned char *bytes;
    size_t size;
};

/* Takes over `created`. */
clatch_status build_created(const struct build *build, cl_program created, cl_program *program);
clatch_status build_source(const struct build *build, cl_program *program);
clatch_status build_binary(const struct build *build, const struct binary *binary,
                           cl_program *program);

/* A 0 follows the bytes. The caller frees them, whatever the status. */
clatch_status get_binary(const clatch_backend_device *device, cl_program program,
                         struct binary *binary);

bool load_cached(const struct build *build, cl_program *program);

/* Counts a program as built, and stores `binary`, which it first gets if it has no bytes. */
void store_cached(const struct build *build, const char *name, cl_program program,
                  struct binary *binary);

#endif
