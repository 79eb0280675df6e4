/* Compiles the programs of a plan side by side.
 *
 * NVIDIA builds one program at a time in a process. So a plan is first written with its missing
 * programs only ordered. Helper processes, each with a context of its own, and this one then fill
 * the disk cache, and the plan is written again. Whatever is still missing is compiled in place. */
#pragma once

#include "opencl/runtime/builder.h"

/* A helper is run as
 *
 *     clatch-compile LIBRARY PLACE_IN_PLATFORM CACHE_DIR
 *
 * It reads orders until one has no bytes. Each is a size_t and that many bytes. Then it carries
 * them out, and replies to each with one byte: whether it compiled a program. */
#define COMPILER_NAME "clatch-compile"

/* One byte for `needs_sm90a`, and then the parts of a key, each with its NUL. */
struct order {
    size_t size;
    char *bytes;
};

struct workshop {
    clatch_backend_device *device;
    /* No two rounds of a device have the same number, and none has 0. */
    uint64_t round;
    /* How often in this round a program was wanted that is only ordered. */
    size_t deferrals;
    struct order *orders;
    size_t order_count;
};

/* Whether a workshop can serve the device. */
bool workshop_suits(const clatch_backend_device *device);

/* Begins a round, which workshop_finish ends. */
struct workshop workshop_begin(clatch_backend_device *device);

clatch_status workshop_order(struct workshop *workshop, const struct build *build);

/* Carries out the orders if they repay the helpers' start, and frees them. */
void workshop_finish(struct workshop *workshop);

/* The identity of the device that it is for. */
static inline const char *order_identity(struct order order)
{
    return order.bytes + 1;
}

/* Leaves the program in the disk cache, if it builds. */
void order_carry_out(clatch_backend_device *device, struct order order);
