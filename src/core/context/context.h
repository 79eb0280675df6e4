/* The inside of a context. */
#pragma once

#include "core/api/refcount.h"
#include "core/context/settings.h"

#include <clatch/plugin.h>

struct open_backend {
    const clatch_backend *table;
    /* NULL unless the backend is open. */
    clatch_backend_instance *instance;
};

struct clatch_context {
    atomic_size_t references;
    struct settings settings;

    struct trace *trace;
    /* Where the devices come from if the host gives them. It is set only while they are opened. */
    const clatch_backend_config *lent;
    /* Its OpenCL devices are sub-devices of one parent. */
    bool is_of_parts;

    struct clatch_loader *loader;
    struct open_backend opencl, cpu;
    /* Why there is no OpenCL device, or NULL if there is one. */
    char *no_opencl_reason;
    clatch_search_step *steps;
    size_t step_count;

    clatch_device *devices;
    size_t device_count;
    clatch_device *default_device;
    char *fallback_reason;
};

/* `lent` is NULL, or has just the fields that stand in for a loader. */
clatch_status context_create(const clatch_context_options *options,
                             const clatch_backend_config *lent, clatch_context **context);

clatch_device *context_cpu_device(const clatch_context *context);

/* Keeps copies of the texts. */
clatch_status context_add_step(clatch_context *context, const char *subject, const char *outcome,
                               bool succeeded);

/* Keeps the thread's failure message as the reason why there is no OpenCL device. */
clatch_status context_do_without_opencl(clatch_context *context);

/* Leaves the backend's own message on failure. */
clatch_status context_open_backend(clatch_context *context, const clatch_backend *table,
                                   struct open_backend *backend);

/* True for "auto", and for a NULL or blank selector. */
bool selector_is_automatic(const char *selector);

clatch_status select_device(clatch_context *context, const char *selector, clatch_device **device);

/* Sets the thread's message to the reason why the automatic choice is the CPU device. */
void explain_automatic_cpu(const clatch_context *context);
