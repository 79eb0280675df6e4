#include "core/graph/graph.h"

#include "core/graph/passes.h"

#include <stdlib.h>

enum {
    RESTLESS_LAUNCHES = 4
};

static void add_task(clatch_graph *graph, const struct recording *recording, const struct op *op)
{
    clatch_task *task = &graph->tasks[graph->task_count++];
    task_copy(task, &op->task);
    for (int place = 0; place < task->operand_count; place++) {
        struct storage *storage = op->storages[place];
        if (!storage)
            continue;
        const struct temporary *temporary = temporary_at(recording, op, place);
        struct use *use = &graph->uses[graph->use_count++];
        *use = (struct use){.task = task, .place = place};
        if (temporary) {
            task->operands[place].byte_offset += temporary->address % graph->placement.chunk_span;
            use->chunk = (int)(temporary->address / graph->placement.chunk_span);
            continue;
        }
        if (storage->parameter) {
            use->parameter = &graph->parameters[storage->parameter - 1];
            use->parameter->is_written |= operand_has(task, place, IS_WRITTEN);
        } else {
            use->held = storage;
            refcount_take(&storage->references);
        }
        const struct use **first = use->held ? &graph->first_held_use : &use->parameter->first_use;
        use->next = *first;
        *first = use;
    }
}

static void cut_into_segments(clatch_graph *graph)
{
    struct segment *last = NULL;
    graph->segment_count = 0;
    for (size_t index = 0, use = 0; index < graph->task_count; index++) {
        struct segment next = {.tasks = &graph->tasks[index]};
        size_t end = use;
        for (; end < graph->use_count && graph->uses[end].task == next.tasks; end++)
            next.is_restless |=
                graph->uses[end].parameter && graph->uses[end].parameter->is_restless;
        if (!last || last->is_restless != next.is_restless)
            *(last = &graph->segments[graph->segment_count++]) = next;
        last->count++;
        while (use < end)
            graph->uses[use++].segment = last;
    }
}

static clatch_status collect_tasks(clatch_graph *graph, struct recording *recording)
{
    TRY(place_temporaries(recording, recording->device->info->max_allocation_bytes,
                          &graph->placement));
    /* One to spare, so that a graph with no tasks has arrays too. */
    size_t count = 1, operand_count = 1;
    for (int index = 0; index < recording->op_count; index++) {
        count += !op_is_removed(&recording->ops[index]);
        operand_count += (size_t)recording->ops[index].task.operand_count;
    }
    graph->tasks = malloc(count * sizeof *graph->tasks);
    graph->uses = calloc(operand_count, sizeof *graph->uses);
    graph->segments = malloc(count * sizeof *graph->segments);
    REQUIRE_MEMORY(graph->tasks && graph->uses && graph->segments);
    for (int index = 0; index < graph->parameter_count; index++)
        graph->parameters[index].first_use = NULL;
    for (int index = 0; index < recording->op_count; index++)
        if (!op_is_removed(&recording->ops[index]))
            add_task(graph, recording, &recording->ops[index]);
    cut_into_segments(graph);
    return CLATCH_OK;
}

void graph_drop_plan(clatch_graph *graph, struct segment *segment)
{
    if (segment->plan) {
        LOCK_SCOPE(&graph->stream->lock);
        graph->stream->device->backend->plan_release(segment->plan);
    }
    segment->plan = NULL;
    segment->is_planned = false;
}

/* A graph is one plan until a tensor soon changes, which it is then likely to do again. */
void graph_forget_parameter(clatch_graph *graph, struct parameter *parameter)
{
    const uint64_t launches = graph->launch_count - parameter->moved_at;
    parameter->moved_at = graph->launch_count;
    graph->is_settled = false;
    if (!parameter->is_restless && launches > 0 && launches <= RESTLESS_LAUNCHES) {
        parameter->is_restless = true;
        arena_unsettle(graph);
        cut_into_segments(graph);
    }
    for (const struct use *use = parameter->first_use; use; use = use->next)
        graph_drop_plan(graph, use->segment);
}

