/* Exchanges tensors in host memory with other libraries, through DLPack 1.x. The host brings its
 * own dlpack.h. The CPU device finishes each op before it returns, so nothing needs ordering. */
#ifndef CLATCH_DLPACK_H
#define CLATCH_DLPACK_H

#include <clatch/tensor.h>

struct DLManagedTensorVersioned;

/* On success Clatch owns `source`, and calls its deleter once, from any thread. On the CPU device
 * the tensor shares the memory, and refuses writes if that is read-only. On any other it is a
 * contiguous copy, uploaded through `stream`. After a failure the caller still owns `source`. */
CLATCH_API clatch_status clatch_tensor_from_dlpack(clatch_stream *stream,
                                                   struct DLManagedTensorVersioned *source,
                                                   clatch_tensor **tensor);

/* The caller owns `*exported`, which outlives the tensor's handle, and must call its deleter. A
 * tensor of the CPU device shares its memory. Any other is read through `stream` into a copy, which
 * is flagged as one. Quantised types are refused. */
CLATCH_API clatch_status clatch_tensor_to_dlpack(clatch_stream *stream, const clatch_tensor *tensor,
                                                 struct DLManagedTensorVersioned **exported);

#endif
