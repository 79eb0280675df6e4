/* Graphs that a driver records and plays: the wrapping one in its poses, and the installed one. */
#include "faults/rig.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEPS = 8,
    LENGTH = 512
};

static struct rig rig;
static char verdict[1024];

/* Each step adds a row to the next. So one that is lost, repeated or out of order shows. */
static struct {
    clatch_tensor *rows[STEPS + 1];
    float expected[STEPS + 1][LENGTH];
    clatch_graph *graph;
} ladder;

static void note_verdict(void *user_data, clatch_log_level level, const char *message)
{
    (void)user_data, (void)level;
    if (strstr(message, ": graphs "))
        snprintf(verdict, sizeof verdict, "%s", message);
}

static clatch_context_options options_with(int32_t replay)
{
    setenv("CLATCH_LOG", "info", true);
    clatch_context_options options = rig_options("opencl");
    options.replay = replay;
    options.log = note_verdict;
    return options;
}

static void open_on(const char *pose, int32_t replay)
{
    driver_load(pose);
    ck_assert_works(rig_open(&rig, options_with(replay)));
}

static void teardown(void)
{
    clatch_graph_release(ladder.graph);
    rig_close(&rig);
    if (driver)
        ck_assert_int_eq(driver->live_objects, 0);
    scratch_remove();
}

static uint64_t replayed(void)
{
    return clatch_device_counter(rig.device, CLATCH_COUNTER_REPLAYED_LAUNCHES);
}

static clatch_status begin_ladder(clatch_stream *stream)
{
    for (int row = 0; row <= STEPS; row++) {
        TRY(rig_input(&rig, stream, 1, LENGTH, &ladder.rows[row]));
        for (int i = 0; i < LENGTH; i++)
            ladder.expected[row][i] = rig_value(&rig, i);
    }
    TRY(clatch_graph_begin(stream));
    for (int row = 1; row <= STEPS; row++)
        ck_assert_works(clatch_binary(stream, CLATCH_OP_ADD, ladder.rows[row], ladder.rows[row],
                                      ladder.rows[row - 1]));
    return CLATCH_OK;
}

static clatch_status record_ladder(clatch_stream *stream)
{
    TRY(begin_ladder(stream));
    return clatch_graph_end(stream, &ladder.graph);
}

static clatch_status climb(int times)
{
    for (int time = 0; time < times; time++) {
        TRY(clatch_graph_launch(ladder.graph));
        for (int row = 1; row <= STEPS; row++)
            for (int i = 0; i < LENGTH; i++)
                ladder.expected[row][i] += ladder.expected[row - 1][i];
    }
    return CLATCH_OK;
}

static clatch_status check_ladder(clatch_stream *stream)
{
    float top[LENGTH];
    TRY(clatch_tensor_read(stream, ladder.rows[STEPS], top, sizeof top));
    for (int i = 0; i < LENGTH; i++)
        ck_assert_float_eq(top[i], ladder.expected[STEPS][i]);
    return CLATCH_OK;
}

static void climb_and_check(clatch_stream *stream, int times)
{
    for (int time = 0; time < times; time++) {
        ck_assert_works(climb(1));
        ck_assert_works(check_ladder(stream));
    }
}

static void drop_graph(void)
{
    clatch_graph_release(ladder.graph);
    ladder.graph = NULL;
}

static const struct {
    const char *pose;
    /* Of the steps of one run, and whether a run may be played while the last is pending. */
    int played;
    bool follows_itself;
} playing_poses[] = {
    {"command_buffers=900", STEPS, false},
    {"command_buffers=904 simultaneous_use=1 svm=0", STEPS, true},
    {"command_buffers=908 simultaneous_use=1", STEPS, true},
    {"command_buffers=10000 unified_memory=0", STEPS, true},
    {"recordable_queues=100", STEPS, false},
    {"recordable_queues=4 svm=0", STEPS, false},
    {"recordable_queues=6", 6, false},
    {"command_buffers=909 recordable_queues=100", STEPS, false},
};

