/* Convolution and pooling. */
#include "cli/workloads/parts.h"

static clatch_window window_of(struct image_problem problem)
{
    const int32_t dilation = problem.dilation ? problem.dilation : 1;
    const int32_t padding = dilation * (problem.window - 1) / 2;
    return (clatch_window){{problem.stride, problem.stride},
                           {dilation, dilation},
                           {padding, padding},
                           {padding, padding}};
}

static struct workload describe_image(struct image_problem problem, int64_t channels)
{
    const int64_t side = (problem.side - 1) / problem.stride + 1;
    const struct operand x =
        TENSOR(problem.dtype, problem.batch, problem.channels, problem.side, problem.side);
    const struct operand out = TENSOR(problem.dtype, problem.batch, channels, side, side);
    return describe(laid_out(problem.layout, out), laid_out(problem.layout, x), NO_TENSOR);
}

static clatch_status call_conv(const struct workload *workload, clatch_stream *stream,
                               clatch_tensor *const *tensors)
{
    clatch_conv2d_options options = workload->conv;
    options.bias = tensors[3];
    return clatch_conv2d(stream, tensors[0], tensors[1], tensors[2], &options);
}

struct workload conv_workload(struct image_problem problem)
{
    const int64_t groups = problem.groups ? problem.groups : 1, depth = problem.channels / groups;
    struct workload workload = describe_image(problem, problem.filters);
    workload.call = call_conv;
    workload.operands[2] = laid_out(problem.layout, TENSOR(problem.dtype, problem.filters, depth,
                                                           problem.window, problem.window));
    workload.operands[3] = TENSOR(problem.dtype, problem.filters);
    workload.conv = (clatch_conv2d_options)CLATCH_CONV2D_OPTIONS_INIT;
    workload.conv.window = window_of(problem);
    workload.conv.groups = groups;
    workload.conv.activation = CLATCH_OP_RELU;
    workload.flops = 2.0 * (double)operand_element_count(&workload.operands[0]) *
                     (double)(depth * problem.window * problem.window);
    return workload;
}

static clatch_status call_pool(const struct workload *workload, clatch_stream *stream,
                               clatch_tensor *const *tensors)
{
    return clatch_pool2d(stream, workload->pool.pooling, tensors[0], tensors[1],
                         workload->pool.length, workload->pool.length, &workload->pool.options);
}

struct workload pool_workload(clatch_pooling pooling, struct image_problem problem)
{
    struct workload workload = describe_image(problem, problem.channels);
    workload.call = call_pool;
    workload.pool.pooling = pooling;
    workload.pool.length = problem.window;
    workload.pool.options = (clatch_pool2d_options)CLATCH_POOL2D_OPTIONS_INIT;
    workload.pool.options.window = window_of(problem);
    if (pooling == CLATCH_POOL_MAX)
        workload.tolerance = 0;
    return workload;
}
