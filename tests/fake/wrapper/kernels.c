#include "fake/wrapper/kernels.h"

#include "base/numbers.h"
#include "base/os/clocks.h"
#include "fake/wrapper/memory.h"
#include "fake/wrapper/programs.h"
#include "fake/wrapper/real.h"
#include "fake/wrapper/recordings.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The least that a device may offer. */
    MAX_ARGUMENT_BYTES = 1024,
    MAX_ARGUMENTS = 16,
};

struct argument {
    bool is_set;
    cl_kernel_arg_address_qualifier space;
    /* For a pointer, `bytes` is its offset. */
    struct memory *memory;
    size_t bytes;
    char value[MAX_ARGUMENT_BYTES];
};

struct kernel {
    struct object object;
    struct program *program;
    cl_kernel real;
    cl_uint count;
    struct argument arguments[MAX_ARGUMENTS];
};

struct launch {
    struct kernel *kernel;
    cl_uint dimensions;
    size_t offset[3], global[3], local[3];
    struct argument arguments[];
};

struct launch_command {
    struct command command;
    struct launch *launch;
};

static void destroy_kernel(void *self)
{
    struct kernel *kernel = self;
    for (cl_uint i = 0; i < kernel->count; i++)
        let_go(kernel->arguments[i].memory);
    real.cl->clReleaseKernel(kernel->real);
    let_go(kernel->program);
}

static cl_kernel create_kernel(cl_program id, const char *name, cl_int *error)
{
    ENTER_CREATING(error);
    struct program *program = object_check(id, KIND_PROGRAM);
    cl_int result;
    cl_kernel handle = real.cl->clCreateKernel(program->real, name, &result);
    if (!handle)
        return created(NULL, result, error);
    struct kernel *kernel =
        object_create(KIND_KERNEL, sizeof *kernel, program->object.context, destroy_kernel);
    kernel->program = hold(program);
    kernel->real = handle;
    real.cl->clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof(cl_uint), &kernel->count, NULL);
    if (kernel->count > MAX_ARGUMENTS)
        violation("%s has more arguments than the fake driver takes", name);
    for (cl_uint i = 0; i < kernel->count; i++)
        real.cl->clGetKernelArgInfo(handle, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof(cl_uint),
                                    &kernel->arguments[i].space, NULL);
    return created(kernel, CL_SUCCESS, error);
}

static cl_int get_kernel_info(cl_kernel id, cl_kernel_info what, QUERY)
{
    ENTER();
    const struct kernel *kernel = object_check(id, KIND_KERNEL);
    return real.cl->clGetKernelInfo(kernel->real, what, room, out, needed);
}

static cl_int get_argument_info(cl_kernel id, cl_uint index, cl_kernel_arg_info what, QUERY)
{
    ENTER();
    const struct kernel *kernel = object_check(id, KIND_KERNEL);
    return kernel->program->has_argument_info
               ? real.cl->clGetKernelArgInfo(kernel->real, index, what, room, out, needed)
               : CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
}

static size_t group_limit(void)
{
    return (size_t)min_i64(wrapper.group_limit, wrapper.kernel_group_limit);
}

static cl_ulong local_bytes_of(const struct kernel *kernel)
{
    cl_ulong bytes = 0;
    real.cl->clGetKernelWorkGroupInfo(kernel->real, real.device, CL_KERNEL_LOCAL_MEM_SIZE,
                                      sizeof bytes, &bytes, NULL);
    return bytes ? bytes + (cl_ulong)wrapper.local_overhead : 0;
}

static cl_int get_group_info(cl_kernel id, cl_device_id device, cl_kernel_work_group_info what,
                             QUERY)
{
    ENTER();
    const struct kernel *kernel = object_check(id, KIND_KERNEL);
    context_place_of(kernel->object.context, (struct device *)device);
    if (what == CL_KERNEL_LOCAL_MEM_SIZE)
        return ANSWER(cl_ulong, local_bytes_of(kernel));
    return what == CL_KERNEL_WORK_GROUP_SIZE
               ? ANSWER(size_t, group_limit())
               : real.cl->clGetKernelWorkGroupInfo(kernel->real, real.device, what, room, out,
                                                   needed);
}

static bool is_pointer(const struct argument *argument)
{
    return argument->space == CL_KERNEL_ARG_ADDRESS_GLOBAL ||
           argument->space == CL_KERNEL_ARG_ADDRESS_CONSTANT;
}

