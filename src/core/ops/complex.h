/* The ops on complex numbers that are made of others. What is linear needs none of this, since
 * call_send takes it part by part. */
#pragma once

#include "core/ops/call.h"

#include <clatch/ops.h>

static inline bool tensor_is_complex(const clatch_tensor *tensor)
{
    return tensor && dtype_is_complex(tensor->view.dtype);
}

static inline bool has_complex(const clatch_tensor *out, const clatch_tensor *a,
                               const clatch_tensor *b)
{
    return tensor_is_complex(out) || tensor_is_complex(a) || tensor_is_complex(b);
}

/* `call` has a shaped output and a complex input, whose marked axes are reduced. */
clatch_status reduce_complex(struct call *call, clatch_reduction reduction, const bool *reduced,
                             double correction);

clatch_status cumulative_complex_product(struct call *call, int axis);

typedef clatch_status product_function(clatch_stream *stream, clatch_tensor *out,
                                       const clatch_tensor *a, const clatch_tensor *b,
                                       const clatch_gemm_options *options);

/* A product of which an operand is complex, from up to four of real numbers. */
clatch_status multiply_complex(product_function *multiply, clatch_stream *stream,
                               clatch_tensor *out, const clatch_tensor *a, const clatch_tensor *b,
                               const clatch_gemm_options *options);
