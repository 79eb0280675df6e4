/* A Clatch device that the adapter offers.
 *
 * Its buffers and backends share one stream. Each therefore sees the others' work with no event
 * and no wait, and an upload never has to block. */
#pragma once

#include "base/os/threads.h"
#include "loans.h"
#include "program.h"
#include "tables.h"

/* ggml's scheduler takes 16 backends, one of which is its CPU. */
#define MAX_ENGINES 15

#define MOST_PENDING_READS 16

/* Host memory that the stream has yet to fill. */
struct pending_read {
    void *data;
    size_t size;
};

struct engine {
    char name[16];
    struct ggml_backend_device ggml_device;
    struct buffer_type_storage buffer_type_storage, pinned_type_storage;
    ggml_backend_buffer_type_t buffer_type, pinned_type;
    clatch_device *device;
    const clatch_device_info *info;
    /* Guards everything below. A stream that is recording can serve nobody else. */
    struct mutex lock;
    clatch_stream *stream;
    /* By their fingerprints. */
    clatch_graph_cache *programs;
    struct loan *loans;
    size_t buffer_count;
    /* The buffers of `pinned_type`, and the host memory for copies to other devices. */
    struct pinned_buffer *pinned_buffers;
    struct relay *relays;
    struct pending_read reads[MOST_PENDING_READS];
    int read_count;
    /* A graph or an asynchronous transfer was started, and nothing has waited for it yet. */
    bool computing;
    /* Some buffer holds wrong data. Graphs are refused until all buffers are freed. */
    bool damaged;
};

/* Opens one for each device to offer, and returns their number. If that is 0, it logs why.
 * Engines last as long as the process. */
size_t engines_open(struct engine engines[MAX_ENGINES]);

/* For ggml's calls that cannot return a failure: logs it, and makes later graphs report it. */
void engine_check(struct engine *engine, const char *action, clatch_status status);

/* Waits for the stream if it is computing. After a failure, the pending reads then give NaN. The
 * engine is locked. */
void engine_finish(struct engine *engine);

/* Whether an op is worth copying its weights from the host for. */
bool is_worth_offloading(const struct ggml_tensor *node);

/* Whether the engine takes the node from ggml's scheduler. */
bool claims_node(const struct engine *engine, const struct ggml_tensor *node);

/* For a device whose context is an engine. NULL when out of memory. */
ggml_backend_t backend_create(ggml_backend_dev_t device, const char *parameters);
