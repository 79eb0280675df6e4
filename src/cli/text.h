/* Strings and units. Running out of memory here ends the program. */
#pragma once

#include "base/error.h"

#include <stdarg.h>
#include <stddef.h>

/* Like realloc, but never NULL. */
void *resize_array(void *array, size_t count, size_t item_size);

/* The caller frees the result. */
char *text_vformat(const char *format, va_list arguments);

/* The command is short-lived, so the texts from here on last until it ends. Only the main thread
 * makes them. A copy of NULL is NULL. */
char *text_format(const char *format, ...) PRINTF_LIKE(1);
char *text_copy(const char *text);
char *text_trim(const char *text);

/* Folders name their users, and may have spaces. So each line has "<path>" for all from its first
 * word with a slash or a backslash to the colon or semicolon after its last. */
char *text_without_paths(const char *text);

/* Such as "141 us", "4.28 TB/s" (given the unit "B/s") and "78.0 GiB". */
char *format_seconds(double seconds);
char *format_rate(double per_second, const char *unit);
char *format_bytes(double bytes);

/* The bytes of the UTF-8 character at the start of `text`, or 0 if it is malformed. */
size_t utf8_length(const char *text);
