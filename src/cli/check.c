/* clatch check: each op on a device against the CPU. */
#include "cli/suite.h"

#include <math.h>
#include <string.h>

static const char *format_error(double error)
{
    return isnan(error) ? "-" : error == 0 ? "0" : text_format("%.1e", error);
}

/* Returns how many cases were left out. In a host, their ops would run on the CPU. */
static size_t skip_f64_if_lacking(struct suite *suite)
{
    if (target_is_cpu(&suite->target) ||
        strstr(clatch_device_get_info(suite->target.device)->capabilities, "fp64"))
        return 0;
    size_t skipped = 0;
    for (struct suite_case *item = suite->cases; item < suite->cases + suite->count; item++) {
        for (size_t i = 0; i < WORKLOAD_MAX_OPERANDS && item->picked; i++) {
            item->picked = item->workload.operands[i].dtype != CLATCH_F64;
            skipped += !item->picked;
        }
    }
    return skipped;
}

static void print_results(const struct suite *suite, size_t skipped)
{
    const bool is_cpu = target_is_cpu(&suite->target);
    target_print(&suite->target);
    printf("Reference: %s\nSeed:      %u\n\n",
           is_cpu ? "the same device, with its portable tier and one thread"
                  : "Clatch's CPU device",
           suite->request->seed);
    struct table table = {.alignment = "llrrl"};
    TABLE_ROW(&table, "case", "sizes", "error", "limit", "result");
    for (const struct suite_case *item = suite->cases; item < suite->cases + suite->count; item++)
        TABLE_ROW(&table, item->name, case_sizes(item), format_error(item->verdict.error),
                  format_error(item->workload.tolerance), item->verdict.failure ? "FAILED" : "ok");
    table_print(&table);
    putchar('\n');
    suite_print_failures(suite);
    printf("%zu of %zu passed.\n", suite->count - suite->failure_count, suite->count);
    if (skipped)
        printf("The device has no f64, so %zu more did not run.\n", skipped);
    if (is_cpu)
        puts("The CPU device was compared with itself. That checks its SIMD tier, its threads\n"
             "and its memory accesses, but a mistake that both runs share would pass.\n"
             "To check an OpenCL device, add --device opencl.");
}

void write_check_results(const struct suite *suite, size_t skipped)
{
    suite_write_summary(suite);
    json_integer("skipped", skipped);
    json_array("cases");
    for (size_t i = 0; i < suite->count; i++) {
        case_begin_object(&suite->cases[i]);
        json_end();
    }
    json_end();
}

size_t run_check_cases(struct suite *suite)
{
    const size_t skipped = skip_f64_if_lacking(suite);
    suite_run(suite, false);
    return skipped;
}

enum exit_code run_check(const struct request *request)
{
    struct suite suite = {.request = request};
    add_check_cases(&suite);
    require_matches(&suite, 1);
    if (request->list)
        return suite_list(&suite);
    suite_open(&suite);
    const size_t skipped = run_check_cases(&suite);
    if (request->json) {
        begin_json_report(request, &suite.target, NULL);
        write_check_results(&suite, skipped);
        json_end();
    } else {
        print_results(&suite, skipped);
    }
    return suite_close(&suite);
}
