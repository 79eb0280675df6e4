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

static clatch_status build_code(clatch_backend_device *device, clatch_code_format format,
                                struct binary code, const char *given_options, char **log,
                                cl_program *program)
{
    const char *key[] = {device->text.identity, given_options, NULL};
    struct build build = {device, "a custom program", key, FIRST_SOURCE_PART + 1, .log = log};
    if (format == CLATCH_CODE_BINARY)
        return build_binary(&build, code, program);
    /* With this option, a launch can tell a pointer from a value before the driver trips on it. */
    char *options, *text = code_as_text(format, code.bytes, code.size);
    if (!text ||
        asprintf(&options, "%s%s", format == CLATCH_CODE_OPENCL_C ? "-cl-kernel-arg-info " : "",
                 given_options) < 0) {
        free(text);
        return FAIL_NO_HOST_MEMORY();
    }
    key[OPTIONS_PART] = options;
    key[FIRST_SOURCE_PART] = text;
    if (format == CLATCH_CODE_SPIRV)
        build.spirv = code;
    /* The key knows nothing of the files that a source includes. */
    build.skips_cache = strstr(text, "include") || strstr(options, "-include");
    const clatch_status status = build_program(&build, program);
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
    TRY(build_code(device, format, (struct binary){(unsigned char *)code, bytes},
                   options ? options : "", log, &handle));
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
