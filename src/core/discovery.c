#include "core/discovery.h"

#include "base/numbers.h"
#include "core/api.h"
#include "core/system.h"

#include <clatch/loader.h>

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define PLUGIN_NAME "clatch-opencl.so"

enum {
    PLUGIN_PATH_BYTES = PATH_MAX + sizeof "/clatch/" PLUGIN_NAME
};

static clatch_status search_for_drivers(clatch_context *context)
{
    clatch_loader_options options = CLATCH_LOADER_OPTIONS_INIT;
    options.library = context->settings.opencl_library;
    const clatch_status status = clatch_loader_open(&options, &context->loader);
    if (status != CLATCH_OK)
        return FAIL(status, "%s", clatch_loader_last_error());
    for (size_t index = 0; index < clatch_loader_attempt_count(context->loader); index++) {
        const clatch_loader_attempt_info *attempt = clatch_loader_attempt(context->loader, index);
        TRY(context_add_step(context, attempt->subject, attempt->outcome, attempt->succeeded));
    }
    return CLATCH_OK;
}

/* The plugin is in a folder of its own once installed, and beside the library in a build tree. */
static clatch_status find_plugin(char *path)
{
    static const char *const folders[] = {"/clatch", ""};
    for (size_t index = 0; index < COUNT_OF(folders) && library_folder()[0]; index++) {
        snprintf(path, PLUGIN_PATH_BYTES, "%s%s/" PLUGIN_NAME, library_folder(), folders[index]);
        if (access(path, F_OK) == 0)
            return CLATCH_OK;
    }
    snprintf(path, PLUGIN_PATH_BYTES, PLUGIN_NAME);
    return FAIL(CLATCH_ERROR_IO, "it is not in %s/clatch; install Clatch again", library_folder());
}

static clatch_status open_plugin(clatch_context *context, char *path)
{
    TRY(find_plugin(path));
    /* Never closed: a driver's threads may still call into it. */
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const clatch_plugin_entry_fn entry =
        plugin ? (clatch_plugin_entry_fn)dlsym(plugin, CLATCH_PLUGIN_ENTRY_NAME) : NULL;
    if (!entry)
        return FAIL(CLATCH_ERROR_IO, "%s", dlerror());
    const char *reason = "it is from another version of Clatch";
    const clatch_backend *table = entry(CLATCH_PLUGIN_ABI_VERSION, &reason);
    if (!table || table->size < sizeof *table)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "%s", reason);
    return context_open_backend(context, table, &context->opencl);
}

static clatch_status use_plugin(clatch_context *context)
{
    char path[PLUGIN_PATH_BYTES];
    const clatch_status status = open_plugin(context, path);
    if (status == CLATCH_OK)
        return context_add_step(context, path, "opened", true);
    /* A mistake in the options is the caller's to mend, and no reason to fall back. */
    if (status == CLATCH_ERROR_INVALID_ARGUMENT || context->lent)
        return status;
    TRY(context_add_step(context, path, error_message(), false));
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
    if (!context->lent)
        TRY(search_for_drivers(context));
    if (!context->lent && !clatch_loader_platform_count(context->loader)) {
        error_set("%s", clatch_loader_reason(context->loader));
        return context_do_without_opencl(context);
    }
    TRY(watch_for_fork());
    return use_plugin(context);
}

void close_opencl(clatch_context *context)
{
    if (context->opencl.instance && !opencl_lost_to_fork)
        context->opencl.table->close(context->opencl.instance);
    clatch_loader_close(context->loader);
}
