/* clatch bench: the speed of ops, beside the ceilings measured in the same run. */
#include "cli/progress.h"
#include "cli/suite.h"

#include <math.h>
#include <stdlib.h>

static const struct {
    const char *name;
    const char *meaning;
} ceilings[BOUND_COUNT] = {
    [BOUND_MEMORY] = {"copy", "a large copy on the device, reads plus writes"},
    [BOUND_F32] = {"gemm.f32", "the best large f32 GEMM here, not the hardware's peak"},
    [BOUND_F16] = {"gemm.f16", "the best large f16 GEMM here, not the hardware's peak"},
    [BOUND_BF16] = {"gemm.bf16", "the best large bf16 GEMM here, not the hardware's peak"},
};

static enum bench_size size_for_device(const clatch_device *device)
{
    const clatch_device_info *info = clatch_device_get_info(device);
    const uint64_t gibibyte = 1u << 30;
    if (info->memory_bytes < gibibyte || info->max_allocation_bytes < gibibyte / 4)
        return SIZE_SMALL;
    if (info->type == CLATCH_DEVICE_CPU)
        return info->compute_units >= 32 ? SIZE_MEDIUM : SIZE_SMALL;
    const bool big = info->type == CLATCH_DEVICE_DISCRETE_GPU && info->memory_bytes > 3 * gibibyte;
    return big ? SIZE_LARGE : SIZE_MEDIUM;
}

static void pick_ceilings(struct suite *suite)
{
    bool needed[BOUND_COUNT] = {0};
    for (size_t i = 0; i < suite->count; i++)
        needed[suite->cases[i].bound] |= suite->cases[i].picked;
    for (size_t i = 0; i < suite->count; i++)
        suite->cases[i].picked |= suite->cases[i].sets_ceiling && needed[suite->cases[i].bound];
}

static void bench_case(struct suite_case *item, const struct target *target,
                       const struct target *reference, uint32_t seed)
{
    const size_t copies =
        item->bound == BOUND_LAUNCH ? 1 : copies_past_cache(&item->workload, target->device);
    struct job *jobs = resize_array(NULL, copies, sizeof *jobs);
    if (jobs_create(jobs, copies, &item->workload, target->stream, seed) == CLATCH_OK &&
        time_jobs(jobs, copies, &item->timing) == CLATCH_OK)
        item->verdict = verdict_of_job(jobs, reference, seed, true);
    else
        item->verdict = verdict_of_last_error();
    /* The speed of a wrong answer is nothing to report. */
    if (item->verdict.failure)
        item->timing = (struct timing){NAN, NAN, NAN, 0, 0, 0};
    jobs_release(jobs, copies);
    free(jobs);
    clatch_device_trim(target->device);
    clatch_device_trim(reference->device);
}

/* Bytes or operations a second, whichever bounds the case. */
static double rate_of(const struct suite_case *item)
{
    const bool arithmetic = item->bound != BOUND_MEMORY && item->bound != BOUND_LAUNCH;
    return (arithmetic ? item->workload.flops : workload_bytes(&item->workload)) /
           item->timing.seconds;
}

static const char *unit_of(enum bound bound)
{
    return bound == BOUND_MEMORY ? "B/s" : "FLOP/s";
}

/* NaN if the bound has none, or if its cases did not run or failed. */
static double ceiling_of(const struct suite *suite, enum bound bound)
{
    double ceiling = NAN;
    for (size_t i = 0; i < suite->count; i++)
        if (suite->cases[i].sets_ceiling && suite->cases[i].bound == bound)
            ceiling = fmax(ceiling, rate_of(&suite->cases[i]));
    return ceiling;
}

