/* Drivers that are old, limited, full or slow, as the wrapping driver poses. */
#include "base/os/clocks.h"
#include "faults/scenarios.h"
#include "support/suite.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct rig rig;

static void open_on(const char *pose)
{
    driver_load(pose);
    ck_assert_works(rig_open(&rig, rig_options("gpu")));
}

static void teardown(void)
{
    rig_close(&rig);
    ck_assert_int_eq(driver->live_objects, 0);
    scratch_remove();
}

static const struct {
    const char *pose;
    clatch_memory_kind memory;
} working_poses[] = {
    {"version=30 svm=2", CLATCH_MEMORY_COARSE_SVM},
    {"version=30 svm=1 unified_memory=0", CLATCH_MEMORY_BUFFER},
    {"version=30 svm=0", CLATCH_MEMORY_BUFFER},
    /* The SVM functions are there, and abort if they are called. */
    {"version=12 svm=1", CLATCH_MEMORY_BUFFER},
    {"version=30 svm=1 without=clEnqueueSVMUnmap", CLATCH_MEMORY_BUFFER},
    {"without=clCreateImage without=clLinkProgram without=clCloneKernel", CLATCH_MEMORY_COARSE_SVM},
    {"svm=0 alignment=128", CLATCH_MEMORY_BUFFER},
    {"embedded=1 int64=1", CLATCH_MEMORY_COARSE_SVM},
};

START_TEST(every_subsystem_works_with_what_the_driver_has)
{
    open_on(working_poses[_i].pose);
    ck_assert_int_eq(clatch_device_get_info(rig.device)->default_memory, working_poses[_i].memory);
    for (int i = 0; i < SCENARIO_COUNT; i++) {
        ck_assert_works(scenarios[i].run(&rig));
        rig_release_kept(&rig);
    }
}
END_TEST

START_TEST(a_large_transfer_calls_oclgrind_from_one_thread)
{
    open_on("oclgrind=1 svm=0");
    clatch_tensor *x;
    ck_assert_works(rig_input(&rig, rig.stream, 2200, 1024, &x));
    ck_assert_works(rig_check(&rig, rig.stream, x, 1));
}
END_TEST

static const struct {
    const char *pose, *reason;
} unusable_poses[] = {
    {"version=11", "OpenCL 1.2 or later is needed"},
    {"without=clEnqueueMarkerWithWaitList", "clEnqueueMarkerWithWaitList"},
    {"devices=0", "it has no device"},
    {"embedded=1 int64=0", "device \"Fake GPU\" is left out: it has no 64-bit integers"},
};

START_TEST(an_unusable_driver_leaves_the_work_to_the_cpu)
{
    driver_load(unusable_poses[_i].pose);
    clatch_context_options options = rig_options("auto");
    options.strict = false;
    ck_assert_works(rig_open(&rig, options));
    ck_assert_contains(clatch_context_fallback_reason(rig.context), unusable_poses[_i].reason);
    ck_assert_works(run_arithmetic(&rig));
}
END_TEST

START_TEST(a_device_without_64_bit_integers_is_listed_but_not_offered)
{
    open_on("devices=2 embedded=1 int64=0");
    ck_assert_uint_eq(clatch_context_device_count(rig.context), 2);
    const char *failures = "";
    for (size_t i = 0; i < clatch_context_search_step_count(rig.context); i++) {
        const clatch_search_step *step = clatch_context_search_step(rig.context, i);
        if (!step->succeeded)
            failures = scratch_format("%s%s: %s\n", failures, step->subject, step->outcome);
    }
    ck_assert_contains(failures, "device \"Fake GPU\": it has no 64-bit integers");
    ck_assert_works(run_arithmetic(&rig));
}
END_TEST

