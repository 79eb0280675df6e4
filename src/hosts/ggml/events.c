/* An event's context is the Clatch event of its last recording, or NULL. */
#include "events.h"

#include "engine.h"

#include <stdlib.h>

ggml_backend_event_t event_create(ggml_backend_dev_t device)
{
    ggml_backend_event_t event = malloc(sizeof *event);
    if (event)
        *event = (struct ggml_backend_event){.device = device};
    return event;
}

void event_release(ggml_backend_dev_t device, ggml_backend_event_t event)
{
    (void)device;
    clatch_event_release(event->context);
    free(event);
}

void event_synchronize(ggml_backend_dev_t device, ggml_backend_event_t event)
{
    struct engine *engine = device->context;
    const clatch_status status =
        event->context ? clatch_event_synchronize(event->context) : CLATCH_OK;
    LOCK_SCOPE(&engine->lock);
    engine_check(engine, "wait for an event", status);
    if (engine->damaged)
        engine_finish(engine);
}

void event_record(ggml_backend_t backend, ggml_backend_event_t event)
{
    struct engine *engine = backend->context;
    clatch_event *recorded = NULL;
    LOCK_SCOPE(&engine->lock);
    engine_check(engine, "record an event", clatch_stream_record_event(engine->stream, &recorded));
    clatch_event_release(event->context);
    event->context = recorded;
}

void event_wait(ggml_backend_t backend, ggml_backend_event_t event)
{
    struct engine *engine = backend->context;
    /* A device has one stream, which is in order anyway. */
    if (event->device == backend->device)
        return;
    if (event->device->reg != backend->device->reg) {
        event->device->iface.event_synchronize(event->device, event);
        return;
    }
    LOCK_SCOPE(&engine->lock);
    if (event->context)
        engine_check(engine, "wait for another device",
                     clatch_stream_wait_event(engine->stream, event->context));
}
