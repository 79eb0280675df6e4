#include "buffer.h"

#include "base/os/machine.h"
#include "engine.h"
#include "relay.h"

#include <stdlib.h>

#define TENSOR_ALIGNMENT_BYTES 256

struct buffer {
    clatch_tensor *memory;
    /* ggml wants addresses. These are reserved and allow no access, so that a host which follows
     * one stops there, instead of reading or damaging something else. Only a loan opens some. */
    char *addresses;
    size_t size;
};

static struct engine *engine_of(ggml_backend_buffer_type_t type)
{
    return host.ggml_backend_buft_get_device(type)->context;
}

struct engine *buffer_lock_engine(ggml_backend_buffer_t buffer)
{
    struct engine *engine = engine_of(host.ggml_backend_buffer_get_type(buffer));
    mutex_lock(&engine->lock);
    loans_apply(engine, buffer, loan_collect);
    return engine;
}

static void unlock_after_change(struct engine *engine, ggml_backend_buffer_t buffer)
{
    loans_apply(engine, buffer, loan_refresh);
    mutex_unlock(&engine->lock);
}

ggml_backend_buffer_type_t buffer_type_under(const struct ggml_tensor *tensor)
{
    ggml_backend_buffer_t buffer = root_of(tensor)->buffer;
    return buffer ? host.ggml_backend_buffer_get_type(buffer) : NULL;
}

bool buffer_holds(const struct ggml_tensor *tensor)
{
    ggml_backend_buffer_type_t type = buffer_type_under(tensor);
    return type && tables_type_has_calls(type, &buffer_type_calls);
}

bool buffer_has_usage(const struct ggml_tensor *tensor, enum ggml_backend_buffer_usage usage)
{
    ggml_backend_buffer_t buffer = root_of(tensor)->buffer;
    return buffer && host.ggml_backend_buffer_get_usage(buffer) == usage;
}

const clatch_tensor *buffer_locate(const struct ggml_tensor *tensor, int64_t *byte_offset)
{
    /* ggml makes empty buffers itself, with no context. */
    const struct buffer *own =
        buffer_holds(tensor) ? tables_buffer_context(root_of(tensor)->buffer) : NULL;
    *byte_offset = own ? (int64_t)((uintptr_t)tensor->data - (uintptr_t)own->addresses) : 0;
    return own ? own->memory : NULL;
}

clatch_status buffer_view_bytes(const struct ggml_tensor *tensor, size_t offset, size_t size,
                                clatch_tensor **view)
{
    int64_t start;
    const clatch_tensor *memory = buffer_locate(tensor, &start);
    const int64_t length = (int64_t)size;
    return clatch_tensor_view(memory, CLATCH_U8, 1, &length, NULL, start + (int64_t)offset, view);
}

static void write_bytes(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, const void *data,
                        size_t offset, size_t size, bool is_async)
{
    struct engine *engine = buffer_lock_engine(buffer);
    clatch_tensor *bytes = NULL;
    clatch_status status = buffer_view_bytes(tensor, offset, size, &bytes);
    if (status == CLATCH_OK)
        status = (is_async ? clatch_tensor_write_async : clatch_tensor_write)(engine->stream, bytes,
                                                                              data, size);
    engine_check(engine, "write a tensor", status);
    engine->computing |= is_async;
    clatch_tensor_release(bytes);
    unlock_after_change(engine, buffer);
}

void buffer_write(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, const void *data,
                  size_t offset, size_t size)
{
    write_bytes(buffer, tensor, data, offset, size, false);
}

void buffer_start_write(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, const void *data,
                        size_t offset, size_t size)
{
    write_bytes(buffer, tensor, data, offset, size, true);
}

static void read_bytes(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor, void *data,
                       size_t offset, size_t size, bool is_async)
{
    if (size == 0)
        return;
    struct engine *engine = buffer_lock_engine(buffer);
    if (engine->read_count == MOST_PENDING_READS)
        engine_finish(engine);
    clatch_tensor *bytes = NULL;
    clatch_status status = buffer_view_bytes(tensor, offset, size, &bytes);
    if (status == CLATCH_OK)
        status = (is_async ? clatch_tensor_read_async : clatch_tensor_read)(engine->stream, bytes,
                                                                            data, size);
    engine_check(engine, "read a tensor", status);
    clatch_tensor_release(bytes);
    engine->reads[engine->read_count++] = (struct pending_read){data, size};
    /* A plain read that succeeds has waited for everything before it. */
    engine->computing = is_async || status != CLATCH_OK;
    if (!is_async)
        engine_finish(engine);
    mutex_unlock(&engine->lock);
}

void buffer_read(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor, void *data,
                 size_t offset, size_t size)
{
    read_bytes(buffer, tensor, data, offset, size, false);
}

void buffer_start_read(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor, void *data,
                       size_t offset, size_t size)
{
    read_bytes(buffer, tensor, data, offset, size, true);
}

