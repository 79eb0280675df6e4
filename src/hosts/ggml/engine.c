#include "engine.h"

#include "base/os/environment.h"
#include "base/typed_text.h"

#include <stdio.h>
#include <stdlib.h>

/* ggml keeps its own buffers for long, so the pool only has to serve graphs and workspaces. */
#define POOL_LIMIT_BYTES (UINT64_C(256) << 20)

/* A model with ops that stay on the CPU runs as a few graphs a layer, and all of them must fit. */
#define MOST_PROGRAMS 256

static void forward_log(void *user_data, clatch_log_level level, const char *message)
{
    (void)user_data;
    /* llama.cpp hides its debug level, and such lines come only when CLATCH_LOG asks for them. */
    host_log(level == CLATCH_LOG_ERROR     ? GGML_LOG_LEVEL_ERROR
             : level == CLATCH_LOG_WARNING ? GGML_LOG_LEVEL_WARN
                                           : GGML_LOG_LEVEL_INFO,
             "%s", message);
}

static bool is_gpu(const clatch_device_info *info)
{
    return info->type == CLATCH_DEVICE_DISCRETE_GPU || info->type == CLATCH_DEVICE_INTEGRATED_GPU;
}

/* Whether a device is offered beside the one that CLATCH_DEVICE chose. llama.cpp splits a model by
 * memory and not by speed, so a GPU must not get an OpenCL CPU for a partner. */
static bool is_companion(const clatch_device_info *info, const clatch_device_info *chosen)
{
    const char *selector = environment_get("CLATCH_DEVICE");
    char word[32] = "auto";
    char more;
    const bool is_word = !selector || sscanf(selector, "%31s %c", word, &more) < 2;
    const bool is_index = word[strspn(word, "+0123456789")] == '\0';
    if (info == chosen || strcmp(info->backend, "cpu") == 0 ||
        (is_word && (is_index || same_word(word, chosen->id))))
        return false;
    /* Under one name, two platforms are most likely two drivers for the same hardware. */
    if (strcmp(info->name, chosen->name) == 0)
        return strcmp(info->platform, chosen->platform) == 0;
    const bool names_a_class =
        is_word && (same_word(word, "auto") || same_word(word, "gpu") || same_word(word, "opencl"));
    return names_a_class && (info->type == chosen->type || (is_gpu(info) && is_gpu(chosen)));
}

static bool open_engine(struct engine *engine, clatch_device *device, size_t number)
{
    engine->device = device;
    engine->info = clatch_device_get_info(device);
    if (clatch_device_set_pool_limit(device, POOL_LIMIT_BYTES) != CLATCH_OK ||
        clatch_graph_cache_create(MOST_PROGRAMS, program_release, &engine->programs) != CLATCH_OK)
        return false;
    if (clatch_stream_create(device, &engine->stream) != CLATCH_OK) {
        clatch_graph_cache_release(engine->programs);
        return false;
    }
    (void)snprintf(engine->name, sizeof engine->name, "Clatch%u", (unsigned char)number);
    host_log(GGML_LOG_LEVEL_INFO, "using %s (%s) as %s", engine->info->name, engine->info->id,
             engine->name);
    return true;
}

/* Returns why the context has nothing to offer, or NULL. */
static const char *open_chosen(struct engine *engine, clatch_context *context)
{
    clatch_device *device = clatch_context_default_device(context);
    if (strcmp(clatch_device_get_info(device)->backend, "cpu") == 0) {
        const char *reason = clatch_context_fallback_reason(context);
        return reason ? reason : "CLATCH_DEVICE chooses the CPU";
    }
    return open_engine(engine, device, 0) ? NULL : clatch_last_error();
}

/* Returns the number of engines, the first of which is already open. */
static size_t open_companions(struct engine *engines, clatch_context *context)
{
    size_t count = 1;
    for (size_t index = 0; index < clatch_context_device_count(context); index++) {
        clatch_device *device = clatch_context_device(context, index);
        const clatch_device_info *info = clatch_device_get_info(device);
        if (!is_companion(info, engines[0].info))
            continue;
        if (count < MAX_ENGINES && open_engine(&engines[count], device, count))
            count++;
        else
            host_log(GGML_LOG_LEVEL_WARN, "leaving out %s: %s", info->id,
                     count < MAX_ENGINES ? clatch_last_error() : "ggml takes no more devices");
    }
    return count;
}

size_t engines_open(struct engine engines[MAX_ENGINES])
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.log = options.progress = forward_log;
    clatch_context *context = NULL;
    const char *refusal = clatch_context_create(&options, &context) == CLATCH_OK
                              ? open_chosen(&engines[0], context)
                              : clatch_last_error();
    if (refusal)
        host_log(GGML_LOG_LEVEL_WARN, "offering no device: %s", refusal);
    const size_t count = refusal ? 0 : open_companions(engines, context);
    clatch_context_release(context);
    return count;
}

void engine_check(struct engine *engine, const char *action, clatch_status status)
{
    if (status == CLATCH_OK)
        return;
    host_log(GGML_LOG_LEVEL_ERROR, "could not %s: %s", action, clatch_last_error());
    engine->damaged = true;
}

void engine_finish(struct engine *engine)
{
    if (engine->computing)
        engine_check(engine, "finish a graph", clatch_stream_synchronize(engine->stream));
    engine->computing = false;
    /* These bits are NaN in every float type, so a failure cannot pass for a result. */
    for (int index = 0; engine->damaged && index < engine->read_count; index++)
        memset(engine->reads[index].data, 0xFF, engine->reads[index].size);
    engine->read_count = 0;
}
