/* An OpenCL device and what the plugin keeps for it. */
#pragma once

#include "base/error.h"
#include "base/os/threads.h"
#include "opencl/runtime/family.h"
#include "opencl/runtime/features.h"

#include <clatch/loader.h>
#include <clatch/plugin.h>

#include <stdatomic.h>
#include <stdbool.h>

enum {
    DEVICE_TEXT_BYTES = 256,
    PROGRAM_BUCKETS = 256,
    MAX_PROBLEMS = 16,
};

/* What a device's recorder allows; see recorder.h. */
struct tape_limits {
    size_t most_commands;
    /* A tape may be enqueued while it still plays, perhaps only if it was made for that. */
    bool follows_itself, asks_to_follow_itself;
};

struct clatch_backend_device {
    const clatch_backend_config *config;
    const clatch_cl_api *api;
    cl_platform_id platform;
    cl_device_id id;
    /* How a helper process finds the device. The library is NULL if none may be started. */
    const char *helper_library;
    size_t place_in_platform;
    clatch_device_info info;
    struct {
        char id[32], name[DEVICE_TEXT_BYTES], vendor[DEVICE_TEXT_BYTES];
        char platform[DEVICE_TEXT_BYTES], driver[DEVICE_TEXT_BYTES], capabilities[64];
        /* Changes with the device and its driver, and so keys what is stored on disk. */
        char identity[3 * DEVICE_TEXT_BYTES + 8];
    } text;
    enum device_family family;
    /* How many compute units run a work-group together, or 0 if one does; see core_count. */
    uint32_t units_per_core;
    int group_limit;
    int64_t local_bytes;
    bool has_f64, has_spirv, divides_exactly;
    /* NVIDIA's compute capability, such as 90, or 0 on any other driver. */
    int nvidia_version;
    /* The room for a kernel's arguments, which is known only for NVIDIA. */
    size_t argument_bytes;
    /* PoCL's major version, or 0 on any other driver. */
    int pocl_version;
    /* It corrupts a queue that two threads call at once, and kernels get the macro OCLGRIND. */
    bool is_oclgrind;
    /* Mesa's Rusticl, on any hardware. Kernels get the macro MESA. */
    bool is_mesa;
    struct features features;
    /* The work that one job may hold, or 0 for any; see watchdog.h. */
    double most_job_work;

    /* Guards the context's creation and the table of programs. */
    struct mutex lock;
    cl_context context;
    struct program *programs[PROGRAM_BUCKETS];
    size_t program_count;

    /* Guards these two. No other lock but the buffer guard is taken while it is held. */
    struct mutex queues_lock;
    clatch_queue *queues;
    /* Released SVM, USM and sub-buffers that work in flight may still use. */
    clatch_memory *_Atomic retired;

    /* Why enqueued work failed, or 0; see events.h. */
    _Atomic cl_int loss;

    /* See replay_trial.h. */
    struct {
        /* A bit for each of the recorders whose extension the device has. */
        unsigned offered;
        struct mutex lock;
        bool is_decided;
        const struct recorder *recorder;
        struct tape_limits limits;
        atomic_uint_fast64_t launches;
    } replay;

    /* Owned by targets/. */
    struct verdicts *verdicts;
    /* The candidate in use for each problem of tuning/. */
    atomic_int choices[MAX_PROBLEMS];

    atomic_uint_fast64_t launches, programs_built, programs_loaded, workshop_rounds;
    /* Of the memory that the plugin made and has not released. */
    _Atomic int64_t allocated_bytes;
    /* Spent compiling since that was last reported. */
    _Atomic int64_t silent_nanoseconds;
};

clatch_status device_init(clatch_backend_device *device, const clatch_backend_config *config,
                          const clatch_cl_platform *platform, cl_device_id id, size_t index);
void device_finish(clatch_backend_device *device);

/* Makes `device->context`. That takes long and uses device memory, so listing does not do it. */
clatch_status device_activate(clatch_backend_device *device);

/* The parts of the device that each run whole work-groups, and so the fewest groups that fill it.
 */
static inline int64_t core_count(const clatch_backend_device *device)
{
    const uint32_t units = device->info.compute_units, shared = device->units_per_core;
    return shared ? (units + shared - 1) / shared : units;
}

/* Whether it has all those bits of enum feature. */
static inline bool device_has(const clatch_backend_device *device, unsigned features)
{
    return (device->features.present & features) == features;
}

/* Whether an OpenCL object is one that the device's driver can be asked about. Every object begins
 * with its driver's dispatch table. */
static inline bool is_of_driver(const clatch_backend_device *device, const void *object)
{
    return *(const void *const *)object == *(const void *const *)device->id;
}

PRINTF_LIKE(3)
void device_log(const clatch_backend_device *device, clatch_log_level level, const char *format,
                ...);

/* `how` follows the count, as in "side by side". */
void device_report_compiling(const clatch_backend_device *device, size_t count, const char *how);

static inline clatch_status check_cl(const char *call, cl_int error)
{
    if (error == CL_SUCCESS)
        return CLATCH_OK;
    error_set("%s failed with %s (%d)", call, clatch_cl_error_name(error), error);
    return error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY ||
                   error == CL_INVALID_BUFFER_SIZE
               ? CLATCH_ERROR_OUT_OF_MEMORY
               : CLATCH_ERROR_DEVICE;
}

/* Calls a function of the device's table that returns an error code, and gives a status. */
#define CALL_CL(device, function, ...) check_cl(#function, (device)->api->function(__VA_ARGS__))

/* Fills the variable `answer` from a clGet...Info function, given the object and the question. */
#define QUERY_CL(answer, device, function, ...) \
    CALL_CL(device, function, __VA_ARGS__, sizeof(__typeof__(answer)), (void *)&(answer), NULL)
#define QUERY_DEVICE(answer, device, question) \
    QUERY_CL(answer, device, clGetDeviceInfo, (device)->id, question)
