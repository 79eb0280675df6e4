#include "ops/groups.h"
#include "ops/reference_attention.h"

struct variant {
    struct form out, q, cache, mask;
    bool causal;
    clatch_precision precision;
    /* Each head has its own mask; otherwise they share one. */
    bool head_masks;
    struct shape batch, cache_batch;
    /* The values' form, if it is not that of the keys. */
    struct form values, sinks, slopes, key_rows;
    double soft_cap;
};

struct size {
    int64_t heads, groups, queries, keys, depth, width;
};

static struct shape per_head(struct shape batch, int64_t heads, int64_t rows, int64_t columns)
{
    return shape_with(shape_with(shape_with(batch, heads), rows), columns);
}

static struct test_tensor *case_slopes(struct form form, int64_t heads)
{
    struct test_tensor *slopes = case_input("slopes", form, SHAPE(heads), 1);
    for (int64_t head = 0; slopes && head < heads; head++)
        tensor_set(slopes, head, 1.5 / (double)(head + 1));
    return slopes;
}

static void check_attention(const struct variant *variant, struct size size)
{
    const struct form values = variant->values.dtype ? variant->values : variant->cache;
    const int64_t rows = variant->key_rows.dtype ? size.keys + 5 : size.keys;
    const struct shape out_shape = per_head(variant->batch, size.heads, size.queries, size.width);
    if (!case_begin(shape_count(&out_shape) * size.keys,
                    "attention %s on %s and %s, out %s, G=%" PRId64 " S=%" PRId64 " D=%" PRId64
                    "%s%s%s%s%s%s%s",
                    clatch_dtype_name(variant->q.dtype), clatch_dtype_name(variant->cache.dtype),
                    clatch_dtype_name(values.dtype), shape_text(out_shape), size.groups, size.keys,
                    size.depth, variant->causal ? ", causal" : "",
                    variant->mask.dtype ? ", masked" : "", variant->precision ? ", narrow" : "",
                    variant->soft_cap != 0 ? ", capped" : "", variant->sinks.dtype ? ", sinks" : "",
                    variant->slopes.dtype ? ", slopes" : "",
                    variant->key_rows.dtype ? ", by rows" : ""))
        return;
    /* Scores spread widely, so that a few keys decide each output. */
    struct test_tensor *q = case_input(
        "q", variant->q, per_head(variant->batch, size.heads, size.queries, size.depth), 6);
    struct test_tensor *k = case_input(
        "k", variant->cache, per_head(variant->cache_batch, size.groups, rows, size.depth), 1);
    struct test_tensor *v =
        case_input("v", values, per_head(variant->cache_batch, size.groups, rows, size.width), 1);
    struct test_tensor *mask = case_mask(
        variant->mask, SHAPE(variant->head_masks ? size.heads : 1, size.queries, size.keys));
    const struct attention_extras extras = {
        .sinks = case_input("sinks", variant->sinks, shape_with(variant->batch, size.heads), 9),
        .slopes = case_slopes(variant->slopes, size.heads),
        .key_rows =
            variant->key_rows.dtype
                ? case_indices(variant->key_rows, shape_with(variant->batch, size.keys), rows)
                : NULL};
    struct test_tensor *out = case_output("out", variant->out, out_shape);
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    options.mask = view_of(mask);
    options.sinks = view_of(extras.sinks);
    options.slopes = view_of(extras.slopes);
    options.key_rows = view_of(extras.key_rows);
    options.soft_cap = variant->soft_cap;
    options.causal = variant->causal;
    options.precision = variant->precision;
    if (size.keys % 2)
        options.scale = -1.25 / sqrt((double)size.depth);
    reference_attention_with(out, q, k, v, mask, &extras, &options);
    CASE_RUN(clatch_attention(test_stream(), out->view, q->view, k->view, v->view, &options));
}

static const struct variant causal_f16 = {F16(DENSE), F16(DENSE), F16(DENSE), .causal = true};
static const struct variant plain_bf16 = {BF16(DENSE), BF16(DENSE), BF16(DENSE), .causal = false};
static const struct variant masked_f32 = {F32(DENSE), F32(DENSE),     F32(DENSE),
                                          F32(DENSE), .causal = true, .head_masks = true};
/* As llama.cpp has them, with heads inside tokens. */
static const struct variant llama = {F32(INTERLEAVED), F32(INTERLEAVED), F16(INTERLEAVED),
                                     F16(PADDED), .precision = CLATCH_PRECISION_NARROW};

