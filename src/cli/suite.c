#include "cli/suite.h"

#include "base/os/files.h"
#include "base/typed_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct suite_case *suite_add(struct suite *suite, const char *op, clatch_dtype dtype,
                             const char *variant, struct workload workload)
{
    suite->cases = resize_array(suite->cases, suite->count + 1, sizeof *suite->cases);
    struct suite_case *item = &suite->cases[suite->count++];
    *item = (struct suite_case){
        .name = text_format("%s.%s.%s", op, clatch_dtype_name(dtype), variant),
        .workload = workload,
    };
    return item;
}

static bool has_word(const char *name, const char *word)
{
    char *words = text_copy(name), *rest = words;
    bool found = false;
    while (rest && !found)
        found = name_matches(cut_word(&rest, '.'), word);
    free(words);
    return found;
}

static bool has_all_words(const char *name, const char *pattern)
{
    char *words = text_copy(pattern), *rest = words;
    bool found = true;
    while (rest && found)
        found = has_word(name, text_trim(cut_word(&rest, '.')));
    free(words);
    return found;
}

bool suite_pick(struct suite *suite, const struct request *request)
{
    for (size_t i = 0; i < suite->count; i++)
        suite->cases[i].picked = request->pattern_count == 0;
    for (size_t p = 0; p < request->pattern_count; p++) {
        bool found = false;
        for (size_t i = 0; i < suite->count; i++)
            if (has_all_words(suite->cases[i].name, request->patterns[p]))
                found = suite->cases[i].picked = true;
        if (!found) {
            print_line(stderr, "clatch: no case matches '%s'", request->patterns[p]);
            print_line(stderr, "'clatch %s --list' names the cases; --device chooses a device.",
                       request->command);
            return false;
        }
    }
    return true;
}

static void free_case(struct suite_case *item)
{
    free(item->name);
    free(item->verdict.failure);
}

void suite_drop_unpicked(struct suite *suite)
{
    size_t kept = 0;
    for (size_t i = 0; i < suite->count; i++) {
        if (suite->cases[i].picked)
            suite->cases[kept++] = suite->cases[i];
        else
            free_case(&suite->cases[i]);
    }
    suite->count = kept;
}

static void list_cases(const struct suite *suite, const struct request *request)
{
    if (!request->json) {
        for (size_t i = 0; i < suite->count; i++)
            puts(suite->cases[i].name);
        return;
    }
    struct json json = begin_json_report(request, &(struct target){0}, NULL);
    json_begin_array(&json, "cases");
    for (size_t i = 0; i < suite->count; i++) {
        json_begin_object(&json, NULL);
        json_string(&json, "name", suite->cases[i].name);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

void case_begin_row(struct table *table, const struct suite_case *item)
{
    char text[OPERAND_MAX_RANK * sizeof "x9223372036854775807"] = "";
    const int64_t *sizes = item->workload.sizes;
    for (size_t i = 0, used = 0; i < OPERAND_MAX_RANK && sizes[i]; i++, used = strlen(text))
        snprintf(text + used, sizeof text - used, "%s%" PRId64, i ? "x" : "", sizes[i]);
    table_add(table, "%s", item->name);
    table_add(table, "%s", text);
}

void case_begin_object(struct json *json, const struct suite_case *item)
{
    json_begin_object(json, NULL);
    json_string(json, "name", item->name);
    json_begin_array(json, "sizes");
    for (size_t i = 0; i < OPERAND_MAX_RANK && item->workload.sizes[i]; i++)
        json_integer(json, NULL, (uint64_t)item->workload.sizes[i]);
    json_end_array(json);
    verdict_write(json, &item->verdict, &item->workload);
}

size_t suite_failure_count(const struct suite *suite)
{
    size_t count = 0;
    for (size_t i = 0; i < suite->count; i++)
        count += suite->cases[i].verdict.failure != NULL;
    return count;
}

void suite_print_failures(const struct suite *suite)
{
    for (const struct suite_case *item = suite->cases; item < suite->cases + suite->count; item++)
        if (item->verdict.failure)
            print_line(stdout, "FAILED %s: %s", item->name, item->verdict.failure);
}

void suite_write_summary(struct json *json, const struct suite *suite,
                         const struct request *request, const struct target *target)
{
    const size_t failures = suite_failure_count(suite);
    json_string(json, "reference", target_is_cpu(target) ? "self" : "cpu");
    json_integer(json, "seed", request->seed);
    json_integer(json, "passed", suite->count - failures);
    json_integer(json, "failed", failures);
}

static enum exit_code run_on_devices(struct suite *suite, const struct request *request,
                                     suite_runner *runner)
{
    struct target target, reference;
    enum exit_code code = target_open_strictly(&target, request);
    if (code != CODE_OK)
        return code;
    const clatch_status status = reference_open(&reference, &target);
    if (status == CLATCH_OK) {
        runner(suite, request, &target, &reference);
        code = suite_failure_count(suite) ? CODE_CASE_FAILED : CODE_OK;
    } else {
        code = report_failure(request, status);
    }
    target_close(&reference);
    target_close(&target);
    return code;
}

enum exit_code suite_run(struct suite suite, const struct request *request, suite_runner *runner)
{
    enum exit_code code = CODE_USAGE;
    if (suite_pick(&suite, request)) {
        suite_drop_unpicked(&suite);
        if (request->list)
            list_cases(&suite, request);
        code = request->list ? CODE_OK : run_on_devices(&suite, request, runner);
    }
    suite_free(&suite);
    return code;
}

void suite_free(struct suite *suite)
{
    for (size_t i = 0; i < suite->count; i++)
        free_case(&suite->cases[i]);
    free(suite->cases);
}
