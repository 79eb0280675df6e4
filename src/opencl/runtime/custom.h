/* The host's own programs and kernels. */
#pragma once

#include "opencl/runtime/device.h"

struct clatch_backend_program {
    clatch_backend_device *device;
    cl_program handle;
};

clatch_status custom_program_create(clatch_backend_device *device, clatch_code_format format,
                                    const void *code, size_t bytes, const char *options, char **log,
                                    clatch_backend_program **program);
clatch_status custom_program_binary(const clatch_backend_program *program, void **binary,
                                    size_t *bytes);
void custom_program_release(clatch_backend_program *program);

clatch_status custom_kernel_create(const clatch_backend_program *program, const char *name,
                                   clatch_backend_kernel **kernel);
void custom_kernel_release(clatch_backend_kernel *kernel);
clatch_status custom_kernel_launch(clatch_queue *queue, clatch_backend_kernel *kernel,
                                   int dimensions, const size_t *global_size,
                                   const size_t *local_size, size_t argument_count,
                                   const clatch_argument *arguments);

/* One launch of a kernel whose arguments are set. `local_size` may be NULL. */
struct custom_launch {
    clatch_queue *queue;
    const char *name;
    cl_kernel kernel;
    int dimensions;
    const size_t *global_size, *local_size;
};

clatch_status enqueue_in_turn(const struct custom_launch *launch);

/* For a queue whose work has all ended. */
void turns_release(const clatch_queue *queue);
