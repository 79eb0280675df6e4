/* The entry points that ggml looks for, and the devices that they offer. */
#include "buffer.h"
#include "engine.h"
#include "events.h"
#include "pinned.h"

#include <stddef.h>

CLATCH_API int ggml_backend_score(void);
CLATCH_API ggml_backend_reg_t ggml_backend_init(void);

static struct engine engines[MAX_ENGINES];
static size_t engine_count;
static struct ggml_backend_reg registry;

static struct engine *engine_of(ggml_backend_dev_t device)
{
    return device->context;
}

static const char *get_device_name(ggml_backend_dev_t device)
{
    return engine_of(device)->name;
}

static const char *get_description(ggml_backend_dev_t device)
{
    return engine_of(device)->info->name;
}

/* OpenCL cannot say what other processes hold. Pooled memory counts as free. */
static void get_memory(ggml_backend_dev_t device, size_t *free_bytes, size_t *total_bytes)
{
    const struct engine *engine = engine_of(device);
    const uint64_t used = clatch_device_counter(engine->device, CLATCH_COUNTER_BYTES_IN_USE);
    *total_bytes = engine->info->memory_bytes;
    *free_bytes = used < *total_bytes ? *total_bytes - used : 0;
}

/* llama.cpp offloads layers only to GPUs, so any device that was chosen is presented as one. */
static enum ggml_backend_dev_type get_type(ggml_backend_dev_t device)
{
    return engine_of(device)->info->type == CLATCH_DEVICE_INTEGRATED_GPU
               ? GGML_BACKEND_DEVICE_TYPE_IGPU
               : GGML_BACKEND_DEVICE_TYPE_GPU;
}

static bool shares_host_memory(ggml_backend_dev_t device)
{
    const clatch_device_type type = engine_of(device)->info->type;
    return type == CLATCH_DEVICE_INTEGRATED_GPU || type == CLATCH_DEVICE_CPU;
}

/* Newer hosts have `mmap_support` after `events`, where older ones have padding. */
#define MMAP_SUPPORT_OFFSET (offsetof(struct ggml_backend_dev_props, caps.events) + sizeof(bool))
_Static_assert(MMAP_SUPPORT_OFFSET < sizeof(struct ggml_backend_dev_props), "no room for the flag");

/* The host has zeroed the properties. */
static void get_properties(ggml_backend_dev_t device, struct ggml_backend_dev_props *properties)
{
    properties->name = get_device_name(device);
    properties->description = get_description(device);
    properties->type = get_type(device);
    get_memory(device, &properties->memory_free, &properties->memory_total);
    properties->caps.async = properties->caps.host_buffer = properties->caps.events = true;
    /* A mapped file would be a second copy of the weights in the same memory. Without it, llama.cpp
     * reads them into the device through a few small buffers. */
    ((unsigned char *)properties)[MMAP_SUPPORT_OFFSET] = !shares_host_memory(device);
}

static ggml_backend_buffer_type_t get_buffer_type(ggml_backend_dev_t device)
{
    return engine_of(device)->buffer_type;
}

static ggml_backend_buffer_type_t get_pinned_type(ggml_backend_dev_t device)
{
    return engine_of(device)->pinned_type;
}

static bool supports_op(ggml_backend_dev_t device, const struct ggml_tensor *node)
{
    return claims_node(engine_of(device), node);
}

/* Asked about a node that reads weights of the CPU. If it works in place, its root would not
 * follow it there. */
static bool wants_op(ggml_backend_dev_t device, const struct ggml_tensor *node)
{
    (void)device;
    return node->view_src || is_worth_offloading(node);
}

static bool supports_buffer_type(ggml_backend_dev_t device, ggml_backend_buffer_type_t type)
{
    return type == get_buffer_type(device);
}

static const struct ggml_backend_device device_template = {
    .iface.get_name = get_device_name,
    .iface.get_description = get_description,
    .iface.get_memory = get_memory,
    .iface.get_type = get_type,
    .iface.get_props = get_properties,
    .iface.init_backend = backend_create,
    .iface.get_buffer_type = get_buffer_type,
    .iface.get_host_buffer_type = get_pinned_type,
    .iface.supports_op = supports_op,
    .iface.supports_buft = supports_buffer_type,
    .iface.offload_op = wants_op,
    .iface.event_new = event_create,
    .iface.event_free = event_release,
    .iface.event_synchronize = event_synchronize,
    .reg = &registry,
};

static const char *get_registry_name(ggml_backend_reg_t reg)
{
    (void)reg;
    return "Clatch";
}

static size_t get_device_count(ggml_backend_reg_t reg)
{
    (void)reg;
    return engine_count;
}

static ggml_backend_dev_t get_device(ggml_backend_reg_t reg, size_t index)
{
    (void)reg;
    return index < engine_count ? &engines[index].ggml_device : NULL;
}

static _Thread_local const void *current_caller;

static void start(void)
{
    engine_count = host_connect(current_caller) && tables_measure() ? engines_open(engines) : 0;
    for (struct engine *engine = engines; engine < engines + engine_count; engine++) {
        engine->ggml_device = device_template;
        engine->ggml_device.context = engine;
        engine->buffer_type = tables_make_buffer_type(&engine->buffer_type_storage,
                                                      &buffer_type_calls, &engine->ggml_device);
        engine->pinned_type = tables_make_buffer_type(&engine->pinned_type_storage,
                                                      &pinned_type_calls, &engine->ggml_device);
    }
    registry = (struct ggml_backend_reg){
        .api_version = tables_api_version(),
        .iface.get_name = get_registry_name,
        .iface.get_device_count = get_device_count,
        .iface.get_device = get_device,
    };
}

static bool has_devices_for(const void *caller)
{
    static struct once once;
    current_caller = caller;
    run_once(&once, start);
    return engine_count > 0 && host_includes(caller);
}

/* On 0, the host goes on without ever seeing a table, whose layout it might not share. */
int ggml_backend_score(void)
{
    return has_devices_for(__builtin_return_address(0));
}

ggml_backend_reg_t ggml_backend_init(void)
{
    return has_devices_for(__builtin_return_address(0)) ? &registry : NULL;
}
