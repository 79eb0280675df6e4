/* Rows that are combined into a table in their order. */
#include "ops/groups.h"
#include "ops/types.h"

struct variant {
    clatch_op op;
    struct form out, table, rows, indices;
};

/* The results of whole numbers from -2 to 2 are exact, or wrap. */
static long double combined(clatch_op op, clatch_dtype dtype, long double a, long double b)
{
    if (op == CLATCH_OP_NONE)
        return b;
    if (op == CLATCH_OP_MAXIMUM || op == CLATCH_OP_MINIMUM)
        return isnan(a) || (op == CLATCH_OP_MAXIMUM ? a > b : a < b) ? a : b;
    const long double exact = op == CLATCH_OP_ADD ? a + b : a * b;
    if (dtype == CLATCH_BOOL || format_is_float(dtype))
        return dtype == CLATCH_BOOL ? exact != 0 : exact;
    return format_wrap(dtype, (uint64_t)(int64_t)exact);
}

static void check_combine(const struct variant *variant, int64_t rows, int64_t columns,
                          int64_t updates, int64_t lists)
{
    enum {
        BATCH = 2
    };
    const clatch_dtype dtype = variant->table.dtype;
    if (!case_begin(20 * (rows + updates) * columns + updates * updates, "combine %s %s by op %d",
                    clatch_dtype_name(dtype), shape_text(SHAPE(lists, rows, columns, updates)),
                    variant->op))
        return;
    const int64_t least = format_least(dtype) < 0 ? -2 : 0, most = dtype == CLATCH_BOOL ? 1 : 2;
    struct test_tensor *table =
        case_whole_numbers("table", variant->table, SHAPE(BATCH, rows, columns), least, most);
    struct test_tensor *given =
        case_whole_numbers("rows", variant->rows, SHAPE(BATCH, updates, columns), least, most);
    struct test_tensor *indices =
        case_whole_numbers("indices", variant->indices, SHAPE(lists, updates), -1, rows);
    struct test_tensor *out = output_or_in_place(variant->out, table->shape, table);
    if (updates > 1 && format_is_float(dtype))
        tensor_set(given, 1, NAN);
    /* In 32 bits, it would be inside. */
    if (updates > 2 && indices->form.dtype == CLATCH_I64)
        tensor_set(indices, 2, 0x1p32);
    for (int64_t i = 0; i < table->count; i++) {
        const int64_t batch = i / columns / rows;
        long double value = tensor_get(table, i);
        for (int64_t n = 0; n < updates; n++)
            if ((int64_t)tensor_get(indices, batch % lists * updates + n) == i / columns % rows)
                value = combined(variant->op, dtype, value,
                                 tensor_get(given, (batch * updates + n) * columns + i % columns));
        value = cast_value(out->form.dtype, working_type(dtype), value);
        tensor_expect_within(out, i, (struct interval){value, value});
    }
    CASE_RUN(clatch_combine_rows(test_stream(), variant->op, out->view, table->view, given->view,
                                 indices->view));
}

START_TEST(combined_rows)
{
    static const struct variant variants[] = {
        {CLATCH_OP_NONE, F32(DENSE), F32(DENSE), F32(DENSE), I64(DENSE)},
        {CLATCH_OP_ADD, F16(TRANSPOSED), F32(REVERSED), BF16(STEPPED), I32(REVERSED)},
        {CLATCH_OP_MULTIPLY, IN_PLACE, I8(PADDED), I8(TRANSPOSED), I32(DENSE)},
        {CLATCH_OP_MINIMUM, IN_PLACE, I64(DENSE), I64(UNALIGNED), I64(STEPPED)},
    };
    static const int64_t sizes[][3] = {{3, 2, 0}, {1, 1, 1},    {5, 3, 32},    {9, 2, 33},
                                       {0, 2, 4}, {2, 1030, 5}, {301, 1, 1500}};
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            check_combine(&variants[v], sizes[i][0], sizes[i][1], sizes[i][2], 1 + (int64_t)v % 2);
    static const clatch_op ops[] = {CLATCH_OP_NONE, CLATCH_OP_ADD, CLATCH_OP_MULTIPLY,
                                    CLATCH_OP_MAXIMUM, CLATCH_OP_MINIMUM};
    for (size_t i = 0; cases_sweep() && i < COUNT_OF(ops) * PLAIN_TYPE_COUNT; i++) {
        const struct form form = {plain_types[i / COUNT_OF(ops)], DENSE};
        check_combine(&(struct variant){ops[i % COUNT_OF(ops)], form, form, form, I64(DENSE)}, 11,
                      3, 40, 2);
    }
}
END_TEST

void add_combine_tests(Suite *suite)
{
    ADD_TEST(suite, combined_rows);
}
