#include "core/context/context.h"

#include "backend/tiers.h"
#include "base/typed_text.h"
#include "core/context/device.h"
#include "core/context/trace.h"
#include "core/discovery/discovery.h"
#include "cpu/backend.h"

#include <stdlib.h>
#include <string.h>

static clatch_status keep_text(const char *text, char **copy)
{
    *copy = strdup(text);
    return *copy ? CLATCH_OK : FAIL_NO_HOST_MEMORY();
}

clatch_status context_add_step(clatch_context *context, const char *subject, const char *outcome,
                               bool succeeded)
{
    clatch_search_step *steps = realloc(context->steps, (context->step_count + 1) * sizeof *steps);
    REQUIRE_MEMORY(steps);
    context->steps = steps;
    clatch_search_step *step = &steps[context->step_count++];
    *step = (clatch_search_step){sizeof *step, strdup(subject), strdup(outcome), succeeded};
    log_line(&context->settings.logger, CLATCH_LOG_INFO, "%s: %s", subject, outcome);
    return step->subject && step->outcome ? CLATCH_OK : FAIL_NO_HOST_MEMORY();
}

static clatch_status note_unusable(void *context, const char *device, const char *reason)
{
    return context_add_step(context, device, reason, false);
}

clatch_status context_do_without_opencl(clatch_context *context)
{
    return keep_text(error_message(), &context->no_opencl_reason);
}

clatch_status context_open_backend(clatch_context *context, const clatch_backend *table,
                                   struct open_backend *backend)
{
    struct settings *settings = &context->settings;
    clatch_backend_config config = context->lent ? *context->lent : (clatch_backend_config){0};
    config.size = sizeof config;
    config.loader = context->loader;
    config.cache_dir = settings->cache_dir;
    if (backend == &context->cpu || tier_by_name(settings->tier) != TIER_COUNT)
        config.tier = settings->tier;
    config.log = settings->logger.sink ? log_forward : NULL;
    config.progress = log_progress;
    config.log_user_data = &settings->logger;
    config.cpu_threads = settings->cpu_threads;
    config.sleeping_wait = settings->sleeping_wait;
    config.launch_microseconds = settings->launch_microseconds;
    config.replay = settings->replay;
    config.memory = settings->memory;
    config.trace = context->trace ? trace_span : NULL;
    config.trace_user_data = context->trace;
    config.unusable = note_unusable;
    config.unusable_user_data = context;
    clatch_backend_instance *instance;
    const clatch_status status = table->open(&config, &instance);
    if (status != CLATCH_OK)
        return FAIL(status, "%s", table->last_error());
    *backend = (struct open_backend){table, instance};
    return CLATCH_OK;
}

/* One setting names the highest tier, for whichever backend has a tier of that name. */
static clatch_status check_tier(const char *name, const struct open_backend *cpu)
{
    if (tier_by_name(name) != TIER_COUNT)
        return CLATCH_OK;
    clatch_backend_device *device = cpu->table->device(cpu->instance, 0);
    const size_t count = cpu->table->tier_count(device);
    for (size_t at = 0; at < count; at++)
        if (strcmp(name, cpu->table->tier(device, at)->name) == 0)
            return CLATCH_OK;
    error_set("there is no kernel tier \"%.64s\"; the CPU has", name);
    for (size_t at = 0; at < count; at++)
        error_set("%s %s,", error_message(), cpu->table->tier(device, at)->name);
    error_set("%s and OpenCL has", error_message());
    list_tiers_in_error();
    return CLATCH_ERROR_INVALID_ARGUMENT;
}

static clatch_status list_devices(clatch_context *context)
{
    const struct open_backend *opencl = &context->opencl;
    const size_t count = opencl->instance ? opencl->table->device_count(opencl->instance) : 0;
    context->devices = calloc(count + 1, sizeof *context->devices);
    REQUIRE_MEMORY(context->devices);
    for (size_t index = 0; index < count; index++)
        device_init(&context->devices[index], context, opencl, index);
    device_init(&context->devices[count], context, &context->cpu, 0);
    context->device_count = count + 1;
    return CLATCH_OK;
}

