/* A program is a shared library that translate.py has made, and its binary is that file's name. */
/* NOLINTBEGIN(misc-unused-parameters) */
#include "fake/nvidia/programs.h"

#include "base/hash.h"
#include "fake/nvidia/threads.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER TEST_BUILD_DIR "/test-cache/nvidia"
/* The plugin looks for this in the PTX. */
#define PTX_VERSION ".version 8.7 "

enum {
    /* A layout and parameters come by value, and then the buffers. */
    VALUE_COUNT = 2,
    MOST_ARGUMENTS = 16,
    VALUE_BYTES = 1024,
};

struct program {
    char binary[sizeof PTX_VERSION FOLDER + 32];
    void *library;
};

struct kernel {
    _Alignas(16) char values[VALUE_COUNT][VALUE_BYTES];
    void *arguments[MOST_ARGUMENTS], *library;
    char name[64];
};

static void translate(const char *source, char *path)
{
    char *command[] = {"python3", TEST_SOURCE_DIR "/tests/fake/nvidia/translate.py",
                       TEST_LIBRARY_DIR "/fake-nvidia.so", path, NULL};
    FILE *input = tmpfile();
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status;
    if (!input || fputs(source, input) < 0 || fseek(input, 0, SEEK_SET) ||
        posix_spawn_file_actions_init(&actions) ||
        posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO) ||
        posix_spawnp(&child, command[0], &actions, NULL, command, environ) ||
        waitpid(child, &status, 0) != child || status != 0)
        abort();
    posix_spawn_file_actions_destroy(&actions);
    (void)fclose(input);
}

static cl_program from_source(cl_context context, cl_uint count, const char **parts,
                              const size_t *lengths, cl_int *error)
{
    char *source;
    size_t size;
    FILE *text = open_memstream(&source, &size);
    struct program *program = calloc(1, sizeof *program);
    if (!text || !program)
        abort();
    for (cl_uint i = 0; i < count; i++)
        (void)fwrite(parts[i], 1, lengths && lengths[i] ? lengths[i] : strlen(parts[i]), text);
    (void)fclose(text);
    (void)snprintf(program->binary, sizeof program->binary, "%s%s/%016" PRIx64 ".so", PTX_VERSION,
                   FOLDER, hash_bytes(source, size));
    if (access(program->binary + strlen(PTX_VERSION), F_OK) != 0)
        translate(source, program->binary + strlen(PTX_VERSION));
    free(source);
    return created(program, error);
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                              const size_t *sizes, const unsigned char **binaries, cl_int *status,
                              cl_int *error)
{
    struct program *program = created(calloc(1, sizeof *program), status);
    if (program)
        (void)snprintf(program->binary, sizeof program->binary, "%.*s", (int)sizes[0], binaries[0]);
    return created(program, error);
}

static cl_int build(cl_program handle, cl_uint count, const cl_device_id *devices,
                    const char *options, void (*notify)(cl_program, void *), void *data)
{
    struct program *program = (struct program *)handle;
    program->library = dlopen(program->binary + strlen(PTX_VERSION), RTLD_NOW);
    return program->library ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
}

static cl_int get_build_info(cl_program program, cl_device_id device, QUESTION)
{
    return ANSWER_TEXT("its library does not load");
}

static cl_int get_program_info(cl_program handle, QUESTION)
{
    const char *binary = ((struct program *)handle)->binary;
    switch (what) {
    case CL_PROGRAM_NUM_DEVICES:
        return ANSWER(cl_uint, 1);
    case CL_PROGRAM_DEVICES:
        return ANSWER(void *, &everything);
    case CL_PROGRAM_BINARY_SIZES:
        return ANSWER(size_t, strlen(binary) + 1);
    case CL_PROGRAM_BINARIES:
        memcpy(*(char **)out, binary, strlen(binary) + 1);
        return CL_SUCCESS;
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *error)
{
    struct kernel *kernel = calloc(1, sizeof *kernel);
    if (kernel) {
        kernel->library = ((struct program *)program)->library;
        (void)snprintf(kernel->name, sizeof kernel->name, "%s", name);
    }
    return created(kernel, error);
}

static cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value)
{
    struct kernel *kernel = (struct kernel *)handle;
    if (index >= MOST_ARGUMENTS || size > VALUE_BYTES)
        return CL_INVALID_VALUE;
    if (index < VALUE_COUNT)
        kernel->arguments[index] = memcpy(kernel->values[index], value, size);
    else
        kernel->arguments[index] = value ? buffer_bytes(*(const cl_mem *)value) : NULL;
    return CL_SUCCESS;
}

static cl_int get_group_info(cl_kernel kernel, cl_device_id device, QUESTION)
{
    return what == CL_KERNEL_WORK_GROUP_SIZE ? ANSWER(size_t, MOST_THREADS) : ANSWER(cl_ulong, 0);
}

static cl_int launch(cl_command_queue queue, cl_kernel handle, cl_uint axes, const size_t *offset,
                     const size_t *global, const size_t *local, WAITS)
{
    struct kernel *kernel = (struct kernel *)handle;
    void **first_local = dlsym(kernel->library, "first_local");
    run_grid(&(struct grid){kernel->name, dlsym(kernel->library, "run_kernel"), kernel->arguments,
                            first_local ? *first_local : NULL, (int)(*global / *local),
                            (int)*local});
    return completed(event);
}

static cl_int release_program(cl_program program)
{
    free(program);
    return CL_SUCCESS;
}

static cl_int release_kernel(cl_kernel kernel)
{
    free(kernel);
    return CL_SUCCESS;
}

void add_program_calls(cl_icd_dispatch *table)
{
    table->clCreateProgramWithSource = from_source;
    table->clCreateProgramWithBinary = from_binary;
    table->clBuildProgram = build;
    table->clGetProgramBuildInfo = get_build_info;
    table->clGetProgramInfo = get_program_info;
    table->clReleaseProgram = release_program;
    table->clCreateKernel = create_kernel;
    table->clSetKernelArg = set_argument;
    table->clGetKernelWorkGroupInfo = get_group_info;
    table->clEnqueueNDRangeKernel = launch;
    table->clReleaseKernel = release_kernel;
}
/* NOLINTEND(misc-unused-parameters) */
