/* What a device is, what it can do and what it has done. */
#ifndef CLATCH_DEVICE_H
#define CLATCH_DEVICE_H

#include <clatch/status.h>

/* Belongs to its context, and is never released. */
typedef struct clatch_device clatch_device;

/* The CPU type covers Clatch's own CPU device and OpenCL devices on the CPU. */
typedef enum clatch_device_type {
    CLATCH_DEVICE_CPU = 0,
    CLATCH_DEVICE_DISCRETE_GPU = 1,
    CLATCH_DEVICE_INTEGRATED_GPU = 2,
    CLATCH_DEVICE_ACCELERATOR = 3,
} clatch_device_type;

/* What a tensor lives in: see memory.h. */
typedef enum clatch_memory_kind {
    /* The device's default. */
    CLATCH_MEMORY_AUTO = 0,
    CLATCH_MEMORY_BUFFER = 1,
    /* OpenCL 2.0's shared virtual memory, with buffer granularity or with byte granularity. */
    CLATCH_MEMORY_COARSE_SVM = 2,
    CLATCH_MEMORY_FINE_SVM = 3,
    /* Intel's unified shared memory. Clatch makes "shared" allocations. */
    CLATCH_MEMORY_USM = 4,
    /* The one kind of the CPU device. */
    CLATCH_MEMORY_HOST = 5,
} clatch_memory_kind;

/* Lives as long as the device. No string is NULL. */
typedef struct clatch_device_info {
    size_t size;
    /* "cpu", or "opencl:0", "opencl:1" and so on. */
    const char *id;
    const char *name;
    /* "cpu" or "opencl". */
    const char *backend;
    const char *vendor;
    /* The platform and its version. */
    const char *platform;
    const char *driver_version;
    /* Features that the device reports, separated by spaces, such as "fp16 fp64 svm". */
    const char *capabilities;
    clatch_device_type type;
    uint32_t compute_units;
    uint64_t memory_bytes;
    /* The largest tensor. */
    uint64_t max_allocation_bytes;
    /* The last-level cache, or 0 if unknown. */
    uint64_t cache_bytes;
    /* The bit 1 << kind for each kind of memory that the device has, and its default. */
    uint32_t memory_kinds;
    clatch_memory_kind default_memory;
    /* The bytes that a sub-buffer's start must be a multiple of. */
    uint32_t buffer_alignment;
    /* 0 if the device cannot be partitioned. */
    uint32_t max_sub_devices;
} clatch_device_info;

/* A family of kernels that needs certain hardware. Lives as long as the device. */
typedef struct clatch_tier_info {
    size_t size;
    const char *name;
    /* Why the tier is off, or NULL if it is in use. */
    const char *off_reason;
    /* NULL, or those of its kernels that have so far failed to build, to fit or to pass their
     * self-test, each with the reason. Slower kernels do their work. */
    const char *gave_way;
    /* NULL, or the speed of its kernels over that of the tiers below, in the trials so far. */
    const char *trials;
} clatch_tier_info;

/* Each covers one device of one context. */
typedef enum clatch_counter {
    /* Bytes held by live tensors and graphs. */
    CLATCH_COUNTER_BYTES_IN_USE = 0,
    /* Bytes that were released and are kept for reuse. */
    CLATCH_COUNTER_BYTES_POOLED = 1,
    /* Ops that ran on the CPU because this device could not run them. */
    CLATCH_COUNTER_FALLBACK_OPS = 2,
    CLATCH_COUNTER_KERNEL_LAUNCHES = 3,
    /* Programs compiled from source, and programs taken from the disk cache. */
    CLATCH_COUNTER_PROGRAMS_BUILT = 4,
    CLATCH_COUNTER_PROGRAMS_LOADED = 5,
    /* Those of the launches that the driver played from its own recording of a graph. */
    CLATCH_COUNTER_REPLAYED_LAUNCHES = 6,
} clatch_counter;

/* One measured candidate of clatch_device_tune. Lives until the callback returns. */
typedef struct clatch_tune_report {
    size_t size;
    /* The kernel and class of shapes being tuned, and this candidate's sizes. */
    const char *problem;
    const char *candidate;
    /* Why the candidate was rejected, or NULL. */
    const char *rejection;
    /* Times of this candidate and of the problem's default. */
    double seconds;
    double default_seconds;
    /* Candidates measured so far and in all, over all problems. */
    uint32_t done;
    uint32_t total;
    /* Nonzero on the extra report that ends each problem and names its winner. */
    int32_t is_winner;
} clatch_tune_report;

/* Returns nonzero to stop early. The winners of finished problems are kept. */
typedef int (*clatch_tune_fn)(void *user_data, const clatch_tune_report *report);

/* The device's names, sizes and features. */
CLATCH_API const clatch_device_info *clatch_device_get_info(const clatch_device *device);

/* Tiers go from the portable one to the fastest. Asking for one runs its pending self-tests. */
CLATCH_API size_t clatch_device_tier_count(const clatch_device *device);
CLATCH_API const clatch_tier_info *clatch_device_tier(clatch_device *device, size_t index);

/* The counter's value at this moment. */
CLATCH_API uint64_t clatch_device_counter(const clatch_device *device, clatch_counter counter);

/* Caps the bytes that the device's pool keeps for reuse. */
CLATCH_API clatch_status clatch_device_set_pool_limit(clatch_device *device, uint64_t bytes);

/* Gives pooled memory back to the driver. */
CLATCH_API clatch_status clatch_device_trim(clatch_device *device);

/* Searches tile and group sizes and stores the winners in the cache folder, for this and later
 * contexts. `report` may be NULL. The CPU device has nothing to tune, and succeeds at once. */
CLATCH_API clatch_status clatch_device_tune(clatch_device *device, clatch_tune_fn report,
                                            void *user_data);

#endif