static clatch_status choose_default_device(clatch_context *context)
{
    const struct settings *settings = &context->settings;
    TRY(select_device(context, settings->device, &context->default_device));
    const clatch_device_info *info = context->default_device->info;
    if (settings->memory && context->default_device->is_opencl)
        TRY(device_check_memory_kind(context->default_device, settings->memory));
    if (selector_is_automatic(settings->device) && !context->default_device->is_opencl) {
        explain_automatic_cpu(context);
        TRY(keep_text(error_message(), &context->fallback_reason));
        log_line(&settings->logger, CLATCH_LOG_WARNING, "running on the CPU: %s",
                 context->fallback_reason);
    }
    log_line(&settings->logger, CLATCH_LOG_INFO, "the default device is %s (%s)", info->id,
             info->name);
    return CLATCH_OK;
}

static clatch_status set_up(clatch_context *context, const clatch_context_options *options)
{
    TRY(settings_read(&context->settings, options, context->lent ? "opencl" : NULL));
    if (context->settings.trace)
        TRY(trace_open(context->settings.trace, &context->trace));
    TRY(context_open_backend(context, cpu_backend(), &context->cpu));
    TRY(check_tier(context->settings.tier, &context->cpu));
    if (typed_equals(typed_trim(context->settings.device), "cpu"))
        TRY(keep_text("OpenCL is off, because the device \"cpu\" was asked for",
                      &context->no_opencl_reason));
    else
        TRY(discover_opencl(context));
    TRY(list_devices(context));
    return choose_default_device(context);
}

clatch_status context_create(const clatch_context_options *options,
                             const clatch_backend_config *lent, clatch_context **context)
{
    REQUIRE(context);
    clatch_context *made = calloc(1, sizeof *made);
    REQUIRE_MEMORY(made);
    atomic_init(&made->references, 1);
    made->lent = lent;
    made->is_of_parts = lent && lent->parent_device;
    const clatch_status status = set_up(made, options);
    made->lent = NULL;
    if (status == CLATCH_OK)
        *context = made;
    else
        clatch_context_release(made);
    return status;
}

clatch_status clatch_context_create(const clatch_context_options *options, clatch_context **context)
{
    API_CALL;
    return context_create(options, NULL, context);
}

void clatch_context_release(clatch_context *context)
{
    if (!context || !refcount_drop(&context->references))
        return;
    for (size_t index = 0; index < context->device_count; index++)
        device_destroy(&context->devices[index]);
    if (context->cpu.instance)
        context->cpu.table->close(context->cpu.instance);
    close_opencl(context);
    for (size_t index = 0; index < context->step_count; index++) {
        free((char *)context->steps[index].subject);
        free((char *)context->steps[index].outcome);
    }
    free(context->steps);
    free(context->devices);
    free(context->no_opencl_reason);
    free(context->fallback_reason);
    settings_free(&context->settings);
    free(context);
}

clatch_device *context_cpu_device(const clatch_context *context)
{
    return &context->devices[context->device_count - 1];
}

clatch_device *clatch_context_default_device(clatch_context *context)
{
    return context ? context->default_device : NULL;
}

int clatch_context_is_strict(const clatch_context *context)
{
    return context && context->settings.strict;
}

const char *clatch_context_fallback_reason(const clatch_context *context)
{
    return context ? context->fallback_reason : NULL;
}

size_t clatch_context_device_count(const clatch_context *context)
{
    return context ? context->device_count : 0;
}

clatch_device *clatch_context_device(clatch_context *context, size_t index)
{
    return context && index < context->device_count ? &context->devices[index] : NULL;
}

clatch_status clatch_context_find_device(clatch_context *context, const char *selector,
                                         clatch_device **device)
{
    API_CALL;
    return select_device(context, selector, device);
}

size_t clatch_context_search_step_count(const clatch_context *context)
{
    return context ? context->step_count : 0;
}

const clatch_search_step *clatch_context_search_step(const clatch_context *context, size_t index)
{
    return context && index < context->step_count ? &context->steps[index] : NULL;
}
