/* Launches of the kernels that slide a window over an image. */
#pragma once

#include "opencl/ops/choose.h"

enum {
    /* The axes of a convolution's operands. */
    IMAGE_BATCH = 0,
    IMAGE_CHANNELS = 1,
    IMAGE_ROWS = 2,
    IMAGE_COLUMNS = 3,
};

/* An axis of a launch, and its stride in out, x, filters, bias, WINDOW_ROW and WINDOW_COLUMN. */
struct axis {
    int64_t length, strides[MAX_OPERANDS];
};

/* Makes them the batch axes of `spread`, in the order of its output, and adds two operands that
 * count the rows and columns of an image from `corner`. So a kernel's index arithmetic finds those.
 */
void spread_along(clatch_task *spread, const int64_t *corner, struct axis *axes, size_t count);

/* For targets/lists.c. A direct convolution makes each output by itself. */
condition has_narrow_groups, gains_by_gathering, gains_by_product, gradient_gains_by_gathering,
    gradient_gains_by_product;
chooser choose_narrow_groups, choose_wgmma_conv, choose_mma_conv, choose_unfolded_conv,
    choose_direct_conv, choose_wgmma_gradient, choose_mma_gradient, choose_unfolded_gradient,
    choose_direct_gradient;

/* The macros OUT_TYPE, IN_TYPE, FILTER_TYPE, BIAS_TYPE and ACTIVATION. */
void define_window_types(struct launch *launch, const clatch_task *task, clatch_op activation);

/* Writes a convolution's windows to patches[groups, N, P, Q, R * S * C / groups], in scratch. */
clatch_status unfold(struct recipe *recipe, const clatch_task *conv, clatch_operand *patches);
