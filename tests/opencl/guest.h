/* A small program that uses Clatch, built as a module. The tests link no Clatch library, and open
 * this as a framework would open its adapter. */
#pragma once

#include <clatch/clatch.h>

#include <stdbool.h>

enum {
    GUEST_TEXT_BYTES = 2048
};

struct guest_job {
    const char *device;
    const char *cache_dir;
    bool is_strict;
    /* Releases nothing, and leaves work in flight. */
    bool leaks;
};

struct guest_result {
    clatch_status status;
    /* The failure, or else the reason for falling back, or else empty. */
    char message[GUEST_TEXT_BYTES];
    bool ran_on_opencl;
    bool is_right;
    uint64_t programs_built;
    uint64_t programs_loaded;
};

/* Exported by the module. Adds two vectors and checks the sums. */
CLATCH_API struct guest_result guest_main(struct guest_job job);

/* Opens the module, runs the job and closes the module. */
struct guest_result guest_run(struct guest_job job);

/* The same in a child process, which must exit cleanly. */
struct guest_result guest_run_in_child(struct guest_job job);
