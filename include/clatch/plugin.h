/* The table that a backend fills in. The core uses it for the CPU backend and the OpenCL plugin
 * alike. A host may also dlopen clatch-opencl.so itself and call its one entry point.
 *
 * A backend trusts its arguments. One thread at a time uses a queue and its plans; everything else
 * is thread-safe. Plans go before their queue, and all other objects before the instance. */
#ifndef CLATCH_PLUGIN_H
#define CLATCH_PLUGIN_H

#include <clatch/kernel.h>
#include <clatch/memory.h>
#include <clatch/task.h>

/* Covers this header and the layout and meaning of tasks. */
#define CLATCH_PLUGIN_ABI_VERSION 2

/* Each backend gives these types its own meaning. A queue is under a stream, a fence under an
 * event, and a plan under a graph. */
typedef struct clatch_backend_instance clatch_backend_instance;
typedef struct clatch_backend_device clatch_backend_device;
typedef struct clatch_queue clatch_queue;
typedef struct clatch_fence clatch_fence;
typedef struct clatch_plan clatch_plan;
typedef struct clatch_backend_program clatch_backend_program;
typedef struct clatch_backend_kernel clatch_backend_kernel;
struct clatch_loader;
struct clatch_cl_api;

/* Receives one finished command of a queue, with times in nanoseconds of CLOCK_MONOTONIC. */
typedef void (*clatch_trace_fn)(void *user_data, const char *device, const clatch_queue *queue,
                                const char *name, int64_t start, int64_t end);

/* A backend reads no environment variable. Every pointer may be NULL. */
typedef struct clatch_backend_config {
    size_t size;
    /* The drivers to use, which must outlive the instance. Without it, the plugin searches. */
    const struct clatch_loader *loader;
    /* Without it, nothing is stored on disk. */
    const char *cache_dir;
    /* The name of the highest tier to use, in lower case. */
    const char *tier;
    clatch_log_fn log;
    void *log_user_data;
    int32_t cpu_threads;
    /* The default of the devices that have it. */
    clatch_memory_kind memory;
    clatch_trace_fn trace;
    void *trace_user_data;
    /* In place of a loader's devices: those of a cl_context, or parts of a cl_device_id. */
    void *host_context;
    void *parent_device;
    size_t part_count;
    const uint32_t *part_compute_units;
    int32_t sleeping_wait;
    /* Hears during open of each device that is left out, and why. A failure ends the call. */
    clatch_status (*unusable)(void *user_data, const char *device, const char *reason);
    void *unusable_user_data;
    /* Hears, with `log_user_data`, that kernels are being compiled. */
    clatch_log_fn progress;
    /* As in clatch_context_options, but 0 is always the default. */
    int64_t launch_microseconds;
    int32_t replay;
} clatch_backend_config;

/* What lies under a clatch_memory. */
typedef struct clatch_memory_info {
    clatch_memory_kind kind;
    /* The cl_mem, or else the address. */
    void *handle;
    /* Where the first byte lies: `origin` bytes into the buffer `root`, or with no root at that
     * address. Two memories overlap only if they have one root. */
    const void *root;
    uint64_t origin;
    uint64_t bytes;
    int32_t is_read_only;
} clatch_memory_info;

/* The OpenCL objects under a device. */
typedef struct clatch_device_handles {
    const struct clatch_cl_api *api;
    void *context, *device;
} clatch_device_handles;

/* What a backend that is built on OpenCL can do besides. A `handle` is the matching OpenCL object.
 */
typedef struct clatch_backend_interop {
    size_t size;
    clatch_status (*device_handles)(clatch_backend_device *device, clatch_device_handles *handles);

    /* `kind` is one that the device has. */
    clatch_status (*memory_create_in)(clatch_backend_device *device, clatch_memory_kind kind,
                                      size_t bytes, clatch_memory **memory);
    /* A buffer knows its own size. */
    clatch_status (*memory_adopt)(clatch_backend_device *device, clatch_memory_kind kind,
                                  void *handle, size_t bytes, clatch_memory **memory);
    /* A range of a buffer that is the `root` of some memory in the device's context. `origin` is a
     * multiple of the device's buffer_alignment. */
    clatch_status (*sub_buffer_create)(clatch_backend_device *device, const void *root,
                                       size_t origin, size_t bytes, int is_read_only,
                                       clatch_memory **memory);
    const clatch_memory_info *(*memory_info)(const clatch_memory *memory);
    /* Mapping blocks. A memory has one mapping at a time, which releasing it also ends. */
    clatch_status (*map)(clatch_queue *queue, clatch_memory *memory, size_t offset, size_t bytes,
                         clatch_access access, void **data);
    clatch_status (*unmap)(clatch_queue *queue, clatch_memory *memory);

    clatch_status (*queue_create_timed)(clatch_backend_device *device, clatch_queue **queue);
    /* Fails with CLATCH_ERROR_NO_DEVICE if the queue is of another device or context. */
    clatch_status (*queue_adopt)(clatch_backend_device *device, void *handle, clatch_queue **queue);
    void *(*queue_handle)(const clatch_queue *queue);
    clatch_status (*queue_wait_for_handles)(clatch_queue *queue, size_t count,
                                            void *const *handles);
    void *(*fence_handle)(const clatch_fence *fence);
    /* When a fence that has completed did so, in nanoseconds of the device's clock. */
    clatch_status (*fence_time)(const clatch_fence *fence, int64_t *time);

    /* As in kernel.h, except that a tensor argument is a clatch_memory, and `bytes` its offset. */
    clatch_status (*program_create)(clatch_backend_device *device, clatch_code_format format,
                                    const void *code, size_t bytes, const char *options, char **log,
                                    clatch_backend_program **program);
    clatch_status (*program_binary)(const clatch_backend_program *program, void **binary,
                                    size_t *bytes);
    void (*program_release)(clatch_backend_program *program);
    clatch_status (*kernel_create)(const clatch_backend_program *program, const char *name,
                                   clatch_backend_kernel **kernel);
    void (*kernel_release)(clatch_backend_kernel *kernel);
    clatch_status (*kernel_launch)(clatch_queue *queue, clatch_backend_kernel *kernel,
                                   int dimensions, const size_t *global_size,
                                   const size_t *local_size, size_t argument_count,
                                   const clatch_argument *arguments);

    /* Host memory for transfers, which lasts until `memory` is released. */
    clatch_status (*pinned_create)(clatch_backend_device *device, size_t bytes,
                                   clatch_memory **memory, void **data);
    /* Like the table's `write` and `read`, but they use `data` when the queue gets to them. */
    clatch_status (*write_async)(clatch_queue *queue, clatch_memory *memory, size_t offset,
                                 const void *data, size_t bytes);
    clatch_status (*read_async)(clatch_queue *queue, clatch_memory *memory, size_t offset,
                                void *data, size_t bytes);
    /* The table's `queue_wait`, for a fence of any other OpenCL context. */
    clatch_status (*queue_wait_across)(clatch_queue *queue, clatch_fence *fence);
} clatch_backend_interop;

