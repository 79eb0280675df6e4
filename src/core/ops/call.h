/* Turning the arguments of a public op into a checked op, and sending that to its stream. An op
 * begins a call, fits it to its kind's shape rule, sets its parameters and submits it. */
#pragma once

#include "core/ops/checks.h"
#include "core/task/op.h"

struct call {
    clatch_stream *stream;
    /* For each present operand: the argument, what messages call it, and its shape rule. */
    const clatch_tensor *tensors[CLATCH_TASK_MAX_OPERANDS];
    const char *names[CLATCH_TASK_MAX_OPERANDS], *axes[CLATCH_TASK_MAX_OPERANDS];
    /* A bit for the place of each output that got its shape from this call. */
    unsigned new_results;
    struct op op;
};

#define TENSORS(...) \
    (const clatch_tensor *[]){__VA_ARGS__}, COUNT_OF(((const clatch_tensor *[]){__VA_ARGS__}))

/* Starts a call with its first operands. `names` may be NULL, for those of the table. */
clatch_status call_begin(struct call *call, clatch_stream *stream, clatch_task_kind kind,
                         const clatch_tensor *const *tensors, int count, const char *const *names);

/* Checks a tensor against the table, and adds it as it is. */
clatch_status call_add(struct call *call, int place, const clatch_tensor *tensor, const char *name);

/* Applies the shape rule to the operands, whose axes the op may have moved. Outputs must fit it, or
 * get their shape from it, and inputs are broadcast. */
clatch_status call_fit(struct call *call);

/* The same for a kind that works along its last axis, which that axis of each operand becomes. */
clatch_status call_fit_along(struct call *call, int axis);

/* For an output whose shape takes more than the rule: it must have this one, or gets it. */
clatch_status call_require_shape(struct call *call, int place, const clatch_operand *wanted);

/* Broadcasts an input to the shape of `wanted`. */
clatch_status call_broadcast(struct call *call, int place, const clatch_operand *wanted);

/* The output and the first input have one type, or go from floats or blocks to floats. */
clatch_status check_float_cast(const struct call *call);

/* The output's class is not below that of the result. */
clatch_status check_output_class(const struct call *call, clatch_dtype result);

/* Checks for overlap, then runs or records the op. */
clatch_status call_submit(struct call *call);

/* The same in two halves, for a call that becomes several ops but must refuse before the first. */
clatch_status call_check_memory(struct call *call);
clatch_status call_send(struct call *call);
