/* A ggml backend: the object through which the host runs graphs on a device. */
#include "buffer.h"
#include "engine.h"
#include "events.h"
#include "pinned.h"
#include "relay.h"

#include <stdlib.h>

struct backend {
    struct ggml_backend base;
    struct early_copies early_copies;
};

static struct early_copies *early_copies_of(ggml_backend_t backend)
{
    return &((struct backend *)backend)->early_copies;
}

static const char *get_name(ggml_backend_t backend)
{
    return backend->device->iface.get_name(backend->device);
}

static void free_backend(ggml_backend_t backend)
{
    struct engine *engine = backend->context;
    LOCK_SCOPE(&engine->lock);
    loans_end(engine, backend);
    free(early_copies_of(backend)->entries);
    free(backend);
}

/* Without these two, ggml would wait for the stream before each transfer. */
static void write_tensor(ggml_backend_t backend, struct ggml_tensor *tensor, const void *data,
                         size_t offset, size_t size)
{
    ggml_backend_buffer_t buffer = root_of(tensor)->buffer;
    (pinned_holds(backend->context, data, size) ? buffer_start_write
                                                : buffer_write)(buffer, tensor, data, offset, size);
}

static void read_tensor(ggml_backend_t backend, const struct ggml_tensor *tensor, void *data,
                        size_t offset, size_t size)
{
    ggml_backend_buffer_t buffer = root_of(tensor)->buffer;
    (pinned_holds(backend->context, data, size) ? buffer_start_read
                                                : buffer_read)(buffer, tensor, data, offset, size);
}

/* On false, ggml waits for both backends and makes the copy through the buffers. */
static bool start_copy(ggml_backend_t source_backend, ggml_backend_t backend,
                       const struct ggml_tensor *source, struct ggml_tensor *destination)
{
    (void)source_backend;
    struct engine *engine = backend->context;
    if (!early_copies_note(early_copies_of(backend), source, destination)) {
        host_log(GGML_LOG_LEVEL_ERROR, "could not copy a tensor: out of host memory");
        LOCK_SCOPE(&engine->lock);
        engine->damaged = true;
    }
    const size_t size = host.ggml_nbytes(source);
    if (size == 0 || buffer_type_under(destination) != engine->buffer_type)
        return false;
    if (buffer_holds(source))
        return buffer_type_under(source) != engine->buffer_type && relay_copy(source, destination);
    /* The CPU may overwrite anything but weights as soon as this returns. */
    if (!buffer_has_usage(source, GGML_BACKEND_BUFFER_USAGE_WEIGHTS) ||
        !pinned_holds(engine, source->data, size))
        return false;
    buffer_start_write(root_of(destination)->buffer, destination, source->data, 0, size);
    return true;
}

/* ggml asks for this before every upload of an input. An ordinary upload is not worth waiting for:
 * it has already let go of the host's data, and whatever comes later is ordered behind it. */
static void synchronize(ggml_backend_t backend)
{
    struct engine *engine = backend->context;
    LOCK_SCOPE(&engine->lock);
    engine_finish(engine);
}

static enum ggml_status compute_graph(ggml_backend_t backend, struct ggml_cgraph *cgraph)
{
    struct engine *engine = backend->context;
    clatch_status status = CLATCH_ERROR_DEVICE;
    LOCK_SCOPE(&engine->lock);
    if (engine->damaged)
        host_log(GGML_LOG_LEVEL_ERROR, "refusing a graph, since an earlier failure lost data");
    else
        status = cgraph->n_nodes > 0 ? program_run(backend, cgraph, early_copies_of(backend))
                                     : CLATCH_OK;
    engine->computing = true;

    if (status == CLATCH_OK)
        return GGML_STATUS_SUCCESS;
    return status == CLATCH_ERROR_OUT_OF_MEMORY ? GGML_STATUS_ALLOC_FAILED : GGML_STATUS_FAILED;
}

ggml_backend_t backend_create(ggml_backend_dev_t device, const char *parameters)
{
    static ggml_guid guid = {0x5c, 0x1a, 0x7c, 0x48, 0x93, 0xe2, 0x4b, 0x0d,
                             0xa6, 0x31, 0xd8, 0x6f, 0x27, 0xb4, 0x9e, 0x05};
    (void)parameters;
    struct backend *backend = calloc(1, sizeof *backend);
    if (!backend)
        return NULL;
    backend->base = (struct ggml_backend){
        .guid = &guid,
        .iface.get_name = get_name,
        .iface.free = free_backend,
        .iface.set_tensor_async = write_tensor,
        .iface.get_tensor_async = read_tensor,
        .iface.cpy_tensor_async = start_copy,
        .iface.synchronize = synchronize,
        .iface.graph_compute = compute_graph,
        .iface.event_record = event_record,
        .iface.event_wait = event_wait,
        .device = device,
        .context = device->context,
    };
    return &backend->base;
}
