#include "opencl/runtime/compiler.h"

#include "base/numbers.h"
#include "opencl/runtime/disk_cache.h"
#include "opencl/runtime/sources.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Drivers print warnings, which is not for a guest to do. */
#define BUILD_OPTIONS "-cl-std=CL1.2 -w"

enum {
    LONGEST_DEFINE = 256,
    MACROS_BYTES = LONGEST_DEFINE * (MAX_DEFINES + 1),
    /* The identity and the options come before the source. */
    OPTIONS_PART = 1,
    FIRST_SOURCE_PART = 2,
    FIRST_FAMILY_PART = 6,
};

/* Everything that decides a program's binary. */
struct key {
    char macros[MACROS_BYTES];
    const char *parts[FIRST_FAMILY_PART + MAX_KERNEL_SOURCES];
    size_t count;
};

struct binary {
    unsigned char *bytes;
    size_t size;
};

static void make_key(const clatch_backend_device *device, const struct variant *variant,
                     struct key *key)
{
    const char *options = variant->family->divides_exactly && device->divides_exactly
                              ? BUILD_OPTIONS " -cl-fp32-correctly-rounded-divide-sqrt"
                              : BUILD_OPTIONS;
    *key = (struct key){.parts = {device->text.identity, options, key->macros, source_params,
                                  source_formulas, source_prelude},
                        .count = FIRST_FAMILY_PART};
    for (int i = 0; i < MAX_KERNEL_SOURCES && variant->family->sources[i]; i++)
        key->parts[key->count++] = variant->family->sources[i];

    char *end = key->macros + sprintf(key->macros, "#define GROUP %d\n#define BATCH_AXES %d",
                                      variant->group, variant->batch_axes);
    for (int i = 0; i < variant->define_count; i++) {
        const struct define *define = &variant->defines[i];
        const bool continues = i > 0 && define->name == define[-1].name;
        if (!continues)
            end += sprintf(end, "\n#define %.30s", define->name);
        if (define->call)
            end += sprintf(end, " %.180s%" PRId64 ")", define->call, define->value);
        else
            end += sprintf(end, "%s %" PRId64, continues ? "," : "", define->value);
    }
    *end = '\n';
}

static clatch_status fail_with_log(const clatch_backend_device *device, cl_program program,
                                   cl_int error)
{
    size_t size = 0;
    device->api->clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(1, size + 1);
    if (log)
        device->api->clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log,
                                           NULL);
    error_set("clBuildProgram failed with %s: %s", clatch_cl_error_name(error), log ? log : "");
    free(log);
    return CLATCH_ERROR_BUILD;
}

/* Takes over `created`. */
static clatch_status build(const clatch_backend_device *device, const struct key *key,
                           cl_program created, cl_program *program)
{
    const cl_int error =
        device->api->clBuildProgram(created, 1, &device->id, key->parts[OPTIONS_PART], NULL, NULL);
    clatch_status status = check_cl("clBuildProgram", error);
    if (status == CLATCH_ERROR_DEVICE)
        status = fail_with_log(device, created, error);
    if (status == CLATCH_OK)
        *program = created;
    else
        device->api->clReleaseProgram(created);
    return status;
}

static clatch_status build_source(const clatch_backend_device *device, struct key *key,
                                  cl_program *program)
{
    cl_int error;
    cl_program created = device->api->clCreateProgramWithSource(
        device->context, (cl_uint)(key->count - FIRST_SOURCE_PART), key->parts + FIRST_SOURCE_PART,
        NULL, &error);
    TRY(check_cl("clCreateProgramWithSource", error));
    return build(device, key, created, program);
}

static clatch_status build_binary(const clatch_backend_device *device, const struct key *key,
                                  const struct binary *binary, cl_program *program)
{
    const unsigned char *bytes = binary->bytes;
    cl_int error;
    cl_program created = device->api->clCreateProgramWithBinary(
        device->context, 1, &device->id, &binary->size, &bytes, NULL, &error);
    TRY(check_cl("clCreateProgramWithBinary", error));
    return build(device, key, created, program);
}

