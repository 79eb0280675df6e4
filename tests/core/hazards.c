/* What must not fuse. */
#include "core/groups.h"
#include "core/scene.h"

static void a_real_result_is_kept(void)
{
    scale(real(SHAPE(8)), scale(real(SHAPE(8)), real(SHAPE(8)), 2, 0), 3, 0);
}

static void neither_op_can_move(void)
{
    clatch_tensor *x = real(SHAPE(8)), *doubled = scale(NULL, x, 2, 0);
    ck_assert_ok(clatch_fill(stream, sliced(x, 0, 7, 1, 1), 5));
    add(real(SHAPE(8)), doubled, x);
}

static void the_output_would_overlap_an_input(void)
{
    clatch_tensor *x = real(SHAPE(4, 4));
    scale(swapped(x, 0, 1), scale(NULL, x, 2, 0), 3, 1);
    add(x, project(NULL, x, real(SHAPE(4, 4))), real(SHAPE(4)));
}

static void a_temporary_is_written_twice(void)
{
    clatch_tensor *doubled = scale(NULL, real(SHAPE(8)), 2, 0);
    ck_assert_ok(clatch_fill(stream, sliced(doubled, 0, 2, 2, 1), 5));
    scale(real(SHAPE(8)), doubled, 3, 0);
}

static void a_temporary_is_read_through_another_view(void)
{
    clatch_tensor *doubled = scale(NULL, real(SHAPE(4, 4)), 2, 0);
    add(real(SHAPE(4, 4)), doubled, swapped(doubled, 0, 1));
}

static void a_temporary_is_broadcast_or_read_in_part(void)
{
    add(real(SHAPE(3, 4)), real(SHAPE(3, 4)), scale(NULL, real(SHAPE(4)), 2, 0));
    copy(real(SHAPE(4)), sliced(scale(NULL, real(SHAPE(8)), 2, 0), 0, 4, 4, 1));
}

static void a_product_is_added_to_itself(void)
{
    clatch_tensor *product = project(NULL, real(SHAPE(3, 8)), real(SHAPE(5, 8)));
    add(real(SHAPE(3, 5)), product, product);
}

static void an_add_follows_the_activation(void)
{
    clatch_tensor *product = project(NULL, real(SHAPE(3, 8)), real(SHAPE(5, 8)));
    add(real(SHAPE(3, 5)), apply(CLATCH_OP_RELU, NULL, product, NULL), real(SHAPE(5)));
}

static void the_input_changes_between_gate_and_up(void)
{
    clatch_tensor *x = real(SHAPE(3, 8)), *gate = project(NULL, x, real(SHAPE(5, 8)));
    scale(x, x, 2, 0);
    apply(CLATCH_OP_SWIGLU, real(SHAPE(3, 5)), gate, project(NULL, x, real(SHAPE(5, 8))));
}

static void gate_and_up_do_not_match(void)
{
    clatch_tensor *x = real(SHAPE(4, 4)), *gate = project(NULL, x, real(SHAPE(4, 4)));
    clatch_tensor *up = project(NULL, x, swapped(real(SHAPE(4, 4)), 0, 1));
    apply(CLATCH_OP_SWIGLU, real(SHAPE(4, 4)), gate, up);
    gate = project(NULL, x, real(SHAPE(4, 4)));
    up = project(NULL, x, real(SHAPE(4, 4)));
    apply(CLATCH_OP_SWIGLU, real(SHAPE(4, 4)), gate, swapped(up, 0, 1));
}

static void a_real_sum_is_rounded_first(void)
{
    clatch_tensor *x = real(SHAPE(3, 8));
    norm(real(SHAPE(3, 8)), add(real_of(CLATCH_F16, SHAPE(3, 8)), x, x));
}

static void the_sum_is_also_the_weight(void)
{
    clatch_tensor *x = real(SHAPE(3, 8)), *sum = add(NULL, x, x);
    multiply(real(SHAPE(3, 8)), norm(NULL, sum), sum);
}

static void a_rotated_row_is_split_by_the_scatter(void)
{
    clatch_tensor *keys = rotate(NULL, real(SHAPE(2, 8)), holding(CLATCH_I32, SHAPE(2), NULL));
    ck_assert_ok(clatch_scatter_rows(stream, real(SHAPE(5, 4)), reshaped(keys, SHAPE(4, 4)),
                                     holding(CLATCH_I32, SHAPE(4), (const double[]){4, 0, 3, 1})));
}

static void a_map_has_room_for_six_inputs(void)
{
    clatch_tensor *sum = real(SHAPE(8));
    for (int term = 0; term < 7; term++)
        sum = add(NULL, sum, real(SHAPE(8)));
    copy(real(SHAPE(8)), sum);
}

static void a_map_has_room_for_eight_constants_and_sixteen_steps(void)
{
    clatch_tensor *x = real(SHAPE(8)), *y = real(SHAPE(8));
    for (int step = 0; step < 5; step++)
        x = scale(step == 4 ? real(SHAPE(8)) : NULL, x, 0.5, 1);
    for (int step = 0; step < 17; step++)
        y = apply(CLATCH_OP_RELU, step == 16 ? real(SHAPE(8)) : NULL, y, NULL);
}

static const struct scene scenes[] = {
    SCENE(a_real_result_is_kept, .tasks = 2),
    SCENE(neither_op_can_move, .tasks = 3),
    SCENE(the_output_would_overlap_an_input, .tasks = 4),
    SCENE(a_temporary_is_written_twice, .tasks = 3),
    SCENE(a_temporary_is_read_through_another_view, .tasks = 2),
    SCENE(a_temporary_is_broadcast_or_read_in_part, .tasks = 4),
    SCENE(a_product_is_added_to_itself, .tasks = 2),
    SCENE(an_add_follows_the_activation, .tasks = 2),
    SCENE(the_input_changes_between_gate_and_up, .tasks = 4),
    SCENE(gate_and_up_do_not_match, .tasks = 6),
    SCENE(a_real_sum_is_rounded_first, .tasks = 2),
    SCENE(the_sum_is_also_the_weight, .tasks = 2),
    SCENE(a_rotated_row_is_split_by_the_scatter, .tasks = 2),
    SCENE(a_map_has_room_for_six_inputs, .tasks = 2),
    SCENE(a_map_has_room_for_eight_constants_and_sixteen_steps, .tasks = 4),
};

START_TEST(scenes_stay_apart)
{
    check_scene(&scenes[_i]);
}
END_TEST

void add_hazard_tests(Suite *suite)
{
    tcase_add_loop_test(add_device_case(suite, "hazards"), scenes_stay_apart, 0, COUNT_OF(scenes));
}
