/* Joins the PTX of several kernels into one, whose groups are those of each link in turn.
 *
 * A group that has ended adds 1 to a counter. A link that needs earlier ones waits until all their
 * groups are counted. That relies on the device starting groups in order, as NVIDIA's own scans do;
 * the wait is bounded all the same. The arguments are chain_params, each link's layout and
 * parameters, and then the chain's buffers. The driver spends time on each of those, so links share
 * them. The first is the counter. */
#pragma once

#include <clatch/status.h>

#include <stddef.h>
#include <stdint.h>

#define CHAIN_KERNEL "chain"

enum {
    MOST_LINKS = 16,
    MOST_CHAIN_BUFFERS = 16,
    CHAIN_WARP = 32,
    /* A chain gets no more registers than let a compute unit hold this many work-items. */
    CHAIN_THREADS_PER_UNIT = 512,
};

typedef struct {
    struct {
        uint32_t first_group;
        /* Whether to wait, for the counter to reach `goal`; and whether anything waits for this
         * link. */
        uint32_t waits, goal, is_awaited;
    } links[MOST_LINKS];
} chain_params;

struct ptx_link {
    const char *ptx, *name;
    size_t layout_bytes, params_bytes;
    int group;
    /* Which of the chain's buffers each of its own is, in four bits each from the lowest on. */
    uint32_t buffer_places;
};

/* The caller frees `*chained`. PTX of a form that this does not know is a CLATCH_ERROR_BUILD. */
clatch_status ptx_chain(const struct ptx_link *links, int count, int buffer_count, char **chained);