static cl_int set_pointer(struct kernel *kernel, cl_uint index, struct memory *memory,
                          size_t offset)
{
    struct argument *argument = &kernel->arguments[index];
    if (index >= kernel->count || !is_pointer(argument) ||
        (memory && memory->object.context != kernel->object.context))
        violation("argument %u cannot take this memory", index);
    hold(memory);
    let_go(argument->memory);
    argument->is_set = true;
    argument->memory = memory;
    argument->bytes = offset;
    return CL_SUCCESS;
}

static cl_int set_argument(cl_kernel id, cl_uint index, size_t bytes, const void *value)
{
    ENTER();
    struct kernel *kernel = object_check(id, KIND_KERNEL);
    if (index >= kernel->count)
        violation("there is no argument %u", index);
    struct argument *argument = &kernel->arguments[index];
    if (is_pointer(argument)) {
        if (bytes != sizeof(cl_mem))
            return CL_INVALID_ARG_SIZE;
        void *buffer = value ? *(void *const *)value : NULL;
        return set_pointer(kernel, index, buffer ? object_check(buffer, KIND_MEMORY) : NULL, 0);
    }
    const cl_int result = value && bytes > MAX_ARGUMENT_BYTES
                              ? CL_INVALID_ARG_SIZE
                              : real.cl->clSetKernelArg(kernel->real, index, bytes, value);
    argument->is_set = result == CL_SUCCESS;
    argument->bytes = bytes;
    if (argument->is_set && value)
        memcpy(argument->value, value, bytes);
    return result;
}

static cl_int set_svm_argument(cl_kernel id, cl_uint index, const void *address)
{
    ENTER();
    require_svm();
    struct memory *memory = svm_find(address);
    if (address && !memory)
        violation("argument %u is not in SVM", index);
    return set_pointer(object_check(id, KIND_KERNEL), index, memory,
                       memory ? (size_t)((const char *)address - memory->on_host) : 0);
}

void launch_run(const struct launch *launch)
{
    wrapper.launches++;
    if (program_is_named_by(launch->kernel->program, "FAKE_OPENCL_IDLE"))
        return;
    cl_kernel kernel = launch->kernel->real;
    cl_int result = CL_SUCCESS;
    for (cl_uint i = 0; i < launch->kernel->count && !result; i++) {
        const struct argument *argument = &launch->arguments[i];
        if (argument->memory)
            result = real.cl->clSetKernelArgSVMPointer(
                kernel, i, memory_on_device(argument->memory, argument->bytes, 0));
        else
            result = real.cl->clSetKernelArg(
                kernel, i, is_pointer(argument) ? sizeof(cl_mem) : argument->bytes,
                argument->space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? argument->value : NULL);
    }
    if (!result)
        result = real.cl->clEnqueueNDRangeKernel(
            real.queue, kernel, launch->dimensions, launch->offset, launch->global,
            *launch->local ? launch->local : NULL, 0, NULL, NULL);
    if (result || real.cl->clFinish(real.queue))
        violation("PoCL refused a launch with error %d", result);
}

void launch_require_live(const struct launch *launch)
{
    object_check(launch->kernel, KIND_KERNEL);
    for (cl_uint i = 0; i < launch->kernel->count; i++)
        if (launch->arguments[i].memory)
            object_check(launch->arguments[i].memory, KIND_MEMORY);
}

void launch_begin(const struct launch *launch, struct queue *queue)
{
    size_t groups = 1;
    for (cl_uint i = 0; i < launch->dimensions && *launch->local; i++)
        groups *= launch->global[i] / launch->local[i];
    queue_add_groups(queue, (int64_t)groups);
    for (cl_uint i = 0; i < launch->kernel->count; i++)
        memory_begin_use(launch->arguments[i].memory);
}

void launch_end(const struct launch *launch)
{
    for (cl_uint i = 0; i < launch->kernel->count; i++)
        memory_end_use(launch->arguments[i].memory);
}

void launch_free(struct launch *launch)
{
    for (cl_uint i = 0; i < launch->kernel->count; i++)
        let_go(launch->arguments[i].memory);
    let_go(launch->kernel);
    free(launch);
}

