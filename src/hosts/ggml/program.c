#include "program.h"

#include "buffer.h"
#include "engine.h"
#include "translate.h"

#include <stdlib.h>

/* What older programs may hold in temporaries when a new one is recorded. That is room for many
 * single-token graphs, while one prompt's graph makes way for the next. */
#define KEPT_DEVICE_BYTES (UINT64_C(64) << 20)

struct stage {
    clatch_graph *graph;
    /* The node after the graph's last: one that needs the host, or the end. */
    int end;
};

struct program {
    /* What its temporaries and constants take. */
    uint64_t device_bytes;
    /* Of the last ggml graph that matched, or 0. The host gives each rebuilt graph a new one. */
    uint64_t uid;
    /* False once a launch under this uid has found nothing to lend. */
    bool may_lend;
    /* The engine's cache, and launches, which let go of the engine's lock. */
    int holders;
    size_t stage_count;
    struct stage stages[];
};

/* A node, or a source of the node before it. It has no padding, so it compares as bytes. */
struct tensor_print {
    const void *tensor, *root, *buffer, *data;
    int64_t shape[GGML_MAX_DIMS];
    size_t strides[GGML_MAX_DIMS];
    int32_t type, op, flags;
    /* For a node, how often the whole graph uses it. For a source, the complement of its place. */
    int32_t role;
    int32_t parameters[GGML_MAX_OP_PARAMS / sizeof(int32_t)];
};

static void print_tensor(struct tensor_print *print, const struct ggml_tensor *tensor, int32_t role)
{
    print->tensor = tensor;
    print->root = root_of(tensor);
    print->buffer = root_of(tensor)->buffer;
    print->data = tensor->data;
    memcpy(print->shape, tensor->ne, sizeof print->shape);
    memcpy(print->strides, tensor->nb, sizeof print->strides);
    print->type = (int32_t)tensor->type;
    print->op = (int32_t)tensor->op;
    print->flags = tensor->flags;
    print->role = role;
    memcpy(print->parameters, tensor->op_params, sizeof print->parameters);
}

/* All that the recording of a graph depends on, in bytes from malloc, or NULL. */
static void *fingerprint(const struct ggml_cgraph *cgraph, size_t *bytes)
{
    size_t count = (size_t)cgraph->n_nodes;
    for (int index = 0; index < cgraph->n_nodes; index++)
        for (int place = 0; place < GGML_MAX_SRC; place++)
            count += cgraph->nodes[index]->src[place] != NULL;

    /* One more byte says whether the graph is inspected. */
    *bytes = count * sizeof(struct tensor_print) + 1;
    struct tensor_print *const prints = malloc(*bytes), *print = prints;
    if (!prints)
        return NULL;
    for (int index = 0; index < cgraph->n_nodes; index++) {
        const struct ggml_tensor *node = cgraph->nodes[index];
        print_tensor(print++, node, liveness_use_count(cgraph, node));
        for (int place = 0; place < GGML_MAX_SRC; place++)
            if (node->src[place])
                print_tensor(print++, node->src[place], ~place);
    }
    *(char *)print = (char)liveness_is_inspected(cgraph);
    return prints;
}

static clatch_cache_verdict drop_user(void *buffer, const void *key, size_t key_bytes,
                                      void *program)
{
    (void)program;
    const struct tensor_print *prints = key;
    for (size_t index = 0; index < key_bytes / sizeof *prints; index++)
        if (prints[index].buffer == buffer)
            return CLATCH_CACHE_DROP;
    return CLATCH_CACHE_KEEP;
}

void programs_forget_buffer(struct engine *engine, ggml_backend_buffer_t buffer)
{
    clatch_graph_cache_visit(engine->programs, drop_user, buffer);
}

static clatch_status lacks_host_memory(void)
{
    host_log(GGML_LOG_LEVEL_ERROR, "could not record a graph: out of host memory");
    return CLATCH_ERROR_OUT_OF_MEMORY;
}

static clatch_status record_stage(struct stage *stage, clatch_stream *stream,
                                  const struct ggml_cgraph *cgraph, int first)
{
    struct liveness liveness;
    if (!liveness_analyse(&liveness, cgraph, first, stage->end))
        return lacks_host_memory();

    struct recorder recorder = {.stream = stream, .liveness = &liveness};
    if (recorder_check(&recorder, clatch_graph_begin(stream))) {
        for (int index = first; index < stage->end && recorder.status == CLATCH_OK; index++)
            translate_node(&recorder, cgraph->nodes[index]);
        clatch_graph **graph = recorder.status == CLATCH_OK ? &stage->graph : NULL;
        recorder_check(&recorder, clatch_graph_end(stream, graph));
    }
    liveness_release(&liveness);
    if (stage->graph)
        host_log(GGML_LOG_LEVEL_DEBUG, "recorded %d nodes as %zu ops", stage->end - first,
                 clatch_graph_op_count(stage->graph));
    return recorder.status;
}

static bool needs_host(const struct engine *engine, const struct ggml_tensor *node)
{
    return translate_route(node, engine->buffer_type) != ROUTE_GRAPH;
}

