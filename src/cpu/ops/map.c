/* Maps. An item is a panel, and all steps run on one tile of it before the next. */
#include "cpu/panels.h"

#include <math.h>

enum {
    VALUE_COUNT = CLATCH_MAP_FIRST_STEP + CLATCH_MAP_MAX_STEPS,
    /* Rows at least this long are used where they lie. Shorter ones are gathered into a tile. */
    DIRECT_COLUMNS = TILE / 4,
    CROSSED_COLUMNS = TILE / MAX_LANES,
};

/* The padding keeps the tiles from competing for the same cache sets. */
typedef uint64_t tile[TILE + 40];

struct map_scratch {
    /* Whether each step and the next are one clamp. */
    bool clamps[CLATCH_MAP_MAX_STEPS];
    /* Where each value of the present tile is. Apart, since copying a struct whose fields were
     * just written waits for all the stores of the tile before. */
    const void *data[VALUE_COUNT];
    clatch_dtype dtypes[VALUE_COUNT];
    _Alignas(CACHE_LINE) tile arguments[3];
    /* One for each value number in use. */
    tile values[];
};

/* Where a tile lies in its panel. */
struct area {
    int64_t row, column, rows, columns;
};

static bool is_constant(int number)
{
    return number >= CLATCH_MAP_FIRST_CONSTANT && number < CLATCH_MAP_FIRST_STEP;
}

static void set_value(struct map_scratch *scratch, int number, const void *data, clatch_dtype dtype)
{
    scratch->data[number] = data;
    scratch->dtypes[number] = dtype;
}

static struct array value_of(const struct map_scratch *scratch, int number)
{
    return (struct array){scratch->data[number], scratch->dtypes[number]};
}

static float bound_of(const clatch_map_params *map, const clatch_map_step *step, clatch_op op)
{
    const bool bounds = step->op == op && step->dtype == CLATCH_F32 && is_constant(step->b);
    return bounds ? map->constants[step->b - CLATCH_MAP_FIRST_CONSTANT].f32 : NAN;
}

/* Such a pair follows most layers of some networks, where two passes would cost a tenth of the
 * time. */
static bool starts_clamp(const clatch_map_params *map, int i)
{
    const int raised = CLATCH_MAP_FIRST_STEP + i;
    if (i + 1 == map->step_count || map->steps[i + 1].a != raised ||
        isnan(bound_of(map, &map->steps[i], CLATCH_OP_MAXIMUM)) ||
        isnan(bound_of(map, &map->steps[i + 1], CLATCH_OP_MINIMUM)))
        return false;
    for (const clatch_map_step *step = map->steps + i + 2; step < map->steps + map->step_count;
         step++)
        if (step->a == raised || step->b == raised || step->c == raised)
            return false;
    return true;
}

static void prepare_steps(const void *context, void *memory)
{
    const struct panels *panels = context;
    const clatch_map_params *map = &panels->task.params.map;
    struct map_scratch *scratch = memory;
    const int64_t count = min_i64(panels->rows * panels->columns, TILE);
    for (const clatch_map_step *step = map->steps; step < map->steps + map->step_count; step++) {
        const int numbers[] = {step->a, step->b, step->c};
        scratch->clamps[step - map->steps] = starts_clamp(map, (int)(step - map->steps));
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            if (!is_constant(numbers[i]))
                continue;
            const struct row row = {(char *)scratch->values[numbers[i]], held_as(step->dtype), 1};
            set_value(scratch, numbers[i], row.start, row.dtype);
            matrix_fill(panels->loops, (struct matrix){row, 0, 1, count},
                        map->constants[numbers[i] - CLATCH_MAP_FIRST_CONSTANT].integer);
        }
    }
}

static const void *argument(const struct loops *loops, struct array value, clatch_dtype dtype,
                            int64_t count, void *space)
{
    if (value.dtype == held_as(dtype))
        return value.data;
    loops->cast(held_as(dtype), space, value.dtype, value.data, count);
    return space;
}

static clatch_dtype result_type(const clatch_map_step *step)
{
    return op_is_test(step->op) ? CLATCH_BOOL : held_as(step->dtype);
}

/* Returns false unless the step has 16-bit floats to read or write, and a loop that does so. */
static bool run_converting(const struct loops *loops, const clatch_map_step *step,
                           struct array target, int64_t count, const struct map_scratch *scratch)
{
    const struct array inputs[] = {value_of(scratch, step->a), value_of(scratch, step->b),
                                   value_of(scratch, step->c)};
    bool are_floats = dtype_is_float(step->dtype), has_halves = is_half(target.dtype);
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        are_floats &= dtype_is_float(inputs[i].dtype);
        has_halves |= is_half(inputs[i].dtype);
    }
    return are_floats && has_halves && loops->apply_converting(step->op, target, inputs, count);
}

/* Runs step `i`, or the clamp that it starts, and gives the number of the next. The last result
 * goes straight to `out` if that has an array of a type that the step can write. */
