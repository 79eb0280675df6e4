/* The places of true elements, and of the boxes that no better one overlaps. An item is a row. */
#include "cpu/ops.h"

#include <math.h>

static void write_integer(const struct cpu_call *call, struct row row, int64_t at, int64_t value)
{
    row_copy(call->loops, row_from(row, at), (struct row){(char *)&value, CLATCH_I64, 1}, 1);
}

static void end_list(const struct cpu_call *call, struct row places, int64_t count, int64_t room)
{
    if (count < room)
        matrix_fill(call->loops, (struct matrix){row_from(places, count), 0, 1, room - count},
                    UINT64_MAX);
}

static void list_true(const void *context, int64_t item, void *scratch)
{
    (void)scratch;
    const struct cpu_call *call = context;
    const struct position at = call_batch(call, item);
    const struct row x = task_row(call->task, CLATCH_OPERAND_IN, &at),
                     places = task_row(call->task, CLATCH_NONZERO_PLACES, &at);
    const int64_t length = inner_length(call_input(call), 0);
    int64_t count = 0;
    for (int64_t place = 0; place < length; place++)
        if (x.start[place * x.stride])
            write_integer(call, places, count++, place);
    end_list(call, places, count, length);
    write_integer(call, task_row(call->task, CLATCH_OPERAND_OUT, &at), 0, count);
}

clatch_status cpu_nonzero(const struct cpu_call *call)
{
    const struct job job = {.item_count = task_batch_count(call->task),
                            .item_cost = inner_length(call_input(call), 0),
                            .context = call,
                            .run_item = list_true};
    return workers_run(call->workers, &job);
}

struct candidate {
    int64_t place;
    float score, low[2], high[2];
};

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    if (!isnan(a->score) != !isnan(b->score))
        return isnan(a->score) ? -1 : 1;
    if (a->score < b->score || a->score > b->score)
        return a->score > b->score ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static void read_box(const struct cpu_call *call, struct row box, struct candidate *candidate)
{
    const bool has_centre = call->task->params.suppress.has_centres;
    float numbers[4];
    row_read(call->loops, box, 4, numbers);
    for (int axis = 0; axis < 2; axis++) {
        const float a = numbers[axis], b = numbers[2 + axis];
        candidate->low[axis] = has_centre ? a - b / 2 : a < b ? a : b;
        candidate->high[axis] = has_centre ? a + b / 2 : a < b ? b : a;
    }
}

static float area_of(const struct candidate *box)
{
    return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

static bool overlap(const struct candidate *a, const struct candidate *b, float most)
{
    float sides[2];
    for (int axis = 0; axis < 2; axis++)
        sides[axis] = fminf(a->high[axis], b->high[axis]) - fmaxf(a->low[axis], b->low[axis]);
    const float shared = sides[0] * sides[1];
    return sides[0] > 0 && sides[1] > 0 && shared / (area_of(a) + area_of(b) - shared) > most;
}

/* The kept boxes gather at the start of the sorted candidates. */
static void suppress_row(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_suppress_params *params = &call->task->params.suppress;
    const struct position at = call_batch(call, item);
    const struct row scores = task_row(call->task, CLATCH_OPERAND_IN, &at),
                     places = task_row(call->task, CLATCH_OPERAND_OUT, &at);
    const struct matrix boxes = task_matrix(call->task, CLATCH_SUPPRESS_BOXES, &at);
    const int64_t room = inner_length(call_output(call), 0);
    struct candidate *candidates = scratch;
    int64_t count = 0, kept = 0;
    for (int64_t place = 0; place < boxes.rows; place++) {
        candidates[count].place = place;
        row_read(call->loops, row_from(scores, place), 1, &candidates[count].score);
        count += !params->has_score_bound || candidates[count].score > params->score_bound;
    }
    if (count > 1)
        qsort(candidates, (size_t)count, sizeof *candidates, compare_candidates);
    for (int64_t next = 0; next < count && kept < room; next++) {
        struct candidate *box = &candidates[kept], *other = candidates;
        box->place = candidates[next].place;
        read_box(call, matrix_row(&boxes, box->place, 0), box);
        while (other < box && !overlap(box, other, params->most_overlap))
            other++;
        if (other == box)
            write_integer(call, places, kept++, box->place);
    }
    end_list(call, places, kept, room);
}

clatch_status cpu_suppress(const struct cpu_call *call)
{
    struct job job = job_over_rows(call, suppress_row);
    job.item_cost = inner_length(call_input(call), 0);
    job.scratch_bytes = (size_t)job.item_cost * sizeof(struct candidate);
    return workers_run(call->workers, &job);
}
