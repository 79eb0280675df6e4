#include "opencl/runtime/builder.h"

#include "base/os/clocks.h"
#include "opencl/runtime/disk_cache.h"
#include "opencl/runtime/ptx.h"
#include "opencl/runtime/workshop.h"

#include <stdlib.h>
#include <string.h>

#define MOST_SILENT_NANOSECONDS INT64_C(2000000000)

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

/* Takes over `created`. */
static clatch_status build_created(const struct build *build, cl_program created,
                                   cl_program *program)
{
    const clatch_backend_device *device = build->device;
    const cl_int error =
        device->api->clBuildProgram(created, 1, &device->id, build->key[OPTIONS_PART], NULL, NULL);
    clatch_status status = check_cl("clBuildProgram", error);
    if (status == CLATCH_ERROR_DEVICE)
        status = fail_with_log(build, created, error);
    if (status == CLATCH_OK)
        *program = created;
    else
        device->api->clReleaseProgram(created);
    return status;
}

static clatch_status build_source(const struct build *build, cl_program *program)
{
    cl_int error;
    cl_program created = build->device->api->clCreateProgramWithSource(
        build->device->context, (cl_uint)(build->key_count - FIRST_SOURCE_PART),
        (const char **)build->key + FIRST_SOURCE_PART, NULL, &error);
    TRY(check_cl("clCreateProgramWithSource", error));
    return build_created(build, created, program);
}

static clatch_status build_spirv(const struct build *build, cl_program *program)
{
    const clatch_cl_api *api = build->device->api;
    cl_int error;
    cl_program created = (api->groups & CLATCH_CL_GROUP_IL ? api->clCreateProgramWithIL
                                                           : api->clCreateProgramWithILKHR)(
        build->device->context, build->spirv.bytes, build->spirv.size, &error);
    if (error == CL_INVALID_VALUE)
        return FAIL(CLATCH_ERROR_BUILD, "the driver refuses this SPIR-V module");
    TRY(check_cl("clCreateProgramWithIL", error));
    return build_created(build, created, program);
}

clatch_status build_binary(const struct build *build, struct binary binary, cl_program *program)
{
    const clatch_backend_device *device = build->device;
    const unsigned char *bytes = binary.bytes;
    cl_int error;
    cl_program created = device->api->clCreateProgramWithBinary(device->context, 1, &device->id,
                                                                &binary.size, &bytes, NULL, &error);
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
    REQUIRE_MEMORY(binary->bytes);
    places[built] = binary->bytes;
    return CALL_CL(device, clGetProgramInfo, program, CL_PROGRAM_BINARIES, count * sizeof *places,
                   (void *)places, NULL);
}

clatch_status get_binary(const clatch_backend_device *device, cl_program program,
                         struct binary *binary)
{
    cl_uint count;
    TRY(QUERY_CL(count, device, clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES));
    size_t *sizes = calloc(count, sizeof *sizes);
    unsigned char **places = (unsigned char **)calloc(count, sizeof *places);
    const clatch_status status = sizes && places
                                     ? pick_binary(device, program, count, sizes, places, binary)
                                     : FAIL_NO_HOST_MEMORY();
    free(sizes);
    free((void *)places);
    return status;
}

static clatch_status build_sm90a(const struct build *build, struct binary *binary,
                                 cl_program *program)
{
    cl_program first;
    TRY(build_source(build, &first));
    const clatch_status status = get_binary(build->device, first, binary);
    build->device->api->clReleaseProgram(first);
    TRY(status);
    char *ptx;
    TRY(ptx_retarget_to_sm90a((const char *)binary->bytes, &ptx));
    free(binary->bytes);
    *binary = (struct binary){(unsigned char *)ptx, strlen(ptx) + 1};
    return build_binary(build, *binary, program);
}

static bool load_cached(struct build build, const char *folder, cl_program *program)
{
    struct binary binary;
    if (!disk_cache_load(folder, build.key, build.key_count, &binary.bytes, &binary.size))
        return false;
    build.log = NULL;
    const bool built = build_binary(&build, binary, program) == CLATCH_OK;
    build.device->programs_loaded += built;
    free(binary.bytes);
    return built;
}

clatch_status build_program(const struct build *build, cl_program *program)
{
    clatch_backend_device *device = build->device;
    const char *folder = build->skips_cache ? NULL : device->config->cache_dir;
    if (load_cached(*build, folder, program))
        return CLATCH_OK;
    if (build->workshop)
        return workshop_order(build->workshop, build);
    device_log(device, CLATCH_LOG_DEBUG, "compiling %s", build->name);
    if (device->silent_nanoseconds >= MOST_SILENT_NANOSECONDS) {
        device->silent_nanoseconds = 0;
        device_report_compiling(device, device->programs_built, "so far");
    }
    const int64_t start = clock_nanoseconds();
    struct binary binary = {0};
    const clatch_status status = build->spirv.bytes   ? build_spirv(build, program)
                                 : build->needs_sm90a ? build_sm90a(build, &binary, program)
                                                      : build_source(build, program);
    device->programs_built += status == CLATCH_OK;
    if (status == CLATCH_OK && folder &&
        ((!binary.bytes && get_binary(device, *program, &binary) != CLATCH_OK) ||
         disk_cache_store(folder, build->key, build->key_count, binary.bytes, binary.size) !=
             CLATCH_OK))
        device_log(device, CLATCH_LOG_INFO, "%s was not cached: %s", build->name, error_message());
    free(binary.bytes);
    device->silent_nanoseconds += clock_nanoseconds() - start;
    return status;
}
