/* clatch tune: follows the device's search and reports its winners. */
#include "base/os/process.h"
#include "cli/progress.h"
#include "cli/table.h"
#include "cli/target.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A winner, or a candidate that was rejected. */
struct finding {
    char *problem;
    char *candidate;
    char *rejection;
    double seconds;
    double default_seconds;
};

struct search {
    const struct request *request;
    struct finding *findings;
    size_t finding_count;
    size_t winner_count;
    uint32_t candidate_count;
    bool stopped;
};

static atomic_bool interrupted;

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = true;
}

static void keep_finding(struct search *search, const clatch_tune_report *report)
{
    search->findings =
        resize_array(search->findings, search->finding_count + 1, sizeof *search->findings);
    search->findings[search->finding_count++] =
        (struct finding){text_copy(report->problem), text_copy(report->candidate),
                         text_copy(report->rejection), report->seconds, report->default_seconds};
    search->winner_count += !report->rejection;
}

static int follow_search(void *user_data, const clatch_tune_report *report)
{
    struct search *search = user_data;
    search->candidate_count = report->done;
    if (report->is_winner || report->rejection)
        keep_finding(search, report);
    if (report->rejection && !search->request->json) {
        progress_clear();
        print_line(stdout, "Rejected:  %s, %s: %s", report->problem, report->candidate,
                   report->rejection);
        fflush(stdout);
    }
    char *activity = text_format("%s, %s", report->problem, report->candidate);
    progress_show(report->done, report->total, activity);
    free(activity);
    search->stopped = interrupted;
    return search->stopped;
}

static void print_winners(const struct search *search)
{
    struct table table = table_with_titles(
        "llrrr", (const char *[]){"problem", "winner", "time", "default", "speed-up"});
    for (size_t i = 0; i < search->finding_count; i++) {
        const struct finding *finding = &search->findings[i];
        if (finding->rejection)
            continue;
        table_add(&table, "%s", finding->problem);
        table_add(&table, "%s", finding->candidate);
        table_add(&table, "%s", format_seconds(finding->seconds).text);
        if (finding->default_seconds > 0) {
            table_add(&table, "%s", format_seconds(finding->default_seconds).text);
            table_add(&table, "%.2f x", finding->default_seconds / finding->seconds);
        } else {
            table_add(&table, "-");
            table_add(&table, "-");
        }
    }
    table_print(&table);
    putchar('\n');
}

static void print_search(const struct search *search, const char *error)
{
    putchar('\n');
    if (search->winner_count > 0)
        print_winners(search);
    if (error)
        return;
    if (search->stopped)
        printf("Interrupted. ");
    if (search->candidate_count == 0)
        puts("This device has nothing to tune.");
    else
        printf("Candidates tried: %u. Rejected: %zu. Winners stored: %zu.\n",
               search->candidate_count, search->finding_count - search->winner_count,
               search->winner_count);
}

static void write_findings(struct json *json, const struct search *search, bool rejected)
{
    json_begin_array(json, rejected ? "rejected" : "winners");
    for (size_t i = 0; i < search->finding_count; i++) {
        const struct finding *finding = &search->findings[i];
        if ((finding->rejection != NULL) != rejected)
            continue;
        json_begin_object(json, NULL);
        json_string(json, "problem", finding->problem);
        json_string(json, "candidate", finding->candidate);
        if (rejected) {
            json_string(json, "reason", finding->rejection);
        } else {
            json_number(json, "seconds", finding->seconds);
            json_number(json, "default_seconds", finding->default_seconds);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_search(const struct search *search, const struct target *target,
                         const char *error)
{
    struct json json = begin_json_report(search->request, target, error);
    json_bool(&json, "interrupted", search->stopped);
    json_integer(&json, "candidates", search->candidate_count);
    write_findings(&json, search, false);
    write_findings(&json, search, true);
    json_end_object(&json);
}

static void free_search(struct search *search)
{
    for (size_t i = 0; i < search->finding_count; i++) {
        free(search->findings[i].problem);
        free(search->findings[i].candidate);
        free(search->findings[i].rejection);
    }
    free(search->findings);
}

enum exit_code run_tune(const struct request *request)
{
    struct target target;
    const enum exit_code code = target_open_strictly(&target, request);
    if (code != CODE_OK)
        return code;
    /* The handler serves once, so that a second Ctrl-C ends a candidate that hangs. */
    call_on_first_interrupt(note_interrupt);
    if (!request->json)
        target_print(&target);
    fflush(stdout);

    struct search search = {.request = request};
    progress_show(0, 0, "building the first candidate");
    const clatch_status status = clatch_device_tune(target.device, follow_search, &search);
    char *error = status == CLATCH_OK ? NULL : text_copy(clatch_last_error());
    progress_clear();
    if (request->json)
        write_search(&search, &target, error);
    else
        print_search(&search, error);
    fflush(stdout);
    if (error)
        print_line(stderr, "clatch: %s", error);
    free(error);
    free_search(&search);
    target_close(&target);
    if (status != CLATCH_OK)
        return CODE_ERROR;
    return search.stopped ? CODE_INTERRUPTED : CODE_OK;
}
