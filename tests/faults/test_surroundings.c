/* Clatch on the real driver and on the CPU, as a guest in processes of all kinds. */
#include "faults/scenarios.h"
#include "support/suite.h"

#include <dirent.h>
#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

static const char *const devices[] = {"cpu", "opencl"};

static clatch_context_options options_for(int device)
{
    clatch_context_options options = rig_options(devices[device]);
    options.probe_seconds = 600;
    return options;
}

static void run_everything(clatch_context_options options)
{
    struct rig rig;
    ck_assert_works(rig_open(&rig, options));
    for (int i = 0; i < SCENARIO_COUNT; i++) {
        if (!scenarios[i].needs_opencl)
            ck_assert_works(scenarios[i].run(&rig));
        rig_release_kept(&rig);
    }
    rig_close(&rig);
}

static void do_nothing(int number)
{
    (void)number;
}

static int count_open_files(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static const char *describe_process(bool with_division)
{
    char folder[4096];
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    const mode_t mask = umask(0);
    umask(mask);
    const char *text =
        scratch_format("%s %s %o %d %d files;", getcwd(folder, sizeof folder),
                       setlocale(LC_ALL, NULL), mask, fegetround(), count_open_files());
    for (int number = 1; number < SIGRTMIN - 2; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        if (with_division || number != SIGFPE)
            text = scratch_format("%s %d:%p:%d", text, number, (void *)action.sa_handler,
                                  sigismember(&blocked, number));
    }
    return text;
}

START_TEST(the_process_is_left_as_it_was)
{
    signal(SIGINT, do_nothing);
    signal(SIGPIPE, SIG_IGN);
    umask(027);
    const char *before = describe_process(_i == 0);
    run_everything(options_for(_i));
    ck_assert_str_eq(describe_process(_i == 0), before);
}
END_TEST

START_TEST(the_driver_handles_division_by_zero_only_once_it_is_used)
{
    static const char source[] = "kernel void divide(global int *x) { x[0] /= x[1]; x[1] = 5; }";
    struct rig rig;
    signal(SIGFPE, SIG_DFL);
    const char *before = describe_process(true);
    clatch_context_options options = options_for(0);
    options.device = "auto";
    options.strict = false;
    ck_assert_works(rig_open(&rig, options));
    ck_assert_works(run_arithmetic(&rig));
    ck_assert_str_eq(describe_process(true), before);
    rig_close(&rig);

    ck_assert_works(rig_open(&rig, options_for(1)));
    ck_assert_works(clatch_program_create(rig.device, CLATCH_CODE_OPENCL_C, source, sizeof source,
                                          NULL, NULL, KEPT(&rig, program)));
    const clatch_program *program = rig_last(&rig);
    ck_assert_works(clatch_kernel_create(program, "divide", KEPT(&rig, kernel)));
    clatch_kernel *kernel = rig_last(&rig);
    int32_t values[] = {7, 0};
    ck_assert_works(
        clatch_tensor_create(rig.device, CLATCH_I32, 1, (int64_t[]){2}, KEPT(&rig, tensor)));
    const clatch_argument argument = clatch_argument_tensor(rig_last(&rig));
    ck_assert_works(clatch_tensor_write(rig.stream, rig_last(&rig), values, sizeof values));
    ck_assert_works(clatch_kernel_launch(rig.stream, kernel, 1, (size_t[]){1}, NULL, 1, &argument));
    ck_assert_works(clatch_tensor_read(rig.stream, rig_last(&rig), values, sizeof values));
    ck_assert_int_eq(values[1], 5);
    rig_close(&rig);
}
END_TEST

START_TEST(a_tilde_stands_for_the_home_folder)
{
    struct rig rig;
    setenv("HOME", scratch_path(""), true);
    setenv("CLATCH_CACHE_DIR", " ~/kept ", true);
    setenv("CLATCH_TRACE", "~/trace.json", true);
    setenv("CLATCH_OPENCL_LIBRARY", "~/driver.so", true);
    ck_assert_int_eq(symlink(WRAPPER_LIBRARY, scratch_path("driver.so")), 0);
    clatch_context_options options = rig_options("gpu");
    options.cache_dir = NULL;
    ck_assert_works(rig_open(&rig, options));
    ck_assert_works(run_arithmetic(&rig));
    rig_close(&rig);
    ck_assert_uint_eq(scratch_find("kept/programs/*", NULL, 0), 1);
    ck_assert_contains(scratch_read(scratch_path("trace.json"), NULL), "\"dur\":");
}
END_TEST

START_TEST(signals_may_interrupt_every_call)
{
    const struct sigaction without_restart = {.sa_handler = do_nothing};
    sigaction(SIGALRM, &without_restart, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    clatch_context_options options = options_for(_i);
    options.sleeping_wait = true;
    run_everything(options);
}
END_TEST

START_TEST(the_cpu_ignores_the_hosts_floating_point_mode)
{
    struct rig rig;
    clatch_tensor *x;
    const float terms[] = {1, FLT_MAX}, factors[] = {1e-9F, FLT_MAX};
    float sums[2];
    ck_assert_works(rig_open(&rig, options_for(0)));
    ck_assert_works(rig_output(&rig, rig.stream, 1, 2, &x));
    ck_assert_works(clatch_tensor_write(rig.stream, x, terms, sizeof terms));
    clatch_tensor *y;
    ck_assert_works(rig_output(&rig, rig.stream, 1, 2, &y));
    ck_assert_works(clatch_tensor_write(rig.stream, y, factors, sizeof factors));
    fesetround(FE_UPWARD);
    feenableexcept(FE_OVERFLOW);
    ck_assert_works(clatch_binary(rig.stream, CLATCH_OP_ADD, x, x, y));
    ck_assert_int_eq(fegetround(), FE_UPWARD);
    fesetenv(FE_DFL_ENV);
    ck_assert_works(clatch_tensor_read(rig.stream, x, sums, sizeof sums));
    ck_assert(sums[0] == 1 && sums[1] > FLT_MAX);
    rig_close(&rig);
}
END_TEST

/* Turkish has a decimal comma, and its "I" is not the capital of "i". */
START_TEST(the_locale_changes_nothing)
{
    const char *make_locale =
        scratch_format("localedef -i tr_TR -f ISO-8859-9 '%s'", scratch_path("made"));
    ck_assert_int_eq(system(make_locale), 0);
    setenv("LOCPATH", scratch_path(""), true);
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "made"));
    ck_assert_str_eq(scratch_format("%.1f", 0.5), "0,5");
    clatch_context_options options = options_for(_i);
    options.memory = _i ? "FINE SVM" : NULL;
    options.trace = scratch_path("trace.json");
    run_everything(options);
    const char *duration = strstr(scratch_read(options.trace, NULL), "\"dur\":");
    ck_assert_ptr_nonnull(duration);
    ck_assert_int_eq(duration[6 + strspn(duration + 6, "0123456789")], '.');
}
END_TEST

