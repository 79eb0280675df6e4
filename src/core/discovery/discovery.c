#include "core/discovery/discovery.h"

#include "base/os/host_state.h"
#include "base/os/libraries.h"
#include "core/context/device.h"

#include <clatch/loader.h>

/* The searches that are under way, or have found a driver. */
static _Atomic int64_t watch_count;

static void note_fork(void)
{
    opencl_lost_to_fork = watch_count > 0;
}

static clatch_status watch_for_fork(void)
{
    /* Threads that race here register the handler twice, which does no harm. */
    static atomic_bool is_registered;
    REQUIRE_MEMORY(is_registered || call_after_fork(note_fork));
    is_registered = true;
    watch_count++;
    return CLATCH_OK;
}

static clatch_status search_for_drivers(clatch_context *context)
{
    clatch_loader_options options = CLATCH_LOADER_OPTIONS_INIT;
    options.library = context->settings.opencl_library;
    options.cache_dir = context->settings.cache_dir;
    options.probe_seconds = context->settings.probe_seconds;
    const struct before_drivers before = division_handler_note();
    const clatch_status status = clatch_loader_create(&options, &context->loader);
    division_handler_set_aside(&before);
    if (status != CLATCH_OK)
        return FAIL(status, "%s", clatch_loader_last_error());
    for (size_t index = 0; index < clatch_loader_search_step_count(context->loader); index++) {
        const clatch_search_step *step = clatch_loader_search_step(context->loader, index);
        TRY(context_add_step(context, step->subject, step->outcome, step->succeeded));
    }
    return CLATCH_OK;
}

static clatch_status open_plugin(clatch_context *context, char *path)
{
    TRY(companion_find("clatch-opencl" LIBRARY_SUFFIX, path));
    void *plugin = library_open(path, false);
    const clatch_plugin_entry_fn entry =
        plugin ? (clatch_plugin_entry_fn)library_find(plugin, CLATCH_PLUGIN_ENTRY_NAME) : NULL;
    if (!entry)
        return FAIL(CLATCH_ERROR_IO, "%s", library_error());
    const char *reason = "it is from another version of Clatch";
    const clatch_backend *table = entry(CLATCH_PLUGIN_ABI_VERSION, &reason);
    if (!table || table->size < sizeof *table)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "%s", reason);
    return context_open_backend(context, table, &context->opencl);
}

static clatch_status use_plugin(clatch_context *context)
{
    char path[PATH_BYTES];
    const clatch_status status = open_plugin(context, path);
    if (status == CLATCH_OK)
        return context_add_step(context, path, "opened", true);
    /* A mistake in the options is the caller's to mend, and no reason to fall back. */
    if (status == CLATCH_ERROR_INVALID_ARGUMENT || context->lent)
        return status;
    TRY(context_add_step(context, path, error_message(), false));
    if (status != CLATCH_ERROR_NO_DEVICE)
        error_set("there is an OpenCL driver, but the plugin %s cannot be used: %s", path,
                  error_message());
    return context_do_without_opencl(context);
}

clatch_status discover_opencl(clatch_context *context)
{
    if (opencl_lost_to_fork) {
        error_set("this process was forked from one that used OpenCL, and drivers do not survive "
                  "that; fork before making a context, or exec in the child");
        return context_do_without_opencl(context);
    }
    /* From before the search, as another thread may fork while this one is inside a driver. */
    TRY(watch_for_fork());
    if (!context->lent)
        TRY(search_for_drivers(context));
    if (context->lent || clatch_loader_platform_count(context->loader))
        return use_plugin(context);
    watch_count--;
    error_set("%s", clatch_loader_reason(context->loader));
    return context_do_without_opencl(context);
}

void close_opencl(clatch_context *context)
{
    if (context->opencl.instance && !opencl_lost_to_fork)
        context->opencl.table->close(context->opencl.instance);
    clatch_loader_release(context->loader);
}
