/* What a run does with the tensors that enter and leave its legs. */
#pragma once

#include "plans.h"

struct run {
    struct route *route;
    OrtKernelContext *call;
    clatch_stream *stream;
};

/* Describes the group's inputs. */
OrtStatus *ends_begin(const struct run *run);

/* Gives the end its `elements`. For one on the device, that waits for the stream. */
OrtStatus *end_fetch(const struct run *run, struct end *end);

/* Has the host allocate that output of the group, unless the user did, and describes it. */
OrtStatus *host_output(const struct run *run, int place, int rank, const int64_t *shape,
                       struct host_tensor *tensor);

/* Gives the outputs of a leg that has its plan their shapes, and the KNOWN ones their elements. */
OrtStatus *ends_describe_outputs(const struct run *run, const struct leg *leg);

/* Binds the plan to the ends, and launches it. */
OrtStatus *ends_launch(const struct run *run, const struct leg *leg);

/* Copies the staged outputs to the host's tensors. Gives whether that left work on the stream. */
OrtStatus *ends_deliver(const struct run *run, bool *has_enqueued);

void ends_finish(const struct run *run);
