#include "core/graph/graph.h"

#include "core/api/edge.h"
#include "core/graph/describe.h"
#include "core/graph/passes.h"
#include "core/graph/placement.h"
#include "core/stream/fallback.h"

#include <stdlib.h>

/* An operand that lies in the arena, whose memory changes when the arena grows. */
struct arena_operand {
    clatch_operand *operand;
    int64_t chunk;
};

struct clatch_graph {
    clatch_stream *stream;
    struct arena_tenant tenant;
    clatch_task *tasks;
    size_t task_count;
    struct arena_operand *arena_operands;
    size_t arena_operand_count;
    struct storage **held;
    int held_count;
};

static void add_task(clatch_graph *graph, const struct recording *recording, const struct op *op,
                     int64_t chunk_span)
{
    clatch_task *task = &graph->tasks[graph->task_count++];
    task_copy(task, &op->task);
    for (int place = 0; place < task->operand_count; place++) {
        const struct temporary *temporary = temporary_at(recording, op, place);
        if (!temporary)
            continue;
        task->operands[place].byte_offset += temporary->address % chunk_span;
        graph->arena_operands[graph->arena_operand_count++] =
            (struct arena_operand){&task->operands[place], temporary->address / chunk_span};
    }
}

static clatch_status collect_tasks(clatch_graph *graph, const struct recording *recording,
                                   int64_t chunk_span)
{
    size_t count = 0;
    for (int index = 0; index < recording->op_count; index++)
        count += !op_is_removed(&recording->ops[index]);
    if (!count)
        return CLATCH_OK;
    graph->tasks = malloc(count * sizeof *graph->tasks);
    graph->arena_operands =
        malloc(count * CLATCH_TASK_MAX_OPERANDS * sizeof *graph->arena_operands);
    if (!graph->tasks || !graph->arena_operands)
        return FAIL_NO_HOST_MEMORY();
    for (int index = 0; index < recording->op_count; index++)
        if (!op_is_removed(&recording->ops[index]))
            add_task(graph, recording, &recording->ops[index], chunk_span);
    return CLATCH_OK;
}

/* Where the backend declines, the eager path deals with each task, and with strict mode. */
static clatch_status make_plan(clatch_graph *graph)
{
    clatch_stream *stream = graph->stream;
    clatch_device *device = stream->device;
    if (!device->backend->plan_create || !graph->task_count)
        return CLATCH_OK;
    clatch_plan *plan;
    mutex_lock(&stream->lock);
    const clatch_status status = stream_leave(
        stream, device_result(device, device->backend->plan_create(stream->queue, graph->tasks,
                                                                   graph->task_count, &plan)));
    if (status == CLATCH_OK)
        graph->tenant.plan = plan;
    if (!backend_declined(status))
        return status;
    log_line(&device->context->settings.logger, CLATCH_LOG_INFO,
             "a graph will run one task at a time: %s", error_message());
    return CLATCH_OK;
}

/* The arena is locked. */
static clatch_status settle(clatch_graph *graph)
{
    if (graph->tenant.is_settled)
        return CLATCH_OK;
    TRY(arena_reserve(graph->stream, &graph->tenant.size));
    for (size_t index = 0; index < graph->arena_operand_count; index++) {
        const struct arena_operand *use = &graph->arena_operands[index];
        use->operand->memory = graph->stream->arena.chunks[use->chunk]->memory;
    }
    TRY(make_plan(graph));
    graph->tenant.is_settled = true;
    return CLATCH_OK;
}

clatch_status graph_build(clatch_stream *stream, struct recording *recording, clatch_graph **graph)
{
    run_passes(recording);
    struct placement placement;
    TRY(place_temporaries(recording, stream->device->info->max_allocation_bytes, &placement));
    clatch_graph *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_HOST_MEMORY();
    *made = (clatch_graph){.stream = stream,
                           .tenant.size = placement.size,
                           .held = recording->held,
                           .held_count = recording->held_count};
    recording->held = NULL;
    recording->held_count = recording->held_capacity = 0;
    refcount_take(&stream->references);

    clatch_status status = collect_tasks(made, recording, placement.chunk_span);
    log_tasks(&stream->device->context->settings.logger, made->tasks, made->task_count);
    mutex_lock(&stream->arena.lock);
    arena_join(stream, &made->tenant);
    if (status == CLATCH_OK)
        status = settle(made);
    mutex_unlock(&stream->arena.lock);
    if (status == CLATCH_OK)
        *graph = made;
    else
        clatch_graph_release(made);
    return status;
}

static clatch_status run_tasks(const clatch_graph *graph)
{
    clatch_stream *stream = graph->stream;
    if (graph->tenant.plan) {
        stream->busy = true;
        return device_result(stream->device, stream->device->backend->plan_run(graph->tenant.plan));
    }
    for (size_t index = 0; index < graph->task_count; index++)
        TRY(stream_run(stream, &graph->tasks[index]));
    return CLATCH_OK;
}

static clatch_status settle_and_run(clatch_graph *graph)
{
    TRY(settle(graph));
    TRY(stream_enter(graph->stream));
    return stream_leave(graph->stream, run_tasks(graph));
}

static clatch_status launch(clatch_graph *graph)
{
    REQUIRE(graph);
    TRY(device_check(graph->stream->device));
    for (int index = 0; graph->stream->device->mapped_count && index < graph->held_count; index++)
        if (graph->held[index]->is_mapped)
            return REFUSE(
                "a tensor of the graph is mapped to the host; call clatch_tensor_unmap first");
    mutex_lock(&graph->stream->arena.lock);
    const clatch_status status = settle_and_run(graph);
    mutex_unlock(&graph->stream->arena.lock);
    return status;
}

clatch_status clatch_graph_launch(clatch_graph *graph)
{
    return API_RESULT(launch(graph));
}

size_t clatch_graph_op_count(const clatch_graph *graph)
{
    return graph ? graph->task_count : 0;
}

void clatch_graph_release(clatch_graph *graph)
{
    if (!graph || device_lost_to_fork(graph->stream->device))
        return;
    clatch_stream *stream = graph->stream;
    mutex_lock(&stream->arena.lock);
    arena_leave(stream, &graph->tenant);
    mutex_unlock(&stream->arena.lock);
    for (int index = 0; index < graph->held_count; index++)
        storage_release(graph->held[index]);
    free(graph->held);
    free(graph->arena_operands);
    free(graph->tasks);
    free(graph);
    clatch_stream_release(stream);
}