START_TEST(a_graph_is_played_from_its_second_launch_on)
{
    open_on(playing_poses[_i].pose, 1);
    ck_assert_works(record_ladder(rig.stream));
    ck_assert_contains(verdict, "graphs replay with");
    driver->played_launches = 0;
    climb_and_check(rig.stream, 4);
    ck_assert_int_eq(driver->played_launches, 3 * playing_poses[_i].played);
    ck_assert_int_eq(replayed(), driver->played_launches);
    ck_assert_int_eq(clatch_device_counter(rig.device, CLATCH_COUNTER_KERNEL_LAUNCHES), 4 * STEPS);
}
END_TEST

/* The driver aborts if what it plays has been released. */
START_TEST(a_graph_may_be_launched_again_and_released_while_it_is_pending)
{
    open_on(playing_poses[_i].pose, 1);
    ck_assert_works(record_ladder(rig.stream));
    climb_and_check(rig.stream, 1);
    driver->kernel_milliseconds = driver->play_milliseconds = 200;
    ck_assert_works(climb(2));
    drop_graph();
    /* The first row has the first place. */
    clatch_tensor_release(ladder.rows[0]);
    rig.kept[0].object = NULL;
    ck_assert_works(clatch_device_trim(rig.device));
    ck_assert_works(check_ladder(rig.stream));
    ck_assert_int_eq(replayed(), (1 + playing_poses[_i].follows_itself) * playing_poses[_i].played);
}
END_TEST

static const struct {
    const char *pose;
    int32_t replay;
    const char *verdict;
} verdicts[] = {
    {"command_buffers=906 launch_microseconds=1000", 0, "graphs replay with cl_khr_command_buffer"},
    {"command_buffers=906 play_milliseconds=500", 0, "no faster than launches"},
    {"command_buffers=906 plays_backwards=1", 1, "wrong result"},
    {"command_buffers=906 launch_microseconds=1000 cpu=1", 0, "gains nothing"},
    {"command_buffers=909", 1, "revision 0.9.9 is unknown"},
    {"command_buffers=20000", 1, "revision 2.0.0 is unknown"},
    {"command_buffers=906 required_properties=2", 1, "needs a queue with profiling"},
    {"recordable_queues=100 launch_microseconds=1000", 0, "only CLATCH_REPLAY=1"},
    {"recordable_queues=2", 1, "did not play its self-test"},
    {"command_buffers=906 launch_microseconds=1000", -1, NULL},
    {"", 1, NULL},
};

START_TEST(a_recorder_is_used_only_if_it_is_known_right_and_quick)
{
    open_on(verdicts[_i].pose, verdicts[_i].replay);
    ck_assert_works(record_ladder(rig.stream));
    if (verdicts[_i].verdict)
        ck_assert_contains(verdict, verdicts[_i].verdict);
    else
        ck_assert_str_eq(verdict, "");
    climb_and_check(rig.stream, 3);
    ck_assert_int_eq(replayed(), strstr(verdict, "replay with") ? 2 * STEPS : 0);
}
END_TEST

START_TEST(the_variable_stands_in_for_the_option)
{
    driver_load("recordable_queues=100");
    setenv("CLATCH_REPLAY", "sometimes", true);
    ck_assert_int_eq(rig_open(&rig, options_with(0)), CLATCH_ERROR_INVALID_ARGUMENT);
    ck_assert_contains(clatch_last_error(), "CLATCH_REPLAY");
    setenv("CLATCH_REPLAY", "1", true);
    ck_assert_works(rig_open(&rig, options_with(0)));
    ck_assert_works(record_ladder(rig.stream));
    climb_and_check(rig.stream, 2);
    ck_assert_int_eq(replayed(), STEPS);
}
END_TEST

