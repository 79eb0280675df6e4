/* Copies between devices that cannot reach each other's memory. */
#ifndef CLATCH_CORE_GROUP_COPY_H
#define CLATCH_CORE_GROUP_COPY_H

#include <clatch/tensor.h>

/* For checked tensors of one type and shape. `out_stream` may still be busy on return. */
clatch_status copy_through_host(clatch_stream *out_stream, clatch_tensor *out,
                                clatch_stream *x_stream, const clatch_tensor *x);

#endif
