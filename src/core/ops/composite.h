/* For an op that is made of others. It checks its arguments as a call that it never sends, and then
 * calls those ops on views and temporaries, which this keeps until it ends. */
#pragma once

#include "core/ops/call.h"

struct composite {
    clatch_stream *stream;
    int count, capacity;
    clatch_tensor **tensors;
    /* For steps.h: the first failure, and where a call puts its new tensor. */
    clatch_status status;
    clatch_tensor *made;
};

/* Declares one, which ends with its block. */
#define COMPOSITE(name, on) \
    struct composite name __attribute__((cleanup(composite_end))) = {.stream = (on)}
void composite_end(struct composite *composite);

/* Takes over a tensor, also when it fails. */
clatch_status composite_keep(struct composite *composite, clatch_tensor *tensor);

/* The last check. The output must have that shape, or gets it. Varying lengths become fixed. */
clatch_status composite_check(struct call *call, const clatch_operand *wanted);

/* A contiguous temporary of that type and shape. */
clatch_status composite_temporary(struct composite *composite, const clatch_operand *like,
                                  clatch_tensor **temporary);

/* `layout` is that of `base` with other axes, and perhaps another start. */
clatch_status composite_view(struct composite *composite, const clatch_tensor *base,
                             const clatch_operand *layout, clatch_tensor **view);

/* The elements of `base` in another shape: a view if the strides allow, and otherwise a copy. */
clatch_status composite_reshape(struct composite *composite, const clatch_tensor *base,
                                const clatch_operand *shape, clatch_tensor **reshaped);
