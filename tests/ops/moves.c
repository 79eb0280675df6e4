/* Fill, copy, concat, gather and scatter. */
#include "ops/groups.h"

#include <string.h>

struct variant {
    struct form to, from, indices;
};

/* Wide enough to use the high bytes of its type. */
static struct test_tensor *source(const char *name, struct form form, struct shape shape)
{
    return case_input(name, form, shape, format_is_float(form.dtype) ? 100 : INFINITY);
}

static void check_fill(struct form form, struct shape shape, double value)
{
    if (!case_begin(shape_count(&shape), "fill of %s with %g", shape_text(shape), value))
        return;
    struct test_tensor *out = case_output("out", form, shape);
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect(out, i, bounded_exact(value));
    CASE_RUN(clatch_fill(test_stream(), out->view, value));
}

START_TEST(fill_each_type)
{
    static const struct {
        struct form form;
        double value;
    } variants[] = {
        {F32(DENSE), 0.1},        {F32(DENSE), -INFINITY}, {I32(DENSE), -2147483648.0},
        {F16(UNALIGNED), -1.337}, {BF16(UNALIGNED), NAN},  {I64(STEPPED), -0x1.23456789abcp50},
        {U8(PADDED), 200},        {F64(DENSE), 0.1},       {BOOL(DENSE), 1},
    };
    static const int64_t columns[] = {1, 7, 16, 1025};
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            check_fill(variants[v].form, SHAPE(3, columns[i]), variants[v].value);
    for (int i = 0; cases_sweep() && i < PLAIN_TYPE_COUNT; i++) {
        const struct form form = {plain_types[i], REVERSED};
        check_fill(form, SHAPE(3, 67), (double)format_least(form.dtype));
        check_fill(form, SHAPE(3, 67), (double)ceill(format_most(form.dtype) / 2));
    }
}
END_TEST

START_TEST(fill_with_a_64_bit_integer)
{
    if (!case_begin(1, "fill with the largest u64 but one"))
        return;
    struct test_tensor *out = case_output("out", FORM(U64(DENSE)), SHAPE(3, 16));
    for (int64_t i = 0; i < out->count; i++)
        tensor_expect_within(out, i, (struct interval){UINT64_MAX - 1, UINT64_MAX - 1});
    const clatch_input value = {.type = CLATCH_U64, .value.u64 = UINT64_MAX - 1};
    CASE_RUN(clatch_elementwise(test_stream(), CLATCH_OP_POSITIVE, out->view, 1, &value));
}
END_TEST

static void check_copy(struct variant variant, struct shape shape, struct shape from)
{
    if (!case_begin(shape_count(&shape), "copy of %s to %s", clatch_dtype_name(variant.from.dtype),
                    shape_text(shape)))
        return;
    struct test_tensor *x = source("x", variant.from, from);
    run_copy(output_or_in_place(variant.to, shape, x), x);
}

START_TEST(copy_types_and_layouts)
{
    static const struct variant variants[] = {
        {.to = F16(DENSE), .from = F32(DENSE)},
        {.to = F32(DENSE), .from = F32(TRANSPOSED)},
        {.to = F16(INTERLEAVED), .from = F16(PADDED)},
        {.to = BF16(REVERSED), .from = F16(UNALIGNED)},
        {.to = I64(DENSE), .from = I64(STEPPED)},
        {.to = U8(UNALIGNED), .from = U8(DENSE)},
        {.to = IN_PLACE, .from = I32(DENSE)},
    };
    static const int64_t columns[] = {7, 8, 33, 1031};
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            check_copy(variants[v], SHAPE(2, 5, columns[i]), SHAPE(2, 5, columns[i]));
    check_copy(variants[0], SHAPE(3, 4, 24), SHAPE(3, 1, 24));
    for (size_t v = 0; cases_include_large() && v < COUNT_OF(variants); v++)
        check_copy(variants[v], SHAPE(2, 500, 776), SHAPE(2, 500, 776));
}
END_TEST

START_TEST(transposing_copies)
{
    static const struct variant variants[] = {
        {.to = F32(DENSE), .from = F32(TRANSPOSED)},
        {.to = U8(TRANSPOSED), .from = U8(UNALIGNED)},
        {.to = F16(CHANNELS_LAST), .from = F64(DENSE)},
    };
    /* Below, at and above tiles of 16 to 64. */
    const struct shape shapes[] = {SHAPE(2, 15, 17),  SHAPE(32, 16, 32), SHAPE(3, 64, 64),
                                   SHAPE(33, 2, 65),  SHAPE(2, 65, 127), SHAPE(2, 3, 1031),
                                   SHAPE(2, 1031, 3), SHAPE(2, 264, 520)};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        for (size_t v = 0; v < COUNT_OF(variants); v++)
            check_copy(variants[v], shapes[i], shapes[i]);
        for (int t = 0; cases_sweep() && i < 5 && t < PLAIN_TYPE_COUNT; t++)
            check_copy(
                (struct variant){.to = {plain_types[t], DENSE}, {plain_types[t], TRANSPOSED}},
                shapes[i], shapes[i]);
    }
    for (size_t v = 0; cases_include_large() && v < COUNT_OF(variants); v++)
        check_copy(variants[v], SHAPE(40, 160, 136), SHAPE(40, 160, 136));
}
END_TEST

