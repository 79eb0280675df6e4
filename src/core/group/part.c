#include "core/group/part.h"

#include "base/os/clocks.h"
#include "base/os/threads.h"
#include "core/group/loan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct part {
    clatch_group *group;
    size_t member;
    clatch_stream *stream;
    /* The slice on the home device, and on the member's. */
    struct job original, local;
    /* The loans and copies under `local`. */
    clatch_tensor *held[JOB_PLACES];
    bool needs_sub_buffers, output_is_copy;
    double seconds;

    struct thread thread;
    bool has_thread;
    clatch_status status;
    /* Messages belong to a thread, so that of a failure is kept here. */
    char *message;
};

static clatch_status move(const struct part *part, clatch_stream *out_stream, clatch_tensor *out,
                          clatch_stream *x_stream, const clatch_tensor *x)
{
    part->group->bytes_copied += clatch_tensor_byte_count(x);
    TRY(copy_through_host(out_stream, out, x_stream, x));
    return clatch_stream_synchronize(out_stream);
}

/* Elements that the tensor repeats, with a stride of 0, travel once. */
static clatch_status make_copy(struct part *part, int place)
{
    const clatch_operand *wanted = &part->original.operands[place].view;
    clatch_tensor source = part->original.operands[place];
    for (int axis = 0; axis < wanted->rank; axis++)
        if (wanted->strides[axis] == 0 && wanted->shape[axis] > 1)
            source.view.shape[axis] = 1;
    TRY(clatch_tensor_create(part->stream->device, wanted->dtype, wanted->rank, source.view.shape,
                             &part->held[place]));
    part->local.operands[place] = *part->held[place];
    layout_broadcast(&part->local.operands[place].view, wanted);
    part->output_is_copy |= place == JOB_OUT;
    if (place == JOB_OUT && !job_reads_output(&part->original))
        return CLATCH_OK;
    return move(part, part->stream, part->held[place], part->group->home, &source);
}

static clatch_status bring_operand(struct part *part, int place)
{
    const clatch_tensor *tensor = &part->original.operands[place];
    clatch_device *device = part->stream->device;
    if (place != JOB_OUT && job_works_in_place_on(&part->original, place)) {
        part->local.operands[place] = part->local.operands[JOB_OUT];
        return CLATCH_OK;
    }
    if (device == tensor->storage->device && !part->needs_sub_buffers)
        return CLATCH_OK;
    if (layout_is_empty(&tensor->view) || reach_of(device, tensor->storage) == OUT_OF_REACH)
        return make_copy(part, place);
    TRY(tensor_lend(tensor, device, place != JOB_OUT, &part->held[place]));
    part->local.operands[place] = *part->held[place];
    return CLATCH_OK;
}

static clatch_status fetch(struct part *part)
{
    part->local = part->original;
    for (int place = JOB_OUT; place < JOB_PLACES; place++)
        if (part->original.operands[place].storage)
            TRY(bring_operand(part, place));
    return CLATCH_OK;
}

static clatch_status compute(struct part *part)
{
    const clatch_status status = job_run(&part->local, part->stream);
    if (status == CLATCH_OK)
        return clatch_stream_synchronize(part->stream);
    /* An op may fail after its first launch, and no loan may be in use when the call returns. */
    (void)part->stream->device->backend->queue_finish(part->stream->queue);
    return status;
}

static clatch_status deliver(struct part *part)
{
    if (!part->output_is_copy)
        return CLATCH_OK;
    return move(part, part->group->home, &part->original.operands[JOB_OUT], part->stream,
                part->held[JOB_OUT]);
}

static clatch_status take_step(struct part *part, clatch_status (*step)(struct part *))
{
    const int64_t start = clock_nanoseconds();
    const clatch_status status = step(part);
    part->seconds += (double)(clock_nanoseconds() - start) * 1e-9;
    if (status != CLATCH_OK)
        error_set("member %zu (%s): %s", part->member, part->stream->device->info->id,
                  error_message());
    return status;
}

static void *compute_and_keep_status(void *argument)
{
    struct part *part = argument;
    part->status = take_step(part, compute);
    if (part->status != CLATCH_OK)
        part->message = strdup(error_message());
    return NULL;
}

/* Threads, because the CPU device, the compilers and some drivers work inside the call. */
static clatch_status compute_side_by_side(struct part *parts, size_t count)
{
    for (struct part *part = parts + 1; part < parts + count; part++)
        part->has_thread = thread_start(&part->thread, compute_and_keep_status, part);
    clatch_status status = CLATCH_OK;
    for (struct part *part = parts; part < parts + count; part++) {
        if (part->has_thread)
            thread_join(part->thread);
        else
            compute_and_keep_status(part);
        if (status == CLATCH_OK && part->status != CLATCH_OK)
            status = FAIL(part->status, "%s", part->message ? part->message : "out of host memory");
    }
    return status;
}

/* Copies use the whole buffers, which OpenCL forbids while their sub-buffers are being written. */
static clatch_status take_steps(struct part *parts, size_t count)
{
    for (size_t index = 0; index < count; index++)
        TRY(take_step(&parts[index], fetch));
    TRY(compute_side_by_side(parts, count));
    for (size_t index = 0; index < count; index++)
        TRY(take_step(&parts[index], deliver));
    return CLATCH_OK;
}

/* Runs the spans of the members from `first` up to `end`, all at once. */
static clatch_status run_spans(clatch_group *group, const struct job *job,
                               const struct split *split, const struct span *spans, size_t first,
                               size_t end, double *speeds)
{
    struct part *parts = calloc(end - first, sizeof *parts);
    REQUIRE_MEMORY(parts);
    size_t count = 0;
    for (size_t member = first; member < end; member++) {
        if (!spans[member].count)
            continue;
        struct part *part = &parts[count++];
        *part = (struct part){.group = group,
                              .member = member,
                              .stream = group->members[member],
                              .original = *job,
                              .needs_sub_buffers = split->alignment != 0};
        if (split->axis >= 0)
            job_narrow(&part->original, split->axis, spans[member].start, spans[member].count);
    }
    const clatch_status status = take_steps(parts, count);
    for (struct part *part = parts; part < parts + count; part++) {
        if (speeds && part->seconds > 0)
            speeds[part->member] =
                fmax(speeds[part->member], (double)spans[part->member].count / part->seconds);
        for (int place = JOB_OUT; place < JOB_PLACES; place++)
            clatch_tensor_release(part->held[place]);
        free(part->message);
    }
    free(parts);
    return status;
}

clatch_status run_in_parts(clatch_group *group, const struct job *job, const struct split *split,
                           double *speeds)
{
    TRY(run_spans(group, job, split, split->slices, 0, group->member_count, speeds));
    for (size_t member = 0; member < group->member_count; member++)
        if (split->seams[member].count)
            TRY(run_spans(group, job, split, split->seams, member, member + 1, NULL));
    return CLATCH_OK;
}