START_TEST(attention_over_prompts)
{
    static const int64_t tokens[] = {15, 16, 17, 63, 64, 65, 128, 129, 300};
    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        check_attention(&causal_f16, (struct size){2, 1, tokens[i], tokens[i], 64, 64});
        check_attention(&llama, (struct size){3, 1, tokens[i], round_up(tokens[i], 32), 64, 64});
    }
    /* The first queries of the second see no key. */
    check_attention(&causal_f16, (struct size){2, 2, 70, 333, 64, 64});
    check_attention(&causal_f16, (struct size){2, 2, 140, 67, 64, 64});
    check_attention(&causal_f16, (struct size){2, 2, 20, 0, 64, 64});
}
END_TEST

START_TEST(attention_over_long_caches)
{
    static const int64_t keys[] = {1, 31, 256, 257, 3000};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        check_attention(&llama, (struct size){8, 2, 1, keys[i], 128, 128});
        check_attention(&causal_f16, (struct size){4, 1, 3, keys[i], 64, 64});
    }
    check_attention(&llama, (struct size){8, 2, 4, 2048, 128, 128});
    /* Small enough for a simulator. */
    check_attention(&causal_f16, (struct size){2, 1, 2, 300, 64, 64});
    check_attention(&masked_f32, (struct size){1, 1, 1, 700, 40, 40});
}
END_TEST

START_TEST(attention_head_sizes)
{
    check_attention(&masked_f32, (struct size){4, 2, 19, 37, 40, 40});
    check_attention(&llama, (struct size){2, 2, 1, 500, 80, 80});
    check_attention(&plain_bf16, (struct size){2, 1, 70, 90, 96, 96});
    check_attention(&causal_f16, (struct size){2, 1, 130, 130, 128, 128});
    check_attention(&causal_f16, (struct size){1, 1, 66, 70, 256, 256});
    check_attention(&llama, (struct size){2, 1, 33, 64, 192, 128});
}
END_TEST

START_TEST(attention_on_odd_views)
{
    const struct variant odd = {F16(REVERSED),   BF16(STEPPED),     F32(TRANSPOSED),
                                BF16(UNALIGNED), .batch = SHAPE(2), SHAPE(1)};
    check_attention(&odd, (struct size){6, 3, 9, 21, 5, 7});
    const struct variant exact = {F32(UNALIGNED), F32(UNALIGNED), F16(UNALIGNED), .batch = SHAPE(2),
                                  SHAPE(2)};
    check_attention(&exact, (struct size){2, 1, 65, 70, 64, 64});
}
END_TEST

static struct variant with_everything(struct variant variant)
{
    variant.sinks = variant.slopes = FORM(F32(STEPPED));
    variant.key_rows = FORM(I32(DENSE));
    variant.soft_cap = 3;
    variant.batch = SHAPE(2);
    return variant;
}

static struct variant with_cache(struct variant variant, clatch_dtype keys, clatch_dtype values)
{
    variant.cache.dtype = keys;
    variant.values = (struct form){values, values == CLATCH_F16 ? PADDED : UNALIGNED};
    return variant;
}

/* A prompt, a few queries on a short cache, and one on a cache that is split. */
static void check_phases(struct variant variant, int64_t depth, int64_t width)
{
    check_attention(&variant, (struct size){2, 1, 70, 90, depth, width});
    check_attention(&variant, (struct size){6, 2, 3, 37, depth, width});
    check_attention(&variant, (struct size){4, 1, 1, 700, depth, width});
}

START_TEST(attention_with_caps_sinks_slopes_and_rows)
{
    check_phases(with_everything(llama), 64, 64);
    struct variant variant = causal_f16;
    variant.sinks = FORM(F32(DENSE));
    check_phases(variant, 64, 64);
    /* Some queries see only their sink. */
    check_attention(&variant, (struct size){2, 2, 140, 67, 64, 64});
    /* Neither cap may cost more than rounding: scores pass the first, and are tiny beside the
     * other. */
    variant = causal_f16;
    variant.soft_cap = 0.5;
    check_attention(&variant, (struct size){2, 1, 70, 90, 40, 40});
    variant.soft_cap = 1e6;
    check_attention(&variant, (struct size){2, 1, 70, 90, 40, 40});
    variant = with_everything(masked_f32);
    variant.key_rows = FORM(I64(REVERSED));
    check_attention(&variant, (struct size){2, 1, 5, 21, 5, 7});
}
END_TEST

/* Heads that share keys fill part of a tile, one, or several of which the last is short. */
START_TEST(attention_with_many_rows_on_long_caches)
{
    struct variant everything = with_everything(llama);
    everything.key_rows = (struct form){0};
    everything.head_masks = true;
    check_attention(&everything, (struct size){12, 2, 3, 2100, 40, 72});
    /* The first queries see none of the last split. */
    check_attention(&causal_f16, (struct size){8, 1, 8, 2050, 64, 64});
    check_attention(&causal_f16, (struct size){10, 2, 27, 2054, 32, 32});
    check_attention(&plain_bf16, (struct size){20, 1, 1, 2048, 256, 256});
    check_attention(&llama, (struct size){18, 1, 1, 2080, 576, 512});
}
END_TEST

