#include "opencl/runtime/builder.h"

#include "opencl/runtime/disk_cache.h"

#include <stdlib.h>

static clatch_status fail_with_log(const struct build *build, cl_program program, cl_int error)
{
    const clatch_backend_device *device = build->device;
    size_t size = 0;
    device->api->clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(1, size + 1);
    if (log)
        device->api->clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log,
                                           NULL);
    error_set("clBuildProgram failed with %s: %s", clatch_cl_error_name(error), log ? log : "");
    if (build->log)
        *build->log = log;
    else
        free(log);
    return CLATCH_ERROR_BUILD;
}

clatch_status build_created(const struct build *build, cl_program created, cl_program *program)
{
    const clatch_backend_device *device = build->device;
    const cl_int error =
        device->api->clBuildProgram(created, 1, &device->id, build->options, NULL, NULL);
    clatch_status status = check_cl("clBuildProgram", error);
    if (status == CLATCH_ERROR_DEVICE)
        status = fail_with_log(build, created, error);
    if (status == CLATCH_OK)
        *program = created;
    else
        device->api->clReleaseProgram(created);
    return status;
}

clatch_status build_source(const struct build *build, cl_program *program)
{
    cl_int error;
    cl_program created = build->device->api->clCreateProgramWithSource(
        build->device->context, (cl_uint)(build->key_count - FIRST_SOURCE_PART),
        (const char **)build->key + FIRST_SOURCE_PART, NULL, &error);
    TRY(check_cl("clCreateProgramWithSource", error));
    return build_created(build, created, program);
}

clatch_status build_binary(const struct build *build, const struct binary *binary,
                           cl_program *program)
{
    const clatch_backend_device *device = build->device;
    const unsigned char *bytes = binary->bytes;
    cl_int error;
    cl_program created = device->api->clCreateProgramWithBinary(
        device->context, 1, &device->id, &binary->size, &bytes, NULL, &error);
    if (error == CL_INVALID_BINARY)
        return FAIL(CLATCH_ERROR_BUILD, "the binary is not one for this device and driver");
    TRY(check_cl("clCreateProgramWithBinary", error));
    return build_created(build, created, program);
}

/* A program has a place for each device of its context, but was built for just one. */
static clatch_status pick_binary(const clatch_backend_device *device, cl_program program,
                                 size_t count, size_t *sizes, unsigned char **places,
                                 struct binary *binary)
{
    TRY(CALL_CL(device, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes,
                sizes, NULL));
    size_t built = 0;
    while (built < count && sizes[built] == 0)
        built++;
    if (built == count)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the driver gives no binary");
    *binary = (struct binary){calloc(1, sizes[built] + 1), sizes[built]};
    if (!binary->bytes)
        return FAIL_NO_HOST_MEMORY();
    places[built] = binary->bytes;
    return CALL_CL(device, clGetProgramInfo, program, CL_PROGRAM_BINARIES, count * sizeof *places,
                   (void *)places, NULL);
}

clatch_status get_binary(const clatch_backend_device *device, cl_program program,
                         struct binary *binary)
{
    cl_uint count;
    TRY(CALL_CL(device, clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES, sizeof count, &count,
                NULL));
    size_t *sizes = calloc(count, sizeof *sizes);
    unsigned char **places = (unsigned char **)calloc(count, sizeof *places);
    const clatch_status status = sizes && places
                                     ? pick_binary(device, program, count, sizes, places, binary)
                                     : FAIL_NO_HOST_MEMORY();
    free(sizes);
    free((void *)places);
    return status;
}

bool load_cached(const struct build *build, cl_program *program)
{
    struct binary binary;
    if (!disk_cache_load(build->device->settings->cache_dir, build->key, build->key_count,
                         &binary.bytes, &binary.size))
        return false;
    const struct build quiet = {.device = build->device, .options = build->options};
    const bool built = build_binary(&quiet, &binary, program) == CLATCH_OK;
    build->device->programs_loaded += built;
    free(binary.bytes);
    return built;
}

void store_cached(const struct build *build, const char *name, cl_program program,
                  struct binary *binary)
{
    const char *folder = build->device->settings->cache_dir;
    build->device->programs_built++;
    if (folder && ((!binary->bytes && get_binary(build->device, program, binary) != CLATCH_OK) ||
                   disk_cache_store(folder, build->key, build->key_count, binary->bytes,
                                    binary->size) != CLATCH_OK))
        device_log(build->device, CLATCH_LOG_INFO, "%s was not cached: %s", name, error_message());
}
