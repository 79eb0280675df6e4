/* clatch bench: the speed of ops, beside the ceilings measured in the same run. */
#include "cli/suite.h"

#include <math.h>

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
    TABLE_ROW(table, item->name, case_sizes(item),
              failed ? "FAILED" : format_seconds(item->timing.seconds),
              has_rate ? format_rate(rate_of(item), unit_of(item->bound)) : "",
              isnan(share) ? "" : text_format("%.0f%%", 100 * share),
              isnan(share) ? "" : ceilings[item->bound].name);
}

static void print_results(const struct suite *suite, enum bench_size size)
{
    target_print(&suite->target);
    printf("Size:      %s\n\n", bench_size_name(size));
    struct table table = {.alignment = "llrrrl"};
    TABLE_ROW(&table, "case", "sizes", "time", "speed", "share", "of");
    for (size_t i = 0; i < suite->count; i++)
        add_row(&table, suite, &suite->cases[i]);
    table_print(&table);
    putchar('\n');
    table = (struct table){.alignment = "lrl"};
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
        if (!isnan(ceiling_of(suite, bound)))
            TABLE_ROW(&table, ceilings[bound].name,
                      format_rate(ceiling_of(suite, bound), unit_of(bound)),
                      ceilings[bound].meaning);
    table_print(&table);
    suite_print_failures(suite);
}

static void write_case(const struct suite *suite, const struct suite_case *item)
{
    const struct timing *timing = &item->timing;
    case_begin_object(item);
    json_number("seconds", timing->seconds);
    json_number("fastest_seconds", timing->fastest_seconds);
    json_number("slowest_seconds", timing->slowest_seconds);
    json_integer("rounds", timing->rounds);
    json_integer("calls_per_round", timing->calls_per_round);
    json_integer("copies", timing->copies);
    json_number("bytes_per_second", workload_bytes(&item->workload) / timing->seconds);
    json_number("flops_per_second",
                item->workload.flops > 0 ? item->workload.flops / timing->seconds : NAN);
    json_string("ceiling", ceilings[item->bound].name);
    json_number("share_of_ceiling", rate_of(item) / ceiling_of(suite, item->bound));
    json_end();
}

void write_bench_results(const struct suite *suite, enum bench_size size)
{
    json_string("size", bench_size_name(size));
    suite_write_summary(suite);
    json_array("ceilings");
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        if (isnan(ceiling_of(suite, bound)))
            continue;
        json_object(NULL);
        json_string("name", ceilings[bound].name);
        json_number("value", ceiling_of(suite, bound));
        json_string("unit", unit_of(bound));
        json_end();
    }
    json_end();
    json_array("cases");
    for (size_t i = 0; i < suite->count; i++)
        write_case(suite, &suite->cases[i]);
    json_end();
}

enum bench_size run_bench_cases(struct suite *suite)
{
    /* The names were known before the device was, but the sizes were not. */
    const enum bench_size asked = suite->request->size;
    const enum bench_size size = asked == SIZE_AUTO ? size_for_device(suite->target.device) : asked;
    suite->count = 0;
    add_bench_cases(suite, size);
    pick_ceilings(suite);
    suite_run(suite, true);
    return size;
}

enum exit_code run_bench(const struct request *request)
{
    struct suite suite = {.request = request};
    add_bench_cases(&suite, request->size);
    require_matches(&suite, 1);
    if (request->list)
        return suite_list(&suite);
    suite_open(&suite);
    const enum bench_size size = run_bench_cases(&suite);
    if (request->json) {
        begin_json_report(request, &suite.target, NULL);
        write_bench_results(&suite, size);
        json_end();
    } else {
        print_results(&suite, size);
    }
    return suite_close(&suite);
}