START_TEST(attention_on_quantised_caches)
{
    check_phases(with_cache(llama, CLATCH_Q8_0, CLATCH_Q8_0), 64, 64);
    check_phases(with_everything(with_cache(llama, CLATCH_Q8_0, CLATCH_Q4_1)), 64, 32);
    const struct variant exact = with_cache(causal_f16, CLATCH_Q4_0, CLATCH_Q5_0);
    check_attention(&exact, (struct size){2, 1, 3, 40, 32, 32});
    check_attention(&exact, (struct size){2, 1, 3, 0, 32, 32});
}
END_TEST

START_TEST(attention_on_long_heads)
{
    check_attention(&llama, (struct size){16, 1, 1, 300, 576, 512});
    check_attention(&llama, (struct size){2, 1, 70, 90, 576, 512});
    check_attention(&causal_f16, (struct size){2, 1, 14, 20, 320, 576});
}
END_TEST

START_TEST(attention_options_at_large)
{
    static const int64_t sizes[][2] = {{72, 72}, {192, 128}, {256, 256}, {320, 256}, {512, 512}};
    for (size_t i = 0; cases_include_large() && i < COUNT_OF(sizes); i++) {
        check_phases(with_everything(llama), sizes[i][0], sizes[i][1]);
        check_phases(plain_bf16, sizes[i][0], sizes[i][1]);
    }
    if (!cases_include_large())
        return;
    check_phases(with_cache(llama, CLATCH_F16, CLATCH_Q4_0), 128, 128);
    check_phases(with_cache(llama, CLATCH_Q5_0, CLATCH_F16), 96, 96);
    check_phases(with_cache(llama, CLATCH_Q6_K, CLATCH_Q4_K), 256, 256);
    check_attention(&llama, (struct size){16, 1, 2, 9000, 576, 512});
    check_attention(&llama, (struct size){16, 1, 600, 640, 576, 512});
    check_attention(&llama, (struct size){40, 4, 300, 512, 256, 256});
}
END_TEST

START_TEST(attention_at_large)
{
    static const int64_t depths[] = {40, 64, 80, 96, 128, 256};
    const struct variant *const variants[] = {&causal_f16, &llama, &plain_bf16, &masked_f32};
    for (size_t v = 0; cases_include_large() && v < COUNT_OF(variants); v++) {
        for (size_t i = 0; i < COUNT_OF(depths); i++) {
            check_attention(variants[v], (struct size){4, 2, 200, 264, depths[i], depths[i]});
            check_attention(variants[v], (struct size){8, 2, 1, 2500, depths[i], depths[i]});
        }
        check_attention(variants[v], (struct size){8, 2, 1000, 1000, 128, 128});
        check_attention(variants[v], (struct size){40, 8, 512, 1024, 64, 64});
        check_attention(variants[v], (struct size){32, 8, 2, 8191, 128, 128});
    }
}
END_TEST

START_TEST(attention_at_random)
{
    struct random random = {7};
    for (int i = 0; i < cases_random_count(); i++) {
        struct variant variant = {.out = random_float_form(&random),
                                  .causal = i % 2,
                                  .precision = i / 2 % 2,
                                  .head_masks = i / 4 % 2};
        variant.q = random_float_form(&random);
        variant.cache = random_float_form(&random);
        variant.mask = random_optional_form(&random);
        variant.batch = random_shape(&random, i % 3, 2);
        variant.cache_batch = random_broadcast(&random, variant.batch, 0);
        const struct shape heads = random_shape(&random, 2, 2);
        struct shape sides = random_shape(&random, 4, 10);
        sides.lengths[random_below(&random, 4)] += random_below(&random, 246);
        check_attention(&variant,
                        (struct size){shape_count(&heads), heads.lengths[0], sides.lengths[0],
                                      sides.lengths[1], sides.lengths[2], sides.lengths[3]});
    }
}
END_TEST

void add_attention_tests(Suite *suite)
{
    ADD_TEST(suite, attention_over_prompts);
    ADD_TEST(suite, attention_over_long_caches);
    ADD_TEST(suite, attention_head_sizes);
    ADD_TEST(suite, attention_on_odd_views);
    ADD_TEST(suite, attention_with_caps_sinks_slopes_and_rows);
    ADD_TEST(suite, attention_with_many_rows_on_long_caches);
    ADD_TEST(suite, attention_on_quantised_caches);
    ADD_TEST(suite, attention_on_long_heads);
    ADD_TEST(suite, attention_options_at_large);
    ADD_TEST(suite, attention_at_large);
    ADD_TEST(suite, attention_at_random);
}
