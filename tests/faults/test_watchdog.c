/* Long work on a small GPU, as the wrapping driver poses. */
#include "faults/rig.h"
#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

/* The product is a little over twice what one compute unit may be given at once. */
enum {
    SIDE = 1024,
    DEPTH = 800
};

static struct rig rig;

static void teardown(void)
{
    rig_close(&rig);
    ck_assert_int_eq(driver->live_objects, 0);
    scratch_remove();
}

static void open_with(int64_t microseconds)
{
    clatch_context_options options = rig_options("opencl");
    options.launch_microseconds = microseconds;
    ck_assert_works(rig_open(&rig, options));
}

struct outcome {
    int64_t launches, most_groups;
    float *values;
};

/* Thirds make the sums round, so that their order shows. */
static struct outcome multiply(bool in_graph)
{
    clatch_tensor *a, *b, *out;
    ck_assert_works(rig_input(&rig, rig.stream, SIDE, DEPTH, &a));
    ck_assert_works(rig_input(&rig, rig.stream, DEPTH, SIDE, &b));
    ck_assert_works(rig_output(&rig, rig.stream, SIDE, SIDE, &out));
    ck_assert_works(clatch_scale(rig.stream, a, a, 1.0 / 3, 0));
    ck_assert_works(clatch_graph_begin(rig.stream));
    ck_assert_works(clatch_gemm(rig.stream, out, a, b, NULL));
    ck_assert_works(clatch_graph_end(rig.stream, KEPT(&rig, graph)));
    ck_assert_works(clatch_stream_synchronize(rig.stream));
    driver->launches = driver->most_groups_in_a_job = 0;
    ck_assert_works(in_graph ? clatch_graph_launch(rig_last(&rig))
                             : clatch_gemm(rig.stream, out, a, b, NULL));
    float *values = malloc(clatch_tensor_byte_count(out));
    ck_assert_works(clatch_tensor_read(rig.stream, out, values, clatch_tensor_byte_count(out)));
    return (struct outcome){driver->launches, driver->most_groups_in_a_job, values};
}

START_TEST(a_long_launch_runs_in_flushed_pieces_with_the_same_bits)
{
    driver_load("compute_units=1");
    open_with(-1);
    const struct outcome whole = multiply(false);
    rig_close(&rig);
    open_with(0);
    const struct outcome cut = multiply(_i);
    ck_assert_int_eq(whole.launches, 1);
    ck_assert_int_eq(cut.launches, 3);
    ck_assert_int_lt(2 * cut.most_groups, whole.most_groups);
    ck_assert_mem_eq(cut.values, whole.values, sizeof(float) * SIDE * SIDE);
    free(whole.values);
    free(cut.values);
}
END_TEST

/* Gives the launches that it took to double a tensor. */
static int64_t double_rows(int64_t rows)
{
    clatch_tensor *x;
    ck_assert_works(rig_input(&rig, rig.stream, rows, 1024, &x));
    const uint64_t before = clatch_device_counter(rig.device, CLATCH_COUNTER_KERNEL_LAUNCHES);
    ck_assert_works(clatch_binary(rig.stream, CLATCH_OP_ADD, x, x, x));
    ck_assert_works(rig_check(&rig, rig.stream, x, 2));
    return (int64_t)(clatch_device_counter(rig.device, CLATCH_COUNTER_KERNEL_LAUNCHES) - before);
}

static const struct {
    const char *pose, *variable;
    int64_t launches;
} limits[] = {
    {"compute_units=1", "", 2},
    {"compute_units=2", "", 1},
    /* Intel's units are narrower, and AMD's wider. */
    {"compute_units=1 intel=1", "", 3},
    {"compute_units=1 amd=1", "", 1},
    {"compute_units=1 cpu=1", "", 1},
    {"compute_units=1 cpu=1", "100000", 2},
    {"compute_units=1", "0", 1},
    {"compute_units=1", " 50000 ", 3},
};

START_TEST(the_pieces_follow_the_device_and_the_variable)
{
    driver_load(limits[_i].pose);
    setenv("CLATCH_LAUNCH_MICROSECONDS", limits[_i].variable, true);
    open_with(0);
    ck_assert_int_eq(double_rows(5000), limits[_i].launches);
}
END_TEST

START_TEST(a_piece_has_a_group_for_each_compute_unit)
{
    driver_load("compute_units=3");
    open_with(1);
    ck_assert_int_gt(double_rows(100), 1);
    ck_assert_int_eq(driver->most_groups_in_a_job, 3);
}
END_TEST

