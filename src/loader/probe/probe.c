/* The libraries are tried together, since two that work alone may crash in one process. When one
 * does harm, the trial starts again without it. */
#include "base/numbers.h"
#include "base/os/clocks.h"
#include "base/os/environment.h"
#include "base/os/helper.h"
#include "base/os/libraries.h"
#include "base/typed_text.h"
#include "loader/probe/report.h"
#include "loader/probe/verdicts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_LIBRARY_ARGUMENT = 2,
    /* For starting the helper and hearing from it. */
    SLACK_NANOSECONDS = 1000000000,
};

struct probe {
    clatch_loader *loader;
    char helper[PATH_BYTES];
    int64_t deadline;
    char *marks, *report;
    /* Of the present trial. */
    const char **arguments;
    struct candidate **tried;
    size_t tried_count;
};

/* The system's loader comes last, so that the blame falls on the driver that it would open. */
static size_t choose_untried(struct probe *probe)
{
    probe->tried_count = 0;
    for (int wants_loader = 0; wants_loader <= 1; wants_loader++) {
        struct candidate *candidate;
        for (size_t i = 0; (candidate = candidate_at(probe->loader, i)); i++) {
            if (candidate->objection || probe->marks[i] == MARK_HARMLESS ||
                (candidate->role == LIBRARY_SYSTEM_LOADER) != wants_loader)
                continue;
            probe->arguments[FIRST_LIBRARY_ARGUMENT + probe->tried_count] = candidate->name;
            probe->tried[probe->tried_count++] = candidate;
        }
    }
    probe->arguments[FIRST_LIBRARY_ARGUMENT + probe->tried_count] = NULL;
    return probe->tried_count;
}

static void object_to(clatch_loader *loader, struct candidate *candidate, const char *objection)
{
    candidate->objection = objection;
    candidate->verdict = VERDICT_FAULT;
    if (candidate->role == LIBRARY_REGISTERED_DRIVER)
        candidates_avoid_system_loader(loader, "not opened, as it would open a harmful driver");
}

/* The channel's end is not waited for: a child that another thread forked may hold it open. */
static clatch_status read_report(const struct helper *helper, int64_t deadline, char *report)
{
    for (size_t size = 0, added; size < 3 || report[size - 1] || report[size - 2]; size += added)
        TRY(helper_receive(helper, report + size, MAX_REPORT_BYTES - size, &added, deadline));
    return CLATCH_OK;
}

/* A trial may take three quarters of the time that is left, so that a hang leaves time for the
 * other libraries. */
static clatch_status run_trial(struct probe *probe, bool *is_clean)
{
    const int64_t now = clock_nanoseconds();
    const int64_t allowed = max_i64(1000000, (probe->deadline - now) / 4 * 3);
    char milliseconds[24];
    snprintf(milliseconds, sizeof milliseconds, "%" PRId64, allowed / 1000000);
    probe->arguments[0] = probe->helper;
    probe->arguments[1] = milliseconds;
    struct helper helper;
    TRY(helper_start(&helper, probe->arguments, false));
    const clatch_status status =
        read_report(&helper, now + allowed + SLACK_NANOSECONDS, probe->report);
    helper_end(&helper);
    TRY(status);
    const size_t harmless_count = strtoul(probe->report, NULL, 10);
    *is_clean = harmless_count >= probe->tried_count;
    if (!*is_clean)
        object_to(probe->loader, probe->tried[harmless_count],
                  findings_format(probe->loader, "left out, because %s when tried in a helper",
                                  next_string(probe->report)));
    return CLATCH_OK;
}

/* A harmful library is tried again at each start, but without those known to be harmless. */
static clatch_status run_trials(struct probe *probe, const char *cache_dir)
{
    const size_t count = probe->loader->candidates.count;
    memset(probe->marks, MARK_UNKNOWN, count);
    verdicts_recall(probe->loader, cache_dir, probe->marks);
    while (choose_untried(probe)) {
        bool is_clean;
        TRY(companion_find(PROBE_NAME PROGRAM_SUFFIX, probe->helper));
        TRY(run_trial(probe, &is_clean));
        if (!is_clean)
            continue;
        if (strchr(probe->marks, MARK_HARMLESS)) {
            memset(probe->marks, MARK_UNKNOWN, count);
            continue;
        }
        for (size_t i = 0; i < count; i++)
            if (!candidate_at(probe->loader, i)->objection)
                probe->marks[i] = MARK_HARMLESS;
        verdicts_remember(probe->loader, cache_dir, probe->marks, next_string(probe->report));
    }
    return CLATCH_OK;
}

void probe_candidates(clatch_loader *loader, const clatch_loader_options *options)
{
    const size_t count = loader->candidates.count;
    struct probe probe = {
        .loader = loader,
        .deadline = clock_nanoseconds() + options->probe_seconds * INT64_C(1000000000),
        .marks = findings_keep(loader, calloc(count + 1, 1)),
        .report = malloc(MAX_REPORT_BYTES),
        .arguments =
            findings_keep(loader, calloc(FIRST_LIBRARY_ARGUMENT + count + 1, sizeof(char *))),
        .tried = findings_keep(loader, calloc(count + 1, sizeof(struct candidate *))),
    };
    char *cache_dir;
    clatch_status status = environment_cache_dir(options->cache_dir, &cache_dir);
    if (status == CLATCH_OK)
        status = probe.marks && probe.report && probe.arguments && probe.tried
                     ? run_trials(&probe, cache_dir)
                     : CLATCH_ERROR_OUT_OF_MEMORY;
    if (status == CLATCH_ERROR_OUT_OF_MEMORY)
        loader->out_of_memory = true;
    else if (status != CLATCH_OK)
        findings_note(
            loader, VERDICT_ABSENT, probe.helper,
            findings_format(loader, "drivers are opened untried, because %s", error_message()));
    free(probe.report);
    free(cache_dir);
}
