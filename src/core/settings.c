#include "core/settings.h"

#include "base/numbers.h"
#include "base/typed_text.h"
#include "core/api.h"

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

/* The XDG specification has relative paths ignored. */
static const char *absolute_path_in(const char *variable)
{
    const char *path = secure_getenv(variable);
    return path && path[0] == '/' ? path : NULL;
}

static clatch_status default_cache_dir(char **folder)
{
    const char *cache = absolute_path_in("XDG_CACHE_HOME");
    const char *root = cache ? cache : absolute_path_in("HOME");
    if (root && asprintf(folder, "%s%s/clatch", root, cache ? "" : "/.cache") < 0) {
        *folder = NULL;
        return FAIL_NO_HOST_MEMORY();
    }
    return CLATCH_OK;
}

static clatch_status read_logger(const clatch_context_options *options, struct logger *logger)
{
    *logger = (struct logger){options->log, options->log_user_data, CLATCH_LOG_WARNING};
    const struct typed_text text = typed_trim(secure_getenv("CLATCH_LOG"));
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

static clatch_status read_strict(const clatch_context_options *options, bool *strict)
{
    static const struct {
        const char *word;
        bool value;
    } words[] = {{"", false}, {"0", false},   {"false", false}, {"no", false}, {"off", false},
                 {"1", true}, {"true", true}, {"yes", true},    {"on", true}};
    const struct typed_text text = typed_trim(secure_getenv("CLATCH_STRICT"));
    for (size_t at = 0; at < COUNT_OF(words); at++) {
        if (typed_equals(text, words[at].word)) {
            *strict = options->strict || words[at].value;
            return CLATCH_OK;
        }
    }
    return REFUSE("CLATCH_STRICT is \"%.*s\"; use 1 or 0", (int)text.length, text.start);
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

clatch_status settings_read(struct settings *settings, const clatch_context_options *given,
                            const char *default_device)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    TRY(options_read(&options, sizeof options, given));
    if (options.cpu_threads < 0)
        return REFUSE("cpu_threads is %d; use 0 for one on each core", options.cpu_threads);
    settings->cpu_threads = options.cpu_threads;
    TRY(read_logger(&options, &settings->logger));
    TRY(read_strict(&options, &settings->strict));
    TRY(read_memory(&options, &settings->memory));
    TRY(read_text(options.trace, "CLATCH_TRACE", &settings->trace));
    if (!typed_trim(options.device).length)
        options.device = default_device;
    TRY(read_text(options.device, "CLATCH_DEVICE", &settings->device));
    TRY(read_text(options.opencl_library, "CLATCH_OPENCL_LIBRARY", &settings->opencl_library));
    TRY(read_text(options.tier, "CLATCH_TIER", &settings->tier));
    if (settings->tier)
        lower_case(settings->tier);
    TRY(read_text(options.cache_dir, "CLATCH_CACHE_DIR", &settings->cache_dir));
    return settings->cache_dir ? CLATCH_OK : default_cache_dir(&settings->cache_dir);
}

void settings_free(struct settings *settings)
{
    free(settings->device);
    free(settings->opencl_library);
    free(settings->cache_dir);
    free(settings->tier);
    free(settings->trace);
}