static void fill_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, uint8_t value,
                        size_t offset, size_t size)
{
    struct engine *engine = buffer_lock_engine(buffer);
    clatch_tensor *bytes = NULL;
    clatch_status status = buffer_view_bytes(tensor, offset, size, &bytes);
    if (status == CLATCH_OK)
        status = clatch_fill(engine->stream, bytes, value);
    engine_check(engine, "fill a tensor", status);
    clatch_tensor_release(bytes);
    unlock_after_change(engine, buffer);
}

/* On false, ggml copies through the host. */
static bool copy_tensor(ggml_backend_buffer_t buffer, const struct ggml_tensor *source,
                        struct ggml_tensor *destination)
{
    if (buffer_type_under(source) != host.ggml_backend_buffer_get_type(buffer))
        return false;
    struct engine *engine = buffer_lock_engine(buffer);
    loans_apply(engine, root_of(source)->buffer, loan_collect);
    const size_t size = host.ggml_nbytes(source);
    clatch_tensor *from = NULL;
    clatch_tensor *to = NULL;
    const bool copied = buffer_view_bytes(source, 0, size, &from) == CLATCH_OK &&
                        buffer_view_bytes(destination, 0, size, &to) == CLATCH_OK &&
                        clatch_copy(engine->stream, to, from) == CLATCH_OK;
    clatch_tensor_release(from);
    clatch_tensor_release(to);
    unlock_after_change(engine, buffer);
    return copied;
}

static void clear_buffer(ggml_backend_buffer_t buffer, uint8_t value)
{
    struct engine *engine = buffer_lock_engine(buffer);
    const struct buffer *own = tables_buffer_context(buffer);
    engine_check(engine, "clear a buffer", clatch_fill(engine->stream, own->memory, value));
    unlock_after_change(engine, buffer);
}

static void *get_base(ggml_backend_buffer_t buffer)
{
    const struct buffer *own = tables_buffer_context(buffer);
    return own->addresses;
}

static void release(struct buffer *own)
{
    if (own->addresses)
        addresses_release(own->addresses, own->size);
    clatch_tensor_release(own->memory);
    free(own);
}

static void free_buffer(ggml_backend_buffer_t buffer)
{
    struct engine *engine = buffer_lock_engine(buffer);
    programs_forget_buffer(engine, buffer);
    loans_end(engine, buffer);
    release(tables_buffer_context(buffer));
    if (clatch_device_trim(engine->device) != CLATCH_OK)
        host_log(GGML_LOG_LEVEL_WARN, "could not give memory back: %s", clatch_last_error());
    if (--engine->buffer_count == 0) {
        engine_finish(engine);
        relays_release(engine);
        engine->damaged = false;
    }
    mutex_unlock(&engine->lock);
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

/* Returns why it failed, or NULL. */
static const char *reserve(struct buffer *own, clatch_device *device, size_t size)
{
    *own = (struct buffer){.size = size};
    const int64_t length = size > INT64_MAX ? INT64_MAX : (int64_t)size;
    if (clatch_tensor_create(device, CLATCH_U8, 1, &length, &own->memory) != CLATCH_OK)
        return clatch_last_error();
    own->addresses = addresses_reserve(size, false);
    return own->addresses ? NULL : "the process is out of address space";
}

static ggml_backend_buffer_t allocate_buffer(ggml_backend_buffer_type_t type, size_t size)
{
    struct engine *engine = engine_of(type);
    struct buffer *own = malloc(sizeof *own);
    const char *failure = own ? reserve(own, engine->device, size) : "out of host memory";
    if (failure) {
        host_log(GGML_LOG_LEVEL_ERROR, "could not allocate a buffer: %s", failure);
        if (own)
            release(own);
        return NULL;
    }
    mutex_lock(&engine->lock);
    engine->buffer_count++;
    mutex_unlock(&engine->lock);
    return tables_make_buffer(engine->buffer_type, &buffer_interface, own, size);
}

static const char *get_name(ggml_backend_buffer_type_t type)
{
    return engine_of(type)->name;
}

static size_t get_alignment(ggml_backend_buffer_type_t type)
{
    (void)type;
    return TENSOR_ALIGNMENT_BYTES;
}

static size_t get_max_size(ggml_backend_buffer_type_t type)
{
    const struct engine *engine = engine_of(type);
    return engine->info->max_allocation_bytes / TENSOR_ALIGNMENT_BYTES * TENSOR_ALIGNMENT_BYTES;
}

bool buffer_can_hold(ggml_backend_buffer_type_t type, const struct ggml_tensor *tensor)
{
    return host.ggml_nbytes(tensor) <= get_max_size(type);
}

const struct buffer_type_calls buffer_type_calls = {
    .get_name = get_name,
    .allocate = allocate_buffer,
    .allocate_tensors = oversize_allocate_tensors,
    .get_alignment = get_alignment,
    .get_max_size = get_max_size,
};
