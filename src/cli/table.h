/* Collects cells, row by row, and prints them in aligned columns. */
#ifndef CLATCH_CLI_TABLE_H
#define CLATCH_CLI_TABLE_H

#include "cli/text.h"

struct table {
    /* One letter for each column: "l" aligns it to the left and "r" to the right. */
    const char *alignment;
    int indent;
    char **cells;
    size_t cell_count;
};

/* A table whose first row holds `titles`, one for each column. */
struct table table_with_titles(const char *alignment, const char *const *titles);

void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2);

/* Prints the table to standard output and frees it. */
void table_print(struct table *table);

#endif
