/* Checks of single arguments. Nothing here allocates or formats unless it fails. */
#pragma once

#include "backend/kinds.h"
#include "base/numbers.h"
#include "core/stream/stream.h"
#include "core/tensor/tensor.h"

static inline clatch_status check_stream(const clatch_stream *stream)
{
    REQUIRE(stream);
    return device_check(stream->device);
}

clatch_status check_type(clatch_dtype dtype, const char *name, enum type_class types);

/* The tensor is there, and on the stream's device. */
clatch_status check_device(const clatch_stream *stream, const clatch_tensor *tensor,
                           const char *name);

/* It is also not mapped, and of such a type. */
clatch_status check_tensor(const clatch_stream *stream, const clatch_tensor *tensor,
                           const char *name, enum type_class types);
clatch_status check_writable(const clatch_tensor *tensor, const char *name);
clatch_status check_rank(const clatch_tensor *tensor, const char *name, int least);
clatch_status check_has_memory(const clatch_tensor *tensor);
clatch_status check_precision(clatch_precision precision);
clatch_status check_activation(clatch_op activation);
