/* A group's ops, from their arguments to the moment when the members can start. */
#include "core/group/loan.h"
#include "core/group/part.h"
#include "core/ops/checks.h"

#include <clatch/graph.h>

static clatch_status move_home(clatch_group *group, clatch_device *device)
{
    if (clatch_stream_device(group->home) == device)
        return CLATCH_OK;
    clatch_stream_release(group->home);
    group->home = NULL;
    return clatch_stream_create(device, &group->home);
}

/* Recording the whole op makes every check and runs nothing. It also orders the stream after the
 * former owners of the tensors' pooled memory. */
static clatch_status rehearse(clatch_stream *home, struct job *job)
{
    TRY(clatch_graph_begin(home));
    const clatch_status status = job_run(job, home);
    TRY(clatch_graph_end(home, NULL));
    return status;
}

static bool meets_output(const struct job *job, int place, int64_t alignment)
{
    const clatch_tensor *input = &job->operands[place];
    if (!input->storage || layout_is_empty(&input->view) || job_works_in_place_on(job, place) ||
        clatch_tensor_memory_kind(input) != CLATCH_MEMORY_BUFFER)
        return false;
    const struct extent read = sub_buffer_extent(input, alignment),
                        written = sub_buffer_extent(&job->operands[JOB_OUT], alignment);
    return read.root == written.root && read.start < written.end && written.start < read.end;
}

/* An input so close to the output that their sub-buffers would overlap moves to its own buffer. */
static clatch_status separate_inputs(clatch_group *group, struct job *job, int64_t alignment,
                                     clatch_tensor **copies)
{
    for (int place = JOB_FIRST; alignment && place < JOB_PLACES; place++) {
        if (!meets_output(job, place, alignment))
            continue;
        clatch_tensor *input = &job->operands[place];
        TRY(clatch_tensor_create(group->home->device, input->view.dtype, input->view.rank,
                                 input->view.shape, &copies[place]));
        TRY(clatch_copy(group->home, copies[place], input));
        TRY(clatch_stream_synchronize(group->home));
        group->bytes_copied += clatch_tensor_byte_count(input);
        *input = *copies[place];
    }
    return CLATCH_OK;
}

static clatch_status run_locked(clatch_group *group, clatch_stream *stream, struct job *job)
{
    TRY(move_home(group, stream->device));
    TRY(rehearse(group->home, job));
    TRY(clatch_stream_synchronize(stream));
    TRY(clatch_stream_synchronize(group->home));
    if (layout_is_empty(&job->operands[JOB_OUT].view))
        return CLATCH_OK;
    TRY(measure_if_due(group, job));
    struct split split;
    split_job(group, job, group->divisions[job->kind].shares, &split);
    clatch_tensor *copies[JOB_PLACES] = {NULL};
    clatch_status status = separate_inputs(group, job, split.alignment, copies);
    if (status == CLATCH_OK)
        status = run_in_parts(group, job, &split, NULL);
    for (int place = JOB_FIRST; place < JOB_PLACES; place++)
        clatch_tensor_release(copies[place]);
    return status;
}

static clatch_status run(clatch_group *group, clatch_stream *stream, struct job *job,
                         const clatch_tensor *const tensors[JOB_PLACES])
{
    REQUIRE(stream);
    for (int place = JOB_OUT; place < JOB_PLACES; place++)
        if (tensors[place]) {
            TRY(check_has_memory(tensors[place]));
            job->operands[place] = *tensors[place];
        }
    TRY(group_enter(group));
    return group_leave(group, run_locked(group, stream, job));
}

clatch_status clatch_group_elementwise(clatch_group *group, clatch_stream *stream, clatch_op op,
                                       clatch_tensor *out, int input_count,
                                       const clatch_input *inputs)
{
    API_CALL;
    REQUIRE(inputs);
    struct job job = {.kind = CLATCH_WORK_ELEMENTWISE,
                      .map = {.op = op, .input_count = input_count}};
    const clatch_tensor *tensors[JOB_PLACES] = {out};
    /* With a count that the op will refuse, no input is read. */
    for (int at = 0; input_count == clatch_op_arity(op) && at < input_count; at++) {
        job.map.inputs[at] = inputs[at];
        tensors[JOB_FIRST + at] = inputs[at].tensor;
    }
    return run(group, stream, &job, tensors);
}

clatch_status clatch_group_gemm(clatch_group *group, clatch_stream *stream, clatch_tensor *c,
                                const clatch_tensor *a, const clatch_tensor *b,
                                const clatch_gemm_options *options)
{
    API_CALL;
    struct job job = {.kind = CLATCH_WORK_GEMM, .gemm = CLATCH_GEMM_OPTIONS_INIT};
    TRY(options_read(&job.gemm, sizeof job.gemm, options));
    job.gemm.size = sizeof job.gemm;
    return run(group, stream, &job, (const clatch_tensor *[]){c, a, b, job.gemm.bias});
}

clatch_status clatch_group_conv2d(clatch_group *group, clatch_stream *stream, clatch_tensor *out,
                                  const clatch_tensor *x, const clatch_tensor *filters,
                                  const clatch_conv2d_options *options)
{
    API_CALL;
    struct job job = {.kind = CLATCH_WORK_CONV2D, .conv = CLATCH_CONV2D_OPTIONS_INIT};
    TRY(options_read(&job.conv, sizeof job.conv, options));
    job.conv.size = sizeof job.conv;
    return run(group, stream, &job, (const clatch_tensor *[]){out, x, filters, job.conv.bias});
}
