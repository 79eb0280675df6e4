#include "base/byte_buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For so many more bytes and a NUL. */
static bool make_room(struct byte_buffer *buffer, size_t size)
{
    const size_t least_room = 256, needed = buffer->size + size + 1;
    if (!buffer->has_failed && needed > buffer->room) {
        buffer->room = least_room + 2 * needed;
        char *grown = realloc(buffer->bytes, buffer->room);
        buffer->has_failed = !grown;
        buffer->bytes = grown ? grown : buffer->bytes;
    }
    return !buffer->has_failed;
}

void bytes_add(struct byte_buffer *buffer, const void *bytes, size_t size)
{
    if (!size || !make_room(buffer, size))
        return;
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

void bytes_add_one(struct byte_buffer *buffer, int byte)
{
    bytes_add(buffer, &(char){(char)byte}, 1);
}

void bytes_print(struct byte_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (!make_room(buffer, length))
        return;
    va_start(arguments, format);
    buffer->size += (size_t)vsnprintf(buffer->bytes + buffer->size, length + 1, format, arguments);
    va_end(arguments);
}

char *bytes_finish(struct byte_buffer *buffer)
{
    if (!make_room(buffer, 0)) {
        free(buffer->bytes);
        return NULL;
    }
    buffer->bytes[buffer->size] = '\0';
    return buffer->bytes;
}