/* A 0 follows the bytes. The caller frees them, whatever the status. */
static clatch_status get_binary(const clatch_backend_device *device, cl_program program,
                                struct binary *binary)
{
    TRY(CALL_CL(device, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof binary->size,
                &binary->size, NULL));
    binary->bytes = calloc(1, binary->size + 1);
    if (!binary->bytes)
        return FAIL_NO_HOST_MEMORY();
    return CALL_CL(device, clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof binary->bytes,
                   (void *)&binary->bytes, NULL);
}

/* NVIDIA's binary is PTX text. This uncovers the instructions that SM90A() hid in comments. It also
 * asks for one group on each multiprocessor, without which setmaxnreg is ignored. */
static clatch_status retarget_to_sm90a(struct binary *binary)
{
    static const char *const edits[][2] = {
        {"/*sm90a", ""},
        {"sm90a*/", ""},
        {".target sm_90", ".target sm_90a"},
        {".reqntid", ".minnctapersm 1\n.reqntid"},
    };
    char *text = NULL;
    size_t size = 0;
    FILE *edited = open_memstream(&text, &size);
    if (!edited)
        return FAIL_NO_HOST_MEMORY();
    for (const char *at = (const char *)binary->bytes; *at;) {
        size_t i = 0;
        while (i < COUNT_OF(edits) && strncmp(at, edits[i][0], strlen(edits[i][0])) != 0)
            i++;
        if (i == COUNT_OF(edits)) {
            fputc(*at++, edited);
        } else {
            fputs(edits[i][1], edited);
            at += strlen(edits[i][0]);
        }
    }
    const bool failed = ferror(edited) | fclose(edited);
    free(binary->bytes);
    *binary = (struct binary){(unsigned char *)text, size + 1};
    return failed ? FAIL_NO_HOST_MEMORY() : CLATCH_OK;
}

static clatch_status build_sm90a(const clatch_backend_device *device, struct key *key,
                                 struct binary *binary, cl_program *program)
{
    cl_program first;
    TRY(build_source(device, key, &first));
    const clatch_status status = get_binary(device, first, binary);
    device->api->clReleaseProgram(first);
    TRY(status);
    TRY(retarget_to_sm90a(binary));
    return build_binary(device, key, binary, program);
}

static bool load_cached(const clatch_backend_device *device, const struct key *key,
                        cl_program *program)
{
    struct binary binary;
    if (!disk_cache_load(device->settings->cache_dir, key->parts, key->count, &binary.bytes,
                         &binary.size))
        return false;
    const bool built = build_binary(device, key, &binary, program) == CLATCH_OK;
    free(binary.bytes);
    return built;
}

static clatch_status store_cached(const clatch_backend_device *device, const struct key *key,
                                  cl_program program, struct binary *binary)
{
    if (!binary->bytes)
        TRY(get_binary(device, program, binary));
    return disk_cache_store(device->settings->cache_dir, key->parts, key->count, binary->bytes,
                            binary->size);
}

clatch_status compile(clatch_backend_device *device, const struct variant *variant,
                      cl_program *program)
{
    const struct kernel_family *family = variant->family;
    struct key key;
    make_key(device, variant, &key);
    if (load_cached(device, &key, program)) {
        device->programs_loaded++;
        return CLATCH_OK;
    }

    device_log(device, CLATCH_LOG_DEBUG, "compiling %s", family->name);
    struct binary binary = {0};
    const clatch_status status = family->needs_sm90a ? build_sm90a(device, &key, &binary, program)
                                                     : build_source(device, &key, program);
    if (status != CLATCH_OK)
        error_set("the %s kernel: %s", family->name, error_message());
    else if (device->settings->cache_dir && store_cached(device, &key, *program, &binary))
        device_log(device, CLATCH_LOG_INFO, "%s was not cached: %s", family->name, error_message());
    device->programs_built += status == CLATCH_OK;
    free(binary.bytes);
    return status;
}