/* The parts take turns at the variant's two forms, and the second is empty. */
static void check_concat(struct variant variant, struct shape shape, int axis, int count)
{
    if (!case_begin(shape_count(&shape), "concat of %d like %s along %d", count, shape_text(shape),
                    axis))
        return;
    const int from_start = axis < 0 ? axis + shape.rank : axis;
    const int64_t length = shape.lengths[from_start];
    struct test_tensor *parts[5];
    const clatch_tensor *views[COUNT_OF(parts)];
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        total += shape.lengths[from_start] = i == 1 ? 0 : length + i;
        parts[i] = source("part", i % 4 == 2 ? variant.to : variant.from, shape);
        views[i] = parts[i]->view;
    }
    shape.lengths[from_start] = total;
    struct test_tensor *out = case_output("out", variant.to, shape);
    reference_concat(out, parts, count, from_start);
    CASE_RUN(clatch_concat(test_stream(), out->view, count, views, axis));
}

START_TEST(concatenation)
{
    const struct variant plain = {.to = F32(DENSE), .from = F32(DENSE)};
    check_concat(plain, SHAPE(3, 5, 7), 0, 1);
    check_concat(plain, SHAPE(3, 5, 7), 0, 4);
    check_concat(plain, SHAPE(3, 5, 7), 1, 5);
    check_concat((struct variant){.to = I64(REVERSED), .from = I8(DENSE)}, SHAPE(4, 33), -1, 3);
}
END_TEST

/* `rows` is [..., N, C]. */
static void check_gather(struct variant variant, struct shape rows, struct shape table_batch,
                         int64_t table_rows)
{
    if (!case_begin(shape_count(&rows), "gather of %s from %" PRId64 " rows of %s",
                    shape_text(rows), table_rows, clatch_dtype_name(variant.from.dtype)))
        return;
    struct test_tensor *out = case_output("out", variant.to, rows);
    struct test_tensor *table =
        source("table", variant.from,
               shape_with(shape_with(table_batch, table_rows), tensor_length(out, 0)));
    struct test_tensor *indices = case_indices(variant.indices, shape_without(rows, 1), table_rows);
    if (indices->count > 3)
        tensor_set(indices, 3, indices->values[0].value);
    reference_gather(out, table, indices);
    CASE_RUN(clatch_gather_rows(test_stream(), out->view, table->view, indices->view));
}

static void check_scatter(struct variant variant, struct shape shape, int64_t table_rows)
{
    if (!case_begin(shape_count(&shape), "scatter of %s to %" PRId64 " rows", shape_text(shape),
                    table_rows))
        return;
    struct test_tensor *rows = source("rows", variant.from, shape);
    struct test_tensor *table = case_output(
        "table", variant.to,
        shape_with(shape_with(shape_without(shape, 2), table_rows), tensor_length(rows, 0)));
    struct test_tensor *indices =
        case_indices(variant.indices, shape_without(shape, 1), table_rows);
    reference_scatter(table, rows, indices);
    CASE_RUN(clatch_scatter_rows(test_stream(), table->view, rows->view, indices->view));
}

START_TEST(gather_and_scatter)
{
    static const struct variant variants[] = {
        {F32(DENSE), F16(DENSE), I32(DENSE)},
        {F16(PADDED), F32(DENSE), I64(DENSE)},
        {BF16(TRANSPOSED), F32(REVERSED), I64(STEPPED)},
        {I32(UNALIGNED), I32(STEPPED), I32(REVERSED)},
        {U64(DENSE), U64(DENSE), I32(DENSE)},
    };
    static const int64_t columns[] = {1, 7, 64, 1031};
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            check_gather(variants[v], SHAPE(2, 11, columns[i]), SHAPE(1 + i % 2), 13);
            check_scatter(variants[v], SHAPE(2, 11, columns[i]), 13);
        }
    check_gather(variants[0], SHAPE(2, 3, 64), SHAPE(2), 0);
    for (int i = 0; cases_sweep() && i < PLAIN_TYPE_COUNT; i++) {
        const struct variant same = {{plain_types[i], PADDED}, {plain_types[i], DENSE}, I64(DENSE)};
        check_gather(same, SHAPE(11, 67), (struct shape){0}, 13);
        check_scatter(same, SHAPE(11, 67), 13);
    }
    if (cases_include_large()) {
        check_gather(variants[0], SHAPE(70000, 16), (struct shape){0}, 5000);
        check_scatter(variants[1], SHAPE(100, 14336), 130);
    }
}
END_TEST

