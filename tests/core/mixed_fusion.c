/* Fusion across types, of ops that work in place, and into LayerNorm and convolution. */
#include "core/groups.h"
#include "core/scene.h"

static void layer_norm_with_all_its_parts(void)
{
    clatch_tensor *x = real(SHAPE(3, 8));
    clatch_tensor *normed = layer_norm(NULL, add(x, x, real(SHAPE(3, 8))));
    add(real(SHAPE(3, 8)), multiply(normed, normed, real(SHAPE(8))), real(SHAPE(8)));
}

static void a_weight_follows_the_bias(void)
{
    clatch_tensor *shifted = add(NULL, layer_norm(NULL, real(SHAPE(3, 8))), real(SHAPE(8)));
    multiply(real(SHAPE(3, 8)), shifted, real(SHAPE(8)));
}

static void rms_norm_has_no_bias(void)
{
    add(real(SHAPE(3, 8)), norm(NULL, real(SHAPE(3, 8))), real(SHAPE(8)));
}

/* Three channels of 3 x 3, so that a bias would fit along any of those axes. */
static clatch_tensor *convolve(clatch_tensor *out)
{
    const clatch_tensor *x = real(SHAPE(2, 2, 4, 4));
    ck_assert_ok(clatch_conv2d(stream, out, x, real(SHAPE(3, 2, 2, 2)), NULL));
    return out;
}

static void convolution_bias_and_activation_in_place(void)
{
    clatch_tensor *y = convolve(real(SHAPE(2, 3, 3, 3)));
    apply(CLATCH_OP_RELU, y, add(y, y, real(SHAPE(3, 1, 1))), NULL);
}

static void an_add_along_the_width_is_no_bias(void)
{
    clatch_tensor *y = convolve(real(SHAPE(2, 3, 3, 3)));
    add(y, y, real(SHAPE(3)));
}

static void a_bias_follows_the_activation(void)
{
    clatch_tensor *y = convolve(real(SHAPE(2, 3, 3, 3)));
    add(y, apply(CLATCH_OP_RELU, y, y, NULL), real(SHAPE(3, 1, 1)));
}

static void a_chain_in_place(void)
{
    clatch_tensor *x = real(SHAPE(3, 8));
    apply(CLATCH_OP_TANH, x, multiply(x, scale(x, x, 2, 1), real(SHAPE(8))), NULL);
}

static void a_buffer_is_used_again(void)
{
    clatch_tensor *buffer = real(SHAPE(8));
    scale(real(SHAPE(8)), scale(buffer, real(SHAPE(8)), 2, 0), 3, 0);
    ck_assert_ok(clatch_fill(stream, buffer, 5));
}

static void a_buffer_is_overwritten_in_part(void)
{
    clatch_tensor *buffer = real(SHAPE(8));
    scale(real(SHAPE(8)), scale(buffer, real(SHAPE(8)), 2, 0), 3, 0);
    ck_assert_ok(clatch_fill(stream, sliced(buffer, 0, 0, 7, 1), 5));
}

static void a_value_is_read_before_it_is_overwritten(void)
{
    clatch_tensor *x = real(SHAPE(3, 8));
    reduce(CLATCH_REDUCE_MAX, real(SHAPE(3, 1)), scale(x, x, 2, 1), 1);
    scale(x, x, 3, 0);
}

static void casts_on_both_sides(void)
{
    clatch_tensor *wide = copy(NULL, real_of(CLATCH_BF16, SHAPE(8)));
    copy(real_of(CLATCH_I16, SHAPE(8)), scale(NULL, wide, 1024, 0));
}

static void a_cast_to_an_integer_still_cuts(void)
{
    clatch_tensor *whole = copy(inner_of(CLATCH_I8, SHAPE(8)), scale(NULL, real(SHAPE(8)), 256, 0));
    copy(real(SHAPE(8)), whole);
}

static void a_narrow_temporary_still_wraps(void)
{
    clatch_tensor *x = real_of(CLATCH_I32, SHAPE(8));
    add(x, multiply(inner_of(CLATCH_U8, SHAPE(8)), x, x), x);
}

static void a_test_is_no_activation(void)
{
    clatch_tensor *product = project(NULL, real(SHAPE(3, 8)), real(SHAPE(5, 8)));
    apply(CLATCH_OP_SIGNBIT, real(SHAPE(3, 5)), product, NULL);
}

static void a_bias_of_another_type_stays_apart(void)
{
    clatch_tensor *product = project(NULL, real(SHAPE(3, 8)), real(SHAPE(5, 8)));
    add(real(SHAPE(3, 5)), product, real_of(CLATCH_I8, SHAPE(5)));
}

static void nextafter_sees_a_rounded_value(void)
{
    clatch_tensor *half = copy(inner_of(CLATCH_F16, SHAPE(8)), real(SHAPE(8)));
    apply_scalar(CLATCH_OP_NEXTAFTER, real_of(CLATCH_F16, SHAPE(8)), half, REAL(2));
}

enum {
    /* The first scenes make tasks that no other test gives to a driver. */
    DRIVER_SCENES = 2
};

static const struct scene scenes[] = {
    SCENE(layer_norm_with_all_its_parts, .tasks = 1, "residual=f32[3, 8] sum=f32[3, 8] bias="),
    SCENE(a_cast_to_an_integer_still_cuts, .tasks = 1, "map multiply cast:i8", .exact = true),
    SCENE(a_weight_follows_the_bias, .tasks = 2),
    SCENE(rms_norm_has_no_bias, .tasks = 2),
    SCENE(convolution_bias_and_activation_in_place, .tasks = 1, "conv relu"),
    SCENE(an_add_along_the_width_is_no_bias, .tasks = 2),
    SCENE(a_bias_follows_the_activation, .tasks = 2),
    SCENE(a_chain_in_place, .tasks = 1),
    SCENE(a_buffer_is_used_again, .tasks = 2),
    SCENE(a_buffer_is_overwritten_in_part, .tasks = 3),
    SCENE(a_value_is_read_before_it_is_overwritten, .tasks = 3),
    SCENE(casts_on_both_sides, .tasks = 1, "out=i16[8] in=bf16[8]", .exact = true),
    SCENE(a_narrow_temporary_still_wraps, .tasks = 1, "cast:u8", .exact = true),
    SCENE(a_test_is_no_activation, .tasks = 2),
    SCENE(a_bias_of_another_type_stays_apart, .tasks = 2),
    SCENE(nextafter_sees_a_rounded_value, .tasks = 2, .exact = true),
};

START_TEST(scenes_fuse_as_far_as_they_may)
{
    check_scene(&scenes[_i]);
}
END_TEST

void add_mixed_fusion_tests(Suite *suite)
{
    tcase_add_loop_test(add_device_case(suite, "mixed fusion"), scenes_fuse_as_far_as_they_may, 0,
                        plays_every_scene() ? COUNT_OF(scenes) : DRIVER_SCENES);
}
