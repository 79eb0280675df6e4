/* Reductions. A group of neighbouring outputs takes in its input a step at a time. A step is a
 * matrix with a row for each output, and a stretch of the last reduced axis as its columns. With
 * few groups, the steps are cut into parts that threads can share. */
#include "base/error.h"
#include "cpu/ops.h"
#include "cpu/totals.h"

#include <string.h>

enum {
    ENOUGH_ITEMS = 64,
    MIN_PART_ELEMENTS = 1 << 16,
    MAX_GROUP = 4 * TILE,
    /* What a step holds if it must be copied: along the rows, and when it is transposed. */
    STEP_ELEMENTS = 4 * TILE,
    CROSSED_ROWS = 64,
    CROSSED_COLUMNS = 256,
    /* And if it need not. */
    UNCOPIED_STEP_ELEMENTS = 32 * TILE,
    /* Fewer elements than this do not fill a vector. */
    SHORT = 8,
    /* Shorter rows of 16-bit floats are better widened all at once. */
    LONG_HALVES = 128,
};

struct reduction {
    const struct cpu_call *call;
    struct reducer reducer;
    /* Whether vectors run across the outputs, each lane with a total of its own. */
    bool across;
    /* Whether rows of 16-bit floats are read where they lie. */
    bool reads_halves;
    /* The length of the last kept axis, and the size of a step. */
    int64_t outputs, rows, columns;
    int64_t groups, steps, parts;
    /* A total for each output of each part, if there are several parts. */
    struct total *partials;
};

struct reduce_scratch {
    union number lanes[MAX_GROUP];
    uint64_t x[CROSSED_ROWS * CROSSED_COLUMNS], factors[CROSSED_ROWS * CROSSED_COLUMNS];
    struct total totals[];
};

struct group {
    /* Of its first output, in row-major order. */
    int64_t first;
    int64_t width;
};

static int64_t reduced_count(const struct cpu_call *call)
{
    return operand_span(call_input(call), call->task->batch_rank, call_input(call)->rank);
}

static struct group group_at(const struct reduction *reduction, int64_t number)
{
    const int64_t per_axis = ceil_div(reduction->outputs, reduction->rows);
    const int64_t first = number % per_axis * reduction->rows;
    return (struct group){number / per_axis * reduction->outputs + first,
                          min_i64(reduction->rows, reduction->outputs - first)};
}

static struct matrix step_of(const struct reduction *reduction, int place, struct group group,
                             int64_t step)
{
    const clatch_task *task = reduction->call->task;
    const clatch_operand *operand = task_operand(task, place);
    if (!operand)
        return (struct matrix){0};
    const int64_t length = inner_length(operand, 0), per_row = ceil_div(length, reduction->columns);
    const int64_t first = step % per_row * reduction->columns;
    const struct position position =
        position_of(operand, operand->rank,
                    group.first * reduced_count(reduction->call) + step / per_row * length + first);
    return (struct matrix){task_row(task, place, &position),
                           task->batch_rank ? operand->strides[task->batch_rank - 1] : 0,
                           group.width, min_i64(reduction->columns, length - first)};
}

static void reduce_along(const struct reduction *reduction, struct group group, int64_t first,
                         int64_t end, struct total *totals, struct reduce_scratch *scratch)
{
    const struct reducer *reducer = &reduction->reducer;
    for (int64_t step = first; step < end; step++) {
        struct matrix x = step_of(reduction, CLATCH_OPERAND_IN, group, step);
        struct matrix factors = step_of(reduction, CLATCH_REDUCE_FACTOR, group, step);
        if (reduction->reads_halves) {
            for (int64_t row = 0; row < x.rows; row++)
                total_add_halves(reducer, &totals[row], array_at(matrix_row(&x, row, 0)),
                                 x.columns);
            continue;
        }
        x = matrix_load(reducer->loops, x, reducer->dtype, scratch->x);
        if (factors.first.start)
            factors = matrix_load(reducer->loops, factors, reducer->dtype, scratch->factors);
        for (int64_t row = 0; row < x.rows; row++)
            total_add(reducer, &totals[row], matrix_row(&x, row, 0).start,
                      matrix_row(&factors, row, 0).start, x.columns);
    }
}

static void reduce_across(const struct reduction *reduction, struct group group, int64_t first,
                          int64_t end, struct total *totals, struct reduce_scratch *scratch)
{
    const struct loops *loops = reduction->reducer.loops;
    const clatch_reduction kind = reduction->reducer.kind;
    double *lanes = &scratch->lanes[0].real;
    for (int64_t i = 0; i < group.width; i++)
        lanes[i] = kind == CLATCH_REDUCE_MIN ? INFINITY : kind == CLATCH_REDUCE_MAX ? -INFINITY : 0;
    int64_t count = 0;
    for (int64_t step = first; step < end; step++) {
        const struct matrix x =
            matrix_transposed(step_of(reduction, CLATCH_OPERAND_IN, group, step));
        for (int64_t row = 0; row < x.rows; row++)
            loops->accumulate(
                kind, lanes,
                row_load(loops, matrix_row(&x, row, 0), x.columns, (float *)scratch->x), x.columns);
        count += x.rows;
    }
    for (int64_t i = 0; i < group.width; i++)
        totals[i] = (struct total){.count = count, .sum = {lanes[i], 0}, .value.real = lanes[i]};
}

