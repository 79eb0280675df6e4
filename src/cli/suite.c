#include "cli/suite.h"

#include "base/os/files.h"
#include "base/typed_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

const char *case_name(const char *op, clatch_dtype dtype, const char *variant)
{
    return text_format("%s.%s.%s", op, clatch_dtype_name(dtype), variant);
}

static bool has_all_words(const char *name, const char *pattern)
{
    bool found = true;
    for (char *wanted = text_copy(pattern); wanted && found;) {
        const char *word = text_trim(cut_word(&wanted, '.'));
        found = false;
        for (char *rest = text_copy(name); rest && !found;)
            found = name_matches(cut_word(&rest, '.'), word);
    }
    return found;
}

struct suite_case *suite_add(struct suite *suite, const char *name, struct workload workload)
{
    const struct request *request = suite->request;
    bool picked = !request->pattern_count;
    for (size_t p = 0; p < request->pattern_count; p++)
        picked |= has_all_words(name, request->patterns[p]);
    suite->cases = resize_array(suite->cases, suite->count + 1, sizeof *suite->cases);
    suite->cases[suite->count] =
        (struct suite_case){.name = name, .workload = workload, .picked = picked};
    return &suite->cases[suite->count++];
}

void require_matches(const struct suite *suites, size_t count)
{
    const struct request *request = suites->request;
    for (size_t p = 0; p < request->pattern_count; p++) {
        bool found = false;
        for (const struct suite *suite = suites; suite < suites + count; suite++)
            for (size_t i = 0; i < suite->count; i++)
                found |= has_all_words(suite->cases[i].name, request->patterns[p]);
        if (!found) {
            print_line(stderr, "clatch: no case matches '%s'", request->patterns[p]);
            print_line(stderr, "'clatch %s --list' names the cases; --device chooses a device.",
                       count > 1 ? "check" : request->command);
            finish(CODE_USAGE);
        }
    }
}

enum exit_code suite_list(struct suite *suite)
{
    const bool as_json = suite->request->json;
    if (as_json) {
        begin_json_report(suite->request, &suite->target, NULL);
        json_array("cases");
    }
    for (const struct suite_case *item = suite->cases; item < suite->cases + suite->count; item++) {
        if (item->picked && as_json) {
            json_object(NULL);
            json_string("name", item->name);
            json_end();
        } else if (item->picked) {
            puts(item->name);
        }
    }
    if (as_json) {
        json_end();
        json_end();
    }
    return suite_close(suite);
}

void suite_open(struct suite *suite)
{
    suite->target = target_open_strictly(suite->request);
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = "cpu";
    /* Judging itself, the CPU device can at least show that SIMD and threads change nothing. */
    if (target_is_cpu(&suite->target)) {
        options.tier = "portable";
        options.cpu_threads = 1;
    }
    const clatch_status status = target_open(&suite->reference, &options);
    if (status != CLATCH_OK) {
        const char *error = open_error();
        suite_close(suite);
        give_up(suite->request, status, error);
    }
}

enum exit_code suite_close(struct suite *suite)
{
    target_close(&suite->reference);
    target_close(&suite->target);
    free(suite->cases);
    return suite->failure_count ? CODE_CASE_FAILED : CODE_OK;
}

static void run_case(const struct suite *suite, struct suite_case *item, bool timed)
{
    const uint32_t seed = suite->request->seed;
    const size_t copies = timed && item->bound != BOUND_LAUNCH
                              ? copies_past_cache(&item->workload, suite->target.device)
                              : 1;
    struct job *jobs = resize_array(NULL, copies, sizeof *jobs);
    if (jobs_create(jobs, copies, &item->workload, suite->target.stream, seed) != CLATCH_OK ||
        (timed ? time_jobs(jobs, copies, &item->timing) : job_run(jobs)) != CLATCH_OK ||
        judge_job(jobs, suite->reference.stream, seed, timed, &item->verdict) != CLATCH_OK)
        item->verdict = (struct verdict){NAN, text_copy(clatch_last_error())};
    /* The speed of a wrong answer is nothing to report. */
    if (item->verdict.failure)
        item->timing = (struct timing){NAN, NAN, NAN, 0, 0, 0};
    jobs_release(jobs, copies);
    free(jobs);
    if (timed) {
        clatch_device_trim(suite->target.device);
        clatch_device_trim(suite->reference.device);
    }
}

void suite_run(struct suite *suite, bool timed)
{
    size_t kept = 0;
    for (size_t i = 0; i < suite->count; i++)
        if (suite->cases[i].picked)
            suite->cases[kept++] = suite->cases[i];
    suite->count = kept;
    for (size_t i = 0; i < suite->count; i++) {
        progress_show(i, suite->count, suite->cases[i].name);
        run_case(suite, &suite->cases[i], timed);
        suite->failure_count += suite->cases[i].verdict.failure != NULL;
    }
    progress_clear();
}

const char *case_sizes(const struct suite_case *item)
{
    const char *text = "";
    for (size_t i = 0; i < OPERAND_MAX_RANK && item->workload.sizes[i]; i++)
        text = text_format("%s%s%" PRId64, text, i ? "x" : "", item->workload.sizes[i]);
    return text;
}

void case_begin_object(const struct suite_case *item)
{
    json_object(NULL);
    json_string("name", item->name);
    json_array("sizes");
    for (size_t i = 0; i < OPERAND_MAX_RANK && item->workload.sizes[i]; i++)
        json_integer(NULL, (uint64_t)item->workload.sizes[i]);
    json_end();
    json_bool("passed", !item->verdict.failure);
    json_message("failure", item->verdict.failure);
    json_number("max_error", item->verdict.error);
    json_number("tolerance", item->workload.tolerance);
}

void suite_print_failures(const struct suite *suite)
{
    for (const struct suite_case *item = suite->cases; item < suite->cases + suite->count; item++)
        if (item->verdict.failure)
            print_line(stdout, "FAILED %s: %s", item->name, item->verdict.failure);
}

void suite_write_summary(const struct suite *suite)
{
    json_string("reference", target_is_cpu(&suite->target) ? "self" : "cpu");
    json_integer("seed", suite->request->seed);
    json_integer("passed", suite->count - suite->failure_count);
    json_integer("failed", suite->failure_count);
}
