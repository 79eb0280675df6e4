#include "cli/output.h"

#include "base/os/process.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    BAR_WIDTH = 20,
    USUAL_COLUMNS = 80,
    COLUMN_GAP = 2,
};

static char *make_printable(char *text)
{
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
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    fprintf(file, "%s\n", make_printable(text));
    free(text);
}

void progress_clear(void)
{
    if (terminal_columns() >= 0)
        fputs("\r\033[K", stderr);
}

/* A line that wrapped could not be overwritten, so it stops short of the last column. */
void progress_show(size_t done, size_t total, const char *activity)
{
    const int columns = terminal_columns();
    if (columns < 0)
        return;
    char bar[BAR_WIDTH + 1] = {0};
    for (size_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = (i + 1) * total <= done * BAR_WIDTH ? '#' : '.';
    char *line =
        total ? text_format("[%s] %zu/%zu %s", bar, done, total, activity) : text_copy(activity);
    fprintf(stderr, "\r\033[K%.*s", (columns ? columns : USUAL_COLUMNS) - 1, make_printable(line));
}

void table_add_row(struct table *table, const char *const *cells)
{
    const size_t columns = strlen(table->alignment);
    table->cells = resize_array(table->cells, table->cell_count + columns, sizeof *table->cells);
    for (size_t column = 0; column < columns; column++)
        table->cells[table->cell_count++] = make_printable(text_copy(cells[column]));
}

static int character_count(const char *text)
{
    int count = 0;
    for (; *text; text += utf8_length(text))
        count++;
    return count;
}

static int column_width(const struct table *table, size_t column)
{
    int width = 0;
    for (size_t i = column; i < table->cell_count; i += strlen(table->alignment)) {
        const int count = character_count(table->cells[i]);
        width = count > width ? count : width;
    }
    return width;
}

/* Spaces wait for the next text, so that no line ends in them. */
static void print_row(const struct table *table, const char *const *cells)
{
    int spaces = table->indent;
    for (size_t column = 0; table->alignment[column]; column++) {
        const int slack = column_width(table, column) - character_count(cells[column]);
        const int before = table->alignment[column] == 'r' ? slack : 0;
        spaces += before;
        if (cells[column][0]) {
            printf("%*s%s", spaces, "", cells[column]);
            spaces = 0;
        }
        spaces += slack - before + COLUMN_GAP;
    }
    putchar('\n');
}

void table_print(struct table *table)
{
    for (size_t i = 0; i < table->cell_count; i += strlen(table->alignment))
        print_row(table, table->cells + i);
    free(table->cells);
}
