/* The host's own programs and kernels. */
#include "core/ops/call.h"

#include <stdlib.h>

enum {
    MOST_CODE_BYTES = 16 << 20,
    MOST_ARGUMENTS = 4096,
};

struct clatch_program {
    clatch_device *device;
    clatch_backend_program *handle;
};

struct clatch_kernel {
    clatch_device *device;
    clatch_backend_kernel *handle;
};

clatch_status clatch_program_create(clatch_device *device, clatch_code_format format,
                                    const void *code, size_t bytes, const char *options, char **log,
                                    clatch_program **program)
{
    API_CALL;
    if (log)
        *log = NULL;
    TRY(require_interop(device));
    REQUIRE(code);
    REQUIRE(program);
    if ((unsigned)format > CLATCH_CODE_BINARY)
        return REFUSE("format is %d, which is no format of code", (int)format);
    if (bytes == 0 || bytes > MOST_CODE_BYTES)
        return REFUSE("bytes is %zu, but must be from 1 to %d", bytes, MOST_CODE_BYTES);
    clatch_program made = {.device = device};
    TRY(CALL_BACKEND(device, interop->program_create, device->handle, format, code, bytes, options,
                     log, &made.handle));
    clatch_program *kept = malloc(sizeof made);
    if (!kept) {
        device->backend->interop->program_release(made.handle);
        return FAIL_NO_HOST_MEMORY();
    }
    refcount_take(&device->context->references);
    *kept = made;
    *program = kept;
    return CLATCH_OK;
}

clatch_status clatch_program_binary(const clatch_program *program, void **binary, size_t *bytes)
{
    API_CALL;
    REQUIRE(program);
    REQUIRE(binary);
    REQUIRE(bytes);
    clatch_device *device = program->device;
    TRY(device_check(device));
    return CALL_BACKEND(device, interop->program_binary, program->handle, binary, bytes);
}

void clatch_program_release(clatch_program *program)
{
    if (!program)
        return;
    if (!device_lost_to_fork(program->device))
        program->device->backend->interop->program_release(program->handle);
    clatch_context_release(program->device->context);
    free(program);
}

clatch_status clatch_kernel_create(const clatch_program *program, const char *name,
                                   clatch_kernel **kernel)
{
    API_CALL;
    REQUIRE(program);
    REQUIRE(name);
    REQUIRE(kernel);
    clatch_device *device = program->device;
    TRY(device_check(device));
    clatch_kernel *made = malloc(sizeof *made);
    REQUIRE_MEMORY(made);
    made->device = device;
    const clatch_status status =
        device->backend->interop->kernel_create(program->handle, name, &made->handle);
    if (status != CLATCH_OK) {
        free(made);
        return device_result(device, status);
    }
    refcount_take(&device->context->references);
    *kernel = made;
    return CLATCH_OK;
}

void clatch_kernel_release(clatch_kernel *kernel)
{
    if (!kernel)
        return;
    if (!device_lost_to_fork(kernel->device))
        kernel->device->backend->interop->kernel_release(kernel->handle);
    clatch_context_release(kernel->device->context);
    free(kernel);
}

static clatch_status lower_tensor(clatch_stream *stream, clatch_argument *argument)
{
    const clatch_tensor *tensor = argument->data;
    *argument = clatch_argument_tensor(NULL);
    if (!tensor)
        return CLATCH_OK;
    TRY(check_tensor(stream, tensor, "the tensor", ANY_TYPE));
    TRY(check_has_memory(tensor));
    if (!layout_is_empty(&tensor->view))
        *argument = (clatch_argument){CLATCH_ARGUMENT_TENSOR, tensor->storage->memory,
                                      (size_t)tensor->view.byte_offset};
    return stream_claim(stream, tensor->storage);
}

/* Checks an argument, and turns it into the backend's form. */
static clatch_status lower(clatch_stream *stream, clatch_argument *argument)
{
    switch (argument->kind) {
    case CLATCH_ARGUMENT_TENSOR:
        return lower_tensor(stream, argument);
    case CLATCH_ARGUMENT_VALUE:
        return argument->data && argument->bytes ? CLATCH_OK : REFUSE("the value is NULL or empty");
    case CLATCH_ARGUMENT_LOCAL:
        return argument->bytes ? CLATCH_OK : REFUSE("local memory needs at least 1 byte");
    case CLATCH_ARGUMENT_SVM:
        return device_check_memory_kind(stream->device, CLATCH_MEMORY_COARSE_SVM);
    case CLATCH_ARGUMENT_USM:
        return device_check_memory_kind(stream->device, CLATCH_MEMORY_USM);
    }
    return REFUSE("kind is %d, which is no kind of argument", (int)argument->kind);
}

static clatch_status check_launch(const clatch_stream *stream, const clatch_kernel *kernel,
                                  int dimensions, const size_t *global_size,
                                  const size_t *local_size)
{
    TRY(check_stream(stream));
    REQUIRE(kernel);
    REQUIRE(global_size);
    if (kernel->device != stream->device)
        return REFUSE("kernel was built for another device than the stream's, %s",
                      stream->device->info->id);
    if (dimensions < 1 || dimensions > 3)
        return REFUSE("dimensions is %d, not from 1 to 3", dimensions);
    for (int i = 0; local_size && i < dimensions; i++)
        if (local_size[i] == 0)
            return REFUSE("local_size[%d] is 0; pass NULL to leave the size to the driver", i);
    return CLATCH_OK;
}

static clatch_status lower_all(clatch_stream *stream, size_t count,
                               const clatch_argument *arguments, clatch_argument *lowered)
{
    for (size_t i = 0; i < count; i++) {
        lowered[i] = arguments[i];
        const clatch_status status = lower(stream, &lowered[i]);
        if (status != CLATCH_OK)
            return FAIL(status, "argument %zu: %s", i, error_message());
    }
    return CLATCH_OK;
}

clatch_status clatch_kernel_launch(clatch_stream *stream, clatch_kernel *kernel, int dimensions,
                                   const size_t *global_size, const size_t *local_size,
                                   size_t argument_count, const clatch_argument *arguments)
{
    API_CALL;
    TRY(check_launch(stream, kernel, dimensions, global_size, local_size));
    if (argument_count > MOST_ARGUMENTS)
        return REFUSE("argument_count is %zu, more than %d", argument_count, MOST_ARGUMENTS);
    if (argument_count > 0)
        REQUIRE(arguments);
    clatch_argument *lowered = calloc(argument_count + 1, sizeof *lowered);
    REQUIRE_MEMORY(lowered);
    clatch_device *device = stream->device;
    clatch_status status = lower_all(stream, argument_count, arguments, lowered);
    if (status == CLATCH_OK)
        status = stream_enter(stream);
    if (status == CLATCH_OK) {
        stream->busy = true;
        status = stream_leave(stream, CALL_BACKEND(device, interop->kernel_launch, stream->queue,
                                                   kernel->handle, dimensions, global_size,
                                                   local_size, argument_count, lowered));
    }
    free(lowered);
    return status;
}
