#include "cli/table.h"

#include <stdlib.h>
#include <string.h>

enum {
    COLUMN_GAP = 2
};

struct table table_with_titles(const char *alignment, const char *const *titles)
{
    struct table table = {.alignment = alignment};
    for (size_t column = 0; alignment[column]; column++)
        table_add(&table, "%s", titles[column]);
    return table;
}

void table_add(struct table *table, const char *format, ...)
{
    table->cells = resize_array(table->cells, table->cell_count + 1, sizeof *table->cells);
    va_list arguments;
    va_start(arguments, format);
    table->cells[table->cell_count++] = text_printable(format, arguments);
    va_end(arguments);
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
static void print_row(const struct table *table, char *const *cells)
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
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i]);
    free(table->cells);
}