/* The keys of one query and its values take 2 KiB. */
START_TEST(an_op_that_no_group_has_room_for_runs_on_the_cpu)
{
    driver_load("local_memory=1024");
    clatch_context_options options = rig_options("gpu");
    options.strict = false;
    ck_assert_works(rig_open(&rig, options));
    clatch_tensor *rows[2], *heads[2];
    ck_assert_works(rig_input(&rig, rig.stream, 1, 256, &rows[0]));
    ck_assert_works(rig_output(&rig, rig.stream, 1, 256, &rows[1]));
    for (int i = 0; i < 2; i++) {
        ck_assert_works(
            clatch_tensor_reshape(rows[i], 3, (int64_t[]){1, 1, 256}, KEPT(&rig, tensor)));
        heads[i] = rig_last(&rig);
    }
    ck_assert_works(clatch_attention(rig.stream, heads[1], heads[0], heads[0], heads[0], NULL));
    ck_assert_works(rig_check(&rig, rig.stream, rows[1], 1));
    ck_assert_uint_eq(clatch_device_counter(rig.device, CLATCH_COUNTER_FALLBACK_OPS), 1);
}
END_TEST

static const char *const group_limits[] = {
    "group_limit=1",        "group_limit=12",        "group_limit=256",
    "kernel_group_limit=1", "kernel_group_limit=12", "local_memory=1024 local_overhead=4",
};

START_TEST(a_thousand_ones_add_up_under_any_group_limit)
{
    open_on(group_limits[_i]);
    clatch_tensor *ones, *total;
    float sum;
    ck_assert_works(rig_output(&rig, rig.stream, 1, 1000, &ones));
    ck_assert_works(rig_output(&rig, rig.stream, 1, 1, &total));
    ck_assert_works(clatch_fill(rig.stream, ones, 1));
    ck_assert_works(clatch_reduce(rig.stream, CLATCH_REDUCE_SUM, total, ones, 1, (int[]){1}));
    ck_assert_works(clatch_tensor_read(rig.stream, total, &sum, sizeof sum));
    ck_assert_double_eq(sum, 1000);
}
END_TEST

START_TEST(two_devices_of_one_name_take_turns)
{
    open_on("devices=2");
    clatch_stream *first = rig.stream, *second;
    ck_assert_works(clatch_stream_create(clatch_context_device(rig.context, 1), &second));
    for (int turn = 0; turn < 5; turn++) {
        rig.stream = turn % 2 ? second : first;
        ck_assert_works(run_arithmetic(&rig));
        rig_release_kept(&rig);
    }
    clatch_stream_release(second);
}
END_TEST

START_TEST(a_launch_that_finds_no_memory_says_so_and_the_next_works)
{
    open_on("svm=0 memory=1000000");
    clatch_tensor *large;
    ck_assert_works(clatch_tensor_create(rig.device, CLATCH_F32, 1, (int64_t[]){300000}, &large));
    ck_assert_int_eq(clatch_fill(rig.stream, large, 1), CLATCH_ERROR_OUT_OF_MEMORY);
    ck_assert_contains(clatch_last_error(), "CL_MEM_OBJECT_ALLOCATION_FAILURE");
    ck_assert_works(run_arithmetic(&rig));
    clatch_tensor_release(large);
}
END_TEST

START_TEST(one_byte_over_the_cap_names_both_sizes)
{
    open_on(scratch_format("svm=%d allocation_limit=3000000", _i));
    ck_assert_works(
        clatch_tensor_create(rig.device, CLATCH_U8, 1, (int64_t[]){3000000}, KEPT(&rig, tensor)));
    ck_assert_int_eq(
        clatch_tensor_create(rig.device, CLATCH_U8, 1, (int64_t[]){3000001}, KEPT(&rig, tensor)),
        CLATCH_ERROR_OUT_OF_MEMORY);
    ck_assert_contains(clatch_last_error(), "3000001");
    ck_assert_contains(clatch_last_error(), "3000000");
}
END_TEST

START_TEST(svm_is_freed_only_after_the_kernel_that_uses_it)
{
    open_on("svm=1");
    clatch_tensor *x, *out;
    ck_assert_works(rig_output(&rig, rig.stream, 3, 5, &out));
    ck_assert_works(rig_input(&rig, rig.stream, 3, 5, &x));
    ck_assert_works(clatch_binary(rig.stream, CLATCH_OP_ADD, out, x, x));
    const int64_t with_x = driver->live_objects;
    clatch_tensor_release(x);
    rig.kept_count--;
    ck_assert_works(clatch_device_trim(rig.device));
    ck_assert_int_ge(driver->live_objects, with_x);
    ck_assert_works(rig_check(&rig, rig.stream, out, 2));
    ck_assert_works(clatch_stream_synchronize(rig.stream));
    ck_assert_int_eq(driver->live_objects, with_x - 1);
}
END_TEST

