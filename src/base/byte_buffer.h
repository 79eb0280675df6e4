/* Bytes that grow at their end. A lack of memory shows only when they are finished. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* All zeros is an empty one. */
struct byte_buffer {
    char *bytes;
    size_t size, room;
    bool has_failed;
};

void bytes_add(struct byte_buffer *buffer, const void *bytes, size_t size);
void bytes_add_one(struct byte_buffer *buffer, int byte);
PRINTF_LIKE(2) void bytes_print(struct byte_buffer *buffer, const char *format, ...);

/* The bytes with a NUL after them, for the caller to free, or NULL if memory ran out. */
char *bytes_finish(struct byte_buffer *buffer);