/* Where the backend declines, the eager path deals with each task, and with strict mode. */
static clatch_status make_plan(clatch_stream *stream, struct segment *segment)
{
    clatch_device *device = stream->device;
    if (!device->backend->plan_create || segment->is_planned)
        return CLATCH_OK;
    clatch_plan *plan;
    mutex_lock(&stream->lock);
    const clatch_status status =
        stream_leave(stream, CALL_BACKEND(device, plan_create, stream->queue, segment->tasks,
                                          segment->count, &plan));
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

static const struct storage *storage_under(const clatch_graph *graph, const struct use *use)
{
    if (use->parameter)
        return use->parameter->bound;
    return use->held ? use->held : graph->stream->arena.chunks[use->chunk];
}

/* The arena is locked. */
static clatch_status settle(clatch_graph *graph)
{
    if (graph->is_settled)
        return CLATCH_OK;
    TRY(arena_reserve(graph));
    for (const struct use *use = graph->uses; use < graph->uses + graph->use_count; use++) {
        const struct storage *storage = storage_under(graph, use);
        if (!storage)
            return REFUSE("parameter %d has no tensor; call clatch_graph_bind first",
                          (int)(use->parameter - graph->parameters));
        use->task->operands[use->place].memory = storage->memory;
    }
    for (size_t index = 0; index < graph->segment_count; index++)
        TRY(make_plan(graph->stream, &graph->segments[index]));
    graph->is_settled = true;
    return CLATCH_OK;
}

clatch_status graph_build(clatch_stream *stream, struct recording *recording, struct script *script,
                          clatch_graph **graph)
{
    run_passes(recording, script);
    clatch_graph *made = malloc(sizeof *made);
    REQUIRE_MEMORY(made);
    *made = (clatch_graph){.stream = stream,
                           .parameters = recording->parameters,
                           .parameter_count = recording->parameter_count,
                           .script = script};
    recording->parameters = NULL;
    recording->parameter_capacity = 0;
    refcount_take(&stream->references);
    if (script)
        refcount_take(&script->references);

    clatch_status status = collect_tasks(made, recording);
    log_tasks(&stream->device->context->settings.logger, made->tasks, made->task_count);
    mutex_lock(&stream->arena.lock);
    made->next_tenant = stream->arena.tenants;
    stream->arena.tenants = made;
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
    for (size_t at = 0; at < graph->segment_count; at++) {
        const struct segment *segment = &graph->segments[at];
        stream->busy = true;
        if (segment->plan)
            TRY(CALL_BACKEND(stream->device, plan_run, segment->plan));
        for (size_t index = 0; !segment->plan && index < segment->count; index++)
            TRY(stream_run(stream, &segment->tasks[index]));
    }
    return CLATCH_OK;
}

clatch_status clatch_graph_launch(clatch_graph *graph)
{
    API_CALL;
    REQUIRE(graph);
    TRY(device_check(graph->stream->device));
    LOCK_SCOPE(&graph->stream->arena.lock);
    for (size_t index = 0; graph->stream->device->mapped_count && index < graph->use_count;
         index++) {
        const struct storage *storage = storage_under(graph, &graph->uses[index]);
        if (storage && storage->is_mapped)
            return REFUSE(
                "a tensor of the graph is mapped to the host; call clatch_tensor_unmap first");
    }
    TRY(settle(graph));
    graph->launch_count++;
    TRY(stream_enter(graph->stream));
    return stream_leave(graph->stream, run_tasks(graph));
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
    arena_leave(graph);
    mutex_unlock(&stream->arena.lock);
    for (size_t index = 0; index < graph->use_count; index++)
        storage_release(graph->uses[index].held);
    for (int index = 0; index < graph->parameter_count; index++)
        storage_release(graph->parameters[index].bound);
    script_release(graph->script);
    free(graph->values);
    free(graph->parameters);
    free(graph->segments);
    free(graph->uses);
    free(graph->tasks);
    free(graph);
    clatch_stream_release(stream);
}
