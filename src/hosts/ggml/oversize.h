/* llama.cpp asks about each weight before it places it, but puts a layer's KV cache on the layer's
 * device unasked. A tensor of such a set that is over the allocation limit gets the CPU's memory,
 * and the scheduler then runs its nodes there. */
#ifndef CLATCH_GGML_OVERSIZE_H
#define CLATCH_GGML_OVERSIZE_H

#include "host.h"

/* A buffer type's alloc_buffer_n. */
ggml_backend_buffer_t oversize_allocate_tensors(ggml_backend_buffer_type_t type,
                                                struct ggml_tensor **tensors, int count);

#endif
