/* A job is one call of an op, kept as a value, so that it can be cut down to a slice of its output
 * and pointed at other memory. */
#pragma once

#include "core/tensor/tensor.h"

#include <clatch/group.h>

/* The places of the operands. An elementwise op has its inputs from JOB_FIRST on. */
enum {
    JOB_OUT,
    JOB_FIRST,
    JOB_SECOND,
    JOB_BIAS,
    JOB_PLACES,
};

struct job {
    clatch_work_kind kind;
    /* They hold no references. An absent one has no storage. */
    clatch_tensor operands[JOB_PLACES];
    /* The tensors that these name are stale: `operands` has them. */
    union {
        struct {
            clatch_op op;
            int input_count;
            clatch_input inputs[JOB_PLACES - JOB_FIRST];
        } map;
        clatch_gemm_options gemm;
        clatch_conv2d_options conv;
    };
};

/* Runs the op for one device. The other functions need a job that this would not refuse. */
clatch_status job_run(struct job *job, clatch_stream *stream);

/* Whether an input is the very same view as the output. */
bool job_works_in_place_on(const struct job *job, int place);
bool job_reads_output(const struct job *job);

/* Roughly, the number of arithmetic operations. */
double job_size(const struct job *job);

/* What a cut along this axis of the output must be a multiple of. */
int64_t job_granule(const struct job *job, int axis);

/* Keeps `count` positions, at least one, of an axis of the output, and what they need of the
 * inputs. */
void job_narrow(struct job *job, int axis, int64_t start, int64_t count);

/* Keeps `count` positions of an axis. */
void view_narrow(clatch_operand *view, int axis, int64_t start, int64_t count);
