#include "opencl/runtime/program.h"

#include "base/numbers.h"
#include "opencl/runtime/workshop.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static size_t bucket_of(const struct variant *variant)
{
    uint64_t hash = (uintptr_t)variant->family + (uint64_t)variant->group;
    for (int i = 0; i < variant->define_count; i++)
        hash =
            hash * 33 + (uint64_t)variant->defines[i].value + (uintptr_t)variant->defines[i].call;
    return (hash * 0x9e3779b97f4a7c15 >> 32) % PROGRAM_BUCKETS;
}

static bool same_variant(const struct variant *a, const struct variant *b)
{
    return a->family == b->family && a->primitives == b->primitives && a->group == b->group &&
           a->batch_axes == b->batch_axes && a->lane == b->lane && a->format == b->format &&
           a->define_count == b->define_count &&
           !memcmp(a->defines, b->defines, (size_t)a->define_count * sizeof *a->defines);
}

static struct program *find_or_add(clatch_backend_device *device, const struct variant *variant)
{
    struct program **link = &device->programs[bucket_of(variant)];
    LOCK_SCOPE(&device->lock);
    while (*link && !same_variant(&(*link)->variant, variant))
        link = &(*link)->next;
    if (!*link && (*link = malloc(sizeof **link)))
        **link = (struct program){.variant = *variant, .number = device->program_count++};
    return *link;
}

static clatch_status query_limits(const clatch_backend_device *device, struct program *program)
{
    cl_int error;
    cl_kernel kernel =
        device->api->clCreateKernel(program->handle, program->variant.family->name, &error);
    TRY(check_cl("clCreateKernel", error));
    size_t limit = INT_MAX;
    clatch_status status = CLATCH_OK;
    /* NVIDIA's compiler enforces its own limit, so there only chains need to know. */
    if (!device->nvidia_version || program->variant.family->joins_chains)
        status = QUERY_CL(program->local_bytes, device, clGetKernelWorkGroupInfo, kernel,
                          device->id, CL_KERNEL_LOCAL_MEM_SIZE);
    /* NVIDIA answers 256 for every kernel, but fits a kernel to the size that it requires. */
    if (status == CLATCH_OK && !device->nvidia_version)
        status = QUERY_CL(limit, device, clGetKernelWorkGroupInfo, kernel, device->id,
                          CL_KERNEL_WORK_GROUP_SIZE);
    if (status == CLATCH_OK && program->variant.primitives == PRIMITIVES_SUBGROUP &&
        (size_t)program->variant.group <= limit)
        status = check_sub_group_width(device, kernel, program->variant.group);
    device->api->clReleaseKernel(kernel);
    if (status == CLATCH_OK)
        program->group_limit = limit < INT_MAX ? (int)limit : INT_MAX;
    return status;
}

static clatch_status compile_chain(clatch_backend_device *device, const struct chain *chain,
                                   cl_program *program)
{
    struct binary binaries[MOST_LINKS] = {0};
    struct ptx_link links[MOST_LINKS];
    clatch_status status = CLATCH_OK;
    for (int i = 0; i < chain->count && status == CLATCH_OK; i++) {
        const struct variant *part = &chain->parts[i]->variant;
        device_log(device, CLATCH_LOG_DEBUG, "chain link %d of %d: %s", i + 1, chain->count,
                   part->family->name);
        status = get_binary(device, chain->parts[i]->handle, &binaries[i]);
        links[i] = (struct ptx_link){
            (const char *)binaries[i].bytes, part->family->name, layout_bytes(part),
            part->family->params_bytes,      part->group,        chain->buffer_places[i]};
    }
    char *ptx = NULL;
    if (status == CLATCH_OK)
        status = ptx_chain(links, chain->count, chain->buffer_count, &ptx);
    const struct build build = {.device = device, .key = (const char *[]){[OPTIONS_PART] = "-w"}};
    if (status == CLATCH_OK)
        status =
            build_binary(&build, (struct binary){(unsigned char *)ptx, strlen(ptx) + 1}, program);
    free(ptx);
    for (int i = 0; i < chain->count; i++)
        free(binaries[i].bytes);
    return status;
}

/* `chain` is NULL for a kernel of one source. */
static clatch_status build_or_order(clatch_backend_device *device, struct program *program,
                                    const struct chain *chain, struct workshop *workshop)
{
    if (workshop && program->ordered_in == workshop->round)
        return CLATCH_OK;
    if (program->ordered_in)
        workshop = NULL;
    const clatch_status status =
        chain ? compile_chain(device, chain, &program->handle)
              : compile(device, &program->variant, workshop, &program->handle);
    if (status == CLATCH_ERROR_BUILD)
        program->failure = strdup(error_message());
    if (status == CLATCH_OK && workshop && !program->handle)
        program->ordered_in = workshop->round;
    return status;
}

static clatch_status get(clatch_backend_device *device, const struct variant *variant,
                         const struct chain *chain, struct workshop *workshop,
                         const struct program **program)
{
    struct program *found = find_or_add(device, variant);
    REQUIRE_MEMORY(found);
    LOCK_SCOPE(&found->lock);
    if (found->failure)
        return FAIL(CLATCH_ERROR_BUILD, "%s", found->failure);
    if (!found->handle)
        TRY(build_or_order(device, found, chain, workshop));
    if (workshop && !found->handle) {
        workshop->deferrals++;
        *program = NULL;
        return CLATCH_OK;
    }
    *program = found;
    return found->group_limit ? CLATCH_OK : query_limits(device, found);
}

clatch_status program_get(clatch_backend_device *device, const struct variant *variant,
                          struct workshop *workshop, const struct program **program)
{
    return get(device, variant, NULL, workshop, program);
}

clatch_status chain_program_get(clatch_backend_device *device, const struct chain *chain,
                                const struct program **program)
{
    static const struct kernel_family chains = {.name = CHAIN_KERNEL};
    struct variant variant = {.family = &chains, .define_count = chain->count};
    for (int i = 0; i < chain->count; i++) {
        variant.defines[i].value = (int64_t)chain->parts[i]->number << 32 | chain->buffer_places[i];
        variant.group = (int)max_i64(variant.group, chain->parts[i]->variant.group);
    }
    return get(device, &variant, chain, NULL, program);
}

void programs_release(clatch_backend_device *device)
{
    for (size_t i = 0; i < PROGRAM_BUCKETS; i++)
        while (device->programs[i]) {
            struct program *program = device->programs[i];
            device->programs[i] = program->next;
            if (program->handle)
                device->api->clReleaseProgram(program->handle);
            free(program->failure);
            free(program);
        }
}
