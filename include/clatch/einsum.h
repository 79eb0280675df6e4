/* Sums of products in Einstein's notation. The rules at the top of <clatch/ops.h> hold. */
#ifndef CLATCH_EINSUM_H
#define CLATCH_EINSUM_H

#include <clatch/products.h>

/* As numpy.einsum, on any numbers, with an equation such as "...ij,...jk->...ik". An
 * axis of length 1 broadcasts, and those of an ellipsis that the output lacks are summed. The
 * inputs are multiplied from left to right, as by clatch_gemm with that precision. No product on
 * the way may have more than CLATCH_MAX_RANK axes. */
CLATCH_API clatch_status clatch_einsum(clatch_stream *stream, clatch_tensor *out,
                                       const char *equation, size_t count,
                                       const clatch_tensor *const *inputs,
                                       clatch_precision precision);

#endif