START_TEST(a_timed_or_traced_stream_launches_as_usual)
{
    driver_load("command_buffers=10000");
    clatch_context_options options = options_with(1);
    options.trace = _i ? scratch_path("trace.json") : NULL;
    ck_assert_works(rig_open(&rig, options));
    ck_assert_works(
        (_i ? clatch_stream_create : clatch_stream_create_timed)(rig.device, KEPT(&rig, stream)));
    clatch_stream *stream = rig_last(&rig);
    ck_assert_works(record_ladder(stream));
    climb_and_check(stream, 3);
    ck_assert_int_eq(replayed(), 0);
}
END_TEST

static clatch_tensor *reduce_rows(clatch_reduction reduction, const clatch_tensor *x)
{
    ck_assert_works(clatch_tensor_create(
        rig.device, CLATCH_F32, 2, (int64_t[]){1, clatch_tensor_shape(x)[1]}, KEPT(&rig, tensor)));
    ck_assert_works(clatch_reduce(rig.stream, reduction, rig_last(&rig), x, 1, (int[]){0}));
    return rig_last(&rig);
}

/* On a large device, a reduction down few columns is split, and its parts are in scratch memory. */
START_TEST(a_graph_is_recorded_again_when_the_scratch_buffer_grows)
{
    open_on("command_buffers=10000 compute_units=1024", 1);
    clatch_tensor *narrow, *wide;
    ck_assert_works(rig_input(&rig, rig.stream, 4096, 64, &narrow));
    ck_assert_works(rig_input(&rig, rig.stream, 4096, 4096, &wide));
    ck_assert_works(begin_ladder(rig.stream));
    clatch_tensor *sums = reduce_rows(CLATCH_REDUCE_SUM, narrow);
    ck_assert_works(clatch_graph_end(rig.stream, &ladder.graph));
    ck_assert_works(climb(2));
    const uint64_t of_one_run = replayed();
    ck_assert_int_gt(of_one_run, STEPS + 1);
    reduce_rows(CLATCH_REDUCE_VAR, wide);
    ck_assert_works(climb(1));
    ck_assert_int_eq(replayed(), of_one_run);
    ck_assert_works(clatch_fill(rig.stream, sums, 0));
    climb_and_check(rig.stream, 1);
    ck_assert_int_eq(replayed(), 2 * of_one_run);
    float got[64];
    ck_assert_works(clatch_tensor_read(rig.stream, sums, got, sizeof got));
    for (int column = 0; column < 64; column++) {
        float sum = 0;
        for (int row = 0; row < 4096; row++)
            sum += rig_value(&rig, row * 64 + column);
        ck_assert_float_eq(got[column], sum);
    }
}
END_TEST

/* A step is one group, and about as much work as this limit lets a job have five of. */
START_TEST(a_recording_is_no_longer_than_the_watchdog_allows)
{
    driver_load("command_buffers=10000");
    clatch_context_options options = options_with(1);
    options.launch_microseconds = 18;
    ck_assert_works(rig_open(&rig, options));
    ck_assert_works(record_ladder(rig.stream));
    driver->most_groups_in_a_job = 0;
    climb_and_check(rig.stream, 3);
    ck_assert_int_eq(driver->most_groups_in_a_job, 5);
    ck_assert_int_eq(replayed(), 2 * 5);
}
END_TEST

/* A fault must give an error or the right result, and one that only hits replay no error. */
START_TEST(each_call_of_recording_and_playing_fails)
{
    open_on(_i % 2 ? "recordable_queues=4" : "command_buffers=904 svm=0", 1);
    driver->error = CL_OUT_OF_HOST_MEMORY;
    int absorbed = 0;
    for (int64_t at = 1;; at++) {
        ck_assert_works(record_ladder(rig.stream));
        climb_and_check(rig.stream, 1);
        const uint64_t before = replayed();
        driver->calls = (struct fault){.at = at};
        const clatch_status status = climb(1);
        const bool has_struck = driver->calls.count >= at;
        driver->calls = (struct fault){0};
        if (status == CLATCH_OK)
            ck_assert_works(check_ladder(rig.stream));
        else
            ck_assert_contains(clatch_last_error(), "clFlush");
        absorbed += status == CLATCH_OK && replayed() < before + STEPS;
        drop_graph();
        rig_release_kept(&rig);
        if (!has_struck)
            break;
    }
    ck_assert_int_gt(absorbed, 4 * STEPS);
}
END_TEST

