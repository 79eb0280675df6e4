#include "cli/text.h"

#include "base/typed_text.h"
#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>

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
    /* The list tells leak checkers that the texts are kept on purpose. */
    static char **kept;
    static size_t count;
    kept = resize_array(kept, count + 1, sizeof *kept);
    va_list arguments;
    va_start(arguments, format);
    kept[count] = text_vformat(format, arguments);
    va_end(arguments);
    return kept[count++];
}

char *text_copy(const char *text)
{
    return text ? text_format("%s", text) : NULL;
}

char *text_trim(const char *text)
{
    const struct typed_text trimmed = typed_trim(text);
    return text_format("%.*s", (int)trimmed.length, trimmed.start);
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

/* Three significant digits, under the first of four prefixes that leaves fewer than 1000. */
static char *format_scaled(double value, double step, const char *const prefixes[4],
                           const char *unit)
{
    size_t prefix = 0;
    for (; value >= 999.5 && prefix < 3; prefix++)
        value /= step;
    return text_format("%.*f %s%s", (value < 99.95) + (value < 9.995), value, prefixes[prefix],
                       unit);
}

char *text_without_paths(const char *text)
{
    char *kept = text_copy("");
    while (*text) {
        const size_t length = strcspn(text, "\n");
        const char *start = text + strcspn(text, "/\\\n"),
                   *next = text + length + (text[length] != '\0');
        const char *end = start;
        const bool has_path = start < text + length;
        for (const char *at = start; at < text + length; at++)
            if (*at == '/' || *at == '\\')
                end = at + strcspn(at, ":;\n");
        while (has_path && start > text && start[-1] != ' ')
            start--;
        kept = text_format("%s%.*s%s%.*s", kept, (int)(start - text), text,
                           has_path ? "<path>" : "", (int)(next - end), end);
        text = next;
    }
    return kept;
}

char *format_seconds(double seconds)
{
    return format_scaled(seconds * 1e9, 1000, (const char *[]){"n", "u", "m", ""}, "s");
}

char *format_rate(double per_second, const char *unit)
{
    return format_scaled(per_second / 1e6, 1000, (const char *[]){"M", "G", "T", "P"}, unit);
}

char *format_bytes(double bytes)
{
    return format_scaled(bytes / 1024, 1024, (const char *[]){"Ki", "Mi", "Gi", "Ti"}, "B");
}
