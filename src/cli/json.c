#include "cli/json.h"

#include "cli/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* The brackets that are due. No report nests deeper. */
static char closings[8];
static int depth;
static bool has_items;

static void print_quoted(const char *text)
{
    putchar('"');
    while (*text) {
        const size_t length = utf8_length(text);
        if (length == 0)
            fputs("\\ufffd", stdout);
        else if (*text == '"' || *text == '\\')
            printf("\\%c", *text);
        else if ((unsigned char)*text < ' ')
            printf("\\u%04x", (unsigned)*text);
        else
            fwrite(text, 1, length, stdout);
        text += length ? length : 1;
    }
    putchar('"');
}

static void begin_value(const char *key)
{
    if (depth > 0)
        printf("%s\n%*s", has_items ? "," : "", 2 * depth, "");
    if (key)
        printf("\"%s\": ", key);
    has_items = true;
}

static void open_bracket(const char *key, char opening, char closing)
{
    begin_value(key);
    putchar(opening);
    closings[depth++] = closing;
    has_items = false;
}

void json_object(const char *key)
{
    open_bracket(key, '{', '}');
}

void json_array(const char *key)
{
    open_bracket(key, '[', ']');
}

void json_end(void)
{
    depth--;
    if (has_items)
        printf("\n%*s", 2 * depth, "");
    printf("%c%s", closings[depth], depth == 0 ? "\n" : "");
    has_items = true;
}

void json_string(const char *key, const char *value)
{
    begin_value(key);
    if (value)
        print_quoted(value);
    else
        fputs("null", stdout);
}

void json_number(const char *key, double value)
{
    begin_value(key);
    if (isfinite(value))
        printf("%.12g", value);
    else
        fputs("null", stdout);
}

void json_integer(const char *key, uint64_t value)
{
    begin_value(key);
    printf("%" PRIu64, value);
}

void json_bool(const char *key, bool value)
{
    begin_value(key);
    fputs(value ? "true" : "false", stdout);
}
