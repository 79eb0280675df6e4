/* Compiles each variant of a kernel once for a device, through the disk cache. */
#pragma once

#include "common/params.h"
#include "opencl/runtime/device.h"
#include "opencl/runtime/ptx_chain.h"

enum {
    MAX_KERNEL_SOURCES = 10,
    MAX_KERNEL_BUFFERS = 8,
    MAX_DEFINES = 40,
    MOST_KEY_PARTS = 12 + MAX_KERNEL_SOURCES,
};

/* A kernel's arguments are a layout, its parameters, and then its buffers. */
struct kernel_family {
    const char *name;
    /* The files that follow the prelude, in order, by their paths below kernels/. */
    const char *sources[MAX_KERNEL_SOURCES];
    size_t params_bytes;
    unsigned buffer_count;
    /* The source hides sm_90a instructions from the OpenCL compiler. */
    bool needs_sm90a;
    /* f32 division and square roots are correctly rounded, if the device can do that. */
    bool divides_exactly;
    /* Small launches of it are worth joining in chains. All its work-items reach each barrier. */
    bool joins_chains;
    /* It gets the device's form of the matrix primitive. */
    bool uses_matrix_unit;
};

/* Which files of kernels/targets/ define the prelude's primitives. */
enum primitives {
    PRIMITIVES_PORTABLE,
    PRIMITIVES_SUBGROUP,
    PRIMITIVES_NVIDIA,
};

struct define {
    /* A string literal. Neighbours of one name become one macro, a list with commas. */
    const char *name;
    int64_t value;
    /* NULL, or a literal that opens a call of which the value is the last argument. Calls follow
     * each other without commas. */
    const char *call;
};

struct variant {
    const struct kernel_family *family;
    enum primitives primitives;
    /* The type of the quantised operands, or 0. */
    clatch_dtype format;
    int group;
    /* The layout's axes, rounded up to 1 or an even number. */
    int batch_axes;
    /* Variants that differ only here do the same, but no driver takes them for one kernel. */
    int lane;
    int define_count;
    struct define defines[MAX_DEFINES];
};

static inline size_t layout_bytes(const struct variant *variant)
{
    return offsetof(kernel_layout, batch) +
           (size_t)variant->batch_axes * sizeof *((kernel_layout *)0)->batch;
}

struct program {
    struct program *next;
    struct variant variant;
    /* Counts the device's programs from 0. */
    size_t number;
    /* Held while the program is built, so that other programs stay in use meanwhile. */
    struct mutex lock;
    cl_program handle;
    /* The largest group that the driver runs this kernel in. */
    int group_limit;
    /* The local memory that it needs, or 0 if that is of no interest. */
    int64_t local_bytes;
    /* Why it does not build. It is not tried again. */
    char *failure;
    /* The round of a workshop in which it was ordered, which happens once at most; or 0. */
    uint64_t ordered_in;
};

struct workshop;

/* With a workshop, which may be NULL, this gives NULL for a program that is only ordered. */
clatch_status program_get(clatch_backend_device *device, const struct variant *variant,
                          struct workshop *workshop, const struct program **program);

/* The programs of a chain's links, and how they share its buffers; see ptx_chain.h. */
struct chain {
    int count, buffer_count;
    const struct program *parts[MOST_LINKS];
    uint32_t buffer_places[MOST_LINKS];
};

clatch_status chain_program_get(clatch_backend_device *device, const struct chain *chain,
                                const struct program **program);

/* Builds a program that the device does not keep. Leaves `*program` alone on failure, or if it is
 * ordered. */
clatch_status compile(clatch_backend_device *device, const struct variant *variant,
                      struct workshop *workshop, cl_program *program);

/* Changes with any kernel's source. */
uint64_t hash_of_kernels(void);

void programs_release(clatch_backend_device *device);
