/* ggml's buffers and buffer types, in the layout of the host at hand.
 *
 * Their tables of functions have grown, also between releases and without a new API version, and
 * each table stands in front of its struct's other fields. The headers that the adapter was built
 * with may differ from the host's, so no other file touches a field of these two structs. */
#pragma once

#include "host.h"

/* What the adapter fills in of a buffer type's table. */
struct buffer_type_calls {
    const char *(*get_name)(ggml_backend_buffer_type_t type);
    ggml_backend_buffer_t (*allocate)(ggml_backend_buffer_type_t type, size_t size);
    /* Only hosts of API version 3 call this. */
    ggml_backend_buffer_t (*allocate_tensors)(ggml_backend_buffer_type_t type,
                                              struct ggml_tensor **tensors, int count);
    size_t (*get_alignment)(ggml_backend_buffer_type_t type);
    size_t (*get_max_size)(ggml_backend_buffer_type_t type);
    bool (*is_host)(ggml_backend_buffer_type_t type);
};

/* Room for a buffer type in any layout. */
struct buffer_type_storage {
    void *slots[10];
};

/* Measures the host's tables. Fails, and says why, unless each has a known length. */
bool tables_measure(void);

/* The GGML_BACKEND_API_VERSION that goes with the host's tables. */
int tables_api_version(void);

ggml_backend_buffer_type_t tables_make_buffer_type(struct buffer_type_storage *storage,
                                                   const struct buffer_type_calls *calls,
                                                   ggml_backend_dev_t device);

/* Whether the type was made from `calls`. */
bool tables_type_has_calls(ggml_backend_buffer_type_t type, const struct buffer_type_calls *calls);

/* Of `calls`, only the entries that every version has are used. */
ggml_backend_buffer_t tables_make_buffer(ggml_backend_buffer_type_t type,
                                         const struct ggml_backend_buffer_i *calls, void *context,
                                         size_t size);

void *tables_buffer_context(ggml_backend_buffer_t buffer);
