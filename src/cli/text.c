#include "cli/text.h"

#include "base/numbers.h"
#include "cli/cli.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void out_of_memory(void)
{
    fputs("clatch: out of memory\n", stderr);
    exit(CODE_ERROR);
}

void *resize_array(void *array, size_t count, size_t item_size)
{
    array = count > SIZE_MAX / item_size ? NULL : realloc(array, (count ? count : 1) * item_size);
    if (!array)
        out_of_memory();
    return array;
}

char *text_vformat(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    return text;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

char *text_copy(const char *text)
{
    return text ? text_format("%s", text) : NULL;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

size_t utf8_length(const char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    const bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

char *text_printable(const char *format, va_list arguments)
{
    char *text = text_vformat(format, arguments);
    for (char *next = text; *next; next += utf8_length(next)) {
        const unsigned char first = (unsigned char)next[0], second = (unsigned char)next[1];
        if (isspace(first))
            *next = ' ';
        else if (!utf8_length(next) || iscntrl(first) || (first == 0xc2 && second < 0xa0))
            *next = '?';
    }
    return text;
}

void print_line(FILE *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_printable(format, arguments);
    va_end(arguments);
    fprintf(file, "%s\n", text);
    free(text);
}

static size_t edit_distance(const char *a, const char *b)
{
    const size_t length = strlen(b);
    int64_t *row = resize_array(NULL, length + 1, sizeof *row);
    for (size_t j = 0; j <= length; j++)
        row[j] = (int64_t)j;
    for (; *a; a++) {
        int64_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const bool differ = tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
            const int64_t cost = min_i64(diagonal + differ, min_i64(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = cost;
        }
    }
    const size_t distance = (size_t)row[length];
    free(row);
    return distance;
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    const size_t distance = edit_distance(suggestion->word, candidate);
    if (distance <= 2 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

/* Three significant digits, under the first of four prefixes that leaves fewer than 1000. */
static struct quantity format_scaled(double value, double step, const char *const prefixes[4],
                                     const char *unit)
{
    size_t prefix = 0;
    for (; value >= 999.5 && prefix < 3; prefix++)
        value /= step;
    struct quantity quantity;
    snprintf(quantity.text, sizeof quantity.text, "%.*f %s%s", (value < 99.95) + (value < 9.995),
             value, prefixes[prefix], unit);
    return quantity;
}

struct quantity format_seconds(double seconds)
{
    return format_scaled(seconds * 1e9, 1000, (const char *[]){"n", "u", "m", ""}, "s");
}

struct quantity format_rate(double per_second, const char *unit)
{
    return format_scaled(per_second / 1e6, 1000, (const char *[]){"M", "G", "T", "P"}, unit);
}

struct quantity format_bytes(double bytes)
{
    return format_scaled(bytes / 1024, 1024, (const char *[]){"Ki", "Mi", "Gi", "Ti"}, "B");
}
