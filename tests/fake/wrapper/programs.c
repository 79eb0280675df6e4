/* A binary is a checksum, which covers the driver's version, and the source. */
#include "fake/wrapper/programs.h"

#include "base/hash.h"
#include "fake/wrapper/real.h"

#include <stdlib.h>
#include <string.h>

static uint64_t checksum(const void *source, size_t bytes)
{
    return hash_mix(hash_bytes(source, bytes), (uint64_t)wrapper.driver_version);
}

static void destroy_program(void *self)
{
    free(((struct program *)self)->source);
}

static struct program *create_program(cl_context context, size_t source_bytes)
{
    struct program *program = object_create(KIND_PROGRAM, sizeof *program,
                                            object_check(context, KIND_CONTEXT), destroy_program);
    program->source = zeroed(source_bytes);
    return program;
}

static cl_program create_with_source(cl_context context, cl_uint count, const char **parts,
                                     const size_t *lengths, cl_int *error)
{
    ENTER_CREATING(error);
    if (lengths)
        violation("the fake driver takes only whole strings as source");
    size_t bytes = 0;
    for (cl_uint i = 0; i < count; i++)
        bytes += strlen(parts[i]);
    struct program *program = create_program(context, bytes);
    char *end = program->source;
    for (cl_uint i = 0; i < count; i++)
        end = stpcpy(end, parts[i]);
    return created(program, CL_SUCCESS, error);
}

static cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries,
                                     cl_int *statuses, cl_int *error)
{
    (void)count, (void)devices, (void)statuses;
    ENTER_CREATING(error);
    const size_t header = sizeof(uint64_t);
    if (*sizes < header ||
        memcmp(*binaries, &(uint64_t){checksum(*binaries + header, *sizes - header)}, header) !=
            0) {
        wrapper.rejected_binaries++;
        return created(NULL, CL_INVALID_BINARY, error);
    }
    struct program *program = create_program(context, *sizes - header);
    memcpy(program->source, *binaries + header, *sizes - header);
    program->is_from_binary = true;
    return created(program, CL_SUCCESS, error);
}

bool program_is_named_by(const struct program *program, const char *variable)
{
    const char *text = getenv(variable);
    return text && strstr(program->source, text);
}

static cl_int build(cl_program id, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*notify)(cl_program, void *), void *user_data)
{
    (void)notify, (void)user_data;
    ENTER();
    struct program *program = object_check(id, KIND_PROGRAM);
    if (program_is_named_by(program, "FAKE_OPENCL_UNBUILDABLE"))
        return CL_BUILD_PROGRAM_FAILURE;
    /* A binary keeps the options that it was compiled with, in a comment at its end. */
    static const char marker[] = "\n//options:";
    char *source = zeroed(strlen(program->source) + sizeof marker + strlen(options ? options : ""));
    char *end = stpcpy(source, program->source);
    if (!program->is_from_binary)
        stpcpy(stpcpy(end, marker), options ? options : "");
    free(program->source);
    program->source = source;
    options = strstr(source, marker) + strlen(marker);
    program->has_argument_info = strstr(options, "-cl-kernel-arg-info");
    const cl_int result = real_build(source, options, &program->real);
    for (cl_uint i = 0; i < count && result == CL_SUCCESS; i++)
        program->is_built[context_place_of(program->object.context, (struct device *)devices[i])] =
            true;
    return result;
}

static cl_int get_build_info(cl_program id, cl_device_id device, cl_program_build_info what, QUERY)
{
    ENTER();
    const struct program *program = object_check(id, KIND_PROGRAM);
    context_place_of(program->object.context, (struct device *)device);
    return program->real
               ? real.cl->clGetProgramBuildInfo(program->real, real.device, what, room, out, needed)
               : ANSWER_TEXT("");
}

static cl_int get_program_info(cl_program id, cl_program_info what, QUERY)
{
    ENTER();
    const struct program *program = object_check(id, KIND_PROGRAM);
    const size_t count = program->object.context->device_count, bytes = strlen(program->source);
    size_t sizes[MAX_DEVICES];
    for (size_t i = 0; i < count; i++)
        sizes[i] = program->is_built[i] ? sizeof(uint64_t) + bytes : 0;
    if (what == CL_PROGRAM_NUM_DEVICES)
        return ANSWER(cl_uint, (cl_uint)count);
    if (what == CL_PROGRAM_BINARY_SIZES)
        return answer(sizes, count * sizeof *sizes, room, out, needed);
    if (what != CL_PROGRAM_BINARIES)
        return real.cl->clGetProgramInfo(program->real, what, room, out, needed);
    if (room < count * sizeof(void *))
        return CL_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) {
        char *binary = ((char **)out)[i];
        if (binary && sizes[i])
            memcpy(mempcpy(binary, &(uint64_t){checksum(program->source, bytes)}, sizeof(uint64_t)),
                   program->source, bytes);
    }
    return CL_SUCCESS;
}

static cl_int release_program(cl_program id)
{
    return object_release(id, KIND_PROGRAM);
}

void add_program_calls(cl_icd_dispatch *table)
{
    table->clCreateProgramWithSource = create_with_source;
    table->clCreateProgramWithBinary = create_with_binary;
    table->clBuildProgram = build;
    table->clGetProgramBuildInfo = get_build_info;
    table->clGetProgramInfo = get_program_info;
    table->clReleaseProgram = release_program;
}
