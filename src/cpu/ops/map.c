/* Maps. An item is a panel, and all steps run on one tile of it before the next. */
#include "cpu/panels.h"

enum {
    VALUE_COUNT = CLATCH_MAP_FIRST_STEP + CLATCH_MAP_MAX_STEPS,
    /* Rows at least this long are used where they lie. Shorter ones are gathered into a tile. */
    DIRECT_COLUMNS = TILE / 4,
    CROSSED_COLUMNS = TILE / MAX_LANES,
};

/* The padding keeps the tiles from competing for the same cache sets. */
typedef uint64_t tile[TILE + 40];

struct map_scratch {
    tile arguments[3];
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

static void spread_constants(const void *context, void *memory)
{
    const struct panels *panels = context;
    const clatch_map_params *map = &panels->task.params.map;
    struct map_scratch *scratch = memory;
    const int64_t count = min_i64(panels->rows * panels->columns, TILE);
    for (const clatch_map_step *step = map->steps; step < map->steps + map->step_count; step++) {
        const int numbers[] = {step->a, step->b, step->c};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            if (!is_constant(numbers[i]))
                continue;
            const struct row row = {(char *)scratch->values[numbers[i]], held_as(step->dtype), 1};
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

/* Gives the step's result. It is in `out` if that has an array, and the step can write its type. */
static struct array run_step(const struct loops *loops, const clatch_map_step *step,
                             const struct array *values, struct array out, void *space,
                             int64_t count, struct map_scratch *scratch)
{
    const int numbers[] = {step->a, step->b, step->c};
    struct array given[COUNT_OF(numbers)];
    const struct array own = {space, result_type(step)};
    const struct array target = out.data && held_as(out.dtype) == own.dtype ? out : own;
    bool are_floats = dtype_is_float(step->dtype), has_halves = is_half(target.dtype);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        given[i] = is_constant(numbers[i])
                       ? (struct array){scratch->values[numbers[i]], held_as(step->dtype)}
                       : values[numbers[i]];
        are_floats &= dtype_is_float(given[i].dtype);
        has_halves |= is_half(given[i].dtype);
    }
    if (are_floats && has_halves && loops->apply_converting(step->op, target, given, count))
        return target;
    const void *inputs[COUNT_OF(numbers)];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        inputs[i] = i > 0 && numbers[i] == step->a
                        ? inputs[0]
                        : argument(loops, given[i], step->dtype, count, scratch->arguments[i]);
    const struct array result = is_half(target.dtype) ? own : target;
    loops->apply(step->op, step->dtype, (void *)result.data, inputs, count);
    return result;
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
    struct array values[VALUE_COUNT], last = {0};
    for (int place = CLATCH_OPERAND_IN; place < panels->task.operand_count; place++)
        if (operands[place].first.start)
            values[place] = load_input(loops, &operands[place], at, scratch->values[place]);
    for (int i = 0; i < map->step_count; i++) {
        const struct array direct = {i == map->step_count - 1 ? array : NULL, out->first.dtype};
        last = values[CLATCH_MAP_FIRST_STEP + i] =
            run_step(loops, &map->steps[i], values, direct,
                     scratch->values[CLATCH_MAP_FIRST_STEP + i], at->rows * at->columns, scratch);
    }
    if (!array) {
        const struct matrix part = tile_of(out, at);
        matrix_copy(loops, part, matrix_over(last.data, last.dtype, part.columns, &part));
    } else if (last.data != array) {
        loops->cast(out->first.dtype, array, last.dtype, last.data, at->rows * at->columns);
    }
}

static void map_panel(const void *context, int64_t item, void *scratch)
{
    const struct panels *panels = context;
    struct matrix operands[CLATCH_TASK_MAX_OPERANDS];
    panels_get(panels, item, operands);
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
    job.prepare = spread_constants;
    return workers_run(call->workers, &job);
}
