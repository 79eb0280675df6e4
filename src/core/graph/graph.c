#include "core/graph/graph.h"

#include "core/api/edge.h"
#include "core/graph/describe.h"
#include "core/graph/placement.h"
#include "core/graph/script.h"
#include "core/stream/fallback.h"

#include <stdlib.h>

static void add_task(clatch_graph *graph, const struct recording *recording, const struct op *op,
                     int64_t chunk_span)
{
    clatch_task *task = &graph->tasks[graph->task_count++];
    task_copy(task, &op->task);
    for (int place = 0; place < task->operand_count; place++) {
        const struct storage *storage = op->storages[place];
        const struct temporary *temporary = temporary_at(recording, op, place);
        struct use use = {.task = task, .place = place};
        if (temporary) {
            task->operands[place].byte_offset += temporary->address % chunk_span;
            use.chunk = (int)(temporary->address / chunk_span);
        } else if (storage && storage->parameter) {
            use.parameter = &graph->parameters[storage->parameter - 1];
            use.parameter->is_written |= operand_has(task, place, IS_WRITTEN);
        } else {
            use.held = storage;
        }
        if (storage)
            graph->uses[graph->use_count++] = use;
    }
}

static clatch_status collect_tasks(clatch_graph *graph, const struct recording *recording,
                                   int64_t chunk_span)
{
    size_t count = 0, operand_count = 0;
    for (int index = 0; index < recording->op_count; index++) {
        count += !op_is_removed(&recording->ops[index]);
        operand_count += (size_t)recording->ops[index].task.operand_count;
    }
    if (!count)
        return CLATCH_OK;
    graph->tasks = malloc(count * sizeof *graph->tasks);
    graph->uses = malloc(operand_count * sizeof *graph->uses);
    graph->tenant.segments = malloc(count * sizeof *graph->tenant.segments);
    if (!graph->tasks || !graph->uses || !graph->tenant.segments)
        return FAIL_NO_HOST_MEMORY();
    for (int index = 0; index < recording->op_count; index++)
        if (!op_is_removed(&recording->ops[index]))
            add_task(graph, recording, &recording->ops[index], chunk_span);
    graph->tenant.segments[graph->tenant.segment_count++] =
        (struct segment){.tasks = graph->tasks, .count = count, .has_parameters = true};
    return CLATCH_OK;
}

static void split_at_parameters(clatch_graph *graph)
{
    struct arena_tenant *tenant = &graph->tenant;
    const struct use *use = graph->uses;
    tenant->segment_count = 0;
    for (const clatch_task *task = graph->tasks; task < graph->tasks + graph->task_count; task++) {
        struct segment next = {.tasks = task};
        for (; use < graph->uses + graph->use_count && use->task == task; use++)
            next.has_parameters |= use->parameter != NULL;
        if (!tenant->segment_count ||
            tenant->segments[tenant->segment_count - 1].has_parameters != next.has_parameters)
            tenant->segments[tenant->segment_count++] = next;
        tenant->segments[tenant->segment_count - 1].count++;
    }
    graph->is_split = true;
}

/* A graph is one plan until its tensors change, which they are then likely to do again. */
void graph_forget_parameters(clatch_graph *graph)
{
    const bool splits = !graph->is_split && graph->tenant.is_settled;
    arena_unsettle(graph->stream, &graph->tenant, true);
    if (splits)
        split_at_parameters(graph);
}

/* Where the backend declines, the eager path deals with each task, and with strict mode. */
static clatch_status make_plan(clatch_stream *stream, struct segment *segment)
{
    clatch_device *device = stream->device;
    if (!device->backend->plan_create || segment->is_planned)
        return CLATCH_OK;
    clatch_plan *plan;
    mutex_lock(&stream->lock);
    const clatch_status status = stream_leave(
        stream, device_result(device, device->backend->plan_create(stream->queue, segment->tasks,
                                                                   segment->count, &plan)));
    if (status == CLATCH_OK)
        segment->plan = plan;
    else if (backend_declined(status))
        log_line(&device->context->settings.logger, CLATCH_LOG_INFO,
                 "a graph will run one task at a time: %s", error_message());
    else
        return status;
    segment->is_planned = true;
    return CLATCH_OK;
}

