#include "pinned.h"

#include "engine.h"

#include <stdlib.h>

#define TENSOR_ALIGNMENT_BYTES 64

struct pinned_buffer {
    struct pinned_buffer *next;
    clatch_pinned *memory;
    size_t size;
};

static struct engine *engine_of(ggml_backend_buffer_type_t type)
{
    return host.ggml_backend_buft_get_device(type)->context;
}

bool pinned_holds(struct engine *engine, const void *data, size_t size)
{
    LOCK_SCOPE(&engine->lock);
    for (const struct pinned_buffer *own = engine->pinned_buffers; own; own = own->next) {
        const uintptr_t offset = (uintptr_t)data - (uintptr_t)clatch_pinned_data(own->memory);
        if (offset < own->size && size <= own->size - offset)
            return true;
    }
    return false;
}

static void free_buffer(ggml_backend_buffer_t buffer)
{
    struct engine *engine = engine_of(host.ggml_backend_buffer_get_type(buffer));
    struct pinned_buffer *own = tables_buffer_context(buffer), **link = &engine->pinned_buffers;
    LOCK_SCOPE(&engine->lock);
    engine_finish(engine);
    while (*link != own)
        link = &(*link)->next;
    *link = own->next;
    clatch_pinned_release(own->memory);
    free(own);
}

static void *get_base(ggml_backend_buffer_t buffer)
{
    const struct pinned_buffer *own = tables_buffer_context(buffer);
    return clatch_pinned_data(own->memory);
}

static void fill_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, uint8_t value,
                        size_t offset, size_t size)
{
    (void)buffer;
    memset((char *)tensor->data + offset, value, size);
}

static void write_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, const void *data,
                         size_t offset, size_t size)
{
    (void)buffer;
    memcpy((char *)tensor->data + offset, data, size);
}

static void read_tensor(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor, void *data,
                        size_t offset, size_t size)
{
    (void)buffer;
    memcpy(data, (const char *)tensor->data + offset, size);
}

static void clear_buffer(ggml_backend_buffer_t buffer, uint8_t value)
{
    const struct pinned_buffer *own = tables_buffer_context(buffer);
    memset(get_base(buffer), value, own->size);
}

static const struct ggml_backend_buffer_i buffer_interface = {
    .free_buffer = free_buffer,
    .get_base = get_base,
    .memset_tensor = fill_tensor,
    .set_tensor = write_tensor,
    .get_tensor = read_tensor,
    .clear = clear_buffer,
};

/* Where the driver has no more to pin, ordinary memory will do. */
static ggml_backend_buffer_t allocate_buffer(ggml_backend_buffer_type_t type, size_t size)
{
    struct engine *engine = engine_of(type);
    struct pinned_buffer *own = malloc(sizeof *own);
    if (!own || clatch_pinned_create(engine->device, size, &own->memory) != CLATCH_OK) {
        host_log(GGML_LOG_LEVEL_DEBUG, "not pinning a host buffer: %s",
                 own ? clatch_last_error() : "out of host memory");
        free(own);
        return host.ggml_backend_buft_alloc_buffer(host.ggml_backend_cpu_buffer_type(), size);
    }
    own->size = size;
    LOCK_SCOPE(&engine->lock);
    own->next = engine->pinned_buffers;
    engine->pinned_buffers = own;
    return tables_make_buffer(type, &buffer_interface, own, size);
}

static const char *get_name(ggml_backend_buffer_type_t type)
{
    (void)type;
    return "Clatch_Host";
}

static size_t get_alignment(ggml_backend_buffer_type_t type)
{
    (void)type;
    return TENSOR_ALIGNMENT_BYTES;
}

static size_t get_max_size(ggml_backend_buffer_type_t type)
{
    return engine_of(type)->info->max_allocation_bytes / TENSOR_ALIGNMENT_BYTES *
           TENSOR_ALIGNMENT_BYTES;
}

static bool is_host(ggml_backend_buffer_type_t type)
{
    (void)type;
    return true;
}

const struct buffer_type_calls pinned_type_calls = {
    .get_name = get_name,
    .allocate = allocate_buffer,
    .get_alignment = get_alignment,
    .get_max_size = get_max_size,
    .is_host = is_host,
};