START_TEST(quantised_copy_and_gather)
{
    for (int i = 0; i < QUANTISED_TYPE_COUNT; i++) {
        const int64_t block = (int64_t)clatch_dtype_block_length(quantised_type(i));
        const struct variant copy = {.to = {i % 2 ? CLATCH_F16 : CLATCH_F32, DENSE},
                                     .from = {quantised_type(i), i % 3 ? UNALIGNED : REVERSED}};
        const struct variant gather = {F32(DENSE), {quantised_type(i), DENSE}, I32(DENSE)};
        for (int64_t blocks = 1; blocks <= 5; blocks += 4) {
            check_copy(copy, SHAPE(3, blocks * block), SHAPE(3, blocks * block));
            if (cases_sweep() || i % 4 == 0)
                check_gather(gather, SHAPE(7, blocks * block), (struct shape){0}, 9);
        }
    }
}
END_TEST

/* The first byte of each block takes every value. That is its scale, or an element. */
START_TEST(scales_of_one_byte)
{
    static const clatch_dtype types[] = {CLATCH_MXFP4, CLATCH_NVFP4, CLATCH_F8_E4M3};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        if (!case_begin(256, "every first byte of %s", clatch_dtype_name(types[t])))
            continue;
        const int length = (int)clatch_dtype_block_length(types[t]);
        struct test_tensor *x = source("x", FORM({types[t], DENSE}), SHAPE(256, length));
        for (int64_t i = 0; i < x->count; i++) {
            uint8_t *block = x->before + x->offsets[i];
            block[0] = (uint8_t)(i / length);
            x->values[i] = bounded_exact(format_decode(types[t], block, (int)(i % length)));
        }
        run_copy(case_output("out", FORM(F32(DENSE)), x->shape), x);
    }
}
END_TEST

static const clatch_dtype cache_types[] = {CLATCH_Q8_0, CLATCH_Q4_0,   CLATCH_Q4_1,   CLATCH_Q5_0,
                                           CLATCH_Q5_1, CLATCH_IQ4_NL, CLATCH_F8_E4M3};

/* A block in each row: zeros, one value, one sign, tiny and large values, a NaN, an infinity. The
 * rest are multiples of small steps, which meet the ties of e4m3. */
static void check_special_blocks(clatch_dtype dtype)
{
    if (!case_begin(1024, "special blocks of %s", clatch_dtype_name(dtype)))
        return;
    struct test_tensor *x = case_input("x", FORM(F32(DENSE)), SHAPE(11, 32), 1);
    for (int i = 0; i < 32; i++) {
        const double value = x->values[i].value;
        const double rows[] = {0,
                               -3,
                               2 + value,
                               -2 + value,
                               1e-6 * value,
                               6e4 * value,
                               i == 5 ? NAN : value,
                               i == 9 ? -INFINITY : value,
                               0x1p-10 * i,
                               -1 - 0x1p-4 * i,
                               400 + 4 * i};
        for (int row = 0; row < (int)COUNT_OF(rows); row++)
            tensor_set(x, 32 * row + i, rows[row]);
    }
    run_copy(case_output("out", FORM({dtype, DENSE}), x->shape), x);
}

START_TEST(quantising)
{
    static const struct variant variants[] = {
        {{0, UNALIGNED}, F16(TRANSPOSED), I32(DENSE)},
        {{0, PADDED}, F32(DENSE), I64(DENSE)},
        {{0, REVERSED}, BF16(STEPPED), I64(STEPPED)},
    };
    for (size_t t = 0; t < COUNT_OF(cache_types); t++) {
        check_special_blocks(cache_types[t]);
        for (size_t v = 0; v < COUNT_OF(variants); v++) {
            struct variant variant = variants[v];
            variant.to.dtype = cache_types[t];
            for (int64_t columns = 32; columns <= 1056; columns += 1024) {
                if (cases_sweep() || v == t % COUNT_OF(variants))
                    check_scatter(variant, SHAPE(2, 11, columns), 13);
                if (cases_sweep())
                    check_copy(variant, SHAPE(2, 5, columns), SHAPE(2, 5, columns));
            }
        }
    }
}
END_TEST

