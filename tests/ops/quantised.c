/* Quantised weights: packing them, and GEMM and GEMV with them. */
#include "ops/products.h"

#include <math.h>

static int64_t blocks_of(struct form form, int64_t count)
{
    return count * (int64_t)clatch_dtype_block_length(form.dtype);
}

/* By default the types take turns at the two precisions, which may be different kernels. */
static bool is_wanted(int type, clatch_precision precision)
{
    return type % 2 == (int)precision || cases_include_large();
}

static void check_gemv(struct form weights, clatch_precision precision)
{
    const struct product product = {F32(DENSE), weights, F32(DENSE), "N", .precision = precision};
    check_product(&product, (struct product_size){5, 1, blocks_of(weights, 1)});
    check_product(&product, (struct product_size){33, 1, blocks_of(weights, 3)});
    check_product(&product, (struct product_size){16, 1, blocks_of(weights, 18)});
    check_product(&product, (struct product_size){3, 1, 14336});
    if (cases_include_large()) {
        /* Rows that are long enough to be streamed, and in most formats unaligned. */
        check_product(&product, (struct product_size){4112, 1, 1024 + blocks_of(weights, 1)});
        check_product(&product, (struct product_size){304, 1, 5120 + blocks_of(weights, 3)});
        check_product(&product, (struct product_size){14336, 1, 512});
        check_product(&product, (struct product_size){259, 1, 14336});
    }
}

static void check_gemm(struct form weights, clatch_precision precision)
{
    const struct product product = {F32(DENSE), F32(DENSE), weights, "NT", .precision = precision};
    check_product(&product, (struct product_size){17, 9, blocks_of(weights, 1)});
    check_product(&product, (struct product_size){50, 33, blocks_of(weights, 3)});
    check_product(&product, (struct product_size){65, 136, 512});
    static const struct product_size large[] = {
        {2, 1000, 1024}, {8, 1000, 1024}, {9, 1000, 1024}, {64, 264, 14336}, {1000, 776, 768},
    };
    if (cases_include_large())
        check_product_sizes(&product, large, COUNT_OF(large));
}

/* The kernels are shared, so where each variant costs a build, most formats only meet one. */
START_TEST(every_quantised_type)
{
    for (int type = 0; type < QUANTISED_TYPE_COUNT; type++) {
        const struct form weights = {quantised_type(type), DENSE};
        if (type % 5 != 2 && !cases_sweep() && !cases_include_large()) {
            const struct product product = {F32(DENSE), weights, F32(DENSE), .transposes = "N"};
            check_product(&product, (struct product_size){7, 1, 1024});
            continue;
        }
        for (clatch_precision precision = 0; precision <= CLATCH_PRECISION_NARROW; precision++) {
            if (is_wanted(type, precision))
                check_gemv(weights, precision);
            if (is_wanted(type + 1, precision))
                check_gemm(weights, precision);
        }
    }
}
END_TEST

/* Tensor cores decode each format themselves. The sizes end inside their tiles and steps. */
START_TEST(few_rows_against_every_type)
{
    static const struct product_size sizes[] = {
        {3, 40, 512},    {16, 24, 4096},  {7, 4400, 512},
        {12, 136, 9216}, {24, 136, 1024}, {50, 9, 256},
    };
    for (int type = 0; type < QUANTISED_TYPE_COUNT; type++) {
        const struct form weights = {quantised_type(type), type % 3 ? DENSE : UNALIGNED};
        const struct product product = {F32(DENSE), F32(DENSE), weights, "NT",
                                        .precision = CLATCH_PRECISION_NARROW};
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            struct product_size size = sizes[i];
            size.k += blocks_of(weights, 1);
            if (cases_include_large() ||
                ((cases_sweep() || type % 7 == 3) && i % 3 == (size_t)type / 3 % 3))
                check_product(&product, size);
        }
    }
}
END_TEST