static clatch_status record(struct program *program, struct engine *engine,
                            const struct ggml_cgraph *cgraph)
{
    const clatch_device *device = engine->device;
    const uint64_t bytes_before = clatch_device_counter(device, CLATCH_COUNTER_BYTES_IN_USE);
    clatch_status status = CLATCH_OK;
    for (int first = 0; first < cgraph->n_nodes && status == CLATCH_OK;) {
        struct stage *stage = &program->stages[program->stage_count++];
        stage->end = first;
        while (stage->end < cgraph->n_nodes && !needs_host(engine, cgraph->nodes[stage->end]))
            stage->end++;
        status = record_stage(stage, engine->stream, cgraph, first);
        first = stage->end + 1;
    }
    const uint64_t bytes_after = clatch_device_counter(device, CLATCH_COUNTER_BYTES_IN_USE);
    program->device_bytes = bytes_after > bytes_before ? bytes_after - bytes_before : 0;
    return status;
}

static clatch_cache_verdict has_uid(void *uid, const void *key, size_t key_bytes, void *program)
{
    (void)key, (void)key_bytes;
    return ((struct program *)program)->uid == *(uint64_t *)uid ? CLATCH_CACHE_CHOOSE
                                                                : CLATCH_CACHE_KEEP;
}

static clatch_cache_verdict fits_in(void *room, const void *key, size_t key_bytes, void *program)
{
    (void)key, (void)key_bytes;
    const uint64_t bytes = ((struct program *)program)->device_bytes;
    if (bytes > *(uint64_t *)room)
        return CLATCH_CACHE_DROP;
    *(uint64_t *)room -= bytes;
    return CLATCH_CACHE_KEEP;
}

static clatch_status add_program(struct engine *engine, const struct ggml_cgraph *cgraph,
                                 const void *key, size_t key_bytes, struct program **added)
{
    clatch_graph_cache_visit(engine->programs, fits_in, &(uint64_t){KEPT_DEVICE_BYTES});
    size_t stage_count = 1;
    for (int index = 0; index < cgraph->n_nodes; index++)
        stage_count += needs_host(engine, cgraph->nodes[index]);
    struct program *program = calloc(1, sizeof *program + stage_count * sizeof(struct stage));
    if (!program)
        return lacks_host_memory();
    program->holders = 1;
    clatch_status status = record(program, engine, cgraph);
    if (status == CLATCH_OK &&
        clatch_graph_cache_add(engine->programs, key, key_bytes, program) != CLATCH_OK)
        status = lacks_host_memory();
    if (status == CLATCH_OK)
        *added = program;
    else
        program_release(program);
    return status;
}

static clatch_status find(struct engine *engine, const struct ggml_cgraph *cgraph,
                          struct program **program)
{
    uint64_t uid = cgraph->uid;
    if (uid && (*program = clatch_graph_cache_visit(engine->programs, has_uid, &uid)))
        return CLATCH_OK;
    size_t key_bytes;
    void *key = fingerprint(cgraph, &key_bytes);
    if (!key)
        return lacks_host_memory();
    *program = clatch_graph_cache_find(engine->programs, key, key_bytes);
    const clatch_status status =
        *program ? CLATCH_OK : add_program(engine, cgraph, key, key_bytes, program);
    free(key);
    TRY(status);
    (*program)->uid = uid;
    /* Only a slice of a graph, which has no capacity, can have nodes on other backends. */
    (*program)->may_lend = cgraph->size == 0;
    return CLATCH_OK;
}

static clatch_status run_through_host(struct engine *engine, const struct ggml_tensor *node,
                                      const struct early_copies *copies)
{
    /* Views of the device's own memory are never copied for it. */
    static const struct early_copies none;
    const bool is_own = buffer_type_under(node) == engine->buffer_type;
    mutex_unlock(&engine->lock);
    const clatch_status status = detour_run(node, is_own ? &none : copies);
    mutex_lock(&engine->lock);
    return status;
}

clatch_status program_run(ggml_backend_t backend, const struct ggml_cgraph *cgraph,
                          struct early_copies *copies)
{
    struct engine *engine = backend->context;
    struct program *program;
    TRY(find(engine, cgraph, &program));
    program->holders++;
    loans_end(engine, backend);
    early_copies_begin_graph(copies, cgraph);
    struct recorder recorder = {.stream = engine->stream};
    for (size_t index = 0; index < program->stage_count && recorder.status == CLATCH_OK; index++) {
        const struct stage *stage = &program->stages[index];
        if (recorder_check(&recorder, clatch_graph_launch(stage->graph)) &&
            stage->end < cgraph->n_nodes)
            recorder.status = run_through_host(engine, cgraph->nodes[stage->end], copies);
    }
    if (recorder.status == CLATCH_OK && program->may_lend)
        recorder.status = loans_lend(engine, backend, cgraph, &program->may_lend);
    program_release(program);
    return recorder.status;
}

void program_release(void *held)
{
    struct program *program = held;
    if (--program->holders)
        return;
    for (size_t index = 0; index < program->stage_count; index++)
        clatch_graph_release(program->stages[index].graph);
    free(program);
}
