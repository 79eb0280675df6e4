/* A context finds the machine's devices and chooses one. */
#ifndef CLATCH_CONTEXT_H
#define CLATCH_CONTEXT_H

#include <clatch/device.h>

/* The devices that one search found, with the options that they work by. */
typedef struct clatch_context clatch_context;

/* A string left NULL or blank takes the value of the environment variable named beside it. */
typedef struct clatch_context_options {
    size_t size;
    /* CLATCH_DEVICE: a selector, as for clatch_context_find_device. The default is "auto".
     * With "cpu", no OpenCL library is opened. */
    const char *device;
    /* CLATCH_OPENCL_LIBRARY: the only OpenCL library to try. */
    const char *opencl_library;
    /* CLATCH_CACHE_DIR: where compiled programs and tuning results are kept. */
    const char *cache_dir;
    /* CLATCH_TIER: the highest kernel tier to use. The default is the highest that works. */
    const char *tier;
    /* Receives warnings, or everything up to the level that CLATCH_LOG names. Without it,
     * nothing is logged unless CLATCH_LOG is set, and then to standard error. */
    clatch_log_fn log;
    void *log_user_data;
    /* Threads of the CPU device, the calling one included. 0 means one for each core. */
    int32_t cpu_threads;
    /* Nonzero, or CLATCH_STRICT=1: falling back to the CPU is an error. */
    int32_t strict;
    /* CLATCH_MEMORY: the name of the kind of memory that OpenCL devices use by default. One that
     * lacks it keeps its own choice, unless it is the default device, which is then an error. */
    const char *memory;
    /* CLATCH_TRACE: a file to write a timeline of all work to, for Perfetto. */
    const char *trace;
    /* Nonzero, or CLATCH_SLEEPING_WAIT=1: a thread that waits for an OpenCL device sleeps, where
     * the driver might spin. A wait may then end up to a millisecond late. */
    int32_t sleeping_wait;
    /* The time that a helper process gets to try the drivers, or a negative number to open them
     * untried and start no helper at all. 0 takes CLATCH_PROBE and CLATCH_PROBE_SECONDS, and the
     * default is 10. */
    int32_t probe_seconds;
    /* Hears, with `log_user_data`, that kernels are being compiled when that takes seconds. Without
     * it, those lines go to the log at the info level. */
    clatch_log_fn progress;
    /* The estimated time that an OpenCL device may be given work for at once, or a negative number
     * for no limit. 0 takes CLATCH_LAUNCH_MICROSECONDS. The default is 100 ms on a device that may
     * have a watchdog, and no limit on others. */
    int64_t launch_microseconds;
    /* Graphs replay through the driver's command buffers or recordable queues: if positive,
     * wherever those pass a self-test; if negative, nowhere. 0 takes CLATCH_REPLAY, which is 1 or
     * 0. The default is to use a GPU's command buffers if they also beat plain launches. */
    int32_t replay;
} clatch_context_options;

#define CLATCH_CONTEXT_OPTIONS_INIT                                                              \
    {                                                                                            \
        sizeof(clatch_context_options), NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, NULL, NULL, 0, \
            0, NULL, 0, 0                                                                        \
    }

/* A missing or broken driver is no failure, unless the options ask for strict mode or name a
 * device that it would have provided. */
CLATCH_API clatch_status clatch_context_create(const clatch_context_options *options,
                                               clatch_context **context);

/* A context whose OpenCL devices are parts of `device`, each with that many compute units. They
 * share one OpenCL context. The default device is the first, unless the options name another.
 * CLATCH_DEVICE and CLATCH_OPENCL_LIBRARY do not apply. */
CLATCH_API clatch_status clatch_context_create_sub_devices(const clatch_context_options *options,
                                                           clatch_device *device, size_t count,
                                                           const uint32_t *compute_units,
                                                           clatch_context **context);

/* Streams, tensors, events and graphs keep their context alive. */
CLATCH_API void clatch_context_release(clatch_context *context);

/* The device that the options chose. Devices belong to their context. */
CLATCH_API clatch_device *clatch_context_default_device(clatch_context *context);

/* Why the automatic choice fell to the CPU and what to do about it, or NULL if it did not. */
CLATCH_API const char *clatch_context_fallback_reason(const clatch_context *context);

/* Nonzero in strict mode, for a host that has fallbacks of its own. */
CLATCH_API int clatch_context_is_strict(const clatch_context *context);

/* OpenCL devices come first, in the drivers' order. The CPU device is always there, last. */
CLATCH_API size_t clatch_context_device_count(const clatch_context *context);
CLATCH_API clatch_device *clatch_context_device(clatch_context *context, size_t index);

/* A selector is "auto", "cpu", "gpu", "opencl" (the best OpenCL device of any type), a device's
 * id, N for "opencl:N", or part of its name. Letter case and surrounding spaces do not matter. */
CLATCH_API clatch_status clatch_context_find_device(clatch_context *context, const char *selector,
                                                    clatch_device **device);

/* What the search for a driver tried, in order. */
CLATCH_API size_t clatch_context_search_step_count(const clatch_context *context);
CLATCH_API const clatch_search_step *clatch_context_search_step(const clatch_context *context,
                                                                size_t index);

#endif
