/* Turning the arguments of a public op into a checked op, and sending that to its stream. Nothing
 * here allocates or formats unless it fails. */
#ifndef CLATCH_CORE_OPS_CALL_H
#define CLATCH_CORE_OPS_CALL_H

#include "core/api.h"
#include "core/op.h"
#include "core/stream.h"
#include "core/tensor.h"

enum type_class {
    ANY_TYPE,
    FLOAT_TYPE,
    FLOAT_OR_QUANTISED_TYPE,
    UNQUANTISED_TYPE,
    INDEX_TYPE,
    F32_TYPE,
};

struct call {
    clatch_stream *stream;
    /* What messages call each present operand. */
    const char *names[CLATCH_TASK_MAX_OPERANDS];
    struct op op;
};

static inline clatch_status check_stream(const clatch_stream *stream)
{
    REQUIRE(stream);
    return device_check(stream->device);
}

/* The tensor is there, on the stream's device, and of such a type. */
clatch_status check_tensor(const clatch_stream *stream, const clatch_tensor *tensor,
                           const char *name, enum type_class types);
clatch_status check_writable(const clatch_tensor *tensor, const char *name);
clatch_status check_rank(const clatch_tensor *tensor, const char *name, int least);
clatch_status check_precision(clatch_precision precision);

/* The output and the first input have types that clatch_copy accepts. */
clatch_status check_cast(const struct call *call);

/* Starts a call with its output, all but the last `inner_rank` of whose axes are batch axes. */
clatch_status call_begin(struct call *call, clatch_stream *stream, clatch_task_kind kind,
                         const clatch_tensor *out, const char *name, enum type_class types,
                         int inner_rank);

/* Adds a checked tensor, broadcast to the batch axes followed by `inner_shape`. */
clatch_status call_bind(struct call *call, int place, const clatch_tensor *tensor, const char *name,
                        int inner_rank, const int64_t *inner_shape);

/* Checks a tensor and adds it, broadcast to the output's shape. */
clatch_status call_bind_like_output(struct call *call, int place, const clatch_tensor *tensor,
                                    const char *name, enum type_class types);

/* Checks for overlap, then runs or records the op. */
clatch_status call_submit(struct call *call);

#endif
