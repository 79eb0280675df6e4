/* clatch check: each op on a device against the CPU. */
#include "cli/progress.h"
#include "cli/suite.h"

#include <math.h>
#include <string.h>

static void check_case(struct suite_case *item, const struct target *target,
                       const struct target *reference, uint32_t seed)
{
    struct job job;
    if (jobs_create(&job, 1, &item->workload, target->stream, seed) == CLATCH_OK &&
        job_run(&job) == CLATCH_OK)
        item->verdict = verdict_of_job(&job, reference, seed, false);
    else
        item->verdict = verdict_of_last_error();
    jobs_release(&job, 1);
}

static void add_error(struct table *table, double error)
{
    if (isnan(error))
        table_add(table, "-");
    else if (error == 0)
        table_add(table, "0");
    else
        table_add(table, "%.1e", error);
}

/* Returns how many cases were left out. In a host, their ops would run on the CPU. */
static size_t drop_f64_if_lacking(struct suite *suite, const struct target *target)
{
    const size_t count = suite->count;
    if (target_is_cpu(target) ||
        strstr(clatch_device_get_info(target->device)->capabilities, "fp64"))
        return 0;
    for (size_t i = 0; i < count; i++)
        suite->cases[i].picked = !workload_has_type(&suite->cases[i].workload, CLATCH_F64);
    suite_drop_unpicked(suite);
    return count - suite->count;
}

static void print_results(const struct suite *suite, const struct target *target, uint32_t seed,
                          size_t skipped)
{
    target_print(target);
    printf("Reference: %s\nSeed:      %u\n\n",
           target_is_cpu(target) ? "the same device, with its portable tier and one thread"
                                 : "Clatch's CPU device",
           seed);
    struct table table =
        table_with_titles("llrrl", (const char *[]){"case", "sizes", "error", "limit", "result"});
    for (const struct suite_case *item = suite->cases; item < suite->cases + suite->count; item++) {
        case_begin_row(&table, item);
        add_error(&table, item->verdict.error);
        add_error(&table, item->workload.tolerance);
        table_add(&table, "%s", item->verdict.failure ? "FAILED" : "ok");
    }
    table_print(&table);
    putchar('\n');
    suite_print_failures(suite);
    printf("%zu of %zu passed.\n", suite->count - suite_failure_count(suite), suite->count);
    if (skipped)
        printf("The device has no f64, so %zu more did not run.\n", skipped);
    if (target_is_cpu(target))
        puts("The CPU device was compared with itself. That checks its SIMD tier, its threads\n"
             "and its memory accesses, but a mistake that both runs share would pass.\n"
             "To check an OpenCL device, add --device opencl.");
}

static void write_results(const struct suite *suite, const struct request *request,
                          const struct target *target, size_t skipped)
{
    struct json json = begin_json_report(request, target, NULL);
    suite_write_summary(&json, suite, request, target);
    json_integer(&json, "skipped", skipped);
    json_begin_array(&json, "cases");
    for (size_t i = 0; i < suite->count; i++) {
        case_begin_object(&json, &suite->cases[i]);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

static void check_cases(struct suite *suite, const struct request *request,
                        const struct target *target, const struct target *reference)
{
    const size_t skipped = drop_f64_if_lacking(suite, target);
    for (size_t i = 0; i < suite->count; i++) {
        progress_show(i, suite->count, suite->cases[i].name);
        check_case(&suite->cases[i], target, reference, request->seed);
    }
    progress_clear();
    if (request->json)
        write_results(suite, request, target, skipped);
    else
        print_results(suite, target, request->seed, skipped);
}

enum exit_code run_check(const struct request *request)
{
    return suite_run(check_suite(), request, check_cases);
}
