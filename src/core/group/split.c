#include "core/group/split.h"

#include "base/dtype.h"
#include "base/numbers.h"
#include "core/group/loan.h"

#include <math.h>

enum {
    /* An axis with fewer pieces than this for each member follows the shares too roughly. */
    PIECES_PER_MEMBER = 16,
    /* Slices of an inner axis are scattered, so it must save this fraction of the output. */
    INNER_AXIS_HANDICAP = 8,
};

static int64_t piece_count(const struct job *job, int axis)
{
    return axis < 0 ? 1 : job->operands[JOB_OUT].view.shape[axis] / job_granule(job, axis);
}

/* The bytes of the inputs that every member would need in full. */
static double bytes_for_everyone(const struct job *job, int axis)
{
    struct job piece = *job;
    job_narrow(&piece, axis, 0, job_granule(job, axis));
    double bytes = 0;
    for (int place = JOB_FIRST; place < JOB_PLACES; place++) {
        const clatch_tensor *whole = &job->operands[place];
        if (whole->storage && layout_same_shape(&whole->view, &piece.operands[place].view))
            bytes += (double)clatch_tensor_byte_count(whole);
    }
    return bytes;
}

static int choose_axis(const struct job *job, int64_t member_count, bool must_be_outermost)
{
    const clatch_tensor *out = &job->operands[JOB_OUT];
    int order[CLATCH_MAX_RANK];
    const int axis_count = layout_order_axes(&out->view, out->view.rank, order);
    if (axis_count && must_be_outermost)
        return order[0];
    int64_t most_pieces = 0;
    for (int at = 0; at < axis_count; at++)
        most_pieces = max_i64(most_pieces, piece_count(job, order[at]));
    const int64_t enough_pieces = min_i64(most_pieces, PIECES_PER_MEMBER * member_count);
    int best = -1;
    double to_beat = INFINITY;
    for (int at = 0; at < axis_count; at++) {
        const double bytes = bytes_for_everyone(job, order[at]);
        if (piece_count(job, order[at]) >= enough_pieces && bytes < to_beat) {
            best = order[at];
            to_beat = bytes - (double)clatch_tensor_byte_count(out) / INNER_AXIS_HANDICAP;
        }
    }
    return best;
}

static int64_t common_alignment(const clatch_group *group, const clatch_tensor *out,
                                const double *shares)
{
    int64_t alignment = 0, writers = 0;
    for (size_t index = 0; index < group->member_count; index++) {
        clatch_device *device = group->members[index]->device;
        if (shares[index] > 0 && reach_of(device, out->storage) == REACH_BY_BUFFER) {
            alignment = max_i64(alignment, sub_buffer_alignment(device));
            writers++;
        }
    }
    return writers > 1 ? alignment : 0;
}

static struct extent extent_of_span(const struct job *job, const struct split *split,
                                    struct span span)
{
    clatch_tensor out = job->operands[JOB_OUT];
    view_narrow(&out.view, split->axis, span.start, span.count);
    return sub_buffer_extent(&out, split->alignment);
}

/* Ends a slice before the sub-buffer of whatever follows it in memory. */
static struct span cut_seam(const struct job *job, const struct split *split, struct span *slice)
{
    const clatch_operand *out = &job->operands[JOB_OUT].view;
    const int64_t step = dtype_bytes(out->dtype, out->strides[split->axis]),
                  next = step > 0 ? slice->start + slice->count : slice->start - 1;
    if (next < 0 || next == out->shape[split->axis])
        return (struct span){0, 0};
    const int64_t excess = extent_of_span(job, split, *slice).end -
                           extent_of_span(job, split, (struct span){next, 1}).start,
                  positions = ceil_div(max_i64(excess, 0), max_i64(step, -step)),
                  count = min_i64(round_up(positions, job_granule(job, split->axis)), slice->count);
    slice->count -= count;
    slice->start += step > 0 ? 0 : count;
    return (struct span){step > 0 ? next - count : next + 1, count};
}

void split_job(const clatch_group *group, const struct job *job, const double *shares,
               struct split *split)
{
    const clatch_tensor *out = &job->operands[JOB_OUT];
    split->alignment = common_alignment(group, out, shares);
    split->axis = choose_axis(job, (int64_t)group->member_count, split->alignment != 0);
    const int64_t pieces = piece_count(job, split->axis), granule = job_granule(job, split->axis);
    size_t last_worker = group->member_count - 1;
    while (shares[last_worker] == 0)
        last_worker--;

    double covered = 0;
    int64_t start = 0;
    for (size_t index = 0; index < group->member_count; index++) {
        covered += shares[index];
        const int64_t end =
            index < last_worker ? min_i64(llround(covered * (double)pieces), pieces) : pieces;
        struct span *slice = &split->slices[index];
        *slice = (struct span){start * granule, (end - start) * granule};
        const bool has_seam = split->alignment && split->axis >= 0 && slice->count &&
                              reach_of(group->members[index]->device, out->storage) != OUT_OF_REACH;
        split->seams[index] = has_seam ? cut_seam(job, split, slice) : (struct span){0, 0};
        start = end;
    }
}
