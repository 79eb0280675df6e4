/* The norms, softmax and RoPE. */
#include "cli/workloads/parts.h"

static const float rope_positions = 512;

static clatch_status call_rms_norm(const struct workload *workload, clatch_stream *stream,
                                   clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_rms_norm(stream, tensors[0], tensors[1], tensors[2], NORM_EPSILON);
}

struct workload rms_norm_workload(clatch_dtype out, struct operand x, struct operand weight)
{
    struct workload workload = describe_map(out, x, weight);
    workload.call = call_rms_norm;
    return workload;
}

static clatch_status call_layer_norm(const struct workload *workload, clatch_stream *stream,
                                     clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_layer_norm(stream, tensors[0], tensors[1], tensors[2], tensors[3], NORM_EPSILON);
}

struct workload layer_norm_workload(struct operand x, struct operand weight)
{
    struct workload workload = describe_map(x.dtype, x, weight);
    workload.call = call_layer_norm;
    workload.operands[3] = weight;
    return workload;
}

static clatch_status call_softmax(const struct workload *workload, clatch_stream *stream,
                                  clatch_tensor *const *tensors)
{
    (void)workload;
    return clatch_softmax(stream, tensors[0], tensors[1], tensors[2], 1.5);
}

struct workload softmax_workload(clatch_dtype out, struct operand x, struct operand mask)
{
    struct workload workload = describe_map(out, x, holding(CONTENT_MASK, 1, mask));
    workload.call = call_softmax;
    return workload;
}

static clatch_status call_rope(const struct workload *workload, clatch_stream *stream,
                               clatch_tensor *const *tensors)
{
    clatch_rope_options options = workload->rope;
    options.divisors = tensors[3];
    return clatch_rope(stream, tensors[0], tensors[1], tensors[2], &options);
}

struct workload rope_workload(clatch_rope_layout layout, int64_t dimensions, struct operand x)
{
    const struct operand positions = TENSOR(CLATCH_I32, x.shape[0], 1);
    struct workload workload =
        describe_map(x.dtype, x, holding(CONTENT_INDICES, rope_positions, positions));
    workload.call = call_rope;
    workload.rope = (clatch_rope_options)CLATCH_ROPE_OPTIONS_INIT;
    workload.rope.layout = layout;
    workload.rope.dimensions = dimensions;
    if (dimensions)
        workload.operands[3] = holding(CONTENT_POSITIVE, 2, TENSOR(CLATCH_F32, dimensions / 2));
    /* The angle is an f32, so its rounding grows with the position. */
    workload.tolerance += ROUNDING_GROWTH * rope_positions * rounding_step(CLATCH_F32);
    return workload;
}
