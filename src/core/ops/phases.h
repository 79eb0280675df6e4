/* A transposed convolution as plain ones. Outputs that lie a whole number of strides apart use the
 * same taps, and are a phase. */
#pragma once

#include "core/ops/call.h"

#include <clatch/image.h>

bool goes_by_phases(const clatch_operand *x, const clatch_operand *filters,
                    const clatch_operand *out, const clatch_conv2d_options *options);

/* The arguments are checked, and the output is not empty. */
clatch_status convolve_phases(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                              const clatch_tensor *filters, const clatch_conv2d_options *options);
