/* Tensors for the results of ops: temporaries while a stream records, and otherwise real. */
#pragma once

#include "core/tensor/tensor.h"

/* As clatch_tensor_create_like. */
clatch_status result_create_like(clatch_stream *stream, clatch_dtype dtype, int rank,
                                 const int64_t *shape, const clatch_operand *model,
                                 clatch_tensor **tensor);

/* Gives a tensor that awaits its shape that of `wanted`, and memory. `input` may be NULL. */
clatch_status result_take_shape(clatch_stream *stream, clatch_tensor *result,
                                const clatch_operand *wanted, const clatch_operand *input);