static void add_row(struct table *table, const struct suite *suite, const struct suite_case *item)
{
    const double share = rate_of(item) / ceiling_of(suite, item->bound);
    const bool failed = item->verdict.failure != NULL;
    const bool has_rate = !failed && item->bound != BOUND_LAUNCH;
    case_begin_row(table, item);
    table_add(table, "%s", failed ? "FAILED" : format_seconds(item->timing.seconds).text);
    table_add(table, "%s", has_rate ? format_rate(rate_of(item), unit_of(item->bound)).text : "");
    if (isnan(share))
        table_add(table, "%s", "");
    else
        table_add(table, "%.0f%%", 100 * share);
    table_add(table, "%s", isnan(share) ? "" : ceilings[item->bound].name);
}

static void print_results(const struct suite *suite, const struct target *target,
                          enum bench_size size)
{
    target_print(target);
    printf("Size:      %s\n\n", bench_size_name(size));
    struct table table = table_with_titles(
        "llrrrl", (const char *[]){"case", "sizes", "time", "speed", "share", "of"});
    for (size_t i = 0; i < suite->count; i++)
        add_row(&table, suite, &suite->cases[i]);
    table_print(&table);
    putchar('\n');
    table = (struct table){.alignment = "lrl"};
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        if (isnan(ceiling_of(suite, bound)))
            continue;
        table_add(&table, "%s", ceilings[bound].name);
        table_add(&table, "%s", format_rate(ceiling_of(suite, bound), unit_of(bound)).text);
        table_add(&table, "%s", ceilings[bound].meaning);
    }
    table_print(&table);
    suite_print_failures(suite);
}

static void write_case(struct json *json, const struct suite *suite, const struct suite_case *item)
{
    const struct timing *timing = &item->timing;
    case_begin_object(json, item);
    json_number(json, "seconds", timing->seconds);
    json_number(json, "fastest_seconds", timing->fastest_seconds);
    json_number(json, "slowest_seconds", timing->slowest_seconds);
    json_integer(json, "rounds", timing->rounds);
    json_integer(json, "calls_per_round", timing->calls_per_round);
    json_integer(json, "copies", timing->copies);
    json_number(json, "bytes_per_second", workload_bytes(&item->workload) / timing->seconds);
    json_number(json, "flops_per_second",
                item->workload.flops > 0 ? item->workload.flops / timing->seconds : NAN);
    json_string(json, "ceiling", ceilings[item->bound].name);
    json_number(json, "share_of_ceiling", rate_of(item) / ceiling_of(suite, item->bound));
    json_end_object(json);
}

static void write_results(const struct suite *suite, const struct request *request,
                          const struct target *target, enum bench_size size)
{
    struct json json = begin_json_report(request, target, NULL);
    json_string(&json, "size", bench_size_name(size));
    suite_write_summary(&json, suite, request, target);
    json_begin_array(&json, "ceilings");
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        if (isnan(ceiling_of(suite, bound)))
            continue;
        json_begin_object(&json, NULL);
        json_string(&json, "name", ceilings[bound].name);
        json_number(&json, "value", ceiling_of(suite, bound));
        json_string(&json, "unit", unit_of(bound));
        json_end_object(&json);
    }
    json_end_array(&json);
    json_begin_array(&json, "cases");
    for (size_t i = 0; i < suite->count; i++)
        write_case(&json, suite, &suite->cases[i]);
    json_end_array(&json);
    json_end_object(&json);
}

static void bench_cases(struct suite *suite, const struct request *request,
                        const struct target *target, const struct target *reference)
{
    /* The names were known before the device was, but the sizes were not. */
    const enum bench_size size =
        request->size == SIZE_AUTO ? size_for_device(target->device) : request->size;
    suite_free(suite);
    *suite = bench_suite(size);
    suite_pick(suite, request);
    pick_ceilings(suite);
    suite_drop_unpicked(suite);
    for (size_t i = 0; i < suite->count; i++) {
        progress_show(i, suite->count, suite->cases[i].name);
        bench_case(&suite->cases[i], target, reference, request->seed);
    }
    progress_clear();
    if (request->json)
        write_results(suite, request, target, size);
    else
        print_results(suite, target, size);
}

enum exit_code run_bench(const struct request *request)
{
    return suite_run(bench_suite(request->size), request, bench_cases);
}
