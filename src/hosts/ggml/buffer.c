#include "buffer.h"

#include "engine.h"

#include <string.h>

#define TENSOR_ALIGNMENT_BYTES 256

/* ggml wants addresses, though it never follows them. Every buffer claims to start here. */
static _Alignas(TENSOR_ALIGNMENT_BYTES) char pretended_base[1];

static struct engine *lock_engine(ggml_backend_buffer_type_t type)
{
    struct engine *engine = type->context;
    pthread_mutex_lock(&engine->lock);
    return engine;
}

bool buffer_holds(const struct ggml_tensor *tensor)
{
    ggml_backend_buffer_t buffer = root_of(tensor)->buffer;
    return buffer && buffer->buft->iface.alloc_buffer == buffer_type_interface.alloc_buffer;
}

const clatch_tensor *buffer_locate(const struct ggml_tensor *tensor, int64_t *byte_offset)
{
    *byte_offset = (int64_t)((uintptr_t)tensor->data - (uintptr_t)pretended_base);
    return buffer_holds(tensor) ? root_of(tensor)->buffer->context : NULL;
}

static clatch_status view_bytes(const struct ggml_tensor *tensor, size_t offset, size_t size,
                                clatch_tensor **view)
{
    int64_t start;
    const clatch_tensor *memory = buffer_locate(tensor, &start);
    const int64_t length = (int64_t)size;
    return clatch_tensor_view(memory, CLATCH_U8, 1, &length, NULL, start + (int64_t)offset, view);
}

void buffer_write(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, const void *data,
                  size_t offset, size_t size)
{
    struct engine *engine = lock_engine(buffer->buft);
    clatch_tensor *bytes = NULL;
    clatch_status status = view_bytes(tensor, offset, size, &bytes);
    if (status == CLATCH_OK)
        status = clatch_tensor_write(engine->stream, bytes, data, size);
    engine_check(engine, "write a tensor", status);
    clatch_tensor_release(bytes);
    pthread_mutex_unlock(&engine->lock);
}

void buffer_read(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor, void *data,
                 size_t offset, size_t size)
{
    if (size == 0)
        return;
    struct engine *engine = lock_engine(buffer->buft);
    clatch_tensor *bytes = NULL;
    clatch_status status = view_bytes(tensor, offset, size, &bytes);
    if (status == CLATCH_OK)
        status = clatch_tensor_read(engine->stream, bytes, data, size);
    engine_check(engine, "read a tensor", status);
    engine->computing = false;
    /* These bits are NaN in every float type, so a failure cannot pass for a result. */
    if (engine->damaged)
        memset(data, 0xFF, size);
    clatch_tensor_release(bytes);
    pthread_mutex_unlock(&engine->lock);
}

static void fill_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, uint8_t value,
                        size_t offset, size_t size)
{
    struct engine *engine = lock_engine(buffer->buft);
    clatch_tensor *bytes = NULL;
    clatch_status status = view_bytes(tensor, offset, size, &bytes);
    if (status == CLATCH_OK)
        status = clatch_fill(engine->stream, bytes, value);
    engine_check(engine, "fill a tensor", status);
    clatch_tensor_release(bytes);
    pthread_mutex_unlock(&engine->lock);
}

/* On false, ggml copies through the host, which is also the way between two devices. */
static bool copy_tensor(ggml_backend_buffer_t buffer, const struct ggml_tensor *source,
                        struct ggml_tensor *destination)
{
    if (!buffer_holds(source) || root_of(source)->buffer->buft != buffer->buft)
        return false;
    struct engine *engine = lock_engine(buffer->buft);
    const size_t size = host.ggml_nbytes(source);
    clatch_tensor *from = NULL;
    clatch_tensor *to = NULL;
    const bool copied = view_bytes(source, 0, size, &from) == CLATCH_OK &&
                        view_bytes(destination, 0, size, &to) == CLATCH_OK &&
                        clatch_copy(engine->stream, to, from) == CLATCH_OK;
    clatch_tensor_release(from);
    clatch_tensor_release(to);
    pthread_mutex_unlock(&engine->lock);
    return copied;
}

static void clear_buffer(ggml_backend_buffer_t buffer, uint8_t value)
{
    struct engine *engine = lock_engine(buffer->buft);
    engine_check(engine, "clear a buffer", clatch_fill(engine->stream, buffer->context, value));
    pthread_mutex_unlock(&engine->lock);
}

static void *get_base(ggml_backend_buffer_t buffer)
{
    (void)buffer;
    return pretended_base;
}

static void free_buffer(ggml_backend_buffer_t buffer)
{
    struct engine *engine = lock_engine(buffer->buft);
    graph_cache_forget_buffer(&engine->graphs, buffer);
    clatch_tensor_release(buffer->context);
    if (clatch_device_trim(engine->device) != CLATCH_OK)
        host_log(GGML_LOG_LEVEL_WARN, "could not give memory back: %s", clatch_last_error());
    if (--engine->buffer_count == 0)
        engine->damaged = false;
    pthread_mutex_unlock(&engine->lock);
}

static const struct ggml_backend_buffer_i buffer_interface = {
    .free_buffer = free_buffer,
    .get_base = get_base,
    .memset_tensor = fill_tensor,
    .set_tensor = buffer_write,
    .get_tensor = buffer_read,
    .cpy_tensor = copy_tensor,
    .clear = clear_buffer,
};

static ggml_backend_buffer_t allocate_buffer(ggml_backend_buffer_type_t type, size_t size)
{
    struct engine *engine = lock_engine(type);
    const int64_t length = size > INT64_MAX ? INT64_MAX : (int64_t)size;
    clatch_tensor *memory = NULL;
    if (clatch_tensor_create(engine->device, CLATCH_U8, 1, &length, &memory) == CLATCH_OK)
        engine->buffer_count++;
    else
        host_log(GGML_LOG_LEVEL_ERROR, "could not allocate a buffer: %s", clatch_last_error());
    pthread_mutex_unlock(&engine->lock);
    return memory ? host.ggml_backend_buffer_init(type, buffer_interface, memory, size) : NULL;
}

static const char *get_name(ggml_backend_buffer_type_t type)
{
    return type->device->iface.get_name(type->device);
}

static size_t get_alignment(ggml_backend_buffer_type_t type)
{
    (void)type;
    return TENSOR_ALIGNMENT_BYTES;
}

static size_t get_max_size(ggml_backend_buffer_type_t type)
{
    const struct engine *engine = type->context;
    return engine->info->max_allocation_bytes / TENSOR_ALIGNMENT_BYTES * TENSOR_ALIGNMENT_BYTES;
}

const struct ggml_backend_buffer_type_i buffer_type_interface = {
    .get_name = get_name,
    .alloc_buffer = allocate_buffer,
    .get_alignment = get_alignment,
    .get_max_size = get_max_size,
};