static uint64_t programs_built_by_a_new_context(void)
{
    rig_close(&rig);
    ck_assert_works(rig_open(&rig, rig_options("gpu")));
    ck_assert_works(run_arithmetic(&rig));
    return clatch_device_counter(rig.device, CLATCH_COUNTER_PROGRAMS_BUILT);
}

START_TEST(stale_and_damaged_programs_never_reach_the_driver)
{
    open_on("");
    ck_assert_uint_eq(programs_built_by_a_new_context(), 1);
    ck_assert_uint_eq(programs_built_by_a_new_context(), 0);
    const char *path;
    size_t size;
    ck_assert_uint_eq(scratch_find("cache/programs/*", &path, 1), 1);
    char *entry = scratch_read(path, &size);
    entry[100] ^= 1;
    for (size_t halves = 0; halves <= 2; halves++) {
        scratch_write(path, entry, size * halves / 2);
        ck_assert_uint_eq(programs_built_by_a_new_context(), 1);
    }
    driver->driver_version++;
    ck_assert_uint_eq(programs_built_by_a_new_context(), 1);
    ck_assert_int_eq(driver->rejected_binaries, 0);
}
END_TEST

static void keep_warning(void *warnings, clatch_log_level level, const char *message)
{
    if (level <= CLATCH_LOG_WARNING)
        *(const char **)warnings = scratch_format("%s%s\n", *(const char **)warnings, message);
}

static const char *warnings_about_tuning(const char *text)
{
    static const char *warnings;
    warnings = "";
    const clatch_device_info *info = clatch_device_get_info(rig.device);
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *at =
             scratch_format("%s; %s; %s", info->name, info->driver_version, info->platform);
         *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    mkdir(scratch_path("cache/tuning"), S_IRWXU);
    const char *path = scratch_path(scratch_format("cache/tuning/%016" PRIx64 ".txt", hash));
    scratch_write(path, text, strlen(text));
    rig_close(&rig);
    clatch_context_options options = rig_options("gpu");
    options.log = keep_warning;
    options.log_user_data = (void *)&warnings;
    ck_assert_works(rig_open(&rig, options));
    return warnings;
}

START_TEST(an_unknown_problem_is_named_and_the_others_count)
{
    open_on("");
    ck_assert_works(run_arithmetic(&rig));
    ck_assert_contains(warnings_about_tuning("clatch-tuning 1\ngemm f32 large = 1\nMap = 64 4\n"),
                       "problem \"gemm f32 large\" is unknown");
    /* The default's program would have come from the cache. */
    ck_assert_works(run_arithmetic(&rig));
    ck_assert_uint_eq(clatch_device_counter(rig.device, CLATCH_COUNTER_PROGRAMS_BUILT), 1);
}
END_TEST

START_TEST(the_manuals_tuning_file_draws_no_warning)
{
    open_on("");
    ck_assert_works(run_arithmetic(&rig));
    char *sample = strstr(scratch_read(TEST_SOURCE_DIR "/docs/cache.md", NULL), "    # Written by");
    *strstr(sample, "\n\n") = '\0';
    ck_assert_contains(sample, " = ");
    ck_assert_str_eq(warnings_about_tuning(sample), "");
}
END_TEST

static clatch_status learn_how_work_ended(int way, const clatch_tensor *out)
{
    void *data;
    int done = 0;
    switch (way) {
    case 0:
        return clatch_stream_synchronize(rig.stream);
    case 1:
        return rig_check(&rig, rig.stream, out, 2);
    case 2:
        return clatch_tensor_map(rig.stream, out, CLATCH_ACCESS_READ, &data);
    case 3:
        TRY(clatch_stream_record_event(rig.stream, KEPT(&rig, event)));
        return clatch_event_synchronize(rig_last(&rig));
    case 4:
        TRY(clatch_stream_record_event(rig.stream, KEPT(&rig, event)));
        while (!done)
            TRY(clatch_event_query(rig_last(&rig), &done));
        return CLATCH_OK;
    default:
        /* Nobody is left to hear of the failure on its own stream. */
        clatch_stream_release(rig.stream);
        TRY(clatch_stream_create(rig.device, &rig.stream));
        return rig_check(&rig, rig.stream, out, 2);
    }
}