static void write_group(const struct reduction *reduction, struct group group,
                        const struct total *totals, union number *results)
{
    const struct cpu_call *call = reduction->call;
    for (int64_t i = 0; i < group.width; i++)
        results[i] =
            total_result(&reduction->reducer, &totals[i], call->task->params.reduce.divisor);
    const struct position position = call_batch(call, group.first);
    row_copy(call->loops, task_row(call->task, CLATCH_OPERAND_OUT, &position),
             (struct row){(char *)results, total_result_type(&reduction->reducer), 1}, group.width);
}

static void reduce_part(const void *context, int64_t item, void *memory)
{
    const struct reduction *reduction = context;
    struct reduce_scratch *scratch = memory;
    const struct group group = group_at(reduction, item / reduction->parts);
    const int64_t share = ceil_div(reduction->steps, reduction->parts);
    const int64_t first = item % reduction->parts * share;
    struct total *totals =
        reduction->partials ? reduction->partials + item * reduction->rows : scratch->totals;
    memset(totals, 0, sizeof *totals * group.width);
    (reduction->across ? reduce_across : reduce_along)(
        reduction, group, first, min_i64(first + share, reduction->steps), totals, scratch);
    if (!reduction->partials)
        write_group(reduction, group, totals, scratch->lanes);
}

static void join_parts(const void *context, int64_t number, void *scratch)
{
    const struct reduction *reduction = context;
    const struct group group = group_at(reduction, number);
    struct total *totals = reduction->partials + number * reduction->parts * reduction->rows;
    for (int64_t part = 1; part < reduction->parts; part++)
        for (int64_t i = 0; i < group.width; i++)
            total_merge(&reduction->reducer, &totals[i], &totals[part * reduction->rows + i]);
    write_group(reduction, group, totals, scratch);
}

static bool can_go_across(const struct reduction *reduction)
{
    const clatch_reduction kind = reduction->reducer.kind;
    return reduction->reducer.dtype == CLATCH_F32 && reduction->outputs >= SHORT &&
           !task_operand(reduction->call->task, CLATCH_REDUCE_FACTOR) &&
           (kind == CLATCH_REDUCE_SUM || kind == CLATCH_REDUCE_MEAN || kind == CLATCH_REDUCE_ASUM ||
            kind == CLATCH_REDUCE_MIN || kind == CLATCH_REDUCE_MAX);
}

static void size_steps(struct reduction *reduction)
{
    const clatch_operand *x = call_input(reduction->call);
    const int last_kept = reduction->call->task->batch_rank - 1;
    const int64_t length = max_i64(inner_length(x, 0), 1);
    reduction->outputs = last_kept >= 0 ? x->shape[last_kept] : 1;
    const bool crossed =
        reduction->outputs > 1 && llabs(x->strides[last_kept]) < llabs(inner_stride(x, 0));
    reduction->across = (crossed || length < SHORT) && can_go_across(reduction);
    reduction->reads_halves = reduction->reducer.dtype == CLATCH_F32 && is_half(x->dtype) &&
                              inner_stride(x, 0) == 1 && length >= LONG_HALVES &&
                              !task_operand(reduction->call->task, CLATCH_REDUCE_FACTOR);
    if (reduction->across) {
        reduction->rows = crossed ? MAX_GROUP : TILE;
        reduction->columns = CROSSED_ROWS;
    } else if (crossed) {
        reduction->rows = CROSSED_ROWS;
        reduction->columns = CROSSED_COLUMNS;
    } else {
        const int64_t most = reduction->reads_halves ? UNCOPIED_STEP_ELEMENTS : STEP_ELEMENTS;
        reduction->columns = min_i64(length, most);
        reduction->rows = min_i64(most / reduction->columns, TILE);
    }
    reduction->rows = min_i64(reduction->rows, reduction->outputs);
    reduction->groups =
        operand_span(x, 0, last_kept) * ceil_div(reduction->outputs, reduction->rows);
    reduction->steps = operand_span(x, last_kept + 1, x->rank - 1) *
                       ceil_div(inner_length(x, 0), reduction->columns);
}

clatch_status cpu_reduce(const struct cpu_call *call)
{
    const clatch_reduce_params *params = &call->task->params.reduce;
    const bool tests =
        params->reduction == CLATCH_REDUCE_ALL || params->reduction == CLATCH_REDUCE_ANY;
    struct reduction reduction = {
        .call = call,
        .reducer = {call->loops, params->reduction, tests ? CLATCH_BOOL : params->arithmetic}};
    size_steps(&reduction);
    /* A part must be long enough to pay for merging its totals. */
    const int64_t count = reduced_count(call), elements = count * reduction.rows;
    const int64_t most_parts = min_i64(elements / MIN_PART_ELEMENTS, count / CROSSED_COLUMNS / 2);
    reduction.parts = max_i64(min_i64(ENOUGH_ITEMS / reduction.groups, most_parts), 1);
    const struct job job = {.item_count = reduction.groups * reduction.parts,
                            .item_cost = elements / reduction.parts,
                            .scratch_bytes = sizeof(struct reduce_scratch) +
                                             sizeof(struct total) * reduction.rows,
                            .context = &reduction,
                            .run_item = reduce_part};
    if (reduction.parts == 1)
        return workers_run(call->workers, &job);

    reduction.partials = malloc(sizeof(struct total) * reduction.rows * job.item_count);
    REQUIRE_MEMORY(reduction.partials);
    const struct job join = {.item_count = reduction.groups,
                             .scratch_bytes = sizeof(union number) * reduction.rows,
                             .context = &reduction,
                             .run_item = join_parts};
    clatch_status status = workers_run(call->workers, &job);
    if (status == CLATCH_OK)
        status = workers_run(call->workers, &join);
    free(reduction.partials);
    return status;
}
