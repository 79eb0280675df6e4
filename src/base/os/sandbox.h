/* For a helper program: a child process whose crash, exit or hang does no harm. */
#pragma once

#include <clatch/status.h>

#include <stddef.h>

struct sandbox {
    /* Runs in the child, with its output thrown away, and ends that process. */
    void (*work)(void *shared, char **arguments);
    char **arguments;
    /* Of memory that starts as zeros. The child's status and files are at the work's mercy. */
    size_t shared_bytes;
    int milliseconds;
};

enum sandbox_end {
    SANDBOX_NOT_STARTED,
    SANDBOX_TIMED_OUT,
    /* The error message says how. */
    SANDBOX_ENDED,
};

/* Leaves none of the child's processes behind. The child may be this program started anew, so
 * nothing before the call may have an effect. */
enum sandbox_end sandbox_run(const struct sandbox *sandbox, void **shared);
