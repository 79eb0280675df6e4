/* clatch report: a device's tiers, checks and timings in one file, for a bug report. */
#include "base/os/files.h"
#include "cli/suite.h"

#include <errno.h>
#include <string.h>

enum {
    CHECK,
    BENCH,
    SUITE_COUNT
};

static const char *cannot_write(const char *path)
{
    return text_format("cannot write %s: %s", path, strerror(errno));
}

static void run_into(FILE *file, struct suite *suites)
{
    const struct request *request = suites->request;
    json_share(file);
    begin_json_report(request, &suites->target, NULL);
    write_device("properties", suites->target.device);
    /* If the driver crashes, this much is left. */
    fflush(file);

    const size_t skipped = run_check_cases(&suites[CHECK]);
    json_object("check");
    write_check_results(&suites[CHECK], skipped);
    json_end();
    fflush(file);

    const enum bench_size size = run_bench_cases(&suites[BENCH]);
    json_object("bench");
    write_bench_results(&suites[BENCH], size);
    json_end();
    write_kernels_that_gave_way("gave_way_at_end", &suites->target);
    json_end();
    json_share(NULL);
}

static void print_summary(const struct suite *suites, const char *path, size_t count, size_t failed)
{
    if (suites->request->json) {
        begin_json_report(suites->request, &suites->target, NULL);
        json_string("file", path);
        json_integer("passed", count - failed);
        json_integer("failed", failed);
        json_end();
        return;
    }
    target_print(&suites->target);
    putchar('\n');
    for (int i = 0; i < SUITE_COUNT; i++)
        suite_print_failures(&suites[i]);
    print_line(stdout, "%zu of %zu cases passed. The report is in %s.", count - failed, count,
               path);
}

enum exit_code run_report(const struct request *request)
{
    const char *path = request->output ? request->output : "clatch-report.json";
    struct suite suites[SUITE_COUNT] = {{.request = request}, {.request = request}};
    struct suite *check = &suites[CHECK], *bench = &suites[BENCH];
    add_check_cases(check);
    add_bench_cases(bench, request->size);
    require_matches(suites, SUITE_COUNT);
    struct file_facts facts;
    if (file_examine(path, &facts))
        give_up(request, CLATCH_ERROR_INVALID_ARGUMENT,
                text_format("%s exists; remove it, or name another file with --output", path));

    suite_open(check);
    bench->target = check->target;
    bench->reference = check->reference;
    FILE *file = file_create(path);
    const char *error = file ? NULL : cannot_write(path);
    if (file) {
        run_into(file, suites);
        const bool has_failed = ferror(file);
        error = fclose(file) || has_failed ? cannot_write(path) : NULL;
    }
    const size_t failed = check->failure_count + bench->failure_count;
    if (!error)
        print_summary(suites, path, check->count + bench->count, failed);
    bench->target = bench->reference = (struct target){0};
    suite_close(bench);
    suite_close(check);
    if (error)
        give_up(request, CLATCH_ERROR_IO, error);
    return failed ? CODE_CASE_FAILED : CODE_OK;
}
