/* Runs a fragment from the manual, which FRAGMENT names, among the objects that it assumes. */
#include <clatch/clatch.h>
#include <clatch/opencl.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

const int64_t shape[] = {2, 2};
const float input[] = {1, 2, 3, 4};
const size_t count = 4, bytes = sizeof input;
clatch_context *context;
clatch_device *device, *first, *second;
clatch_stream *stream;
clatch_tensor *x, *y, *weight, *mask, *a, *b, *c, *whole;
clatch_group *group;
clatch_event *event;
clatch_program *program;
clatch_kernel *kernel;
void *library_handle;
cl_platform_id platform;
cl_context host_context;
cl_command_queue host_queue;
cl_mem host_buffer;
cl_event produced, finished;

static clatch_status checked(clatch_status status)
{
    if (status != CLATCH_OK) {
        fprintf(stderr, "%s%s\n", clatch_last_error(), clatch_loader_last_error());
        exit(1);
    }
    return status;
}

static void make_clatch_objects(void)
{
    checked(clatch_context_create(NULL, &context));
    device = first = clatch_context_default_device(context);
    checked(clatch_context_find_device(context, "cpu", &second));
    checked(clatch_group_create(2, (clatch_device *[]){first, second}, &group));
    checked(clatch_stream_create(device, &stream));
    checked(clatch_tensor_create(device, CLATCH_BOOL, 2, shape, &mask));
    clatch_tensor **const floats[] = {&x, &y, &weight, &a, &b, &c};
    for (size_t i = 0; i < sizeof floats / sizeof *floats; i++) {
        checked(clatch_tensor_create(device, CLATCH_F32, 2, shape, floats[i]));
        checked(clatch_tensor_write(stream, *floats[i], input, bytes));
    }
}

/* A failure here leaves a null handle, which the fragment's calls refuse. */
static void make_host_objects(void)
{
    const clatch_cl_api *api;
    cl_device_id id;
    checked(clatch_opencl_get_device(device, &api, NULL, &id));
    library_handle = dlopen("libOpenCL.so.1", RTLD_NOW);
    api->clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), (void *)&platform, NULL);
    host_context = api->clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    host_queue = api->clCreateCommandQueue(host_context, id, 0, NULL);
    host_buffer = api->clCreateBuffer(host_context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    api->clEnqueueWriteBuffer(host_queue, host_buffer, CL_TRUE, 0, bytes, input, 0, NULL,
                              &produced);
}

int main(void)
{
    make_clatch_objects();
    make_host_objects();
#ifdef FRAGMENT
#include FRAGMENT
#endif
    return checked(clatch_stream_synchronize(stream));
}
