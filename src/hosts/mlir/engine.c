#include "engine.h"

#include "base/os/threads.h"
#include "base/typed_text.h"
#include "module.h"
#include "regions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct mutex lock;
static struct engine *engines;
static clatch_context *own_context;
static clatch_device *first_choice;
static _Thread_local clatch_device *thread_choice;
static clatch_mlir_stream unopened_stream;

static bool has_spirv(const clatch_device *device)
{
    return strstr(clatch_device_get_info(device)->capabilities, "spirv");
}

/* Clatch's own choice may be its CPU backend, or a GPU that cannot run these kernels. */
static bool open_own_context(void)
{
    if (own_context)
        return true;
    const struct typed_text selector = typed_option(NULL, "CLATCH_DEVICE");
    const bool is_named = selector.length && !typed_equals(selector, "auto");
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = is_named ? NULL : "opencl";
    if (!succeeded(clatch_context_create(&options, &own_context)))
        return false;
    first_choice = clatch_context_default_device(own_context);
    for (size_t i = 0; !is_named && i < clatch_context_device_count(own_context); i++)
        if (!has_spirv(first_choice) && has_spirv(clatch_context_device(own_context, i)))
            first_choice = clatch_context_device(own_context, i);
    return true;
}

void engine_set_default(int32_t index)
{
    char id[32];
    snprintf(id, sizeof id, "opencl:%d", index);
    LOCK_SCOPE(&lock);
    if (open_own_context())
        succeeded(clatch_context_find_device(own_context, id, &thread_choice));
}

static bool start_stream(struct engine *engine, clatch_mlir_stream *stream)
{
    *stream = (clatch_mlir_stream){.engine = engine};
    if (succeeded(clatch_stream_create(engine->device, &stream->stream)) &&
        succeeded(clatch_opencl_get_queue(stream->stream, &stream->queue)))
        return true;
    clatch_stream_release(stream->stream);
    return false;
}

static struct engine *add_engine(clatch_device *device)
{
    const clatch_device_info *info = clatch_device_get_info(device);
    if (!has_spirv(device)) {
        record_failure("%s (%s, driver %s) cannot run SPIR-V, which MLIR's kernels are in. Install "
                       "a driver that can, or choose a device that `clatch info` lists with "
                       "\"spirv\".",
                       info->name, info->id, info->driver_version);
        return NULL;
    }
    struct engine *engine = calloc(1, sizeof *engine);
    if (!(engine || FAIL_NO_HOST_MEMORY()))
        return NULL;
    *engine = (struct engine){.next = engines, .device = device, .info = info};
    if (!succeeded(clatch_opencl_get_device(device, &engine->api, &engine->context, &engine->id)) ||
        !start_stream(engine, &engine->default_stream)) {
        free(engine);
        return NULL;
    }
    cl_device_svm_capabilities svm = 0;
    if (info->memory_kinds & 1U << CLATCH_MEMORY_FINE_SVM)
        engine->api->clGetDeviceInfo(engine->id, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm,
                                     NULL);
    engine->reaches_host_memory = svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
    return engines = engine;
}

static struct engine *own_engine(void)
{
    if (!open_own_context())
        return NULL;
    clatch_device *device = thread_choice ? thread_choice : first_choice;
    for (struct engine *engine = engines; engine; engine = engine->next)
        if (engine->device == device)
            return engine;
    return add_engine(device);
}

static clatch_context *adopt(cl_device_id host_device, cl_context host_context)
{
    clatch_context *context = NULL;
    if (host_context) {
        succeeded(clatch_opencl_adopt_context(NULL, host_context, &context));
        return context;
    }
    /* Every OpenCL handle begins with its driver's table. */
    const cl_icd_dispatch *driver = *(const cl_icd_dispatch *const *)host_device;
    cl_int error;
    cl_context made = driver->clCreateContext(NULL, 1, &host_device, NULL, NULL, &error);
    if (driver_succeeded("make a context for the device", error)) {
        succeeded(clatch_opencl_adopt_context(NULL, made, &context));
        driver->clReleaseContext(made);
    }
    return context;
}

