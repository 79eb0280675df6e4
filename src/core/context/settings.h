/* A context's options, completed from the environment. */
#pragma once

#include "core/context/log.h"

#include <clatch/context.h>

struct settings {
    /* Each is trimmed, or NULL if it was not given. */
    char *device, *opencl_library, *cache_dir, *tier, *trace;
    clatch_memory_kind memory;
    struct logger logger;
    int32_t cpu_threads, probe_seconds, replay;
    int64_t launch_microseconds;
    bool strict, sleeping_wait;
};

/* `settings` starts zeroed, and needs settings_free after a failure too. A `default_device` that
 * is not NULL takes the place of CLATCH_DEVICE. */
clatch_status settings_read(struct settings *settings, const clatch_context_options *given,
                            const char *default_device);
void settings_free(struct settings *settings);
