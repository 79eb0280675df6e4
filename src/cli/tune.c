/* clatch tune: follows the device's search and reports its winners. */
#include "base/os/process.h"
#include "cli/target.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

struct search {
    const struct request *request;
    /* The winners, and the candidates that were rejected. */
    clatch_tune_report *findings;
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
        (clatch_tune_report){.problem = text_copy(report->problem),
                             .candidate = text_copy(report->candidate),
                             .rejection = text_copy(report->rejection),
                             .seconds = report->seconds,
                             .default_seconds = report->default_seconds};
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
    progress_show(report->done, report->total,
                  text_format("%s, %s", report->problem, report->candidate));
    search->stopped = interrupted;
    return search->stopped;
}

static void print_winners(const struct search *search)
{
    struct table table = {.alignment = "llrrr"};
    TABLE_ROW(&table, "problem", "winner", "time", "default", "speed-up");
    for (size_t i = 0; i < search->finding_count; i++) {
        const clatch_tune_report *finding = &search->findings[i];
        const double former = finding->default_seconds;
        if (!finding->rejection)
            TABLE_ROW(&table, finding->problem, finding->candidate,
                      format_seconds(finding->seconds), former > 0 ? format_seconds(former) : "-",
                      former > 0 ? text_format("%.2f x", former / finding->seconds) : "-");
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

static void write_findings(const struct search *search, bool rejected)
{
    json_array(rejected ? "rejected" : "winners");
    for (size_t i = 0; i < search->finding_count; i++) {
        const clatch_tune_report *finding = &search->findings[i];
        if ((finding->rejection != NULL) != rejected)
            continue;
        json_object(NULL);
        json_string("problem", finding->problem);
        json_string("candidate", finding->candidate);
        if (rejected) {
            json_string("reason", finding->rejection);
        } else {
            json_number("seconds", finding->seconds);
            json_number("default_seconds", finding->default_seconds);
        }
        json_end();
    }
    json_end();
}

static void write_search(const struct search *search, const struct target *target,
                         const char *error)
{
    begin_json_report(search->request, target, error);
    json_bool("interrupted", search->stopped);
    json_integer("candidates", search->candidate_count);
    write_findings(search, false);
    write_findings(search, true);
    json_end();
}

enum exit_code run_tune(const struct request *request)
{
    struct target target = target_open_strictly(request);
    /* The handler serves once, so that a second Ctrl-C ends a candidate that hangs. */
    call_on_first_interrupt(note_interrupt);
    if (!request->json)
        target_print(&target);
    fflush(stdout);

    struct search search = {.request = request};
    progress_show(0, 0, "building the first candidate");
    const clatch_status status = clatch_device_tune(target.device, follow_search, &search);
    const char *error = status == CLATCH_OK ? NULL : text_copy(clatch_last_error());
    progress_clear();
    if (request->json)
        write_search(&search, &target, error);
    else
        print_search(&search, error);
    fflush(stdout);
    if (error)
        print_line(stderr, "clatch: %s", error);
    free(search.findings);
    target_close(&target);
    if (status != CLATCH_OK)
        return CODE_ERROR;
    return search.stopped ? CODE_INTERRUPTED : CODE_OK;
}
