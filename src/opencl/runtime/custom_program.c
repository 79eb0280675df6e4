#include "opencl/runtime/builder.h"
#include "opencl/runtime/custom.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SPIRV_MAGIC = 0x07230203,
    SPIRV_HEADER_BYTES = 20,
};

static clatch_status check_code(const clatch_backend_device *device, clatch_code_format format,
                                const void *code, size_t bytes)
{
    if (format == CLATCH_CODE_OPENCL_C && memchr(code, 0, bytes - 1))
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "the source has a 0 byte before its end");
    if (format != CLATCH_CODE_SPIRV)
        return CLATCH_OK;
    if (!device->has_spirv)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "%s does not take SPIR-V with this driver, %s",
                    device->info.name, device->info.platform);
    if (bytes < SPIRV_HEADER_BYTES || bytes % 4 || memcmp(code, &(uint32_t){SPIRV_MAGIC}, 4) != 0)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "the code is not SPIR-V, in whole words of the host's byte order");
    return CLATCH_OK;
}

/* The cache's keys are text, so SPIR-V is spelt out. No source that builds looks like that. */
static char *code_as_text(clatch_code_format format, const unsigned char *code, size_t bytes)
{
    if (format == CLATCH_CODE_OPENCL_C)
        return strndup((const char *)code, bytes);
    char *text = malloc(2 * bytes + 1);
    for (size_t i = 0; text && i < bytes; i++)
        sprintf(text + 2 * i, "%02x", code[i]);
    return text;
}

static clatch_status build_spirv(const struct build *build, const void *code, size_t bytes,
                                 cl_program *program)
{
    const clatch_cl_api *api = build->device->api;
    cl_int error;
    cl_program created = (api->groups & CLATCH_CL_GROUP_IL ? api->clCreateProgramWithIL
                                                           : api->clCreateProgramWithILKHR)(
        build->device->context, code, bytes, &error);
    if (error == CL_INVALID_VALUE)
        return FAIL(CLATCH_ERROR_BUILD, "the driver refuses this SPIR-V module");
    TRY(check_cl("clCreateProgramWithIL", error));
    return build_created(build, created, program);
}

static clatch_status build_through_cache(const struct build *build, clatch_code_format format,
                                         const void *code, size_t bytes, cl_program *program)
{
    /* The key knows nothing of the files that a source includes. */
    const bool cached =
        !strstr(build->key[FIRST_SOURCE_PART], "include") && !strstr(build->options, "-include");
    if (cached && load_cached(build, program))
        return CLATCH_OK;
    TRY(format == CLATCH_CODE_SPIRV ? build_spirv(build, code, bytes, program)
                                    : build_source(build, program));
    struct binary binary = {0};
    if (cached)
        store_cached(build, "a custom program", *program, &binary);
    else
        build->device->programs_built++;
    free(binary.bytes);
    return CLATCH_OK;
}

static clatch_status build_code(struct build build, clatch_code_format format, const void *code,
                                size_t bytes, cl_program *program)
{
    if (format == CLATCH_CODE_BINARY)
        return build_binary(&build, &(struct binary){(unsigned char *)code, bytes}, program);
    /* With this option, a launch can tell a pointer from a value before the driver trips on it. */
    char *options, *text = code_as_text(format, code, bytes);
    if (!text ||
        asprintf(&options, "%s%s", format == CLATCH_CODE_OPENCL_C ? "-cl-kernel-arg-info " : "",
                 build.options) < 0) {
        free(text);
        return FAIL_NO_HOST_MEMORY();
    }
    const char *const key[] = {build.device->text.identity, options, text};
    build = (struct build){build.device, options, key, FIRST_SOURCE_PART + 1, build.log};
    const clatch_status status = build_through_cache(&build, format, code, bytes, program);
    free(options);
    free(text);
    return status;
}

clatch_status custom_program_create(clatch_backend_device *device, clatch_code_format format,
                                    const void *code, size_t bytes, const char *options, char **log,
                                    clatch_backend_program **program)
{
    TRY(check_code(device, format, code, bytes));
    TRY(device_activate(device));
    cl_program handle;
    TRY(build_code((struct build){.device = device, .options = options ? options : "", .log = log},
                   format, code, bytes, &handle));
    clatch_backend_program *made = malloc(sizeof *made);
    if (!made) {
        device->api->clReleaseProgram(handle);
        return FAIL_NO_HOST_MEMORY();
    }
    *made = (clatch_backend_program){device, handle};
    *program = made;
    return CLATCH_OK;
}

clatch_status custom_program_binary(const clatch_backend_program *program, void **binary,
                                    size_t *bytes)
{
    struct binary got = {0};
    const clatch_status status = get_binary(program->device, program->handle, &got);
    if (status != CLATCH_OK) {
        free(got.bytes);
        return status;
    }
    *binary = got.bytes;
    *bytes = got.size;
    return CLATCH_OK;
}

void custom_program_release(clatch_backend_program *program)
{
    program->device->api->clReleaseProgram(program->handle);
    free(program);
}