START_TEST(a_late_failure_reaches_the_caller_and_stays)
{
    open_on("");
    clatch_tensor *x, *out;
    ck_assert_works(rig_input(&rig, rig.stream, 3, 5, &x));
    ck_assert_works(rig_output(&rig, rig.stream, 3, 5, &out));
    ck_assert_works(clatch_stream_synchronize(rig.stream));
    driver->commands = (struct fault){.at = 1};
    ck_assert_works(clatch_binary(rig.stream, CLATCH_OP_ADD, out, x, x));
    ck_assert_int_eq(learn_how_work_ended(_i, out), CLATCH_ERROR_DEVICE);
    ck_assert_contains(clatch_last_error(), "CL_OUT_OF_RESOURCES");
    ck_assert_int_eq(rig_check(&rig, rig.stream, out, 2), CLATCH_ERROR_DEVICE);
    ck_assert_uint_le(programs_built_by_a_new_context(), 1);
}
END_TEST

/* The work takes a second. Only the processor time is bounded, which other load does not raise. */
START_TEST(a_sleeping_wait_does_not_spin)
{
    setenv("CLATCH_SLEEPING_WAIT", " On ", true);
    open_on("");
    ck_assert_works(run_arithmetic(&rig));
    driver->kernel_milliseconds = 1000;
    struct timespec before, after;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &before);
    const int64_t start = clock_nanoseconds();
    clatch_tensor *out = rig_last(&rig);
    ck_assert_works(clatch_binary(rig.stream, CLATCH_OP_ADD, out, out, out));
    ck_assert_works(_i ? rig_check(&rig, rig.stream, out, 4)
                       : clatch_stream_synchronize(rig.stream));
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &after);
    ck_assert_int_ge(clock_nanoseconds() - start, 1000000000);
    ck_assert_int_lt((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec,
                     100000000);
}
END_TEST

START_TEST(a_forked_child_never_calls_the_driver)
{
    open_on("");
    ck_assert_works(run_arithmetic(&rig));
    const pid_t child = fork();
    if (child == 0) {
        const int64_t calls = driver->calls.count;
        const bool is_refused = run_arithmetic(&rig) != CLATCH_OK;
        rig_close(&rig);
        clatch_context_options options = rig_options("auto");
        options.strict = false;
        const bool works = !rig_open(&rig, options) && !run_arithmetic(&rig);
        _exit(!is_refused || !works || driver->calls.count != calls);
    }
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}
END_TEST

int main(void)
{
    require_pocl();
    Suite *suite = suite_create("drivers");
    TCase *tests = suite_add_case(suite, "poses");
    tcase_add_checked_fixture(tests, scratch_create, teardown);
    tcase_add_loop_test(tests, every_subsystem_works_with_what_the_driver_has, 0,
                        COUNT_OF(working_poses));
    tcase_add_loop_test(tests, an_unusable_driver_leaves_the_work_to_the_cpu, 0,
                        COUNT_OF(unusable_poses));
    tcase_add_loop_test(tests, a_thousand_ones_add_up_under_any_group_limit, 0,
                        COUNT_OF(group_limits));
    tcase_add_test(tests, a_device_without_64_bit_integers_is_listed_but_not_offered);
    tcase_add_test(tests, an_op_that_no_group_has_room_for_runs_on_the_cpu);
    tcase_add_test(tests, a_large_transfer_calls_oclgrind_from_one_thread);
    tcase_add_test(tests, two_devices_of_one_name_take_turns);
    tcase_add_test(tests, a_launch_that_finds_no_memory_says_so_and_the_next_works);
    tcase_add_loop_test(tests, one_byte_over_the_cap_names_both_sizes, 0, 2);
    tcase_add_test(tests, svm_is_freed_only_after_the_kernel_that_uses_it);
    tcase_add_test(tests, stale_and_damaged_programs_never_reach_the_driver);
    tcase_add_test(tests, an_unknown_problem_is_named_and_the_others_count);
    tcase_add_test(tests, the_manuals_tuning_file_draws_no_warning);
    tcase_add_loop_test(tests, a_late_failure_reaches_the_caller_and_stays, 0, 6);
    tcase_add_loop_test(tests, a_sleeping_wait_does_not_spin, 0, 2);
    tcase_add_test(tests, a_forked_child_never_calls_the_driver);
    return suite_run(suite);
}
