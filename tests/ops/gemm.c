/* GEMM and GEMV on floats. */
#include "ops/products.h"

static const char *const transposes[] = {"NN", "NT", "TN", "TT"};

/* Below, at and above tiles of 16 to 256 and steps in K of 8 to 64. */
static const struct product_size around_tiles[] = {
    {1, 1, 1},     {1, 33, 65},    {2, 17, 7},     {8, 16, 8},    {9, 15, 9},     {15, 1, 33},
    {16, 16, 16},  {17, 31, 15},   {32, 32, 32},   {50, 33, 17},  {63, 65, 31},   {64, 64, 64},
    {65, 63, 63},  {127, 129, 65}, {128, 128, 64}, {255, 257, 9}, {256, 256, 40}, {257, 40, 257},
    {9, 12, 9001}, {1, 8, 20000},  {20, 24, 0},    {9, 7, 1100},
};

/* Every row is a multiple of 16 bytes in any transpose, as the tensor-core tiers want. */
static const struct product_size aligned[] = {
    {16, 24, 40},   {64, 64, 64},   {72, 136, 200}, {128, 256, 128},
    {264, 120, 72}, {64, 64, 4104}, {8, 40, 96},    {16, 24, 1152},
};

static const struct product_size large[] = {
    {1000, 776, 520}, {50, 1024, 768},  {65, 4096, 1024},   {8, 520, 14336},
    {1, 14336, 520},  {64, 520, 14336}, {1024, 1024, 1024}, {3080, 2824, 136},
    {999, 777, 521},  {5, 4100, 1024},  {50, 2044, 768},
};

static void check_large(const struct product *product)
{
    if (cases_include_large())
        check_product_sizes(product, large, COUNT_OF(large));
}

START_TEST(gemm_f32_around_tiles)
{
    for (size_t t = 0; t < COUNT_OF(transposes); t++) {
        const struct product product = {F32(DENSE), F32(DENSE), F32(DENSE),
                                        .transposes = transposes[t]};
        check_product_sizes(&product, around_tiles, COUNT_OF(around_tiles));
        check_large(&product);
    }
}
END_TEST

START_TEST(gemm_16_bit_types)
{
    static const clatch_dtype types[] = {CLATCH_F16, CLATCH_BF16};
    for (size_t t = 0; t < COUNT_OF(transposes); t++)
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            const struct form form = {types[i], DENSE};
            const struct product product = {form, form, form, .transposes = transposes[t]};
            if (i == t % 2 || cases_include_large())
                check_product_sizes(&product, aligned, COUNT_OF(aligned));
            /* The two types take turns at the large sizes. */
            for (size_t size = (i + t) % 2; cases_include_large() && size < COUNT_OF(large);
                 size += 2)
                check_product(&product, large[size]);
        }
}
END_TEST

/* An f32 output shows errors that rounding to 16 bits would hide. */
START_TEST(gemm_padded_rows_around_tiles)
{
    const struct product product = {F32(PADDED), F16(PADDED), F16(PADDED), .transposes = "NT"};
    check_product_sizes(&product, around_tiles, COUNT_OF(around_tiles));
    check_large(&product);
}
END_TEST

/* These are large enough for their inputs to be copied to better aligned rows first. */
START_TEST(gemm_on_large_unaligned_inputs)
{
    if (!cases_include_large())
        return;
    const struct product odd = {F32(DENSE), F32(DENSE), F32(DENSE), .transposes = "NN"};
    check_product(&odd, (struct product_size){1025, 1027, 1029});
    const struct product halves = {F32(DENSE), F16(DENSE), F16(DENSE), .transposes = "NT"};
    check_product(&halves, (struct product_size){2056, 2048, 520});
}
END_TEST

START_TEST(gemm_options_and_mixes)
{
    static const struct product products[] = {
        {F32(DENSE), F32(DENSE), F16(DENSE), .transposes = "NT"},
        {F32(DENSE), F32(DENSE), F16(DENSE), "NT", .precision = CLATCH_PRECISION_NARROW},
        {F16(DENSE), F16(DENSE), F16(DENSE), "NN", F16(DENSE), CLATCH_OP_GELU_TANH, .scaled = true},
        {BF16(TRANSPOSED), BF16(PADDED), F32(DENSE), "TN", F32(STEPPED), CLATCH_OP_RELU,
         .precision = CLATCH_PRECISION_NARROW},
        {F32(UNALIGNED), F16(UNALIGNED), F16(UNALIGNED), "NT", .scaled = true},
        {F32(DENSE), BF16(DENSE), BF16(DENSE), "NT", F32(STEPPED), CLATCH_OP_GELU, .scaled = true},
        {F32(STEPPED), F32(REVERSED), F32(STEPPED), "TT", .activation = CLATCH_OP_SILU,
         .precision = CLATCH_PRECISION_NARROW},
    };
    static const struct product_size sizes[] = {{24, 16, 40}, {72, 136, 200}, {64, 64, 4104}};
    for (size_t i = 0; i < COUNT_OF(products); i++) {
        check_product_sizes(&products[i], sizes, COUNT_OF(sizes));
        check_large(&products[i]);
    }
}
END_TEST