/* The table. */
typedef struct clatch_backend {
    size_t size;
    /* The cause of the calling thread's last failure in this table. */
    const char *(*last_error)(void);

    /* Fails with CLATCH_ERROR_NO_DEVICE rather than make an instance that has none. */
    clatch_status (*open)(const clatch_backend_config *config, clatch_backend_instance **instance);
    void (*close)(clatch_backend_instance *instance);

    size_t (*device_count)(const clatch_backend_instance *instance);
    clatch_backend_device *(*device)(clatch_backend_instance *instance, size_t index);
    const clatch_device_info *(*device_info)(const clatch_backend_device *device);
    size_t (*tier_count)(const clatch_backend_device *device);
    const clatch_tier_info *(*tier)(clatch_backend_device *device, size_t index);
    /* Counts launches and programs. The core counts the rest. */
    uint64_t (*counter)(const clatch_backend_device *device, clatch_counter counter);
    /* NULL if there is nothing to tune. */
    clatch_status (*tune)(clatch_backend_device *device, clatch_tune_fn report, void *user_data);

    /* `bytes` is not 0. Memory starts on a multiple of 64 bytes, and may be freed in flight. */
    clatch_status (*memory_create)(clatch_backend_device *device, size_t bytes,
                                   clatch_memory **memory);
    void (*memory_release)(clatch_backend_device *device, clatch_memory *memory);

    clatch_status (*queue_create)(clatch_backend_device *device, clatch_queue **queue);
    /* Waits for the queue's work first. */
    void (*queue_release)(clatch_queue *queue);
    clatch_status (*queue_finish)(clatch_queue *queue);

    /* Both are ordered with the queue's work and are done with `data` on return. */
    clatch_status (*write)(clatch_queue *queue, clatch_memory *memory, size_t offset,
                           const void *data, size_t bytes);
    clatch_status (*read)(clatch_queue *queue, clatch_memory *memory, size_t offset, void *data,
                          size_t bytes);

    /* A fence completes when the queue's earlier work has. It orders queues of one device, or
     * of one OpenCL context. */
    clatch_status (*fence_create)(clatch_queue *queue, clatch_fence **fence);
    void (*fence_release)(clatch_fence *fence);
    clatch_status (*fence_wait)(clatch_fence *fence);
    clatch_status (*fence_query)(clatch_fence *fence, int *done);
    clatch_status (*queue_wait)(clatch_queue *queue, clatch_fence *fence);

    /* After CLATCH_ERROR_UNSUPPORTED or CLATCH_ERROR_BUILD no operand has changed, so the task can
     * run elsewhere. */
    clatch_status (*run)(clatch_queue *queue, const clatch_task *task);

    /* A plan is a list of tasks made ready to repeat. Their memory must outlive it. All three are
     * NULL if `run` is as quick. */
    clatch_status (*plan_create)(clatch_queue *queue, const clatch_task *tasks, size_t count,
                                 clatch_plan **plan);
    void (*plan_release)(clatch_plan *plan);
    clatch_status (*plan_run)(clatch_plan *plan);

    /* Both are NULL unless memory is the host's own. Wrapped memory need only be aligned to its
     * elements, and releasing it leaves `data` alone. */
    clatch_status (*memory_wrap)(clatch_backend_device *device, void *data, size_t bytes,
                                 clatch_memory **memory);
    void *(*memory_address)(clatch_memory *memory);

    /* NULL unless the backend is built on OpenCL. */
    const clatch_backend_interop *interop;

    /* The type to which the device would round a task's first input, which is f32, before using it.
     * NULL if that is always f32. */
    clatch_dtype (*input_type)(clatch_backend_device *device, const clatch_task *task);
} clatch_backend;

/* For dlsym. */
#define CLATCH_PLUGIN_ENTRY_NAME "clatch_plugin_entry"

/* Returns the table for that ABI version, or NULL with `*reason` set, if `reason` is not NULL. */
typedef const clatch_backend *(*clatch_plugin_entry_fn)(uint32_t abi_version, const char **reason);
CLATCH_API const clatch_backend *clatch_plugin_entry(uint32_t abi_version, const char **reason);

#endif
