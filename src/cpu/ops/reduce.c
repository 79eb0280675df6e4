/* Reductions. A group of outputs takes in its input a step at a time, with totals in f64.
 *
 * Where memory is nearest along a reduced axis, a group is one output and a step is a tile of that
 * axis. Otherwise a group is a tile of outputs, and a step gives each of them one element. With
 * few groups, the steps are cut into parts that threads can share. */
#include "base/error.h"
#include "cpu/ops.h"

#include <math.h>
#include <stdlib.h>

enum {
    ENOUGH_ITEMS = 64,
    MIN_PART_ELEMENTS = 1 << 16,
    MIN_ACROSS_OUTPUTS = 8,
};

struct reduction {
    const struct cpu_call *call;
    clatch_reduction kind;
    const clatch_operand *x;
    bool across;
    /* The axis of x that is cut into tiles, and how many it makes. */
    int axis;
    int64_t tiles;
    int64_t groups, steps, parts;
    /* A tile for each part of each group, if there are several parts. */
    float *partials;
};

struct group {
    /* Of its first output, in row-major order. */
    int64_t first;
    int64_t width;
};

static struct group group_at(const struct reduction *reduction, int64_t number)
{
    if (!reduction->across)
        return (struct group){number, 1};
    const int64_t length = reduction->x->shape[reduction->axis];
    const int64_t first = number % reduction->tiles * TILE;
    return (struct group){number / reduction->tiles * length + first,
                          min_i64(TILE, length - first)};
}

static int64_t reduced_count(const struct reduction *reduction)
{
    return operand_span(reduction->x, reduction->call->task->batch_rank, reduction->x->rank);
}

static void start_totals(const struct reduction *reduction, double *totals, int64_t width)
{
    const double extreme = reduction->kind == CLATCH_REDUCE_MIN ? INFINITY : -INFINITY;
    const bool sums = reduction->kind == CLATCH_REDUCE_SUM || reduction->kind == CLATCH_REDUCE_MEAN;
    for (int64_t i = 0; i < width; i++)
        totals[i] = sums ? 0.0 : extreme;
}

static void take_step(const struct reduction *reduction, struct group group, int64_t step,
                      double *totals)
{
    const struct loops *loops = reduction->call->loops;
    const clatch_operand *x = reduction->x;
    const int64_t length = x->shape[reduction->axis];
    const int64_t first = reduction->across ? 0 : step % reduction->tiles * TILE;
    const int64_t within = reduction->across ? step : step / reduction->tiles * length + first;
    const struct position position =
        position_of(x, x->rank, group.first * reduced_count(reduction) + within);
    struct row row = task_row(reduction->call->task, CLATCH_OPERAND_IN, &position);
    row.stride = x->strides[reduction->axis];

    float tile[TILE];
    const int64_t count = reduction->across ? group.width : min_i64(TILE, length - first);
    const float *values = row_load(loops, row, count, tile);
    if (!reduction->across) {
        tile[0] = loops->fold(reduction->kind, values, count);
        values = tile;
    }
    loops->accumulate(reduction->kind, totals, values, group.width);
}

static void write_group(const struct reduction *reduction, struct group group, const float *values)
{
    const struct cpu_call *call = reduction->call;
    const struct position position = call_batch(call, group.first);
    row_write(call->loops, task_row(call->task, CLATCH_OPERAND_OUT, &position), group.width,
              values);
}

static void reduce_part(const void *context, int64_t item, void *scratch)
{
    const struct reduction *reduction = context;
    const struct group group = group_at(reduction, item / reduction->parts);
    const int64_t share = ceil_div(reduction->steps, reduction->parts);
    const int64_t first = item % reduction->parts * share;
    double *totals = scratch;
    start_totals(reduction, totals, group.width);
    for (int64_t step = first; step < min_i64(first + share, reduction->steps); step++)
        take_step(reduction, group, step, totals);

    float tile[TILE];
    float *values = reduction->partials ? reduction->partials + item * TILE : tile;
    const int64_t divisor = reduction->kind == CLATCH_REDUCE_MEAN ? reduced_count(reduction) : 1;
    for (int64_t i = 0; i < group.width; i++)
        values[i] = (float)(totals[i] / (double)divisor);
    if (!reduction->partials)
        write_group(reduction, group, values);
}

static void join_parts(const struct reduction *reduction, int64_t number)
{
    const struct group group = group_at(reduction, number);
    float *partials = reduction->partials + number * reduction->parts * TILE;
    double totals[TILE];
    start_totals(reduction, totals, group.width);
    for (int64_t part = 0; part < reduction->parts; part++)
        reduction->call->loops->accumulate(reduction->kind, totals, partials + part * TILE,
                                           group.width);
    for (int64_t i = 0; i < group.width; i++)
        partials[i] = (float)totals[i];
    write_group(reduction, group, partials);
}

static struct reduction lay_out(const struct cpu_call *call)
{
    const clatch_operand *x = &call->task->operands[CLATCH_OPERAND_IN];
    const int last_kept = call->task->batch_rank - 1;
    struct reduction reduction = {
        .call = call, .kind = call->task->params.reduce.reduction, .x = x};
    reduction.across = last_kept >= 0 && x->shape[last_kept] >= MIN_ACROSS_OUTPUTS &&
                       llabs(x->strides[last_kept]) < llabs(inner_stride(x, 0));
    reduction.axis = reduction.across ? last_kept : x->rank - 1;
    reduction.tiles = ceil_div(x->shape[reduction.axis], TILE);
    if (reduction.across) {
        reduction.groups = operand_span(x, 0, last_kept) * reduction.tiles;
        reduction.steps = reduced_count(&reduction);
    } else {
        reduction.groups = task_batch_count(call->task);
        reduction.steps = operand_span(x, last_kept + 1, x->rank - 1) * reduction.tiles;
    }
    return reduction;
}

clatch_status cpu_reduce(const struct cpu_call *call)
{
    struct reduction reduction = lay_out(call);
    const int64_t group_elements = reduced_count(&reduction) * group_at(&reduction, 0).width;
    reduction.parts =
        max_i64(min_i64(ENOUGH_ITEMS / reduction.groups, group_elements / MIN_PART_ELEMENTS), 1);
    const struct job job = {.item_count = reduction.groups * reduction.parts,
                            .item_cost = group_elements / reduction.parts,
                            .scratch_bytes = sizeof(double[TILE]),
                            .context = &reduction,
                            .run_item = reduce_part};
    if (reduction.parts == 1)
        return workers_run(call->workers, &job);

    reduction.partials = malloc(sizeof(float[TILE]) * job.item_count);
    if (!reduction.partials)
        return FAIL_NO_HOST_MEMORY();
    const clatch_status status = workers_run(call->workers, &job);
    for (int64_t number = 0; status == CLATCH_OK && number < reduction.groups; number++)
        join_parts(&reduction, number);
    free(reduction.partials);
    return status;
}
