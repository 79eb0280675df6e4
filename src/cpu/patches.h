/* Windows over images, as products. For a block of the output, what its windows see is copied once
 * into a patch: f32, padded, with the channels last. Each tap is then a fixed offset from each
 * pixel, whatever the type, layout, stride and dilation. */
#pragma once

#include "cpu/ops.h"
#include "cpu/product.h"

struct patch_work {
    /* With MEET_ALL_COLUMNS a filter reads all channels of its group, and otherwise its own. */
    enum meeting meeting;
    /* [N, F, P, Q] and [N, C, H, W]. */
    clatch_operand out, x;
    clatch_window window;
    int64_t lengths[2], groups;
    /* A row for each filter, and the steps along it for a channel, an r and an s. */
    struct matrix filters;
    int64_t tap_steps[3];
    struct row bias;
    clatch_op activation;
    /* What the results at a pixel are divided by, or NULL. */
    float (*divisor)(const clatch_task *task, int64_t row, int64_t column);
};

clatch_status patches_run(const struct cpu_call *call, const struct patch_work *work);

/* Whether work on single channels of [N, C, H, W] goes faster across them than along planes. */
static inline bool suits_vectors_of_channels(const clatch_operand *x)
{
    const int64_t fewest_channels = 8;
    return x->shape[1] >= fewest_channels && x->strides[1] == 1;
}
