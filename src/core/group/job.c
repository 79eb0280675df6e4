#include "core/group/job.h"

#include "base/dtype.h"
#include "base/numbers.h"

enum {
    BATCH,
    CHANNELS,
    FIRST_SPATIAL,
    IMAGE_RANK = 4,
};

static clatch_tensor *operand_at(struct job *job, int place)
{
    return job->operands[place].storage ? &job->operands[place] : NULL;
}

clatch_status job_run(struct job *job, clatch_stream *stream)
{
    clatch_tensor *out = operand_at(job, JOB_OUT);
    const clatch_tensor *first = operand_at(job, JOB_FIRST), *second = operand_at(job, JOB_SECOND);
    switch (job->kind) {
    case CLATCH_WORK_GEMM:
        job->gemm.bias = operand_at(job, JOB_BIAS);
        return clatch_gemm(stream, out, first, second, &job->gemm);
    case CLATCH_WORK_CONV2D:
        job->conv.bias = operand_at(job, JOB_BIAS);
        return clatch_conv2d(stream, out, first, second, &job->conv);
    default:
        for (int place = JOB_FIRST; place < JOB_PLACES; place++)
            job->map.inputs[place - JOB_FIRST].tensor = operand_at(job, place);
        return clatch_elementwise(stream, job->map.op, out, job->map.input_count, job->map.inputs);
    }
}

bool job_works_in_place_on(const struct job *job, int place)
{
    const clatch_tensor *out = &job->operands[JOB_OUT], *input = &job->operands[place];
    return input->storage == out->storage && layout_equal(&input->view, &out->view);
}

bool job_reads_output(const struct job *job)
{
    bool reads = job->kind == CLATCH_WORK_GEMM && job->gemm.beta != 0;
    for (int place = JOB_FIRST; place < JOB_PLACES; place++)
        reads = reads || job_works_in_place_on(job, place);
    return reads;
}

double job_size(const struct job *job)
{
    int64_t depth = 1;
    if (job->kind == CLATCH_WORK_GEMM)
        depth = inner_length(&job->operands[JOB_FIRST].view, job->gemm.transpose_a != 0);
    if (job->kind == CLATCH_WORK_CONV2D)
        depth = operand_span(&job->operands[JOB_SECOND].view, CHANNELS, IMAGE_RANK);
    return (double)layout_count(&job->operands[JOB_OUT].view) * (double)depth;
}

static bool cuts_groups(const struct job *job, int axis)
{
    return job->kind == CLATCH_WORK_CONV2D && axis == CHANNELS && job->conv.groups > 1;
}

int64_t job_granule(const struct job *job, int axis)
{
    return cuts_groups(job, axis) ? job->operands[JOB_OUT].view.shape[axis] / job->conv.groups : 1;
}

void view_narrow(clatch_operand *view, int axis, int64_t start, int64_t count)
{
    view->shape[axis] = count;
    if (!layout_is_empty(view))
        view->byte_offset += dtype_bytes(view->dtype, start * view->strides[axis]);
}

/* An input that is absent, or broadcasts along the axis, stays whole. */
static void narrow_input(struct job *job, int place, int from_end, int64_t start, int64_t count)
{
    clatch_operand *view = &job->operands[place].view;
    if (job->operands[place].storage && from_end < view->rank && inner_length(view, from_end) != 1)
        view_narrow(view, view->rank - 1 - from_end, start, count);
}

static void narrow_gemm(struct job *job, int from_end, int64_t start, int64_t count)
{
    const bool is_m = from_end == 1, is_n = from_end == 0;
    if (!is_n)
        narrow_input(job, JOB_FIRST, is_m && job->gemm.transpose_a ? 0 : from_end, start, count);
    if (!is_m)
        narrow_input(job, JOB_SECOND, is_n && job->gemm.transpose_b ? 1 : from_end, start, count);
    narrow_input(job, JOB_BIAS, from_end, start, count);
}

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return min_i64(max_i64(value, least), most);
}

/* The windows of a slice reach into its neighbours' part of the image. That halo takes the place of
 * padding, which is left only where the windows leave the image. */
static void narrow_with_halo(struct job *job, int axis, int64_t start, int64_t count)
{
    clatch_window *window = &job->conv.window;
    clatch_operand *x = &job->operands[JOB_FIRST].view;
    const int side = axis - FIRST_SPATIAL;
    const int64_t taps = job->operands[JOB_SECOND].view.shape[axis],
                  first = start * window->stride[side] - window->padding_before[side],
                  span =
                      (count - 1) * window->stride[side] + (taps - 1) * window->dilation[side] + 1,
                  low = clamp(first, 0, x->shape[axis]),
                  inside = clamp(first + span, low, x->shape[axis]) - low,
                  before = clamp(-first, 0, span);
    window->padding_before[side] = (int32_t)before;
    window->padding_after[side] = (int32_t)(span - before - inside);
    view_narrow(x, axis, low, inside);
}

static void narrow_conv(struct job *job, int axis, int64_t start, int64_t count)
{
    clatch_operand *x = &job->operands[JOB_FIRST].view, *filters = &job->operands[JOB_SECOND].view;
    if (cuts_groups(job, axis)) {
        const int64_t group_size = job_granule(job, axis), channels = filters->shape[CHANNELS];
        job->conv.groups = count / group_size;
        view_narrow(x, CHANNELS, start / group_size * channels, job->conv.groups * channels);
    }
    if (axis == BATCH) {
        view_narrow(x, BATCH, start, count);
    } else if (axis == CHANNELS) {
        view_narrow(filters, 0, start, count);
        narrow_input(job, JOB_BIAS, 0, start, count);
    } else {
        narrow_with_halo(job, axis, start, count);
    }
}

void job_narrow(struct job *job, int axis, int64_t start, int64_t count)
{
    clatch_operand *out = &job->operands[JOB_OUT].view;
    const int from_end = out->rank - 1 - axis;
    if (job->kind == CLATCH_WORK_GEMM)
        narrow_gemm(job, from_end, start, count);
    else if (job->kind == CLATCH_WORK_CONV2D)
        narrow_conv(job, axis, start, count);
    else
        for (int place = JOB_FIRST; place < JOB_PLACES; place++)
            narrow_input(job, place, from_end, start, count);
    view_narrow(out, axis, start, count);
}