static cl_int check_sizes(const struct kernel *kernel, cl_uint dimensions, const size_t *global,
                          const size_t *local)
{
    size_t required[3], items = 1;
    real.cl->clGetKernelWorkGroupInfo(kernel->real, real.device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                      sizeof required, required, NULL);
    for (cl_uint i = 0; i < dimensions; i++) {
        if (global[i] == 0)
            violation("a launch of no work-items");
        if ((*required && (!local || local[i] != required[i])) ||
            (local && (!local[i] || global[i] % local[i] || local[i] > group_limit())))
            return CL_INVALID_WORK_GROUP_SIZE;
        items *= local ? local[i] : 1;
    }
    return items <= group_limit() ? CL_SUCCESS : CL_INVALID_WORK_GROUP_SIZE;
}

static cl_int check_arguments(const struct kernel *kernel)
{
    size_t total = 0;
    for (cl_uint i = 0; i < kernel->count; i++) {
        const struct argument *argument = &kernel->arguments[i];
        if (!argument->is_set || (argument->memory && !argument->memory->object.references))
            violation("argument %u is unset, or its memory has been released", i);
        total += argument->space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? argument->bytes : 8;
        if (argument->memory && !memory_commit(argument->memory))
            return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    if (total > MAX_ARGUMENT_BYTES)
        violation("a kernel's arguments take %zu bytes", total);
    return local_bytes_of(kernel) <= (cl_ulong)wrapper.local_memory ? CL_SUCCESS
                                                                    : CL_OUT_OF_RESOURCES;
}

cl_int launch_create(const struct queue *owner, RANGE, struct launch **made)
{
    struct kernel *kernel = object_check(id, KIND_KERNEL);
    if (owner->object.context != kernel->object.context ||
        !kernel->program->is_built[context_place_of(kernel->object.context, owner->device)])
        violation("a kernel was launched where it was not built");
    cl_int result = check_sizes(kernel, dimensions, global, local);
    if (result || (result = check_arguments(kernel)))
        return result;
    if (program_is_named_by(kernel->program, "FAKE_OPENCL_UNLAUNCHABLE"))
        return CL_OUT_OF_RESOURCES;
    const size_t argument_bytes = kernel->count * sizeof *kernel->arguments;
    struct launch *launch = *made = zeroed(sizeof *launch + argument_bytes);
    launch->kernel = hold(kernel);
    launch->dimensions = dimensions;
    memcpy(launch->global, global, dimensions * sizeof *global);
    if (offset)
        memcpy(launch->offset, offset, dimensions * sizeof *offset);
    if (local)
        memcpy(launch->local, local, dimensions * sizeof *local);
    memcpy(launch->arguments, kernel->arguments, argument_bytes);
    for (cl_uint i = 0; i < kernel->count; i++)
        hold(launch->arguments[i].memory);
    return CL_SUCCESS;
}

static void run_command(void *self)
{
    launch_run(((struct launch_command *)self)->launch);
}

static void end_command(void *self)
{
    launch_end(((struct launch_command *)self)->launch);
    launch_free(((struct launch_command *)self)->launch);
}

static cl_int enqueue_launch(cl_command_queue queue, RANGE, WAITS)
{
    ENTER();
    struct queue *owner = object_check(queue, KIND_QUEUE);
    if (owner->properties & QUEUE_RECORDABLE)
        return wait_count || event ? CL_INVALID_OPERATION
                                   : recording_add(owner->recording, RANGE_PASSED);
    struct launch *launch;
    const cl_int result = launch_create(owner, RANGE_PASSED, &launch);
    if (result)
        return result;
    if (wrapper.launch_microseconds)
        sleep_nanoseconds(wrapper.launch_microseconds * 1000);
    struct launch_command *command =
        command_create(queue, sizeof *command, run_command, end_command);
    command->command.milliseconds = (int)wrapper.kernel_milliseconds;
    command->launch = launch;
    launch_begin(launch, owner);
    return command_submit(command, false, WAITS_PASSED);
}

static cl_int release_kernel(cl_kernel id)
{
    return object_release(id, KIND_KERNEL);
}

void add_kernel_calls(cl_icd_dispatch *table)
{
    table->clCreateKernel = create_kernel;
    table->clGetKernelInfo = get_kernel_info;
    table->clGetKernelArgInfo = get_argument_info;
    table->clGetKernelWorkGroupInfo = get_group_info;
    table->clSetKernelArg = set_argument;
    table->clSetKernelArgSVMPointer = set_svm_argument;
    table->clEnqueueNDRangeKernel = enqueue_launch;
    table->clReleaseKernel = release_kernel;
}
