#include "opencl/runtime/custom.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/queue.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct parameter {
    /* 0 if the driver does not know. */
    cl_kernel_arg_address_qualifier space;
    /* For a tensor that starts inside a buffer, until the launch is enqueued. */
    clatch_memory *sub_buffer;
};

struct clatch_backend_kernel {
    clatch_backend_device *device;
    char *name;
    /* Zeros, unless the kernel requires a size. */
    size_t required_size[3];
    cl_uint parameter_count;
    /* A kernel object holds its arguments until it is enqueued. */
    struct mutex lock;
    cl_kernel handle;
    struct parameter *parameters;
};

static clatch_status refuse_name(const clatch_backend_program *program, const char *name)
{
    char names[1024];
    if (program->device->api->clGetProgramInfo(program->handle, CL_PROGRAM_KERNEL_NAMES,
                                               sizeof names, names, NULL) != CL_SUCCESS)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "there is no kernel \"%.200s\"", name);
    return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "there is no kernel \"%.200s\" among \"%s\"", name,
                names);
}

static clatch_status open_kernel(clatch_backend_kernel *kernel,
                                 const clatch_backend_program *program, const char *name)
{
    const clatch_backend_device *device = program->device;
    cl_int error;
    kernel->handle = device->api->clCreateKernel(program->handle, name, &error);
    if (error == CL_INVALID_KERNEL_NAME)
        return refuse_name(program, name);
    TRY(check_cl("clCreateKernel", error));
    TRY(QUERY_CL(kernel->parameter_count, device, clGetKernelInfo, kernel->handle,
                 CL_KERNEL_NUM_ARGS));
    TRY(QUERY_CL(kernel->required_size, device, clGetKernelWorkGroupInfo, kernel->handle,
                 device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE));
    kernel->name = strdup(name);
    kernel->parameters = calloc(kernel->parameter_count + 1, sizeof *kernel->parameters);
    REQUIRE_MEMORY(kernel->name && kernel->parameters);
    for (cl_uint i = 0; i < kernel->parameter_count && device->api->clGetKernelArgInfo; i++)
        QUERY_CL(kernel->parameters[i].space, device, clGetKernelArgInfo, kernel->handle, i,
                 CL_KERNEL_ARG_ADDRESS_QUALIFIER);
    return CLATCH_OK;
}

clatch_status custom_kernel_create(const clatch_backend_program *program, const char *name,
                                   clatch_backend_kernel **kernel)
{
    clatch_backend_kernel *made = malloc(sizeof *made);
    REQUIRE_MEMORY(made);
    *made = (clatch_backend_kernel){.device = program->device};
    const clatch_status status = open_kernel(made, program, name);
    if (status == CLATCH_OK)
        *kernel = made;
    else
        custom_kernel_release(made);
    return status;
}

void custom_kernel_release(clatch_backend_kernel *kernel)
{
    if (kernel->handle)
        kernel->device->api->clReleaseKernel(kernel->handle);
    free(kernel->parameters);
    free(kernel->name);
    free(kernel);
}

static clatch_status check_kind(cl_kernel_arg_address_qualifier space, clatch_argument_kind kind)
{
    const bool wants_local = space == CL_KERNEL_ARG_ADDRESS_LOCAL,
               wants_value = space == CL_KERNEL_ARG_ADDRESS_PRIVATE;
    if (space && (wants_local != (kind == CLATCH_ARGUMENT_LOCAL) ||
                  wants_value != (kind == CLATCH_ARGUMENT_VALUE)))
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "the kernel takes %s there",
                    wants_local   ? "local memory"
                    : wants_value ? "a value"
                                  : "a tensor or an address");
    return CLATCH_OK;
}

