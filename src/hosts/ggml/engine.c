#include "engine.h"

#include <string.h>

/* ggml keeps its own buffers for long, so the pool only has to serve graphs and workspaces. */
#define POOL_LIMIT_BYTES (UINT64_C(256) << 20)

static void forward_log(void *user_data, clatch_log_level level, const char *message)
{
    (void)user_data;
    /* llama.cpp hides its debug level, and these lines come only when CLATCH_LOG asks for them. */
    host_log(level == CLATCH_LOG_ERROR     ? GGML_LOG_LEVEL_ERROR
             : level == CLATCH_LOG_WARNING ? GGML_LOG_LEVEL_WARN
                                           : GGML_LOG_LEVEL_INFO,
             "%s", message);
}

/* Returns why the context has nothing to offer, or NULL. */
static const char *adopt_device(struct engine *engine, clatch_context *context)
{
    engine->device = clatch_context_default_device(context);
    engine->info = clatch_device_get_info(engine->device);
    if (strcmp(engine->info->backend, "cpu") == 0) {
        const char *reason = clatch_context_fallback_reason(context);
        return reason ? reason : "CLATCH_DEVICE chooses the CPU";
    }
    if (clatch_device_set_pool_limit(engine->device, POOL_LIMIT_BYTES) != CLATCH_OK ||
        clatch_stream_create(engine->device, &engine->stream) != CLATCH_OK)
        return clatch_last_error();
    return NULL;
}

bool engine_open(struct engine *engine)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.log = forward_log;
    clatch_context *context = NULL;
    const char *refusal = clatch_context_create(&options, &context) == CLATCH_OK
                              ? adopt_device(engine, context)
                              : clatch_last_error();
    if (refusal)
        host_log(GGML_LOG_LEVEL_WARN, "offering no device: %s", refusal);
    else
        host_log(GGML_LOG_LEVEL_INFO, "using %s (%s)", engine->info->name, engine->info->id);
    clatch_context_release(context);
    return engine->stream != NULL;
}

void engine_check(struct engine *engine, const char *action, clatch_status status)
{
    if (status == CLATCH_OK)
        return;
    host_log(GGML_LOG_LEVEL_ERROR, "could not %s: %s", action, clatch_last_error());
    engine->damaged = true;
}
