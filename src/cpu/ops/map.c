/* Elementwise tasks: maps, fills and copies. An item is one tile of the last axis. */
#include "cpu/ops.h"

enum {
    VALUE_COUNT = CLATCH_MAP_FIRST_STEP + CLATCH_MAP_MAX_STEPS
};

struct stretch {
    struct position position;
    int64_t first, length;
};

static struct job job_over_tiles(const struct cpu_call *call,
                                 void (*run_item)(const void *, int64_t, void *))
{
    const int64_t length = inner_length(call_output(call), 0);
    struct job job = job_over_rows(call, run_item);
    job.item_count *= ceil_div(length, TILE);
    job.item_cost = min_i64(length, TILE);
    return job;
}

static struct stretch stretch_of(const struct cpu_call *call, int64_t item)
{
    const clatch_operand *out = call_output(call);
    const int64_t length = inner_length(out, 0), tiles = ceil_div(length, TILE);
    const int64_t first = item % tiles * TILE;
    return (struct stretch){position_of(out, out->rank - 1, item / tiles), first,
                            min_i64(TILE, length - first)};
}

static struct row stretch_row(const struct cpu_call *call, const struct stretch *stretch, int place)
{
    return row_from(task_row(call->task, place, &stretch->position), stretch->first);
}

/* The scratch has a tile for each value number. */
static void spread_constants(const void *context, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_map_params *map = &call->task->params.map;
    const int64_t length = min_i64(inner_length(call_output(call), 0), TILE);
    float(*tiles)[TILE] = scratch;
    for (int constant = 0; constant < map->constant_count; constant++)
        for (int64_t i = 0; i < length; i++)
            tiles[CLATCH_MAP_FIRST_CONSTANT + constant][i] = map->constants[constant].f32;
}

static void map_tile(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_map_params *map = &call->task->params.map;
    const struct stretch stretch = stretch_of(call, item);
    float(*tiles)[TILE] = scratch;
    const float *values[VALUE_COUNT];
    for (int value = 0; value < VALUE_COUNT; value++)
        values[value] = tiles[value];
    for (int place = CLATCH_OPERAND_IN; place < call->task->operand_count; place++)
        if (task_operand(call->task, place))
            values[place] = row_load(call->loops, stretch_row(call, &stretch, place),
                                     stretch.length, tiles[place]);

    const struct row out = stretch_row(call, &stretch, CLATCH_OPERAND_OUT);
    float *result = row_target(out, tiles[CLATCH_OPERAND_OUT]);
    for (int i = 0; i < map->step_count; i++) {
        const clatch_map_step step = map->steps[i];
        float *target = i == map->step_count - 1 ? result : tiles[CLATCH_MAP_FIRST_STEP + i];
        call->loops->elementwise(step.op, target, values[step.a], values[step.b], stretch.length);
    }
    row_write(call->loops, out, stretch.length, result);
}

clatch_status cpu_map(const struct cpu_call *call)
{
    struct job job = job_over_tiles(call, map_tile);
    job.scratch_bytes =
        sizeof(float[TILE]) * (CLATCH_MAP_FIRST_STEP + call->task->params.map.step_count);
    job.prepare = spread_constants;
    return workers_run(call->workers, &job);
}

/* The scratch is a tile of the element. */
static void spread_element(const void *context, void *scratch)
{
    const struct cpu_call *call = context;
    const clatch_dtype dtype = call_output(call)->dtype;
    uint64_t bits = call->task->params.fill_bits;
    const struct row element = {(char *)&bits, dtype, 0}, tile = {scratch, dtype, 1};
    row_copy(call->loops, tile, element, min_i64(inner_length(call_output(call), 0), TILE));
}

static void fill_tile(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const struct stretch stretch = stretch_of(call, item);
    const struct row out = stretch_row(call, &stretch, CLATCH_OPERAND_OUT);
    row_copy(call->loops, out, (struct row){scratch, out.dtype, 1}, stretch.length);
}

clatch_status cpu_fill(const struct cpu_call *call)
{
    struct job job = job_over_tiles(call, fill_tile);
    job.scratch_bytes = dtype_bytes(call_output(call)->dtype, TILE);
    job.prepare = spread_element;
    return workers_run(call->workers, &job);
}

static void copy_tile(const void *context, int64_t item, void *scratch)
{
    (void)scratch;
    const struct cpu_call *call = context;
    const struct stretch stretch = stretch_of(call, item);
    row_copy(call->loops, stretch_row(call, &stretch, CLATCH_OPERAND_OUT),
             stretch_row(call, &stretch, CLATCH_OPERAND_IN), stretch.length);
}

clatch_status cpu_copy(const struct cpu_call *call)
{
    const struct job job = job_over_tiles(call, copy_tile);
    return workers_run(call->workers, &job);
}
