/* Keeps the tables of docs/ops.md in step with the library. */
#include "support/suite.h"

#include <clatch/clatch.h>

#include <stdio.h>
#include <string.h>

static char manual[1 << 16];

static void read_manual(void)
{
    FILE *file = fopen(OPS_MANUAL, "r");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_lt(fread(manual, 1, sizeof manual - 1, file), sizeof manual - 1);
    (void)fclose(file);
}

#define OP_ROW(enumerator, number, name, arity, ...) "| " name " | " #arity " |\n"

START_TEST(the_elementwise_table_is_the_op_list)
{
    static const char table[] = "---|\n" CLATCH_OP_LIST(OP_ROW) "\n";
    ck_assert_msg(strstr(manual, table), "the manual's rows should be:\n%s", strchr(table, '\n'));
}
END_TEST

START_TEST(each_quantised_type_has_its_row)
{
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
    tcase_add_checked_fixture(tables, read_manual, NULL);
    tcase_add_test(tables, the_elementwise_table_is_the_op_list);
    tcase_add_test(tables, each_quantised_type_has_its_row);
    return suite_run(suite);
}
