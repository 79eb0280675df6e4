/* Turning the arguments of a public op into a checked op, and sending that to its stream. Nothing
 * here allocates or formats unless it fails. */
#ifndef CLATCH_CORE_OPS_CALL_H
#define CLATCH_CORE_OPS_CALL_H

#include "core/api/edge.h"
#include "core/stream/stream.h"
#include "core/task/op.h"
#include "core/tensor/tensor.h"

enum type_class {
    ANY_TYPE,
    FLOAT_TYPE,
    FLOAT_OR_F64_TYPE,
    FLOAT_OR_QUANTISED_TYPE,
    UNQUANTISED_TYPE,
    NUMBER_TYPE,
    INDEX_TYPE,
    BOOL_TYPE,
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

/* The output and the first input have one type, or go from floats or blocks to floats. */
clatch_status check_float_cast(const struct call *call);

/* The output's class is not below that of the result. */
clatch_status check_output_class(const struct call *call, clatch_dtype result);

/* Starts a call with its output, all but the last `inner_rank` of whose axes are batch axes. */
clatch_status call_begin(struct call *call, clatch_stream *stream, clatch_task_kind kind,
                         const clatch_tensor *out, const char *name, enum type_class types,
                         int inner_rank);

/* Adds a checked tensor as it is. */
static inline clatch_operand *call_add_operand(struct call *call, int place,
                                               const clatch_tensor *tensor, const char *name)
{
    call->names[place] = name;
    clatch_operand *view = op_add_operand(&call->op, place, tensor->storage);
    *view = tensor->view;
    return view;
}

/* Adds a checked tensor, broadcast to the batch axes followed by `inner_shape`. */
clatch_status call_bind(struct call *call, int place, const clatch_tensor *tensor, const char *name,
                        int inner_rank, const int64_t *inner_shape);

/* Checks a tensor and adds it, broadcast to the output's shape. */
clatch_status call_bind_like_output(struct call *call, int place, const clatch_tensor *tensor,
                                    const char *name, enum type_class types);

/* Checks for overlap, then runs or records the op. */
clatch_status call_submit(struct call *call);

/* The same in two halves, for a call that becomes several ops but must refuse before the first. */
clatch_status call_check_memory(struct call *call);
clatch_status call_send(struct call *call);

#endif
