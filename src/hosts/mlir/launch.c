#include "launch.h"

#include "memory.h"

#include <string.h>

/* The device's copy of registered memory, for the length of one launch. */
struct mirror {
    char *host, *device;
    size_t bytes;
};

struct binding {
    clatch_mlir_stream *stream;
    const struct signature *signature;
    clatch_argument arguments[SPIRV_MAX_PARAMETERS];
    size_t mirror_count;
    struct mirror mirrors[SPIRV_MAX_PARAMETERS];
};

#define FAIL_ARGUMENT(binding, index, format, ...) \
    FAIL("argument %zu of \"%s\" " format, index, (binding)->signature->name, __VA_ARGS__)

/* Arguments in one region share a mirror, so they still alias. */
static const char *mirrored(struct binding *binding, const struct region *region,
                            const char *address)
{
    struct mirror *mirror = binding->mirrors;
    while (mirror < binding->mirrors + binding->mirror_count && mirror->host != region->start)
        mirror++;
    if (mirror == binding->mirrors + binding->mirror_count) {
        *mirror = (struct mirror){region->start,
                                  memory_allocate(binding->stream, region->bytes, 0, false),
                                  region->bytes};
        binding->mirror_count++;
        memory_copy(binding->stream, mirror->device, mirror->host, mirror->bytes);
    }
    return clatch_mlir_error() ? NULL : mirror->device + (address - region->start);
}

static bool bind_address(struct binding *binding, size_t index, const char *address)
{
    const struct engine *engine = binding->stream->engine;
    if (!address) {
        binding->arguments[index] = clatch_argument_tensor(NULL);
        return true;
    }
    struct region region;
    if (regions_find(address, &region) && region.origin == REGION_REGISTERED &&
        !(address = mirrored(binding, &region, address)))
        return false;
    clatch_memory_kind kind;
    if (!memory_classify(engine, address, 0, &kind))
        return false;
    /* OpenCL cannot tell whether an address is SVM, so a host with a context is believed. */
    if (kind == CLATCH_MEMORY_HOST && !engine->reaches_host_memory && !engine->host_context)
        return FAIL_ARGUMENT(binding, index,
                             "is %p, which the device cannot reach: take it from gpu.alloc, or "
                             "give it to gpu.host_register",
                             (const void *)address);
    binding->arguments[index] = (clatch_argument){
        kind == CLATCH_MEMORY_USM ? CLATCH_ARGUMENT_USM : CLATCH_ARGUMENT_SVM, address, 0};
    return true;
}

/* MLIR lays a launch's values out in one struct, so the next one bounds an unknown size. */
static size_t size_given(const struct launch *launch, size_t index, size_t expected)
{
    const clatch_mlir_argument *given = &launch->arguments[index];
    if (given->bytes > 0)
        return given->bytes;
    const size_t room =
        index + 1 < launch->count ? (uintptr_t)given[1].data - (uintptr_t)given->data : 0;
    return room > 0 && room < expected ? room : expected;
}

static bool bind(struct binding *binding, const struct launch *launch, size_t index)
{
    const struct parameter parameter = binding->signature->parameters[index];
    if (parameter.kind == PARAMETER_UNSUPPORTED)
        return FAIL_ARGUMENT(binding, index, "%s", "is neither a value nor a pointer to memory");
    if (parameter.kind == PARAMETER_LOCAL) {
        binding->arguments[index] = clatch_argument_local(launch->local_bytes);
        return launch->local_bytes > 0 ||
               FAIL_ARGUMENT(binding, index, "%s", "is work-group memory, but its size is 0");
    }
    const void *data = launch->arguments[index].data;
    if (!data)
        return FAIL_ARGUMENT(binding, index, "%s", "has no data");
    const size_t bytes = size_given(launch, index, parameter.bytes);
    if (bytes != parameter.bytes)
        return FAIL_ARGUMENT(binding, index,
                             "has %zu bytes, but the kernel takes %u. MLIR changes types that the "
                             "target's capabilities lack, such as Int8 and Float16.",
                             bytes, parameter.bytes);
    if (parameter.kind == PARAMETER_VALUE) {
        binding->arguments[index] = clatch_argument_value(data, bytes);
        return true;
    }
    const char *address;
    memcpy(&address, data, sizeof address);
    return bind_address(binding, index, address);
}

static bool bind_all(struct binding *binding, const struct launch *launch)
{
    const struct signature *signature = binding->signature;
    const bool omits_local = launch->count + 1 == signature->count &&
                             signature->parameters[launch->count].kind == PARAMETER_LOCAL;
    if (launch->count != signature->count && !omits_local)
        return FAIL("\"%s\" takes %zu arguments, not %zu%s", signature->name, signature->count,
                    launch->count,
                    launch->count > signature->count
                        ? ". Lower with gpu-to-llvm{use-bare-pointers-for-kernels=true}."
                        : "");
    for (size_t i = 0; i < signature->count; i++)
        if (!bind(binding, launch, i))
            return false;
    return true;
}

static bool count_work_items(const struct launch *launch, size_t items[3])
{
    for (int axis = 0; axis < 3; axis++)
        if (launch->block[axis] == 0 ||
            __builtin_mul_overflow(launch->grid[axis], launch->block[axis], &items[axis]) ||
            items[axis] > PTRDIFF_MAX)
            return FAIL("axis %d cannot have %td blocks of %td threads", axis,
                        (ptrdiff_t)launch->grid[axis], (ptrdiff_t)launch->block[axis]);
    return true;
}

void launch_kernel(clatch_mlir_stream *stream, const clatch_mlir_kernel *kernel,
                   const struct launch *launch)
{
    size_t items[3];
    if (!(kernel || FAIL("the kernel is NULL")) || !count_work_items(launch, items) ||
        !(stream = stream_resolve(stream)))
        return;
    clatch_kernel *built = module_build_kernel(kernel, stream->engine->device);
    /* Its arrays are left unset, as clearing them would slow every launch. */
    struct binding binding;
    binding.stream = stream;
    binding.signature = kernel->signature;
    binding.mirror_count = 0;
    if (built && bind_all(&binding, launch))
        succeeded(clatch_kernel_launch(stream->stream, built, 3, items, launch->block,
                                       kernel->signature->count, binding.arguments));
    for (size_t i = 0; i < binding.mirror_count; i++) {
        const struct mirror *mirror = &binding.mirrors[i];
        if (!clatch_mlir_error())
            memory_copy(stream, mirror->host, mirror->device, mirror->bytes);
        memory_free(stream, mirror->device);
    }
}
