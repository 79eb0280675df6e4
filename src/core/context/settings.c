#include "core/context/settings.h"

#include "base/os/environment.h"
#include "base/typed_text.h"
#include "core/api/edge.h"

#include <clatch/memory.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static clatch_status read_text(const char *option, const char *variable, char **value)
{
    const struct typed_text text = typed_option(option, variable);
    if (!text.length)
        return CLATCH_OK;
    *value = strndup(text.start, text.length);
    return *value ? CLATCH_OK : FAIL_NO_HOST_MEMORY();
}

static clatch_status read_logger(const clatch_context_options *options, struct logger *logger)
{
    *logger = (struct logger){options->log, options->progress, options->log_user_data,
                              CLATCH_LOG_WARNING};
    const struct typed_text text = typed_option(NULL, "CLATCH_LOG");
    if (!text.length)
        return CLATCH_OK;
    if (!logger->sink)
        logger->sink = log_to_standard_error;
    for (int level = 0; log_level_name(level); level++) {
        if (typed_equals(text, log_level_name(level))) {
            logger->level = (clatch_log_level)level;
            return CLATCH_OK;
        }
    }
    return REFUSE("CLATCH_LOG is \"%.*s\"; use error, warning, info or debug", (int)text.length,
                  text.start);
}

static clatch_status read_switch(int32_t option, const char *variable, bool *on)
{
    TRY(typed_switch(variable, on));
    *on |= option != 0;
    return CLATCH_OK;
}

static clatch_status read_memory(const clatch_context_options *options, clatch_memory_kind *memory)
{
    const struct typed_text text = typed_option(options->memory, "CLATCH_MEMORY");
    char name[16] = "auto";
    if (text.length)
        snprintf(name, sizeof name, "%.*s", (int)text.length, text.start);
    for (char *at = name; (at = strpbrk(at, " _"));)
        *at = '-';
    for (*memory = CLATCH_MEMORY_AUTO; *memory < CLATCH_MEMORY_HOST; ++*memory)
        if (typed_equals(typed_trim(name), clatch_memory_kind_name(*memory)))
            return CLATCH_OK;
    return REFUSE(
        "there is no kind of memory \"%.*s\"; use auto, buffer, coarse-svm, fine-svm or usm",
        (int)text.length, text.start);
}

static clatch_status read_launch_limit(int64_t option, int64_t *microseconds)
{
    const struct typed_text text = typed_option(NULL, "CLATCH_LAUNCH_MICROSECONDS");
    *microseconds = option;
    if (option || !text.length)
        return CLATCH_OK;
    char *end;
    const long long given = strtoll(text.start, &end, 10);
    if (end != text.start + text.length || given < 0)
        return REFUSE(
            "CLATCH_LAUNCH_MICROSECONDS is \"%.*s\"; use a whole number, or 0 for no limit",
            (int)text.length, text.start);
    *microseconds = given ? given : -1;
    return CLATCH_OK;
}

static clatch_status read_replay(int32_t option, int32_t *replay)
{
    *replay = option;
    if (option || !typed_option(NULL, "CLATCH_REPLAY").length)
        return CLATCH_OK;
    bool is_on = false;
    TRY(typed_switch("CLATCH_REPLAY", &is_on));
    *replay = is_on ? 1 : -1;
    return CLATCH_OK;
}

clatch_status settings_read(struct settings *settings, const clatch_context_options *given,
                            const char *default_device)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    TRY(options_read(&options, sizeof options, given));
    if (options.cpu_threads < 0)
        return REFUSE("cpu_threads is %d; use 0 for one on each core", options.cpu_threads);
    settings->cpu_threads = options.cpu_threads;
    settings->probe_seconds = options.probe_seconds;
    TRY(read_logger(&options, &settings->logger));
    TRY(read_switch(options.strict, "CLATCH_STRICT", &settings->strict));
    TRY(read_switch(options.sleeping_wait, "CLATCH_SLEEPING_WAIT", &settings->sleeping_wait));
    TRY(read_memory(&options, &settings->memory));
    TRY(read_replay(options.replay, &settings->replay));
    TRY(read_launch_limit(options.launch_microseconds, &settings->launch_microseconds));
    TRY(environment_path(options.trace, "CLATCH_TRACE", &settings->trace));
    if (!typed_trim(options.device).length)
        options.device = default_device;
    TRY(read_text(options.device, "CLATCH_DEVICE", &settings->device));
    TRY(read_text(options.opencl_library, "CLATCH_OPENCL_LIBRARY", &settings->opencl_library));
    TRY(read_text(options.tier, "CLATCH_TIER", &settings->tier));
    if (settings->tier)
        lower_case(settings->tier);
    return environment_cache_dir(options.cache_dir, &settings->cache_dir);
}

void settings_free(struct settings *settings)
{
    free(settings->device);
    free(settings->opencl_library);
    free(settings->cache_dir);
    free(settings->tier);
    free(settings->trace);
}