/* The CPU adds the bias and takes the ReLU in its tiles of 6 rows and up to 64 columns. Its blocks
 * have up to 528 rows and 512 columns, and take 256 of K at a time. */
START_TEST(gemm_endings_around_tiles)
{
    static const struct product products[] = {
        {F32(DENSE), F32(DENSE), F32(DENSE), "NT", F32(DENSE), .activation = CLATCH_OP_RELU},
        {F32(PADDED), F32(UNALIGNED), F32(DENSE), "NN", F16(STEPPED), .activation = CLATCH_OP_SILU},
        {BF16(DENSE), F16(DENSE), BF16(DENSE), "NT", BF16(DENSE), .activation = CLATCH_OP_RELU},
    };
    static const struct product_size sizes[] = {
        {5, 47, 255}, {6, 48, 256},   {7, 49, 257}, {8, 63, 3},   {11, 64, 513}, {13, 65, 31},
        {527, 5, 33}, {528, 3, 32},   {529, 4, 1},  {6, 511, 5},  {5, 512, 2},   {7, 513, 300},
        {9, 9, 0},    {7, 256, 1024}, {2, 3, 1023}, {4, 5, 1025},
    };
    for (size_t i = 0; i < COUNT_OF(products); i++)
        check_product_sizes(&products[i], sizes, COUNT_OF(sizes));
}
END_TEST

START_TEST(gemm_batches)
{
    const struct product products[] = {
        {F32(DENSE), F32(DENSE), F32(DENSE), "NN", .c_batch = SHAPE(2, 3), SHAPE(2, 1), SHAPE(3)},
        {F32(INTERLEAVED), F16(INTERLEAVED), F16(INTERLEAVED), "NT", .c_batch = SHAPE(2, 3),
         SHAPE(2, 3), SHAPE(2, 1), .scaled = true},
    };
    for (size_t i = 0; i < COUNT_OF(products); i++) {
        check_product(&products[i], (struct product_size){1, 40, 64});
        check_product(&products[i], (struct product_size){17, 24, 16});
        check_product(&products[i], (struct product_size){72, 80, 64});
        if (cases_include_large())
            check_product(&products[i], large[0]);
    }
}
END_TEST

START_TEST(gemv_types_and_options)
{
    const struct product products[] = {
        {F16(DENSE), F16(DENSE), F16(DENSE), .transposes = "N"},
        {F32(DENSE), F16(PADDED), F32(DENSE), "N", F32(DENSE), CLATCH_OP_SILU, .scaled = true},
        {F32(DENSE), BF16(DENSE), F32(DENSE), "T", .c_batch = SHAPE(3), SHAPE(3), SHAPE(1)},
        {BF16(REVERSED), F32(UNALIGNED), F16(STEPPED), "N", .scaled = true},
    };
    static const struct product_size sizes[] = {
        {3, 1, 7}, {16, 1, 8}, {33, 1, 257}, {130, 1, 1024}, {4, 1, 14336},
    };
    for (size_t i = 0; i < COUNT_OF(products); i++) {
        check_product_sizes(&products[i], sizes, COUNT_OF(sizes));
        if (cases_include_large()) {
            check_product(&products[i], (struct product_size){14336, 1, 256});
            check_product(&products[i], (struct product_size){259, 1, 14336});
        }
    }
}
END_TEST

START_TEST(products_at_random)
{
    struct random random = {5};
    for (int i = 0; i < 2 * cases_random_count(); i++) {
        const struct product product = random_product(&random);
        check_product(&product, random_product_size(&random, &product));
    }
}
END_TEST

void add_gemm_tests(Suite *suite)
{
    ADD_TEST(suite, gemm_f32_around_tiles);
    ADD_TEST(suite, gemm_16_bit_types);
    ADD_TEST(suite, gemm_padded_rows_around_tiles);
    ADD_TEST(suite, gemm_on_large_unaligned_inputs);
    ADD_TEST(suite, gemm_options_and_mixes);
    ADD_TEST(suite, gemm_batches);
    if (cases_sweep())
        ADD_TEST(suite, gemm_endings_around_tiles);
    ADD_TEST(suite, gemv_types_and_options);
    ADD_TEST(suite, products_at_random);
}