static clatch_device *find_device(clatch_context *context, cl_device_id wanted)
{
    if (!wanted)
        return clatch_context_default_device(context);
    for (size_t i = 0; i < clatch_context_device_count(context); i++) {
        clatch_device *device = clatch_context_device(context, i);
        cl_device_id id;
        if (clatch_opencl_get_device(device, NULL, NULL, &id) == CLATCH_OK && id == wanted)
            return device;
    }
    record_failure("the device is not one of the context's");
    return NULL;
}

static struct engine *borrowed_engine(cl_device_id host_device, cl_context host_context)
{
    for (struct engine *engine = engines; engine; engine = engine->next)
        if (engine->host_device == host_device && engine->host_context == host_context)
            return engine;
    clatch_context *context = adopt(host_device, host_context);
    clatch_device *device = context ? find_device(context, host_device) : NULL;
    struct engine *engine = device ? add_engine(device) : NULL;
    clatch_context_release(context);
    if (engine) {
        engine->host_device = host_device;
        engine->host_context = host_context;
    }
    return engine;
}

/* A failed program goes on asking for streams, and must not search for drivers each time. */
static struct engine *acquire_engine(cl_device_id host_device, cl_context host_context)
{
    if (clatch_mlir_error())
        return NULL;
    LOCK_SCOPE(&lock);
    struct engine *engine =
        host_device || host_context ? borrowed_engine(host_device, host_context) : own_engine();
    if (engine)
        engine->users++;
    return engine;
}

void engine_retain(struct engine *engine)
{
    LOCK_SCOPE(&lock);
    engine->users++;
}

void engine_release(struct engine *engine)
{
    mutex_lock(&lock);
    const bool closes = --engine->users == 0 && engine_is_borrowed(engine);
    for (struct engine **link = &engines; closes && *link; link = &(*link)->next) {
        if (*link == engine) {
            *link = engine->next;
            break;
        }
    }
    mutex_unlock(&lock);
    if (!closes)
        return;
    modules_forget_device(engine->device);
    clatch_stream_release(engine->default_stream.stream);
    free(engine);
}

clatch_mlir_stream *stream_open(cl_device_id host_device, cl_context host_context)
{
    struct engine *engine = acquire_engine(host_device, host_context);
    if (!engine)
        return &unopened_stream;
    clatch_mlir_stream *stream = malloc(sizeof *stream);
    if ((stream || FAIL_NO_HOST_MEMORY()) && start_stream(engine, stream))
        return stream;
    free(stream);
    engine_release(engine);
    return &unopened_stream;
}

void stream_close(clatch_mlir_stream *stream)
{
    if (stream && stream->engine && !succeeded(clatch_stream_synchronize(stream->stream)))
        regions_poison();
    if (!stream || !stream->engine || stream == &stream->engine->default_stream)
        return;
    clatch_stream_release(stream->stream);
    engine_release(stream->engine);
    free(stream);
}

clatch_mlir_stream *stream_default(void)
{
    LOCK_SCOPE(&lock);
    struct engine *engine = own_context || !clatch_mlir_error() ? own_engine() : NULL;
    return engine ? &engine->default_stream : &unopened_stream;
}

clatch_mlir_stream *stream_resolve(clatch_mlir_stream *stream)
{
    if (!stream)
        stream = stream_default();
    /* Asking for the queue fails if the device is lost, as it is in the child of a fork. */
    const bool is_usable = stream->engine ? succeeded(clatch_opencl_get_queue(stream->stream, NULL))
                                          : FAIL("the stream was made during a failure");
    return is_usable ? stream : NULL;
}

clatch_device *clatch_mlir_stream_device(clatch_mlir_stream *stream)
{
    begin_call(__func__);
    stream = stream_resolve(stream);
    return stream ? stream->engine->device : NULL;
}
