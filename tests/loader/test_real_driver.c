/* The tables of the machine's own drivers run a kernel. */
#include "support/suite.h"

#include <clatch/loader.h>

#define ck_assert_cl(call) ck_assert_int_eq(call, CL_SUCCESS)

enum {
    COUNT = 100
};

static clatch_loader *loader;

static cl_kernel build_kernel(const clatch_cl_api *api, cl_context context, cl_device_id device)
{
    const char *source = "kernel void square(global int *x) { x[get_global_id(0)] *= "
                         "x[get_global_id(0)]; }";
    cl_int error;
    cl_program program = api->clCreateProgramWithSource(context, 1, &source, NULL, &error);
    ck_assert_cl(error);
    ck_assert_cl(api->clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = api->clCreateKernel(program, "square", &error);
    ck_assert_cl(error);
    ck_assert_cl(api->clReleaseProgram(program));
    return kernel;
}

static void square_numbers(const clatch_cl_api *api, cl_device_id device)
{
    cl_int values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = i;
    cl_int error;
    cl_context context = api->clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    ck_assert_cl(error);
    cl_command_queue queue = api->clCreateCommandQueue(context, device, 0, &error);
    ck_assert_cl(error);
    cl_mem buffer =
        api->clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, &error);
    ck_assert_cl(error);
    cl_kernel kernel = build_kernel(api, context, device);
    cl_event done;
    ck_assert_cl(api->clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    ck_assert_cl(
        api->clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT}, NULL, 0, NULL, NULL));
    ck_assert_cl(api->clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof values, values, 0,
                                          NULL, &done));
    ck_assert_cl(api->clWaitForEvents(1, &done));
    for (int i = 0; i < COUNT; i++)
        ck_assert_int_eq(values[i], i * i);
    ck_assert_cl(api->clReleaseEvent(done));
    ck_assert_cl(api->clReleaseKernel(kernel));
    ck_assert_cl(api->clReleaseMemObject(buffer));
    ck_assert_cl(api->clReleaseCommandQueue(queue));
    ck_assert_cl(api->clReleaseContext(context));
}

START_TEST(the_table_of_the_search_runs_a_kernel)
{
    const clatch_cl_platform *platform = clatch_loader_platform(loader, (size_t)_i);
    square_numbers(platform->api, platform->devices[0]);
}
END_TEST

/* This is the way of an unregistered driver. */
START_TEST(the_dispatch_table_runs_a_kernel)
{
    clatch_cl_api api;
    const clatch_cl_platform *platform = clatch_loader_platform(loader, (size_t)_i);
    ck_assert_int_eq(clatch_cl_api_load(platform->id, NULL, NULL, &api, sizeof api), CLATCH_OK);
    square_numbers(&api, platform->devices[0]);
}
END_TEST

int main(void)
{
    if (clatch_loader_create(NULL, &loader) != CLATCH_OK)
        return 1;
    if (clatch_loader_reason(loader))
        skip_or_fail(clatch_loader_reason(loader));
    const int platforms = (int)clatch_loader_platform_count(loader);
    Suite *suite = suite_create("loader with a real driver");
    TCase *tests = suite_add_case(suite, "driver");
    tcase_add_loop_test(tests, the_table_of_the_search_runs_a_kernel, 0, platforms);
    tcase_add_loop_test(tests, the_dispatch_table_runs_a_kernel, 0, platforms);
    const int status = suite_run_in_process(suite);
    clatch_loader_release(loader);
    return status;
}