/* Neither a map nor RoPE can write blocks, so they must not be fused with what follows. */
START_TEST(quantising_in_a_graph)
{
    if (!case_begin(1024, "a map and RoPE before quantising"))
        return;
    clatch_stream *stream = test_stream();
    const struct form blocks = {CLATCH_Q8_0, DENSE};
    struct test_tensor *x = source("x", FORM(F32(DENSE)), SHAPE(5, 64));
    struct test_tensor *out = case_output("out", blocks, x->shape);
    struct test_tensor *table = case_output("table", blocks, SHAPE(7, 64));
    struct test_tensor *indices = case_indices(FORM(I32(DENSE)), SHAPE(5), 7);
    struct test_tensor *positions = case_values("positions", CLATCH_I32, SHAPE(5), (double[5]){0});
    reference_copy(out, x);
    reference_scatter(table, x, indices);

    ck_assert_ok(clatch_graph_begin(stream));
    clatch_tensor *scaled = case_temporary("scaled", CLATCH_F32, x->shape)->view;
    clatch_tensor *rotated = case_temporary("rotated", CLATCH_F32, x->shape)->view;
    ck_assert_ok(clatch_unary(stream, CLATCH_OP_POSITIVE, scaled, x->view));
    ck_assert_ok(clatch_copy(stream, out->view, scaled));
    ck_assert_ok(clatch_rope(stream, rotated, x->view, positions->view, NULL));
    ck_assert_ok(clatch_scatter_rows(stream, table->view, rotated, indices->view));
    clatch_graph *graph = NULL;
    ck_assert_ok(clatch_graph_end(stream, &graph));
    CASE_RUN(clatch_graph_launch(graph));
    clatch_graph_release(graph);
}
END_TEST

static bool is_refused_cast(clatch_status status)
{
    return status == CLATCH_ERROR_INVALID_ARGUMENT && strstr(clatch_last_error(), "cannot be cast");
}

START_TEST(only_the_types_of_caches_can_be_written)
{
    if (!case_begin(1, "refusals to quantise"))
        return;
    struct test_tensor *x = source("x", FORM(F32(DENSE)), SHAPE(1, 256));
    struct test_tensor *weights = case_output("weights", FORM({CLATCH_Q4_K, DENSE}), x->shape);
    struct test_tensor *cache = case_output("cache", FORM({CLATCH_Q8_0, DENSE}), x->shape);
    struct test_tensor *index = case_values("index", CLATCH_I32, SHAPE(1), (double[]){0});
    ck_assert(is_refused_cast(clatch_copy(test_stream(), weights->view, x->view)));
    ck_assert(
        is_refused_cast(clatch_gather_rows(test_stream(), cache->view, x->view, index->view)));
    ck_assert(is_refused_cast(clatch_copy(test_stream(), cache->view, weights->view)));
    CASE_RUN(CLATCH_OK);
}
END_TEST

START_TEST(moves_at_random)
{
    struct random random = {2};
    for (int i = 0; i < cases_random_count(); i++) {
        struct variant variant = {.to = random_float_form(&random)};
        variant.from = random_float_form(&random);
        variant.indices = random_index_form(&random);
        const struct shape batch = random_shape(&random, i % 3, 3);
        const struct shape rows = shape_with(batch, 1 + random_below(&random, 9));
        struct shape shape = shape_with(rows, 1 + random_below(&random, 1100));
        check_fill(variant.to, shape, i);
        check_scatter(variant, shape, 7);
        struct variant cast = {.to = random_form(&random, FORMAT_BOOL, FORMAT_FLOAT)};
        cast.from = random_form(&random, FORMAT_BOOL, FORMAT_FLOAT);
        check_copy(cast, shape, random_broadcast(&random, shape, 0));
        check_concat(cast, rows, (int)random_below(&random, rows.rank), 1 + i % 5);
        if (i % 2) {
            variant.from = random_quantised_form(&random);
            shape = shape_with(rows, 256 * (1 + random_below(&random, 5)));
        }
        check_copy(variant, shape, random_broadcast(&random, shape, i % 2));
        check_gather(variant, shape, random_broadcast(&random, batch, 0), 7);
    }
}
END_TEST

void add_move_tests(Suite *suite)
{
    ADD_TEST(suite, fill_each_type);
    ADD_TEST(suite, fill_with_a_64_bit_integer);
    ADD_TEST(suite, copy_types_and_layouts);
    ADD_TEST(suite, transposing_copies);
    ADD_TEST(suite, concatenation);
    ADD_TEST(suite, gather_and_scatter);
    ADD_TEST(suite, quantised_copy_and_gather);
    ADD_TEST(suite, scales_of_one_byte);
    ADD_TEST(suite, quantising);
    ADD_TEST(suite, quantising_in_a_graph);
    ADD_TEST(suite, only_the_types_of_caches_can_be_written);
    ADD_TEST(suite, moves_at_random);
}
