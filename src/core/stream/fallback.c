/* Running one task on the CPU when its own device cannot. */
#include "backend/footprint.h"
#include "base/numbers.h"
#include "core/stream/stream.h"
#include "core/task/op.h"

#include <stdlib.h>

enum {
    BOUNCE_BYTES = 4 << 20
};

struct endpoint {
    clatch_device *device;
    clatch_queue *queue;
    clatch_memory *memory;
    /* Where the memory's first byte lies in the operand's own memory. */
    int64_t origin;
};

/* A task's twin on the CPU device, where each operand has a copy of the bytes that it spans. */
struct detour {
    clatch_stream *stream;
    const clatch_task *task;
    clatch_device *cpu;
    clatch_queue *queue;
    void *bounce;
    struct storage *copies[CLATCH_TASK_MAX_OPERANDS];
    clatch_task twin;
};

static clatch_status move_bytes(void *bounce, const struct endpoint *to,
                                const struct endpoint *from, int64_t start, int64_t end)
{
    for (; start < end; start += BOUNCE_BYTES) {
        const size_t bytes = (size_t)min_i64(end - start, BOUNCE_BYTES);
        TRY(CALL_BACKEND(from->device, read, from->queue, from->memory,
                         (size_t)(start - from->origin), bounce, bytes));
        TRY(CALL_BACKEND(to->device, write, to->queue, to->memory, (size_t)(start - to->origin),
                         bounce, bytes));
    }
    return CLATCH_OK;
}

static struct endpoint on_device(const struct detour *detour, int place)
{
    return (struct endpoint){detour->stream->device, detour->stream->queue,
                             detour->task->operands[place].memory, 0};
}

static struct endpoint on_cpu(const struct detour *detour, int place, int64_t origin)
{
    return (struct endpoint){detour->cpu, detour->queue, detour->copies[place]->memory, origin};
}

/* Outputs come too, since a scatter leaves some of their rows as they were. */
static clatch_status download(struct detour *detour, int place)
{
    struct footprint footprint;
    footprint_of_operand(detour->task, place, &footprint);
    TRY(storage_create(detour->cpu, footprint.end - footprint.start, &detour->copies[place]));
    const struct endpoint from = on_device(detour, place),
                          to = on_cpu(detour, place, footprint.start);
    detour->twin.operands[place].memory = to.memory;
    detour->twin.operands[place].byte_offset -= to.origin;
    return move_bytes(detour->bounce, &to, &from, footprint.start, footprint.end);
}

/* Run by run, because another stream may be writing to the gaps. */
static clatch_status upload(const struct detour *detour, int place)
{
    struct footprint footprint;
    footprint_of_operand(detour->task, place, &footprint);
    const struct endpoint from = on_cpu(detour, place, footprint.start),
                          to = on_device(detour, place);
    for (int64_t run = 0; run < footprint_run_count(&footprint); run++) {
        const int64_t start = footprint_run_start(&footprint, run);
        TRY(move_bytes(detour->bounce, &to, &from, start, start + footprint.run_bytes));
    }
    return CLATCH_OK;
}

static clatch_status take_detour(struct detour *detour)
{
    clatch_device *cpu = detour->cpu;
    const clatch_task *task = detour->task;
    REQUIRE_MEMORY(detour->bounce);
    TRY(CALL_BACKEND(cpu, queue_create, cpu->handle, &detour->queue));
    for (int place = 0; place < task->operand_count; place++)
        if (task_operand(task, place))
            TRY(download(detour, place));
    TRY(CALL_BACKEND(cpu, run, detour->queue, &detour->twin));
    for (int place = 0; place < task->operand_count; place++)
        if (task_operand(task, place) && operand_has(task, place, IS_WRITTEN))
            TRY(upload(detour, place));
    return CLATCH_OK;
}

clatch_status fall_back_to_cpu(clatch_stream *stream, const clatch_task *task, clatch_status cause)
{
    clatch_device *device = stream->device;
    const struct settings *settings = &device->context->settings;
    if (settings->strict)
        return FAIL(cause, "strict mode forbids running this %s on the CPU: %s",
                    task_kinds[task->kind].name, error_message());
    if (!atomic_exchange(&device->logged_fallbacks[task->kind], true))
        log_line(&settings->logger, CLATCH_LOG_WARNING, "running %s on the CPU: %s",
                 task_kinds[task->kind].name, error_message());

    struct detour detour = {.stream = stream,
                            .task = task,
                            .cpu = context_cpu_device(device->context),
                            .bounce = malloc(BOUNCE_BYTES),
                            .twin = *task};
    const clatch_status status = take_detour(&detour);
    if (detour.queue)
        detour.cpu->backend->queue_release(detour.queue);
    for (int place = 0; place < task->operand_count; place++)
        storage_release(detour.copies[place]);
    free(detour.bounce);
    if (status == CLATCH_OK)
        device->fallback_ops++;
    return prefix_failure("falling back to the CPU", status);
}