START_TEST(a_relative_cache_stays_where_it_was)
{
    struct rig rig;
    clatch_context_options options = options_for(1);
    options.cache_dir = "an 'odd' \"cache\" é %n";
    ck_assert_int_eq(chdir(scratch_path("")), 0);
    ck_assert_works(rig_open(&rig, options));
    ck_assert_int_eq(chdir("/proc"), 0);
    ck_assert_works(run_arithmetic(&rig));
    ck_assert_uint_gt(scratch_find("an*/programs/*", NULL, 0), 0);
    ck_assert_uint_eq(scratch_find("an*/drivers/*", NULL, 0), 1);
    rig_close(&rig);
}
END_TEST

START_TEST(the_cache_may_be_read_only)
{
    clatch_context_options options = options_for(1);
    options.cache_dir = _i ? "/proc/clatch" : "/proc";
    run_everything(options);
}
END_TEST

/* PoCL would die of this limit itself, so the wrapping driver has built the program beforehand. */
START_TEST(the_disk_may_be_full)
{
    struct rig rig;
    driver_load("");
    clatch_context_options options = rig_options("opencl");
    ck_assert_works(rig_open(&rig, options));
    ck_assert_works(run_arithmetic(&rig));
    rig_close(&rig);
    options.cache_dir = scratch_path("full");
    options.trace = scratch_path("trace.json");
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4000, before.rlim_max});
    clatch_status status = rig_open(&rig, options);
    for (int i = 0; i < 50 && status == CLATCH_OK; i++) {
        status = run_arithmetic(&rig);
        rig_release_kept(&rig);
    }
    rig_close(&rig);
    setrlimit(RLIMIT_FSIZE, &before);
    ck_assert_works(status);
    ck_assert_uint_eq(scratch_find("full/programs/*", NULL, 0), 0);
    ck_assert_contains(scratch_read(options.trace, NULL), "}\n]\n");
}
END_TEST

static bool starts_cold(int index)
{
    (void)index;
    run_everything(options_for(1));
    return true;
}

START_TEST(processes_start_together_on_one_cold_cache)
{
    run_in_processes(4, starts_cold);
    ck_assert_uint_eq(scratch_find("cache/*/*.bin.*", NULL, 0), 0);
}
END_TEST

int main(void)
{
    require_pocl();
    if (access("/usr/share/i18n/locales/tr_TR", R_OK) != 0)
        skip_or_fail("the sources of locales are missing (Debian: locales)");
    Suite *suite = suite_create("surroundings");
    TCase *tests = suite_add_case(suite, "surroundings");
    tcase_add_checked_fixture(tests, scratch_create, scratch_remove);
    tcase_add_loop_test(tests, the_process_is_left_as_it_was, 0, 2);
    tcase_add_loop_test(tests, signals_may_interrupt_every_call, 0, 2);
    tcase_add_test(tests, the_cpu_ignores_the_hosts_floating_point_mode);
    tcase_add_loop_test(tests, the_locale_changes_nothing, 0, 2);
    tcase_add_test(tests, the_driver_handles_division_by_zero_only_once_it_is_used);
    tcase_add_test(tests, a_tilde_stands_for_the_home_folder);
    tcase_add_test(tests, a_relative_cache_stays_where_it_was);
    tcase_add_loop_test(tests, the_cache_may_be_read_only, 0, 2);
    tcase_add_test(tests, the_disk_may_be_full);
    tcase_add_test(tests, processes_start_together_on_one_cold_cache);
    return suite_run(suite);
}
