/* A transformer layer, op by op as llama.cpp describes it. */
#include "core/groups.h"
#include "core/scene.h"

enum {
    HEADS = 2,
    HEAD_SIZE = 64,
    WIDTH = HEADS * HEAD_SIZE,
    HIDDEN = 192,
    CACHE_ROWS = 32,
};

static int64_t tokens;

static clatch_tensor *linear(const clatch_tensor *x, int64_t outputs)
{
    return project(NULL, x, real_of(CLATCH_F16, SHAPE(outputs, clatch_tensor_shape(x)[1])));
}

static clatch_tensor *weighted_norm(const clatch_tensor *x)
{
    return multiply(NULL, norm(NULL, x), real(SHAPE(WIDTH)));
}

static clatch_tensor *cached(const clatch_tensor *rows)
{
    clatch_tensor *cache = real_of(CLATCH_F16, SHAPE(CACHE_ROWS, HEAD_SIZE));
    ck_assert_ok(clatch_scatter_rows(stream, cache, reshaped(rows, SHAPE(tokens, HEAD_SIZE)),
                                     holding(CLATCH_I64, SHAPE(tokens), NULL)));
    return cache;
}

static clatch_tensor *attend(const clatch_tensor *x)
{
    clatch_tensor *positions = holding(CLATCH_I32, SHAPE(tokens, 1), NULL);
    clatch_tensor *weights = real_of(CLATCH_F16, SHAPE(WIDTH + 2 * HEAD_SIZE, WIDTH));
    clatch_tensor *q = project(NULL, x, sliced(weights, 0, 0, WIDTH, 1));
    q = reshaped(q, SHAPE(tokens, HEADS, HEAD_SIZE));
    q = rotate(NULL, q, positions);
    clatch_tensor *k = project(NULL, x, sliced(weights, 0, WIDTH, HEAD_SIZE, 1));
    k = reshaped(k, SHAPE(tokens, 1, HEAD_SIZE));
    k = rotate(NULL, k, positions);
    clatch_tensor *v = project(NULL, x, sliced(weights, 0, WIDTH + HEAD_SIZE, HEAD_SIZE, 1));
    k = cached(k);
    v = cached(v);
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    options.precision = CLATCH_PRECISION_NARROW;
    options.mask = real_of(CLATCH_F16, SHAPE(tokens, CACHE_ROWS));
    clatch_tensor *heads = inner(SHAPE(tokens, HEADS, HEAD_SIZE));
    ck_assert_ok(clatch_attention(stream, swapped(heads, 0, 1), swapped(q, 0, 1), k, v, &options));
    return linear(reshaped(heads, SHAPE(tokens, WIDTH)), WIDTH);
}

static void layer(void)
{
    clatch_tensor *input = real(SHAPE(tokens, WIDTH));
    clatch_tensor *middle = add(NULL, attend(weighted_norm(input)), input);
    clatch_tensor *normed = weighted_norm(middle);
    clatch_tensor *gate = linear(normed, HIDDEN), *up = linear(normed, HIDDEN);
    clatch_tensor *down = linear(apply(CLATCH_OP_SWIGLU, NULL, gate, up), WIDTH);
    add(real(SHAPE(tokens, WIDTH)), down, middle);
}

START_TEST(decoding_stays_in_f32)
{
    tokens = 1;
    check_scene(&(struct scene)SCENE(layer, .tasks = 8, .tolerance = 0x1p-8));
    ck_assert_int_eq(count_logged(" a=f32"), 4);
    ck_assert_int_eq(count_logged(" q=f32"), 1);
}
END_TEST

START_TEST(a_prompt_is_fused)
{
    tokens = 16;
    check_scene(&(struct scene)SCENE(layer, .tasks = 10, .tolerance = 0x1p-8));
    ck_assert_int_eq(count_logged(" a=f32"), 4);
    ck_assert_int_eq(count_logged(" q=f32"), 1);
}
END_TEST

void add_llama_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "llama");
    if (plays_every_scene())
        tcase_add_test(tests, decoding_stays_in_f32);
    tcase_add_test(tests, a_prompt_is_fused);
}