START_TEST(quantised_layouts_and_options)
{
    const struct product few_rows = {F32(DENSE), F32(DENSE), {CLATCH_Q4_K, UNALIGNED},
                                     "NT",       F32(DENSE), .precision = CLATCH_PRECISION_NARROW};
    check_product(&few_rows, (struct product_size){2, 20, 512});
    const struct product on_the_left = {
        F16(DENSE), {CLATCH_Q8_0, REVERSED}, F16(DENSE), "NN", .scaled = true, SHAPE(2), SHAPE(2),
        SHAPE(1)};
    check_product(&on_the_left, (struct product_size){24, 19, 96});
}
END_TEST

START_TEST(quantised_products_at_random)
{
    struct random random = {6};
    for (int i = 0; i < cases_random_count(); i++) {
        static const char *const transposes[] = {"NT", "TT", "NN", "NT", "N", "N", "T"};
        const size_t choice = i % COUNT_OF(transposes);
        const struct form weights = random_quantised_form(&random);
        struct product product = random_product(&random);
        product.transposes = transposes[choice];
        *(choice >= 2 && choice <= 4 ? &product.a : &product.b) = weights;
        struct product_size size = random_product_size(&random, &product);
        size.k = round_up(size.k, blocks_of(weights, 1));
        check_product(&product, size);
    }
}
END_TEST

static clatch_status pack_and_expand(clatch_dtype dtype, struct test_tensor *out,
                                     const struct test_tensor *codes,
                                     const struct test_tensor *scales,
                                     const struct test_tensor *zero_points)
{
    clatch_tensor *packed = NULL;
    clatch_status status = clatch_tensor_create(clatch_tensor_device(out->view), dtype,
                                                out->shape.rank, out->shape.lengths, &packed);
    if (status == CLATCH_OK)
        status = clatch_pack_weights(test_stream(), packed, codes->view, scales->view,
                                     view_of(zero_points));
    if (status == CLATCH_OK)
        status = clatch_copy(test_stream(), out->view, packed);
    clatch_tensor_release(packed);
    return status;
}

static void check_packing(clatch_dtype dtype, int bits, clatch_dtype scale_type, bool has_zeros)
{
    enum {
        ROWS = 5,
        BLOCKS = 3,
        BLOCK = 32
    };
    const struct shape shape = SHAPE(ROWS, (int64_t)BLOCKS * BLOCK);
    if (!case_begin(shape_count(&shape), "packing of %s, zeros %d", clatch_dtype_name(dtype),
                    has_zeros))
        return;
    struct test_tensor *codes = case_whole_numbers("codes", (struct form){CLATCH_U8, TRANSPOSED},
                                                   shape, 0, (1 << bits) - 1),
                       *scales = case_input("scales", (struct form){scale_type, STEPPED},
                                            SHAPE(ROWS, BLOCKS), 1),
                       *zeros = has_zeros ? case_input("zero_points", FORM(F16(DENSE)),
                                                       SHAPE(ROWS, 1), 1 << bits)
                                          : NULL,
                       *out = case_output("out", FORM(F32(DENSE)), shape);
    for (int64_t at = 0; at < out->count; at++) {
        const double zero = zeros ? zeros->values[at / BLOCK / BLOCKS].value : 1 << (bits - 1),
                     scale = scales->values[at / BLOCK].value;
        tensor_expect(out, at,
                      (struct bounded){(codes->values[at].value - zero) * scale,
                                       2 * F32_ROUNDING * fabs(scale) * (1 << bits)});
    }
    CASE_RUN(pack_and_expand(dtype, out, codes, scales, zeros));
}

START_TEST(packed_weights_keep_their_values)
{
    check_packing(CLATCH_Q4_0, 4, CLATCH_F16, false);
    check_packing(CLATCH_Q8_0, 8, CLATCH_F16, false);
    check_packing(CLATCH_Q4_W, 4, CLATCH_F32, true);
    check_packing(CLATCH_Q4_W, 4, CLATCH_F32, false);
    check_packing(CLATCH_Q8_W, 8, CLATCH_F32, true);
}
END_TEST

void add_quantised_product_tests(Suite *suite)
{
    ADD_TEST(suite, packed_weights_keep_their_values);
    ADD_TEST(suite, every_quantised_type);
    ADD_TEST(suite, few_rows_against_every_type);
    ADD_TEST(suite, quantised_layouts_and_options);
    ADD_TEST(suite, quantised_products_at_random);
}
