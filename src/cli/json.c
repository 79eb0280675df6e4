#include "cli/json.h"

#include "cli/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* The brackets that are due. No report nests deeper. */
static char closings[8];
static int depth;
static bool has_items;
static FILE *shared_file;

void json_share(FILE *file)
{
    shared_file = file;
}

static FILE *output(void)
{
    return shared_file ? shared_file : stdout;
}

static void print_quoted(const char *text)
{
    fputc('"', output());
    while (*text) {
        const size_t length = utf8_length(text);
        if (length == 0)
            fputs("\\ufffd", output());
        else if (*text == '"' || *text == '\\')
            fprintf(output(), "\\%c", *text);
        else if ((unsigned char)*text < ' ')
            fprintf(output(), "\\u%04x", (unsigned)*text);
        else
            fwrite(text, 1, length, output());
        text += length ? length : 1;
    }
    fputc('"', output());
}

static void begin_value(const char *key)
{
    if (depth > 0)
        fprintf(output(), "%s\n%*s", has_items ? "," : "", 2 * depth, "");
    if (key)
        fprintf(output(), "\"%s\": ", key);
    has_items = true;
}

static void open_bracket(const char *key, char opening, char closing)
{
    begin_value(key);
    fputc(opening, output());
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
        fprintf(output(), "\n%*s", 2 * depth, "");
    fprintf(output(), "%c%s", closings[depth], depth == 0 ? "\n" : "");
    has_items = true;
}

void json_string(const char *key, const char *value)
{
    begin_value(key);
    if (value)
        print_quoted(value);
    else
        fputs("null", output());
}

void json_message(const char *key, const char *value)
{
    json_string(key, shared_file && value ? text_without_paths(value) : value);
}

void json_number(const char *key, double value)
{
    begin_value(key);
    if (isfinite(value))
        fprintf(output(), "%.12g", value);
    else
        fputs("null", output());
}

void json_integer(const char *key, uint64_t value)
{
    begin_value(key);
    fprintf(output(), "%" PRIu64, value);
}

void json_bool(const char *key, bool value)
{
    begin_value(key);
    fputs(value ? "true" : "false", output());
}
