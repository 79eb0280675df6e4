#include "relay.h"

#include "buffer.h"
#include "engine.h"

#include <stdlib.h>

/* With this many copies under way from a device, the next one is made the slow way. */
#define MOST_RELAYS 32

struct relay {
    struct relay *next;
    clatch_pinned *memory;
    size_t size;
    /* The receiver has the last copy. NULL if there was none. */
    clatch_event *delivered;
};

static bool is_free(const struct relay *relay)
{
    int done = 1;
    return !relay->delivered || (clatch_event_query(relay->delivered, &done) == CLATCH_OK && done);
}

static void release(struct relay *relay)
{
    clatch_event_release(relay->delivered);
    clatch_pinned_release(relay->memory);
    free(relay);
}

/* Takes one out of the engine's list, or makes one. Those that have become too small are freed. */
static struct relay *take_relay(struct engine *engine, size_t size)
{
    int busy_count = 0;
    for (struct relay **link = &engine->relays, *relay; (relay = *link);) {
        if (!is_free(relay)) {
            busy_count++;
            link = &relay->next;
            continue;
        }
        *link = relay->next;
        if (relay->size >= size)
            return relay;
        release(relay);
    }
    struct relay *made = busy_count < MOST_RELAYS ? calloc(1, sizeof *made) : NULL;
    if (!made || clatch_pinned_create(engine->device, size, &made->memory) != CLATCH_OK) {
        free(made);
        return NULL;
    }
    made->size = size;
    return made;
}

/* Returns the event after which the relay has the tensor, or NULL on failure. */
static clatch_event *send(struct engine *engine, const struct ggml_tensor *source,
                          const struct relay *relay)
{
    const size_t size = host.ggml_nbytes(source);
    clatch_tensor *bytes = NULL;
    clatch_event *sent = NULL;
    clatch_status status = buffer_view_bytes(source, 0, size, &bytes);
    if (status == CLATCH_OK)
        status = clatch_tensor_read_async(engine->stream, bytes, clatch_pinned_data(relay->memory),
                                          size);
    if (status == CLATCH_OK)
        status = clatch_stream_record_event(engine->stream, &sent);
    engine_check(engine, "copy a tensor to another device", status);
    engine->computing = true;
    clatch_tensor_release(bytes);
    return sent;
}

static void receive(struct ggml_tensor *destination, struct relay *relay, clatch_event *sent)
{
    ggml_backend_buffer_t buffer = root_of(destination)->buffer;
    struct engine *engine = buffer_lock_engine(buffer);
    engine_check(engine, "wait for another device", clatch_stream_wait_event(engine->stream, sent));
    mutex_unlock(&engine->lock);
    buffer_start_write(buffer, destination, clatch_pinned_data(relay->memory), 0,
                       host.ggml_nbytes(destination));
    clatch_event_release(relay->delivered);
    relay->delivered = NULL;
    LOCK_SCOPE(&engine->lock);
    engine_check(engine, "copy a tensor from another device",
                 clatch_stream_record_event(engine->stream, &relay->delivered));
    if (!relay->delivered)
        engine_finish(engine);
}

bool relay_copy(const struct ggml_tensor *source, struct ggml_tensor *destination)
{
    struct engine *engine = buffer_lock_engine(root_of(source)->buffer);
    /* The slow way passes a failure on as NaN. */
    struct relay *relay = engine->damaged ? NULL : take_relay(engine, host.ggml_nbytes(source));
    clatch_event *sent = relay ? send(engine, source, relay) : NULL;
    mutex_unlock(&engine->lock);
    if (!relay)
        return false;
    const bool is_sent = sent != NULL;
    if (is_sent)
        receive(destination, relay, sent);
    clatch_event_release(sent);
    LOCK_SCOPE(&engine->lock);
    relay->next = engine->relays;
    engine->relays = relay;
    return is_sent;
}

void relays_release(struct engine *engine)
{
    for (struct relay *relay; (relay = engine->relays); release(relay)) {
        engine->relays = relay->next;
        /* The receiver reports a failure. */
        if (relay->delivered)
            (void)clatch_event_synchronize(relay->delivered);
    }
}
