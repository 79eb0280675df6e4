/* What the command prints for people, with "?" for each byte that is malformed or would control a
 * terminal. */
#pragma once

#include "cli/text.h"

#include <stdio.h>

/* Any thread may call these two. */
void print_line(FILE *file, const char *format, ...) PRINTF_LIKE(2);
void progress_clear(void);

/* One line on standard error, if that is a terminal. A `total` of 0 means that it is not known. */
void progress_show(size_t done, size_t total, const char *activity);

struct table {
    /* One letter for each column: "l" aligns it to the left and "r" to the right. */
    const char *alignment;
    int indent;
    const char **cells;
    size_t cell_count;
};

/* Takes a text for each column. */
#define TABLE_ROW(table, ...) table_add_row(table, (const char *[]){__VA_ARGS__})
void table_add_row(struct table *table, const char *const *cells);

/* Prints the table to standard output and frees it. */
void table_print(struct table *table);
