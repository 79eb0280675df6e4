/* Temporaries take the type that the device would round them to, where their range allows.
 * The stub rounds beside any 16-bit
 * weights. */
#include "core/groups.h"
#include "core/scene.h"

#include <stdlib.h>

static void slice_beside(clatch_dtype dtype)
{
    clatch_tensor *rows = norm(NULL, real(SHAPE(20, 32)));
    project(real(SHAPE(9, 8)), sliced(rows, 0, 11, 9, 1), real_of(dtype, SHAPE(8, 32)));
}

static void a_slice_beside_f16(void)
{
    slice_beside(CLATCH_F16);
}

static void a_slice_beside_bf16(void)
{
    slice_beside(CLATCH_BF16);
}

static void attention_beside_f16(clatch_dtype values)
{
    clatch_tensor *heads = inner(SHAPE(1, 9, 8)), *keys = real_of(values, SHAPE(1, 4, 8));
    ck_assert_ok(clatch_attention(stream, heads, real(SHAPE(1, 9, 8)), keys, keys, NULL));
    project(real(SHAPE(9, 4)), reshaped(heads, SHAPE(9, 8)), real_of(CLATCH_F16, SHAPE(4, 8)));
}

static void means_of_f16_fit_f16(void)
{
    attention_beside_f16(CLATCH_F16);
}

static void means_of_bf16_may_not(void)
{
    attention_beside_f16(CLATCH_BF16);
}

static void one_reader_needs_f32(void)
{
    clatch_tensor *rows = norm(NULL, real(SHAPE(9, 8)));
    project(real(SHAPE(9, 4)), rows, real_of(CLATCH_BF16, SHAPE(4, 8)));
    ck_assert_ok(
        clatch_gemm(stream, real(SHAPE(9, 4)), rows, real_of(CLATCH_BF16, SHAPE(8, 4)), NULL));
}

static void readers_want_two_types(void)
{
    clatch_tensor *rows = norm(NULL, real(SHAPE(9, 8)));
    project(real(SHAPE(9, 4)), rows, real_of(CLATCH_F16, SHAPE(4, 8)));
    project(real(SHAPE(9, 4)), rows, real_of(CLATCH_BF16, SHAPE(4, 8)));
}

static const struct scene scenes[] = {
    SCENE(a_slice_beside_f16, .tasks = 2, "a=f32"),
    SCENE(means_of_f16_fit_f16, .tasks = 2, "a=f16", F16_TOLERANCE),
    SCENE(means_of_bf16_may_not, .tasks = 2, "a=f32"),
    SCENE(a_slice_beside_bf16, .tasks = 2, "a=bf16", BF16_TOLERANCE),
    SCENE(one_reader_needs_f32, .tasks = 3, "rms_norm out=f32"),
    SCENE(readers_want_two_types, .tasks = 3, "rms_norm out=f32"),
};

START_TEST(scenes_narrow)
{
    setenv("CLATCH_TEST_DEVICE", "gpu", 1);
    setenv("CLATCH_LOG", "debug", 1);
    check_scene(&scenes[_i]);
}
END_TEST

void add_narrowing_tests(Suite *suite)
{
    tcase_add_loop_test(add_stub_case(suite, "narrowing"), scenes_narrow, 0, COUNT_OF(scenes));
}
