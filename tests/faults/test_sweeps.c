/* Fails the Nth OpenCL call, command or host allocation, for every N. */
#include "faults/allocations.h"
#include "faults/scenarios.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const struct setting {
    const char *pose, *device;
    cl_int error;
    /* Ops may fall back to the CPU, waits sleep, and a trace is written. */
    bool has_options;
} settings[] = {
    {"version=30 svm=1", "opencl", CL_OUT_OF_RESOURCES, false},
    {"version=12 unified_memory=0", "opencl", CL_OUT_OF_HOST_MEMORY, false},
    {"version=30 svm=0", "opencl", CL_INVALID_OPERATION, true},
    {"", "cpu", 0, false},
};

static void empty_the_cache(void)
{
    const char *paths[32];
    const size_t count = scratch_find("cache/*/*", paths, COUNT_OF(paths));
    for (size_t i = 0; i < count && i < COUNT_OF(paths); i++)
        unlink(paths[i]);
}

static void check_error(clatch_status status, const struct fault *fault)
{
    if (status == CLATCH_OK)
        return;
    const char *message = clatch_last_error();
    const bool names_cause = strstr(message, "CL_") || strstr(message, "memory") ||
                             strstr(message, "no room") || strstr(message, "clSVMAlloc") ||
                             strstr(message, "cannot be partitioned");
    if (!fault->at || fault->count < fault->at || strncmp(message, "clatch_", 7) != 0 ||
        !names_cause || status == CLATCH_ERROR_INVALID_ARGUMENT)
        ck_abort_msg("with fault %d: %s: %s", (int)fault->at, clatch_status_name(status), message);
}

/* After a single fault the context must work again, unless work or a program was lost to it. */
static void run_once(const struct scenario *scenario, clatch_context_options options,
                     const struct fault *fault)
{
    struct rig rig;
    clatch_status status = rig_open(&rig, options);
    check_error(status, fault);
    if (status == CLATCH_OK && (status = scenario->run(&rig)) != CLATCH_OK) {
        check_error(status, fault);
        rig_release_kept(&rig);
        status = scenario->run(&rig);
        check_error(status, fault);
        if (status != CLATCH_OK && status != CLATCH_ERROR_BUILD && !fault->persists)
            ck_assert_contains(clatch_last_error(), "are lost");
    }
    rig_close(&rig);
    if (driver->live_objects)
        ck_abort_msg("fault %d leaks %d objects", (int)fault->at, (int)driver->live_objects);
}

static void sweep(const struct scenario *scenario, clatch_context_options options,
                  struct fault *fault)
{
    for (int persists = 0; persists <= 1; persists++) {
        int64_t at = 0;
        do {
            /* The two sweeps between them meet a cold and a warm cache at each N. */
            if ((at + persists) % 2)
                empty_the_cache();
            *fault = (struct fault){.at = at++, .persists = persists};
            run_once(scenario, options, fault);
        } while (fault->count >= fault->at || (at + persists) % 2);
        printf("%s: %d runs\n", scenario->name, (int)at);
    }
    *fault = (struct fault){0};
}

static void sweep_case(int number, struct fault *(*choose)(void))
{
    const struct setting *setting = &settings[number / SCENARIO_COUNT];
    const struct scenario *scenario = &scenarios[number % SCENARIO_COUNT];
    driver_load(setting->pose);
    driver->error = setting->error;
    clatch_context_options options = rig_options(setting->device);
    options.strict = !setting->has_options;
    options.sleeping_wait = setting->has_options;
    options.trace = setting->has_options ? scratch_path("trace.json") : NULL;
    if (scenario->needs_opencl && !setting->error)
        return;
    run_once(scenario, options, &allocations);
    allocations_watch();
    sweep(scenario, options, choose());
}

static struct fault *calls(void)
{
    return &driver->calls;
}

static struct fault *commands(void)
{
    return &driver->commands;
}

static struct fault *host_allocations(void)
{
    return &allocations;
}

START_TEST(each_call_fails)
{
    sweep_case(_i, calls);
}
END_TEST

START_TEST(each_command_fails_late)
{
    sweep_case(_i, commands);
}
END_TEST

START_TEST(each_allocation_fails)
{
    sweep_case(_i, host_allocations);
}
END_TEST

/* Through the registry and the probe, with its verdicts remembered and not. */
START_TEST(each_allocation_of_a_search_fails)
{
    driver_load("");
    unsetenv("CLATCH_OPENCL_LIBRARY");
    mkdir(scratch_path("vendors"), S_IRWXU);
    scratch_write(scratch_path("vendors/fake.icd"), WRAPPER_LIBRARY, strlen(WRAPPER_LIBRARY));
    setenv("OCL_ICD_VENDORS", scratch_path("vendors"), true);
    clatch_context_options options = rig_options("opencl");
    options.probe_seconds = 600;
    run_once(scenarios, options, &allocations);
    allocations_watch();
    sweep(scenarios, options, &allocations);
}
END_TEST

static bool is_tuning, tunes_to_a_winner;

/* While it tunes, time flies, so that each measurement is content with one launch. */
CLATCH_API int hurried_clock(clockid_t clock, struct timespec *time) __asm__("clock_gettime");
int hurried_clock(clockid_t clock, struct timespec *time)
{
    static _Atomic time_t skipped;
    const int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (is_tuning && clock == CLOCK_MONOTONIC)
        time->tv_sec += ++skipped;
    return result;
}

static int stop_early(void *user_data, const clatch_tune_report *report)
{
    (void)user_data;
    return report->is_winner || !tunes_to_a_winner;
}

static clatch_status run_tuning(struct rig *rig)
{
    TRY(clatch_device_tune(rig->device, stop_early, NULL));
    return run_arithmetic(rig);
}

START_TEST(each_step_of_tuning_fails)
{
    static const struct scenario tuning = {"tuning", run_tuning, true};
    is_tuning = true;
    /* Every candidate makes the same calls to the driver. */
    tunes_to_a_winner = !_i;
    driver_load("");
    run_once(&tuning, rig_options("opencl"), &allocations);
    allocations_watch();
    sweep(&tuning, rig_options("opencl"), _i ? &driver->calls : &allocations);
    /* Check cannot report a test that seems to have taken over half an hour. */
    is_tuning = false;
}
END_TEST

int main(void)
{
    require_pocl();
    const int all = COUNT_OF(settings) * SCENARIO_COUNT, on_opencl = all - SCENARIO_COUNT;
    Suite *suite = suite_create("sweeps");
    const struct {
        const char *name;
        const TTest *test;
        int count;
    } cases[] = {{"calls", each_call_fails, on_opencl},
                 {"commands", each_command_fails_late, on_opencl},
                 {"allocations", each_allocation_fails, all},
                 {"search", each_allocation_of_a_search_fails, 1},
                 {"tuning", each_step_of_tuning_fails, 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TCase *tests = suite_add_case(suite, cases[i].name);
        tcase_add_checked_fixture(tests, scratch_create, scratch_remove);
        tcase_add_loop_test(tests, cases[i].test, 0, cases[i].count);
    }
    return suite_run(suite);
}
