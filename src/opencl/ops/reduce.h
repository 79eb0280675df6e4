/* The parts of a reduction that other ops build on. */
#pragma once

#include "opencl/ops/choose.h"

/* From the outputs and the length, works out the lanes and the splits. */
void share_terms(const struct recipe *recipe, reduce_params *params, int group, bool across,
                 bool reads_parts);

/* Room for an f32 of each output and split. The splits are its last axis, but its outermost. */
clatch_operand scratch_splits(struct recipe *recipe, const clatch_operand *out, int64_t splits);

/* Sums floats over the axes that `out` lacks. `factors` may be NULL. */
clatch_status add_sums(struct recipe *recipe, const clatch_operand *out,
                       const clatch_operand *terms, const clatch_operand *factors);

/* Leaves the parts of the variances of floats over their last axes in scratch memory, as bytes
 * [..., splits]. kernels/common/parts.cl says what they hold. */
clatch_status add_variance_parts(struct recipe *recipe, const clatch_operand *x, int axis_count,
                                 clatch_operand *parts);
