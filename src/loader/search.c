/* The order of the search, and its verdict. */
#include "base/options.h"
#include "base/os/drivers.h"
#include "base/os/environment.h"
#include "base/os/host_state.h"
#include "base/os/libraries.h"
#include "base/os/threads.h"
#include "base/typed_text.h"
#include "loader/candidates.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_PROBE_SECONDS = 10,
    MAX_PROBE_SECONDS = 3600,
};

/* Some drivers break when two threads make their first calls at once. */
static struct mutex search_lock;

/* A library's symbols are bound by whoever opens it first. The findings are dropped, so that the
 * platforms keep the system loader's order. */
static void open_drivers_before_system_loader(clatch_loader *loader, bool is_loader_named)
{
    clatch_loader *rehearsal = calloc(1, sizeof *rehearsal);
    if (rehearsal && is_loader_named && !candidate_at(loader, 0)->objection)
        registry_list(rehearsal);
    const struct candidate *candidate;
    for (size_t i = 0;
         rehearsal && (candidate = candidate_at(is_loader_named ? rehearsal : loader, i)); i++)
        if (candidate->role == LIBRARY_REGISTERED_DRIVER)
            library_examine(rehearsal, candidate);
    loader->out_of_memory |= !rehearsal || rehearsal->out_of_memory;
    clatch_loader_release(rehearsal);
}

static void open_candidates(clatch_loader *loader, const char *named_library)
{
    if ((!named_library || strstr(named_library, "libOpenCL.so")) && library_must_be_kept_apart())
        open_drivers_before_system_loader(loader, named_library != NULL);
    const struct candidate *candidate;
    for (size_t i = 0; (candidate = candidate_at(loader, i)); i++)
        if (candidate->role != LIBRARY_SYSTEM_LOADER || !loader->has_library)
            library_examine(loader, candidate);
}

static const char *advice(clatch_loader *loader, const char *named_library)
{
    if (named_library)
        return "Only the library named by CLATCH_OPENCL_LIBRARY or the host's options was tried: "
               "correct that name, or leave it out to search.";
    if (registry_selection())
        return findings_format(loader,
                               "OCL_ICD_VENDORS is \"%s\", which hides all other drivers: "
                               "correct it or unset it.",
                               registry_selection());
    if (loader->seen_platforms.count > 0)
        return "Check that the GPU is visible to this user or container, and that its driver is "
               "current.";
    if (loader->faults)
        return "Repair or reinstall the OpenCL driver, and check that the GPU is visible to this "
               "user or container.";
    return driver_places.advice;
}

static const char *explain(clatch_loader *loader, const char *named_library)
{
    const char *missing = "OpenCL library";
    if (loader->seen_platforms.count > 0)
        missing = "usable OpenCL device";
    else if (loader->has_library)
        missing = "OpenCL platform";
    const char *faults = loader->faults ? findings_format(loader, " (%s)", loader->faults) : "";
    return findings_format(loader, "No %s was found%s. %s", missing, faults,
                           advice(loader, named_library));
}

/* NULL if neither the options nor the environment name one. */
static const char *named_library(clatch_loader *loader, const clatch_loader_options *options)
{
    char *name;
    if (environment_path(options->library, "CLATCH_OPENCL_LIBRARY", &name) != CLATCH_OK)
        loader->out_of_memory = true;
    return name ? findings_keep(loader, name) : NULL;
}

/* Replaces 0 by what the environment says. */
static clatch_status settle_probe_seconds(int64_t *seconds)
{
    if (*seconds > MAX_PROBE_SECONDS)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "probe_seconds is %" PRId64 ", and the limit is %d", *seconds,
                    MAX_PROBE_SECONDS);
    if (*seconds)
        return CLATCH_OK;
    bool is_on = true;
    TRY(typed_switch("CLATCH_PROBE", &is_on));
    const struct typed_text text = typed_option(NULL, "CLATCH_PROBE_SECONDS");
    char *end = (char *)text.start;
    const long given = text.length ? strtol(text.start, &end, 10) : DEFAULT_PROBE_SECONDS;
    if (end != text.start + text.length || given < 1 || given > MAX_PROBE_SECONDS)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "CLATCH_PROBE_SECONDS is \"%.*s\"; use a whole number from 1 to %d",
                    (int)text.length, text.start, MAX_PROBE_SECONDS);
    *seconds = is_on ? given : -1;
    return CLATCH_OK;
}

static void search(clatch_loader *loader, const clatch_loader_options *options)
{
    const char *library = named_library(loader, options);
    candidates_list(loader, library);
    loader->allows_helpers = options->probe_seconds > 0;
    if (loader->allows_helpers && !loader->out_of_memory)
        probe_candidates(loader, options);
    LOCK_SCOPE(&search_lock);
    struct host_state *host = host_state_save();
    loader->out_of_memory |= !host;
    if (!loader->out_of_memory)
        open_candidates(loader, library);
    host_state_restore(host);
    if (loader->platforms.count == 0)
        loader->reason = explain(loader, library);
}

clatch_status clatch_loader_create(const clatch_loader_options *options, clatch_loader **loader)
{
    if (!loader)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "clatch_loader_create: loader is NULL");
    clatch_loader_options settings = CLATCH_LOADER_OPTIONS_INIT;
    TRY(options_read(&settings, sizeof settings, options));
    TRY(settle_probe_seconds(&settings.probe_seconds));
    clatch_loader *result = calloc(1, sizeof *result);
    REQUIRE_MEMORY(result);
    search(result, &settings);
    if (result->out_of_memory) {
        clatch_loader_release(result);
        return FAIL_NO_HOST_MEMORY();
    }
    *loader = result;
    return CLATCH_OK;
}
