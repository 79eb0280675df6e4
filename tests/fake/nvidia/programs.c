/* A program is a shared library that translate.py has made. Its binary is the PTX of an empty
 * kernel, with a comment that names the library and its arguments, so that of a chain has one such
 * comment for each link. */
/* NOLINTBEGIN(misc-unused-parameters) */
#include "fake/nvidia/programs.h"

#include "base/hash.h"
#include "fake/nvidia/threads.h"
#include "opencl/runtime/ptx_chain.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER TEST_BUILD_DIR "/test-cache/nvidia"
#define PATH_LENGTH (sizeof FOLDER + 16)
#define MARK "// runs "
#define BINARY                                                                       \
    ".version 8.7\n.address_size 64\n.entry %1$s()\n{\n" MARK                        \
    "%2$s %1$s_param_0 %1$s_param_1 %1$s_param_2 "                                   \
    "%1$s_param_3 %1$s_param_4 %1$s_param_5 %1$s_param_6 %1$s_param_7 %1$s_param_8 " \
    "%1$s_param_9\n}\n"

enum {
    MOST_ARGUMENTS = 64,
    LINK_ARGUMENTS = 10,
    VALUE_BYTES = 1024,
};

struct link {
    void (*entry)(void **arguments);
    const void *local;
    int threads, argument_count;
};

struct program {
    const cl_icd_dispatch *table;
    char *binary;
    int link_count;
    struct link links[MOST_LINKS];
    /* Where each link finds its arguments. */
    long places[MOST_LINKS][LINK_ARGUMENTS];
};

struct kernel {
    const cl_icd_dispatch *table;
    _Alignas(16) char values[MOST_ARGUMENTS][VALUE_BYTES];
    struct program program;
    char name[64];
};

/* An ICD loader finds the driver at the start of every object. */
static void *dispatchable(void *object)
{
    if (object)
        *(const cl_icd_dispatch **)object = everything;
    return object;
}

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
    char path[PATH_LENGTH + 1];
    (void)snprintf(path, sizeof path, "%s/%016" PRIx64, FOLDER, hash_bytes(source, size));
    if (access(path, F_OK) != 0)
        translate(source, path);
    char name[64];
    const char *kernel = strstr(source, "\nKERNEL ");
    if (!kernel || sscanf(kernel, " KERNEL %63[a-z_0-9]", name) != 1 ||
        asprintf(&program->binary, BINARY, name, path) < 0)
        abort();
    free(source);
    return created(dispatchable(program), error);
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                              const size_t *sizes, const unsigned char **binaries, cl_int *status,
                              cl_int *error)
{
    struct program *program = created(calloc(1, sizeof *program), status);
    if (program)
        program->binary = strndup((const char *)binaries[0], sizes[0]);
    return created(dispatchable(program), error);
}

static cl_int build(cl_program handle, cl_uint count, const cl_device_id *devices,
                    const char *options, void (*notify)(cl_program, void *), void *data)
{
    struct program *program = (struct program *)handle;
    for (const char *at = program->binary; (at = strstr(at, MARK)); at++) {
        char *path = strndup(at + strlen(MARK), PATH_LENGTH);
        void *library = path ? dlopen(path, RTLD_NOW) : NULL;
        free(path);
        const struct link *link = library ? dlsym(library, "simulated_link") : NULL;
        if (!link)
            return CL_BUILD_PROGRAM_FAILURE;
        for (int i = 0; i < LINK_ARGUMENTS; i++) {
            at = strstr(at, "_param_") + strlen("_param_");
            program->places[program->link_count][i] = strtol(at, NULL, 10);
        }
        program->links[program->link_count++] = *link;
    }
    return CL_SUCCESS;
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
        kernel->program = *(struct program *)program;
        (void)snprintf(kernel->name, sizeof kernel->name, "%s", name);
    }
    return created(dispatchable(kernel), error);
}

static cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value)
{
    struct kernel *kernel = (struct kernel *)handle;
    if (index >= MOST_ARGUMENTS || size > VALUE_BYTES)
        return CL_INVALID_VALUE;
    memset(kernel->values[index], 0, size);
    if (value)
        memcpy(kernel->values[index], value, size);
    return CL_SUCCESS;
}

static cl_int get_group_info(cl_kernel kernel, cl_device_id device, QUESTION)
{
    return what == CL_KERNEL_WORK_GROUP_SIZE ? ANSWER(size_t, MOST_THREADS) : ANSWER(cl_ulong, 0);
}

/* A layout and parameters come by value, and then the buffers. */
static void run_link(struct kernel *kernel, int number, size_t groups, size_t offset)
{
    const struct link *link = &kernel->program.links[number];
    void *arguments[LINK_ARGUMENTS];
    for (int i = 0; i < link->argument_count; i++) {
        char *value = kernel->values[kernel->program.places[number][i]];
        arguments[i] = i < 2 ? value : buffer_bytes(*(cl_mem *)value);
    }
    run_grid(&(struct grid){kernel->name, link->entry, arguments, link->local, (int)groups,
                            link->threads, offset});
}

/* Always runs the last link that is free to start, which shows a wait that is missing. */
static void run_chain(struct kernel *kernel, size_t all_groups)
{
    const struct program *program = &kernel->program;
    const chain_params *params = (const chain_params *)kernel->values[0];
    uint32_t *counter =
        (uint32_t *)buffer_bytes(*(cl_mem *)kernel->values[1 + 2 * program->link_count]);
    bool has_run[MOST_LINKS] = {0};
    for (int turn = 0; turn < program->link_count; turn++) {
        int next = program->link_count - 1;
        while (has_run[next] ||
               (params->links[next].waits && (int32_t)(*counter - params->links[next].goal) < 0))
            if (next-- == 0)
                abort();
        const size_t end =
            next + 1 < program->link_count ? params->links[next + 1].first_group : all_groups;
        const size_t groups = end - params->links[next].first_group;
        run_link(kernel, next, groups, 0);
        *counter += params->links[next].is_awaited ? (uint32_t)groups : 0;
        has_run[next] = true;
    }
}

static cl_int launch(cl_command_queue queue, cl_kernel handle, cl_uint axes, const size_t *offset,
                     const size_t *global, const size_t *local, WAITS)
{
    struct kernel *kernel = (struct kernel *)handle;
    if (kernel->program.link_count > 1)
        run_chain(kernel, *global / *local);
    else
        run_link(kernel, 0, *global / *local, offset ? *offset : 0);
    return completed(event);
}

static cl_int release_program(cl_program program)
{
    free(((struct program *)program)->binary);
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
