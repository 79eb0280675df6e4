#include "program.h"

#include "buffer.h"
#include "engine.h"
#include "translate.h"

#include <stdlib.h>

struct stage {
    clatch_graph *graph;
    /* The node after the graph's last: one that needs the host, or the end. */
    int end;
};

static clatch_status record_stage(struct stage *stage, clatch_stream *stream,
                                  const struct ggml_cgraph *cgraph, int first)
{
    struct liveness liveness;
    if (!liveness_analyse(&liveness, cgraph, first, stage->end))
        return program_lacks_host_memory();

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
    return recorder_finish(&recorder);
}

static bool needs_host(const struct engine *engine, const struct ggml_tensor *node)
{
    return translate_route(node, engine->buffer_type) != ROUTE_GRAPH;
}

clatch_status program_record(struct program *program, struct engine *engine,
                             const struct ggml_cgraph *cgraph)
{
    size_t stage_count = 1;
    for (int index = 0; index < cgraph->n_nodes; index++)
        stage_count += needs_host(engine, cgraph->nodes[index]);
    program->stages = calloc(stage_count, sizeof *program->stages);
    if (!program->stages)
        return program_lacks_host_memory();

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

static void run_through_host(struct recorder *recorder, struct engine *engine,
                             const struct ggml_tensor *node, const struct early_copies *copies)
{
    if (translate_route(node, engine->buffer_type) == ROUTE_QUANTISER) {
        translate_node(recorder, node);
        return;
    }
    /* Views of the device's own memory are never copied for it. */
    static const struct early_copies none;
    const bool is_own = buffer_type_under(node) == engine->buffer_type;
    mutex_unlock(&engine->lock);
    recorder->status = detour_run(node, is_own ? &none : copies);
    mutex_lock(&engine->lock);
}

clatch_status program_launch(const struct program *program, struct engine *engine,
                             const struct ggml_cgraph *cgraph, const struct early_copies *copies)
{
    struct recorder recorder = {.stream = engine->stream};
    for (size_t index = 0; index < program->stage_count && recorder.status == CLATCH_OK; index++) {
        const struct stage *stage = &program->stages[index];
        if (recorder_check(&recorder, clatch_graph_launch(stage->graph)) &&
            stage->end < cgraph->n_nodes)
            run_through_host(&recorder, engine, cgraph->nodes[stage->end], copies);
    }
    return recorder_finish(&recorder);
}

void program_release(struct program *program)
{
    for (size_t index = 0; index < program->stage_count; index++)
        clatch_graph_release(program->stages[index].graph);
    free(program->stages);
}
