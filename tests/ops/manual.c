/* Keeps the tables of docs/ops.md and docs/formats.md in step with the library. */
#include "ops/functions.h"
#include "support/suite.h"

#include <clatch/clatch.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char manual[1 << 16];

static void read_manual(const char *page)
{
    char path[sizeof OPS_MANUAL + 32];
    const int folder = (int)(sizeof OPS_MANUAL - sizeof "/ops.md");
    (void)snprintf(path, sizeof path, "%.*s/%s", folder, OPS_MANUAL, page);
    memset(manual, 0, sizeof manual);
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_lt(fread(manual, 1, sizeof manual - 1, file), sizeof manual - 1);
    (void)fclose(file);
}

static void print_op_row(FILE *table, clatch_op op)
{
    static const char *const kinds[] = {
        [CLATCH_KIND_ANY] = "any",   [CLATCH_KIND_NUMBER] = "number",
        [CLATCH_KIND_REAL] = "real", [CLATCH_KIND_TEST] = "test",
        [CLATCH_KIND_BITS] = "bits", [CLATCH_KIND_INTEGER] = "integer",
    };
    (void)fprintf(table, "| %s | %d | %s | %d", clatch_op_name(op), clatch_op_arity(op),
                  kinds[clatch_op_get_kind(op)], function_ulps(op));
    if (function_extra_error(op))
        (void)fprintf(table, ", and %s", function_extra_error(op));
    (void)fputs(" |\n", table);
}

START_TEST(the_elementwise_table_is_the_op_list_with_the_tested_accuracy)
{
    read_manual("ops.md");
    char *rows = NULL;
    size_t size = 0;
    FILE *table = open_memstream(&rows, &size);
    ck_assert_ptr_nonnull(table);
    (void)fputs("---|\n", table);
    for (clatch_op op = CLATCH_OP_ADD; clatch_op_name(op); op++)
        print_op_row(table, op);
    (void)fputs("\n", table);
    ck_assert_int_eq(fclose(table), 0);
    const bool found = strstr(manual, rows);
    if (!found)
        (void)fprintf(stderr, "The manual's rows should be:%s", strchr(rows, '\n'));
    free(rows);
    ck_assert(found);
}
END_TEST

START_TEST(each_quantised_type_has_its_row)
{
    read_manual("formats.md");
    int count = 0;
    for (clatch_dtype dtype = CLATCH_Q4_0; clatch_dtype_block_length(dtype) > 1; dtype++, count++) {
        char row[64];
        (void)snprintf(row, sizeof row, "` | %s | %zu | %zu |", clatch_dtype_name(dtype),
                       clatch_dtype_block_length(dtype), clatch_dtype_block_bytes(dtype));
        ck_assert_msg(strstr(manual, row), "the manual lacks the row %s", row);
    }
    ck_assert_int_gt(count, 0);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("ops manual");
    TCase *tables = suite_add_case(suite, "tables");
    tcase_add_test(tables, the_elementwise_table_is_the_op_list_with_the_tested_accuracy);
    tcase_add_test(tables, each_quantised_type_has_its_row);
    return suite_run(suite);
}
