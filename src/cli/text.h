/* Strings and units. Running out of memory here ends the program. */
#ifndef CLATCH_CLI_TEXT_H
#define CLATCH_CLI_TEXT_H

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

/* Like realloc, but never NULL. */
void *resize_array(void *array, size_t count, size_t item_size);

/* The caller frees the results. A copy of NULL is NULL. */
char *text_copy(const char *text);
char *text_format(const char *format, ...) PRINTF_LIKE(1);
char *text_vformat(const char *format, va_list arguments);

/* Cuts the spaces from both ends, in place. */
char *text_trim(char *text);

/* The bytes of the UTF-8 character at the start of `text`, or 0 if it is malformed. */
size_t utf8_length(const char *text);

/* Like text_vformat, with "?" for each byte that is malformed or would control a terminal. */
char *text_printable(const char *format, va_list arguments);

/* Prints one line of printable text. */
void print_line(FILE *file, const char *format, ...) PRINTF_LIKE(2);

/* Keeps the candidate that `word` is most likely a slip for. */
struct suggestion {
    const char *word;
    const char *best;
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

struct quantity {
    char text[32];
};

/* Such as "141 us", "4.28 TB/s" (given the unit "B/s") and "78.0 GiB". */
struct quantity format_seconds(double seconds);
struct quantity format_rate(double per_second, const char *unit);
struct quantity format_bytes(double bytes);

#endif