/* The arena is locked. */
static clatch_status settle(clatch_graph *graph)
{
    struct arena_tenant *tenant = &graph->tenant;
    if (tenant->is_settled)
        return CLATCH_OK;
    TRY(arena_reserve(graph->stream, &tenant->size));
    for (const struct use *use = graph->uses; use < graph->uses + graph->use_count; use++) {
        if (use->held)
            continue;
        const struct storage *storage =
            use->parameter ? use->parameter->bound : graph->stream->arena.chunks[use->chunk];
        if (!storage)
            return REFUSE("parameter %d has no tensor; call clatch_graph_bind first",
                          (int)(use->parameter - graph->parameters));
        use->task->operands[use->place].memory = storage->memory;
    }
    for (size_t index = 0; index < tenant->segment_count; index++)
        TRY(make_plan(graph->stream, &tenant->segments[index]));
    tenant->is_settled = true;
    return CLATCH_OK;
}

clatch_status graph_build(clatch_stream *stream, struct recording *recording, struct script *script,
                          clatch_graph **graph)
{
    struct placement placement;
    TRY(place_temporaries(recording, stream->device->info->max_allocation_bytes, &placement));
    clatch_graph *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_HOST_MEMORY();
    *made = (clatch_graph){.stream = stream,
                           .tenant.size = placement.size,
                           .held = recording->held,
                           .held_count = recording->held_count,
                           .parameters = recording->parameters,
                           .parameter_count = recording->parameter_count,
                           .script = script};
    recording->held = NULL;
    recording->parameters = NULL;
    recording->held_count = recording->held_capacity = recording->parameter_capacity = 0;
    refcount_take(&stream->references);
    if (script)
        refcount_take(&script->references);

    clatch_status status = collect_tasks(made, recording, placement.chunk_span);
    log_tasks(&stream->device->context->settings.logger, made->tasks, made->task_count);
    mutex_lock(&stream->arena.lock);
    arena_join(stream, &made->tenant);
    if (status == CLATCH_OK && !made->parameter_count)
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
    for (size_t at = 0; at < graph->tenant.segment_count; at++) {
        const struct segment *segment = &graph->tenant.segments[at];
        stream->busy = true;
        if (segment->plan)
            TRY(device_result(stream->device, stream->device->backend->plan_run(segment->plan)));
        for (size_t index = 0; !segment->plan && index < segment->count; index++)
            TRY(stream_run(stream, &segment->tasks[index]));
    }
    return CLATCH_OK;
}

static bool has_mapped_tensor(const clatch_graph *graph)
{
    bool is_mapped = false;
    for (int index = 0; index < graph->held_count; index++)
        is_mapped |= graph->held[index]->is_mapped;
    for (int index = 0; index < graph->parameter_count; index++)
        is_mapped |= graph->parameters[index].bound && graph->parameters[index].bound->is_mapped;
    return is_mapped;
}

static clatch_status settle_and_run(clatch_graph *graph)
{
    if (graph->stream->device->mapped_count && has_mapped_tensor(graph))
        return REFUSE(
            "a tensor of the graph is mapped to the host; call clatch_tensor_unmap first");
    TRY(settle(graph));
    TRY(stream_enter(graph->stream));
    return stream_leave(graph->stream, run_tasks(graph));
}

static clatch_status launch(clatch_graph *graph)
{
    REQUIRE(graph);
    TRY(device_check(graph->stream->device));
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
    for (int index = 0; index < graph->parameter_count; index++)
        storage_release(graph->parameters[index].bound);
    script_release(graph->script);
    free(graph->values);
    free(graph->parameters);
    free(graph->held);
    free(graph->tenant.segments);
    free(graph->uses);
    free(graph->tasks);
    free(graph);
    clatch_stream_release(stream);
}
