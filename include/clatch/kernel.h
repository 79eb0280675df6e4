/* The host's own kernels, on an OpenCL device. They never fall back to the CPU, and a graph cannot
 * record them. Clatch checks their arguments, but not what they do with them. */
#ifndef CLATCH_KERNEL_H
#define CLATCH_KERNEL_H

#include <clatch/tensor.h>

/* Code that is built for one device, and one of its kernels. */
typedef struct clatch_program clatch_program;
typedef struct clatch_kernel clatch_kernel;

/* What the code of clatch_program_create is. */
typedef enum clatch_code_format {
    CLATCH_CODE_OPENCL_C = 0,
    /* For devices with the capability "spirv". */
    CLATCH_CODE_SPIRV = 1,
    /* What clatch_program_binary gave, for the same kind of device and driver. */
    CLATCH_CODE_BINARY = 2,
} clatch_code_format;

/* Builds `bytes` of code, at most 16 MiB, or takes the result from the disk cache. `options` go to
 * the driver's compiler as they are, and may be NULL. If `log` is not NULL it gets the compiler's
 * whole log after CLATCH_ERROR_BUILD, for the caller to free(), and otherwise NULL. */
CLATCH_API clatch_status clatch_program_create(clatch_device *device, clatch_code_format format,
                                               const void *code, size_t bytes, const char *options,
                                               char **log, clatch_program **program);

/* The driver's binary, for the caller to free(). */
CLATCH_API clatch_status clatch_program_binary(const clatch_program *program, void **binary,
                                               size_t *bytes);

/* Its kernels stay usable. */
CLATCH_API void clatch_program_release(clatch_program *program);

/* Finds the program's kernel of that name. */
CLATCH_API clatch_status clatch_kernel_create(const clatch_program *program, const char *name,
                                              clatch_kernel **kernel);
CLATCH_API void clatch_kernel_release(clatch_kernel *kernel);

/* What a kernel's parameter takes. */
typedef enum clatch_argument_kind {
    /* A global or constant pointer to the tensor's first element, or a null one for NULL. In a
     * buffer, that element must lie on a multiple of the device's `buffer_alignment`. */
    CLATCH_ARGUMENT_TENSOR = 1,
    /* A scalar, vector or struct, which is copied during the call. */
    CLATCH_ARGUMENT_VALUE = 2,
    /* A local pointer to `bytes` of memory for each work-group. */
    CLATCH_ARGUMENT_LOCAL = 3,
    /* An address in SVM or USM, whose life and mapping Clatch does not track. */
    CLATCH_ARGUMENT_SVM = 4,
    CLATCH_ARGUMENT_USM = 5,
} clatch_argument_kind;

/* One argument of a launch. */
typedef struct clatch_argument {
    clatch_argument_kind kind;
    /* The tensor, the value or the address. */
    const void *data;
    size_t bytes;
} clatch_argument;

/* These make an argument of each of the first three kinds. */
static inline clatch_argument clatch_argument_tensor(const clatch_tensor *tensor)
{
    const clatch_argument argument = {CLATCH_ARGUMENT_TENSOR, tensor, 0};
    return argument;
}

static inline clatch_argument clatch_argument_value(const void *value, size_t bytes)
{
    const clatch_argument argument = {CLATCH_ARGUMENT_VALUE, value, bytes};
    return argument;
}

static inline clatch_argument clatch_argument_local(size_t bytes)
{
    const clatch_argument argument = {CLATCH_ARGUMENT_LOCAL, NULL, bytes};
    return argument;
}

/* Enqueues `global_size` work-items along 1 to 3 dimensions, or nothing if a size is 0. With a NULL
 * `local_size`, groups have the size that the kernel requires, or else the driver's choice.
 * Threads may launch one kernel at the same time. */
CLATCH_API clatch_status clatch_kernel_launch(clatch_stream *stream, clatch_kernel *kernel,
                                              int dimensions, const size_t *global_size,
                                              const size_t *local_size, size_t argument_count,
                                              const clatch_argument *arguments);

#endif
