/* Puts together the source of a variant, from the files of kernels/ that are embedded. */
#include "backend/formats.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/typed_text.h"
#include "opencl/runtime/builder.h"
#include "opencl/runtime/program.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_DEFINE = 256,
    MACROS_BYTES = LONGEST_DEFINE * (MAX_DEFINES + 4),
};

/* See kernel_files.c. */
extern const char kernel_files[];

/* Everything that decides a program's binary. */
struct key {
    char options[LONGEST_DEFINE], macros[MACROS_BYTES];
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

uint64_t hash_of_kernels(void)
{
    const char *end = kernel_files;
    while (*end)
        end = next_string(next_string(end));
    return hash_bytes(kernel_files, (size_t)(end - kernel_files));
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

static const struct matrix_unit *matrix_unit_of(const clatch_backend_device *device,
                                                const struct variant *variant)
{
    return variant->family->uses_matrix_unit ? device->features.matrix : NULL;
}

/* Drivers print warnings, which is not for a guest to do. */
static void write_options(char *text, const clatch_backend_device *device,
                          const struct variant *variant)
{
    const struct matrix_unit *unit = matrix_unit_of(device, variant);
    sprintf(text, "-cl-std=%s -w%s%s",
            variant->primitives == PRIMITIVES_PORTABLE ? "CL1.2" : device->features.language,
            variant->family->divides_exactly && device->divides_exactly
                ? " -cl-fp32-correctly-rounded-divide-sqrt"
                : "",
            unit ? unit->options : "");
}

static clatch_status add_primitives(struct key *key, const clatch_backend_device *device,
                                    const struct variant *variant)
{
    if (variant->primitives != PRIMITIVES_PORTABLE)
        TRY(add_source(key, "targets/subgroup.cl"));
    TRY(add_source(key, variant->primitives == PRIMITIVES_NVIDIA ? "targets/nvidia.cl"
                                                                 : "targets/portable.cl"));
    const struct matrix_unit *unit = matrix_unit_of(device, variant);
    for (size_t i = 0; unit && i < COUNT_OF(unit->sources) && unit->sources[i]; i++)
        TRY(add_source(key, unit->sources[i]));
    return CLATCH_OK;
}

static int define_features(char *text, const clatch_backend_device *device,
                           const struct variant *variant)
{
    const struct matrix_unit *unit = matrix_unit_of(device, variant);
    const bool requires_width = device->features.requires_width || (unit && unit->requires_width);
    return sprintf(text, "%s%s", device->features.macros,
                   requires_width ? "\n#define REQUIRES_WIDTH 1" : "");
}

static clatch_status make_key(const clatch_backend_device *device, const struct variant *variant,
                              struct key *key)
{
    *key = (struct key){.parts = {device->text.identity, key->options, key->macros}, .count = 3};
    write_options(key->options, device, variant);
    const char *const common[] = {"common/params.h", "../src/base/formulas.h", "common/prelude.cl"};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        TRY(add_source(key, common[i]));
    TRY(add_primitives(key, device, variant));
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
    if (variant->primitives != PRIMITIVES_PORTABLE)
        end += define_features(end, device, variant);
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
