/* llama.cpp asks about each weight before it places it, but puts a layer's KV cache on the layer's
 * device unasked. A tensor of such a set that is over the allocation limit gets the CPU's memory,
 * and the scheduler then runs its nodes there. */
#include "buffer.h"

#include <stdlib.h>

static bool needs_memory(const struct ggml_tensor *tensor)
{
    return !tensor->data && !tensor->view_src && host.ggml_nbytes(tensor) > 0;
}

/* A host that makes this call has this function, which older headers lack. */
static ggml_backend_buffer_t allocate_in(ggml_backend_buffer_type_t type,
                                         struct ggml_tensor **tensors, int count)
{
    ggml_backend_buffer_t (*allocate)(ggml_backend_buffer_type_t, struct ggml_tensor **, int) =
        host_find_function("ggml_backend_buft_alloc_buffer_n");
    return allocate ? allocate(type, tensors, count) : NULL;
}

/* ggml's own way, which it takes for a type that lacks the call. It skips tensors with a place. */
static ggml_backend_buffer_t allocate_on_device(ggml_backend_buffer_type_t type,
                                                struct ggml_tensor **tensors, int count)
{
    struct buffer_type_calls calls = buffer_type_calls;
    calls.allocate_tensors = NULL;
    struct buffer_type_storage storage;
    ggml_backend_dev_t device = host.ggml_backend_buft_get_device(type);
    return allocate_in(tables_make_buffer_type(&storage, &calls, device), tensors, count);
}

static ggml_backend_buffer_t allocate_on_cpu(ggml_backend_buffer_type_t type,
                                             struct ggml_tensor **tensors, int count)
{
    struct ggml_tensor **chosen = calloc((size_t)count, sizeof(struct ggml_tensor *));
    int chosen_count = 0;
    for (int index = 0; chosen && index < count; index++)
        if (!buffer_can_hold(type, root_of(tensors[index])))
            chosen[chosen_count++] = tensors[index];
    ggml_backend_buffer_t buffer =
        chosen ? allocate_in(host.ggml_backend_cpu_buffer_type(), chosen, chosen_count) : NULL;
    free(chosen);
    return buffer;
}

ggml_backend_buffer_t oversize_allocate_tensors(ggml_backend_buffer_type_t type,
                                                struct ggml_tensor **tensors, int count)
{
    int fitting_count = 0;
    int oversize_count = 0;
    for (int index = 0; index < count; index++)
        if (needs_memory(tensors[index]))
            ++*(buffer_can_hold(type, tensors[index]) ? &fitting_count : &oversize_count);
    if (oversize_count == 0)
        return allocate_on_device(type, tensors, count);

    host_log(GGML_LOG_LEVEL_WARN,
             "leaving %d tensors with the CPU, as they are over the device's limit of %zu bytes",
             oversize_count, buffer_type_calls.get_max_size(type));
    ggml_backend_buffer_t on_cpu = allocate_on_cpu(type, tensors, count);
    if (!on_cpu || fitting_count == 0)
        return on_cpu;
    ggml_backend_buffer_t parts[] = {allocate_on_device(type, tensors, count), on_cpu};
    if (parts[0])
        return host.ggml_backend_multi_buffer_alloc_buffer(parts, 2);
    host.ggml_backend_buffer_free(on_cpu);
    return NULL;
}
