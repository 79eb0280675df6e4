#include "interop/host.h"

const clatch_cl_api *cl;
cl_context device_context;
cl_device_id device_id;

void host_open(void)
{
    clatch_opencl_get_device(test_device(), &cl, &device_context, &device_id);
}

bool can_test(clatch_memory_kind kind)
{
    const clatch_device_info *info = clatch_device_get_info(test_device());
    return info->memory_kinds >> kind & 1 &&
           (kind == CLATCH_MEMORY_BUFFER || info->type != CLATCH_DEVICE_DISCRETE_GPU);
}

clatch_tensor *ramp(clatch_stream *stream, clatch_memory_kind kind, float first, float step)
{
    float values[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        values[i] = first + step * (float)i;
    clatch_tensor *tensor;
    ck_assert_ok(clatch_tensor_create_in(clatch_stream_device(stream), kind, CLATCH_F32, 1,
                                         (int64_t[]){LENGTH}, &tensor));
    ck_assert_ok(clatch_tensor_write(stream, tensor, values, sizeof values));
    return tensor;
}

void expect_values(const float *values, double first, double step)
{
    for (int i = 0; i < LENGTH; i++)
        if (values[i] != first + step * i)
            ck_abort_msg("element %d is %g, not %g", i, values[i], first + step * i);
}

void expect_ramp(clatch_stream *stream, const clatch_tensor *tensor, double first, double step)
{
    float values[LENGTH];
    ck_assert_ok(clatch_tensor_read(stream, tensor, values, sizeof values));
    expect_values(values, first, step);
}

cl_event close_gate(clatch_stream *stream)
{
    cl_context context;
    ck_assert_ok(clatch_opencl_get_device(clatch_stream_device(stream), NULL, &context, NULL));
    cl_event gate = cl->clCreateUserEvent(context, NULL);
    ck_assert_ok(clatch_opencl_wait_for_events(stream, 1, &gate));
    return gate;
}

void open_gate(cl_event gate)
{
    ck_assert_cl(cl->clSetUserEventStatus(gate, CL_COMPLETE));
    ck_assert_cl(cl->clReleaseEvent(gate));
}
