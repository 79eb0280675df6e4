#include "opencl/runtime/program.h"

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
    /* NVIDIA answers 256 for every kernel, but fits a kernel to the size that it requires. */
    if (device->nvidia_version) {
        program->group_limit = INT_MAX;
        return CLATCH_OK;
    }
    cl_int error;
    cl_kernel kernel =
        device->api->clCreateKernel(program->handle, program->variant.family->name, &error);
    TRY(check_cl("clCreateKernel", error));
    size_t limit = 0;
    clatch_status status = QUERY_CL(program->local_bytes, device, clGetKernelWorkGroupInfo, kernel,
                                    device->id, CL_KERNEL_LOCAL_MEM_SIZE);
    if (status == CLATCH_OK)
        status = QUERY_CL(limit, device, clGetKernelWorkGroupInfo, kernel, device->id,
                          CL_KERNEL_WORK_GROUP_SIZE);
    device->api->clReleaseKernel(kernel);
    program->group_limit = limit < INT_MAX ? (int)limit : INT_MAX;
    return status;
}

static clatch_status complete(clatch_backend_device *device, struct program *program)
{
    if (program->failure)
        return FAIL(CLATCH_ERROR_BUILD, "%s", program->failure);
    if (!program->handle) {
        const clatch_status status = compile(device, &program->variant, &program->handle);
        if (status == CLATCH_ERROR_BUILD)
            program->failure = strdup(error_message());
        TRY(status);
    }
    return program->group_limit ? CLATCH_OK : query_limits(device, program);
}

clatch_status program_get(clatch_backend_device *device, const struct variant *variant,
                          const struct program **program)
{
    struct program *found = find_or_add(device, variant);
    REQUIRE_MEMORY(found);
    LOCK_SCOPE(&found->lock);
    *program = found;
    return complete(device, found);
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
