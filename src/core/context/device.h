/* The inside of a device. */
#pragma once

#include "backend/kinds.h"
#include "core/api/edge.h"
#include "core/context/context.h"
#include "core/memory/pool.h"

struct clatch_device {
    clatch_context *context;
    const clatch_backend *backend;
    clatch_backend_device *handle;
    const clatch_device_info *info;
    bool is_opencl;
    struct pool pool;

    /* Taken before the lock of any stream. */
    struct mutex streams_lock;
    clatch_stream *streams;

    /* How much of its storage the host has mapped. */
    atomic_size_t mapped_count;
    atomic_uint_fast64_t fallback_ops;
    /* A bit for each kind of task whose fallback was logged. */
    atomic_bool logged_fallbacks[TASK_KIND_END];
};

void device_init(clatch_device *device, clatch_context *context, const struct open_backend *backend,
                 size_t index);
void device_destroy(clatch_device *device);

/* A driver's threads and locks do not survive fork. This is true in the child of a process that has
 * found a driver, and nothing may call the driver there. */
extern bool opencl_lost_to_fork;

/* If so, its locks and its backend must not be touched, and releasing its objects leaks them. */
static inline bool device_lost_to_fork(const clatch_device *device)
{
    return opencl_lost_to_fork && device->is_opencl;
}

static inline clatch_status device_check(const clatch_device *device)
{
    REQUIRE(device);
    if (device_lost_to_fork(device))
        return FAIL(CLATCH_ERROR_DEVICE,
                    "an OpenCL device cannot be used after fork; make a new context in the child");
    return CLATCH_OK;
}

/* Refuses NULL, the CPU device, and one that was lost to a fork. */
clatch_status require_interop(const clatch_device *device);

clatch_status device_check_memory_kind(const clatch_device *device, clatch_memory_kind kind);

/* The type that the device would bring the task's first input to, if that is f32. */
static inline clatch_dtype device_input_type(const clatch_device *device, const clatch_task *task)
{
    return device->backend->input_type ? device->backend->input_type(device->handle, task)
                                       : CLATCH_F32;
}

/* Whether both are usable OpenCL devices of one OpenCL context. */
bool devices_share_context(clatch_device *a, clatch_device *b);

/* Takes over the backend's message for a call that failed. */
void device_note_failure(clatch_device *device, clatch_status status);

static inline clatch_status device_result(clatch_device *device, clatch_status status)
{
    if (status != CLATCH_OK)
        device_note_failure(device, status);
    return status;
}

#define CALL_BACKEND(device, function, ...) \
    device_result((device), (device)->backend->function(__VA_ARGS__))

/* Before kernels can run on it: a CPU driver then needs its handler of divisions by zero. */
void device_note_use(const clatch_device *device);
