/* Reads the names and parameters of a SPIR-V module's kernels, since MLIR's launches give no sizes
 * and drivers need not know them. It accepts any bytes, and does not validate the code. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    SPIRV_MAX_BYTES = 16 << 20,
    SPIRV_MAX_PARAMETERS = 255,
};

enum parameter_kind {
    /* An image, a sampler or the like. */
    PARAMETER_UNSUPPORTED,
    PARAMETER_VALUE,
    /* A pointer to global or constant memory. */
    PARAMETER_GLOBAL,
    PARAMETER_LOCAL,
};

struct parameter {
    enum parameter_kind kind;
    uint32_t bytes;
};

struct signature {
    const char *name;
    size_t count;
    const struct parameter *parameters;
};

struct spirv {
    /* A copy of the module. */
    uint32_t *words;
    size_t bytes;
    size_t kernel_count;
    struct signature *kernels;
    struct parameter *parameters;
};

/* Returns NULL, or why the module is refused, and then leaves nothing to release. */
const char *spirv_read(const void *code, size_t bytes, struct spirv *spirv);

void spirv_release(struct spirv *spirv);