static clatch_status set_tensor(clatch_backend_kernel *kernel, cl_uint index,
                                const clatch_memory *memory, size_t offset)
{
    clatch_backend_device *device = kernel->device;
    if (!memory)
        return set_memory_argument(device, kernel->handle, index, CLATCH_MEMORY_BUFFER, NULL);
    const clatch_memory_info *info = &memory->info;
    if (info->kind != CLATCH_MEMORY_BUFFER || offset == 0)
        return set_memory_argument(device, kernel->handle, index, info->kind,
                                   (char *)info->handle + offset);
    const size_t origin = info->origin + offset;
    if (origin % device->info.buffer_alignment)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "the tensor starts %zu bytes into its buffer, which is no multiple of %" PRIu32,
                    origin, device->info.buffer_alignment);
    clatch_memory **part = &kernel->parameters[index].sub_buffer;
    TRY(sub_buffer_create(device, info->root, origin, info->bytes - offset, false, part));
    return set_memory_argument(device, kernel->handle, index, CLATCH_MEMORY_BUFFER,
                               (*part)->info.handle);
}

static clatch_status set_argument(clatch_backend_kernel *kernel, cl_uint index,
                                  const clatch_argument *argument)
{
    const clatch_backend_device *device = kernel->device;
    TRY(check_kind(kernel->parameters[index].space, argument->kind));
    if (argument->kind == CLATCH_ARGUMENT_TENSOR)
        return set_tensor(kernel, index, argument->data, argument->bytes);
    if (argument->kind == CLATCH_ARGUMENT_SVM || argument->kind == CLATCH_ARGUMENT_USM)
        return set_memory_argument(device, kernel->handle, index,
                                   argument->kind == CLATCH_ARGUMENT_USM ? CLATCH_MEMORY_USM
                                                                         : CLATCH_MEMORY_COARSE_SVM,
                                   argument->data);
    const cl_int error = device->api->clSetKernelArg(
        kernel->handle, index, argument->bytes,
        argument->kind == CLATCH_ARGUMENT_LOCAL ? NULL : argument->data);
    if (error == CL_INVALID_ARG_SIZE)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "%zu bytes are not the parameter's size",
                    argument->bytes);
    return check_cl("clSetKernelArg", error);
}

/* Not every driver survives a launch that wants too much. */
static clatch_status check_local_memory(const clatch_backend_kernel *kernel,
                                        const clatch_argument *arguments)
{
    uint64_t left = (uint64_t)kernel->device->local_bytes;
    for (cl_uint i = 0; i < kernel->parameter_count; i++) {
        const size_t bytes = arguments[i].kind == CLATCH_ARGUMENT_LOCAL ? arguments[i].bytes : 0;
        if (bytes > left)
            return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                        "argument %u takes the local memory past the device's %" PRId64 " bytes", i,
                        kernel->device->local_bytes);
        left -= bytes;
    }
    return CLATCH_OK;
}

static clatch_status set_and_enqueue(clatch_queue *queue, clatch_backend_kernel *kernel,
                                     int dimensions, const size_t *global_size,
                                     const size_t *local_size, const clatch_argument *arguments)
{
    for (cl_uint i = 0; i < kernel->parameter_count; i++) {
        const clatch_status status = set_argument(kernel, i, &arguments[i]);
        if (status != CLATCH_OK)
            return FAIL(status, "argument %u: %s", i, error_message());
    }
    for (int i = 0; i < dimensions; i++)
        if (global_size[i] == 0)
            return CLATCH_OK;
    if (!local_size && kernel->required_size[0])
        local_size = kernel->required_size;
    return enqueue_in_turn(&(struct custom_launch){queue, kernel->name, kernel->handle, dimensions,
                                                   global_size, local_size});
}

clatch_status custom_kernel_launch(clatch_queue *queue, clatch_backend_kernel *kernel,
                                   int dimensions, const size_t *global_size,
                                   const size_t *local_size, size_t argument_count,
                                   const clatch_argument *arguments)
{
    if (argument_count != kernel->parameter_count)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "%s takes %u arguments, not %zu", kernel->name,
                    kernel->parameter_count, argument_count);
    TRY(check_local_memory(kernel, arguments));
    TRY(check_not_lost(queue->device));
    LOCK_SCOPE(&kernel->lock);
    const clatch_status status =
        set_and_enqueue(queue, kernel, dimensions, global_size, local_size, arguments);
    for (cl_uint i = 0; i < kernel->parameter_count; i++) {
        memory_release(kernel->device, kernel->parameters[i].sub_buffer);
        kernel->parameters[i].sub_buffer = NULL;
    }
    return status == CLATCH_OK ? status : FAIL(status, "%s: %s", kernel->name, error_message());
}
