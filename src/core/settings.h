/* A context's options, completed from the environment. */
#ifndef CLATCH_CORE_SETTINGS_H
#define CLATCH_CORE_SETTINGS_H

#include "core/log.h"

#include <clatch/context.h>

struct settings {
    /* Each is trimmed, or NULL if it was not given. */
    char *device, *opencl_library, *cache_dir, *tier;
    struct logger logger;
    int32_t cpu_threads;
    bool strict;
};

/* `settings` starts zeroed, and needs settings_free after a failure too. */
clatch_status settings_read(struct settings *settings, const clatch_context_options *given);
void settings_free(struct settings *settings);

#endif