START_TEST(a_play_that_fails_loses_the_device)
{
    open_on("command_buffers=10000", 1);
    ck_assert_works(record_ladder(rig.stream));
    climb_and_check(rig.stream, 2);
    driver->commands = (struct fault){.at = 1};
    ck_assert_works(climb(1));
    ck_assert_int_eq(check_ladder(rig.stream), CLATCH_ERROR_DEVICE);
    ck_assert_int_eq(climb(1), CLATCH_ERROR_DEVICE);
    ck_assert_contains(clatch_last_error(), "are lost");
}
END_TEST

static const char *const memories[] = {"auto", "buffer"};

/* On PoCL before 6.0, the other stream's work moves the graph to another lane. */
START_TEST(the_installed_driver_plays_graphs)
{
    clatch_context_options options = options_with(1);
    options.memory = memories[_i];
    ck_assert_works(rig_open(&rig, options));
    ck_assert_works(record_ladder(rig.stream));
    climb_and_check(rig.stream, 3);
    /* CI's drivers all have command buffers. */
    const bool has_recorder = *verdict || getenv("CI");
    ck_assert_msg(replayed() == (has_recorder ? 2 * STEPS : 0), "%s", verdict);
    clatch_tensor *other;
    ck_assert_works(clatch_stream_create(rig.device, KEPT(&rig, stream)));
    clatch_stream *stream = rig_last(&rig);
    ck_assert_works(rig_input(&rig, stream, 1, LENGTH, &other));
    ck_assert_works(clatch_binary(stream, CLATCH_OP_ADD, other, other, other));
    ck_assert_works(climb(20));
    drop_graph();
    ck_assert_works(check_ladder(rig.stream));
    ck_assert_works(rig_check(&rig, stream, other, 2));
    ck_assert(!has_recorder || replayed() > 2 * STEPS);
}
END_TEST

int main(void)
{
    require_pocl();
    Suite *suite = suite_create("replay");
    TCase *tests = suite_add_case(suite, "poses");
    tcase_add_checked_fixture(tests, scratch_create, teardown);
    tcase_add_loop_test(tests, a_graph_is_played_from_its_second_launch_on, 0,
                        COUNT_OF(playing_poses));
    tcase_add_loop_test(tests, a_graph_may_be_launched_again_and_released_while_it_is_pending, 0,
                        COUNT_OF(playing_poses));
    tcase_add_loop_test(tests, a_recorder_is_used_only_if_it_is_known_right_and_quick, 0,
                        COUNT_OF(verdicts));
    tcase_add_test(tests, the_variable_stands_in_for_the_option);
    tcase_add_loop_test(tests, a_timed_or_traced_stream_launches_as_usual, 0, 2);
    tcase_add_test(tests, a_graph_is_recorded_again_when_the_scratch_buffer_grows);
    tcase_add_test(tests, a_recording_is_no_longer_than_the_watchdog_allows);
    tcase_add_loop_test(tests, each_call_of_recording_and_playing_fails, 0, 2);
    tcase_add_test(tests, a_play_that_fails_loses_the_device);
    tests = suite_add_case(suite, "installed");
    tcase_add_checked_fixture(tests, scratch_create, teardown);
    tcase_add_loop_test(tests, the_installed_driver_plays_graphs, 0, COUNT_OF(memories));
    return suite_run(suite);
}