/* Each launch is one group, and an eighth of the limit. */
START_TEST(many_short_launches_are_flushed_on_the_way)
{
    driver_load("");
    open_with(_i ? 27 : -1);
    clatch_tensor *x;
    ck_assert_works(rig_input(&rig, rig.stream, 1, 512, &x));
    for (int i = 0; i < 20; i++)
        ck_assert_works(clatch_binary(rig.stream, CLATCH_OP_ADD, x, x, x));
    ck_assert_works(rig_check(&rig, rig.stream, x, 1 << 20));
    ck_assert_int_eq(driver->most_groups_in_a_job, _i ? 8 : 20);
}
END_TEST

enum {
    STEPS = 300,
    UNITS = 40
};

/* By cells, for a determinant, or through boxes. */
static struct outcome take_steps(int which)
{
    clatch_tensor *x, *square, *state, *scores, *out;
    ck_assert_works(rig_input(&rig, rig.stream, STEPS, which ? 4 : UNITS, &x));
    ck_assert_works(rig_input(&rig, rig.stream, 1, UNITS, &state));
    ck_assert_works(rig_input(&rig, rig.stream, 1, STEPS, &scores));
    ck_assert_works(rig_output(&rig, rig.stream, UNITS, UNITS, &square));
    ck_assert_works(
        clatch_tensor_create(rig.device, CLATCH_I64, 1, (int64_t[]){2}, KEPT(&rig, tensor)));
    ck_assert_works(clatch_fill(rig.stream, rig_last(&rig), 1));
    ck_assert_works(clatch_random(rig.stream, CLATCH_RANDOM_UNIFORM, square, rig_last(&rig)));
    ck_assert_works(clatch_random(rig.stream, CLATCH_RANDOM_UNIFORM, x, rig_last(&rig)));
    ck_assert_works(clatch_scale(rig.stream, square, square, 1, -0.5));
    ck_assert_works(clatch_tensor_create_result(rig.device, which == 2 ? CLATCH_I32 : CLATCH_F32,
                                                CLATCH_ORDER_ROW_MAJOR, KEPT(&rig, tensor)));
    out = rig_last(&rig);
    const uint64_t before = clatch_device_counter(rig.device, CLATCH_COUNTER_KERNEL_LAUNCHES);
    ck_assert_works(which == 0   ? clatch_run_cells(rig.stream, out, state, state, x, square, NULL)
                    : which == 1 ? clatch_determinant(rig.stream, out, square)
                                 : clatch_suppress_boxes(rig.stream, out, x, scores, NULL));
    const uint64_t after = clatch_device_counter(rig.device, CLATCH_COUNTER_KERNEL_LAUNCHES);
    float *values = calloc(STEPS, UNITS * sizeof *values);
    ck_assert_works(clatch_tensor_read(rig.stream, out, values, clatch_tensor_byte_count(out)));
    return (struct outcome){.launches = (int64_t)(after - before), .values = values};
}

START_TEST(the_steps_of_one_group_are_shared_among_launches_with_the_same_bits)
{
    driver_load("");
    open_with(-1);
    const struct outcome whole = take_steps(_i);
    rig_close(&rig);
    open_with(10);
    const struct outcome cut = take_steps(_i);
    ck_assert_int_gt(cut.launches, whole.launches);
    ck_assert_mem_eq(cut.values, whole.values, sizeof(float) * STEPS * UNITS);
    free(whole.values);
    free(cut.values);
}
END_TEST

START_TEST(a_limit_that_is_no_number_is_refused)
{
    driver_load("");
    setenv("CLATCH_LAUNCH_MICROSECONDS", _i ? "-1" : "2s", true);
    ck_assert_int_eq(rig_open(&rig, rig_options("opencl")), CLATCH_ERROR_INVALID_ARGUMENT);
    ck_assert_contains(clatch_last_error(), "CLATCH_LAUNCH_MICROSECONDS");
}
END_TEST

int main(void)
{
    require_pocl();
    Suite *suite = suite_create("watchdog");
    TCase *tests = suite_add_case(suite, "watchdog");
    tcase_add_checked_fixture(tests, scratch_create, teardown);
    tcase_add_loop_test(tests, a_long_launch_runs_in_flushed_pieces_with_the_same_bits, 0, 2);
    tcase_add_loop_test(tests, the_pieces_follow_the_device_and_the_variable, 0, COUNT_OF(limits));
    tcase_add_test(tests, a_piece_has_a_group_for_each_compute_unit);
    tcase_add_loop_test(tests, many_short_launches_are_flushed_on_the_way, 0, 2);
    tcase_add_loop_test(tests, the_steps_of_one_group_are_shared_among_launches_with_the_same_bits,
                        0, 3);
    tcase_add_loop_test(tests, a_limit_that_is_no_number_is_refused, 0, 2);
    return suite_run(suite);
}
