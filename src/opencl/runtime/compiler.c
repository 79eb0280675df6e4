/* Puts together the source of a variant, from the files of kernels/ that are embedded. */
#include "backend/formats.h"
#include "base/numbers.h"
#include "base/typed_text.h"
#include "opencl/runtime/builder.h"
#include "opencl/runtime/program.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Drivers print warnings, which is not for a guest to do. */
#define BUILD_OPTIONS "-cl-std=CL1.2 -w"

enum {
    LONGEST_DEFINE = 256,
    MACROS_BYTES = LONGEST_DEFINE * (MAX_DEFINES + 3),
};

/* See kernel_files.c. */
extern const char kernel_files[];

/* Everything that decides a program's binary. */
struct key {
    char macros[MACROS_BYTES];
    const char *parts[MOST_KEY_PARTS];
    size_t count;
};

static clatch_status add_source(struct key *key, const char *path)
{
    for (const char *name = kernel_files; *name; name = next_string(next_string(name)))
        if (strcmp(name, path) == 0) {
            key->parts[key->count++] = next_string(name);
            return CLATCH_OK;
        }
    return FAIL(CLATCH_ERROR_BUILD, "there is no file kernels/%s", path);
}

static clatch_status add_decoder(struct key *key, const struct weight_format *format)
{
    char path[LONGEST_DEFINE];
    snprintf(path, sizeof path, "formats/%s.cl", format->name);
    return add_source(key, path);
}

static int define_format(char *text, clatch_dtype type, const struct weight_format *format)
{
    return sprintf(text,
                   "\n#define FORMAT_TYPE %d\n#define BLOCK_LENGTH %d\n#define BLOCK_BYTES %d"
                   "\n#define CODE_BITS %td\n#define ZERO_CODE %d\n#define GROUP_LENGTH %d"
                   "\n#define HAS_MINIMUMS %d\n#define UNIT_LENGTH %d\n#define STRIP_LENGTH %d"
                   "\n#define STRIP_DISTANCE %d",
                   type, format->block_length, format->block_bytes,
                   format->low.bits + format->high.bits, format->codebook.zero_code,
                   format->group_length, format->has_minimums, format->unit.length,
                   format->unit.strip_length, format->unit.strip_distance);
}

static clatch_status make_key(const clatch_backend_device *device, const struct variant *variant,
                              struct key *key)
{
    const char *options = variant->family->divides_exactly && device->divides_exactly
                              ? BUILD_OPTIONS " -cl-fp32-correctly-rounded-divide-sqrt"
                              : BUILD_OPTIONS;
    *key = (struct key){.parts = {device->text.identity, options, key->macros}, .count = 3};
    const char *const common[] = {"common/params.h", "../src/base/formulas.h", "common/prelude.cl",
                                  variant->primitives};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        TRY(add_source(key, common[i]));
    if (device->is_mesa)
        TRY(add_source(key, "common/mesa.cl"));
    const struct weight_format *format = weight_format_of(variant->format);
    for (int i = 0; i < MAX_KERNEL_SOURCES && variant->family->sources[i]; i++) {
        TRY(add_source(key, variant->family->sources[i]));
        if (format && strcmp(variant->family->sources[i], "common/quantised.cl") == 0)
            TRY(add_decoder(key, format));
    }

    char *end = key->macros + sprintf(key->macros, "#define GROUP %d\n#define BATCH_AXES %d",
                                      variant->group, variant->batch_axes);
    if (device->nvidia_version)
        end += sprintf(end, "\n#define SM %d", device->nvidia_version);
    if (device->is_oclgrind)
        end += sprintf(end, "\n#define OCLGRIND 1");
    if (device->is_mesa)
        end += sprintf(end, "\n#define MESA 1");
    if (format)
        end += define_format(end, variant->format, format);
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
    if (variant->lane)
        end += sprintf(end, "\ntypedef int lane_%d;", variant->lane);
    *end = '\n';
    return CLATCH_OK;
}

clatch_status compile(clatch_backend_device *device, const struct variant *variant,
                      struct workshop *workshop, cl_program *program)
{
    const struct kernel_family *family = variant->family;
    struct key key;
    TRY(make_key(device, variant, &key));
    const struct build build = {device,
                                family->name,
                                key.parts,
                                key.count,
                                .needs_sm90a = family->needs_sm90a,
                                .workshop = workshop};
    const clatch_status status = build_program(&build, program);
    return status == CLATCH_OK ? status
                               : FAIL(status, "the %s kernel: %s", family->name, error_message());
}