static int run_step(const struct loops *loops, const clatch_map_params *map, int i,
                    struct array out, int64_t count, struct map_scratch *scratch)
{
    const clatch_map_step *step = &map->steps[i];
    const int next = i + 1 + scratch->clamps[i], result = CLATCH_MAP_FIRST_STEP + next - 1;
    const struct array own = {scratch->values[result], result_type(step)};
    const bool is_direct = next == map->step_count && out.data && held_as(out.dtype) == own.dtype;
    struct array target = is_direct ? out : own;
    if (!scratch->clamps[i] && run_converting(loops, step, target, count, scratch)) {
        set_value(scratch, result, target.data, target.dtype);
        return next;
    }
    const int numbers[] = {step->a, step->b, step->c};
    const void *inputs[COUNT_OF(numbers)];
    for (size_t input = 0; input < COUNT_OF(numbers); input++)
        inputs[input] = input > 0 && numbers[input] == step->a
                            ? inputs[0]
                            : argument(loops, value_of(scratch, numbers[input]), step->dtype, count,
                                       scratch->arguments[input]);
    target = is_half(target.dtype) ? own : target;
    if (scratch->clamps[i])
        loops->clamp((float *)target.data, inputs[0], bound_of(map, step, CLATCH_OP_MAXIMUM),
                     bound_of(map, step + 1, CLATCH_OP_MINIMUM), count);
    else
        loops->apply(step->op, step->dtype, (void *)target.data, inputs, count);
    set_value(scratch, result, target.data, target.dtype);
    return next;
}

/* NULL unless the tile of this panel is one array. Most are, and they are kept clear of matrices:
 * copying those structs waits for all the stores of the tile before. */
static char *array_of(const struct matrix *panel, const struct area *at)
{
    const bool joined = at->rows == 1 || panel->row_stride == at->columns;
    return joined && panel->first.stride == 1 ? matrix_row(panel, at->row, at->column).start : NULL;
}

static struct matrix tile_of(const struct matrix *panel, const struct area *at)
{
    return matrix_part(*panel, at->row, at->column, at->rows, at->columns);
}

static struct array load_input(const struct loops *loops, const struct matrix *panel,
                               const struct area *at, void *space)
{
    const clatch_dtype dtype = panel->first.dtype, held = held_as(dtype);
    const struct array array = {array_of(panel, at), dtype};
    if (array.data)
        return array;
    const struct matrix input = tile_of(panel, at);
    matrix_copy(loops, matrix_over(space, held, input.columns, &input), input);
    return (struct array){space, held};
}

static void map_tile(const struct panels *panels, const struct matrix *operands,
                     const struct area *at, struct map_scratch *scratch)
{
    const struct loops *loops = panels->loops;
    const clatch_map_params *map = &panels->task.params.map;
    const struct matrix *out = &operands[CLATCH_OPERAND_OUT];
    char *array = array_of(out, at);
    for (int place = CLATCH_OPERAND_IN; place < panels->task.operand_count; place++)
        if (operands[place].first.start) {
            const struct array input =
                load_input(loops, &operands[place], at, scratch->values[place]);
            set_value(scratch, place, input.data, input.dtype);
        }
    for (int i = 0; i < map->step_count;)
        i = run_step(loops, map, i, (struct array){array, out->first.dtype}, at->rows * at->columns,
                     scratch);
    const struct array last = value_of(scratch, CLATCH_MAP_FIRST_STEP + map->step_count - 1);
    if (!array) {
        const struct matrix part = tile_of(out, at);
        matrix_copy(loops, part, matrix_over(last.data, last.dtype, part.columns, &part));
    } else if (last.data != array) {
        loops->cast(out->first.dtype, array, last.dtype, last.data, at->rows * at->columns);
    }
}

/* A lone step that converts in registers needs no tiles, so it takes long rows whole. Returns
 * false, with nothing done, for any other. */
static bool convert_rows(const struct panels *panels, const struct matrix *operands,
                         struct map_scratch *scratch)
{
    const clatch_map_params *map = &panels->task.params.map;
    const struct matrix *out = &operands[CLATCH_OPERAND_OUT];
    bool suits = map->step_count == 1 && map->constant_count == 0 && out->columns > TILE &&
                 dtype_is_float(out->first.dtype);
    for (int place = 0; place < panels->task.operand_count; place++)
        suits &= !operands[place].first.start || operands[place].first.stride == 1;
    for (int64_t row = 0; suits && row < out->rows; row++) {
        for (int place = CLATCH_OPERAND_IN; place < panels->task.operand_count; place++)
            set_value(scratch, place, matrix_row(&operands[place], row, 0).start,
                      operands[place].first.dtype);
        suits = run_converting(panels->loops, map->steps, array_at(matrix_row(out, row, 0)),
                               out->columns, scratch);
    }
    return suits;
}

static void map_panel(const void *context, int64_t item, void *scratch)
{
    const struct panels *panels = context;
    struct matrix operands[CLATCH_TASK_MAX_OPERANDS];
    panels_get(panels, item, operands);
    if (convert_rows(panels, operands, scratch))
        return;
    const struct matrix *out = &operands[CLATCH_OPERAND_OUT];
    const int64_t widest = panels->crossed ? max_i64(CROSSED_COLUMNS, TILE / out->rows) : TILE;
    const int64_t columns = min_i64(out->columns, widest);
    const int64_t rows = columns >= DIRECT_COLUMNS && !panels->crossed ? 1 : TILE / columns;
    for (int64_t row = 0; row < out->rows; row += rows)
        for (int64_t column = 0; column < out->columns; column += columns) {
            const struct area at = {row, column, min_i64(rows, out->rows - row),
                                    min_i64(columns, out->columns - column)};
            map_tile(panels, operands, &at, scratch);
        }
}

clatch_status cpu_map(const struct cpu_call *call)
{
    struct panels panels;
    struct job job = panels_lay_out(&panels, call, map_panel);
    const clatch_map_params *map = &panels.task.params.map;
    job.scratch_bytes =
        sizeof(struct map_scratch) + sizeof(tile) * (CLATCH_MAP_FIRST_STEP + map->step_count);
    job.prepare = prepare_steps;
    return workers_run(call->workers, &job);
}
