/* A ggml buffer is one Clatch tensor of bytes. */
#pragma once

#include "tables.h"

/* For a buffer type whose device has the engine as its context. */
extern const struct buffer_type_calls buffer_type_calls;

/* Its alloc_buffer_n, which leaves tensors over the device's limit with the CPU. */
ggml_backend_buffer_t oversize_allocate_tensors(ggml_backend_buffer_type_t type,
                                                struct ggml_tensor **tensors, int count);

/* NULL if the tensor has no place yet. */
ggml_backend_buffer_type_t buffer_type_under(const struct ggml_tensor *tensor);

/* Whether the tensor has been placed in one of the adapter's buffers. */
bool buffer_holds(const struct ggml_tensor *tensor);

/* False if the tensor has no place yet. */
bool buffer_has_usage(const struct ggml_tensor *tensor, enum ggml_backend_buffer_usage usage);

/* Whether the tensor is within the device's allocation limit. */
bool buffer_can_hold(ggml_backend_buffer_type_t type, const struct ggml_tensor *tensor);

/* The memory under a tensor, and the tensor's offset in it. NULL if it is not the adapter's. */
const clatch_tensor *buffer_locate(const struct ggml_tensor *tensor, int64_t *byte_offset);

clatch_status buffer_view_bytes(const struct ggml_tensor *tensor, size_t offset, size_t size,
                                clatch_tensor **view);

void buffer_write(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, const void *data,
                  size_t offset, size_t size);
void buffer_read(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor, void *data,
                 size_t offset, size_t size);

/* These two need `data` until the engine has finished. */
void buffer_start_write(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, const void *data,
                        size_t offset, size_t size);
void buffer_start_read(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor, void *data,
                       size_t offset, size_t size);

/* The buffer's engine, locked, with the buffer's memory up to date. */
struct engine *buffer_lock_engine(ggml_backend_buffer_t buffer);
