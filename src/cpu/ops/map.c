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
    tile arguments[3], between;
    /* One for each value number in use. */
    tile values[];
};

struct value {
    const void *data;
    clatch_dtype dtype;
};

static bool is_constant(int number)
{
    return number >= CLATCH_MAP_FIRST_CONSTANT && number < CLATCH_MAP_FIRST_STEP;
}

/* 16-bit floats stay f32 between steps. */
static clatch_dtype held_as(clatch_dtype dtype)
{
    return dtype_is_float(dtype) ? CLATCH_F32 : dtype;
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
            const struct row row = {(char *)scratch->values[numbers[i]], carrier_of(step->dtype),
                                    1};
            matrix_fill(panels->loops, (struct matrix){row, 0, 1, count},
                        map->constants[numbers[i] - CLATCH_MAP_FIRST_CONSTANT].integer);
        }
    }
}

/* Casts a value to a step's type, and that to its carrier. */
static const void *argument(const struct loops *loops, struct value value, clatch_dtype dtype,
                            int64_t count, void *space, void *between)
{
    const clatch_dtype held = held_as(dtype), carrier = carrier_of(dtype);
    if (held != carrier && value.dtype != held) {
        loops->cast(held, between, value.dtype, value.data, count);
        value = (struct value){between, held};
    }
    if (value.dtype == carrier)
        return value.data;
    loops->cast(carrier, space, value.dtype, value.data, count);
    return space;
}

static clatch_dtype result_type(const clatch_map_step *step)
{
    return op_is_test(step->op) ? CLATCH_BOOL : held_as(step->dtype);
}

static void run_step(const struct loops *loops, const clatch_map_step *step,
                     const struct value *values, void *result, int64_t count,
                     struct map_scratch *scratch)
{
    const int numbers[] = {step->a, step->b, step->c};
    const void *inputs[COUNT_OF(numbers)];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        inputs[i] = is_constant(numbers[i]) ? scratch->values[numbers[i]]
                    : i && numbers[i] == step->a
                        ? inputs[0]
                        : argument(loops, values[numbers[i]], step->dtype, count,
                                   scratch->arguments[i], scratch->between);
    const clatch_dtype carrier = carrier_of(step->dtype);
    const bool narrows = !op_is_test(step->op) && result_type(step) != carrier;
    loops->apply(step->op, step->dtype, narrows ? scratch->between : result, inputs, count);
    if (narrows)
        loops->cast(step->dtype, result, carrier, scratch->between, count);
}

static struct value load_input(const struct loops *loops, struct matrix input, void *space)
{
    const clatch_dtype held = held_as(input.first.dtype);
    if (is_dense(&input) && input.first.dtype == held)
        return (struct value){input.first.start, held};
    matrix_copy(loops, matrix_over(space, held, input.columns, &input), input);
    return (struct value){space, held};
}

static void map_tile(const struct panels *panels, const struct matrix *operands,
                     struct map_scratch *scratch)
{
    const struct loops *loops = panels->loops;
    const clatch_map_params *map = &panels->task.params.map;
    const struct matrix *out = &operands[CLATCH_OPERAND_OUT];
    struct value values[VALUE_COUNT];
    for (int place = CLATCH_OPERAND_IN; place < panels->task.operand_count; place++)
        if (operands[place].first.start)
            values[place] = load_input(loops, operands[place], scratch->values[place]);
    for (int i = 0; i < map->step_count; i++) {
        const clatch_dtype dtype = result_type(&map->steps[i]);
        const bool last = i == map->step_count - 1;
        const bool direct = last && dtype == out->first.dtype && is_dense(out);
        void *result =
            direct ? (void *)out->first.start : scratch->values[CLATCH_MAP_FIRST_STEP + i];
        run_step(loops, &map->steps[i], values, result, out->rows * out->columns, scratch);
        values[CLATCH_MAP_FIRST_STEP + i] = (struct value){result, dtype};
        if (last && !direct)
            matrix_copy(loops, *out, matrix_over(result, dtype, out->columns, out));
    }
}

static void map_panel(const void *context, int64_t item, void *scratch)
{
    const struct panels *panels = context;
    struct matrix operands[CLATCH_TASK_MAX_OPERANDS], tiles[CLATCH_TASK_MAX_OPERANDS];
    panels_get(panels, item, operands);
    const struct matrix *out = &operands[CLATCH_OPERAND_OUT];
    const int64_t widest = panels->crossed ? max_i64(CROSSED_COLUMNS, TILE / out->rows) : TILE;
    const int64_t columns = min_i64(out->columns, widest);
    const int64_t rows = columns >= DIRECT_COLUMNS && !panels->crossed ? 1 : TILE / columns;
    for (int64_t row = 0; row < out->rows; row += rows)
        for (int64_t column = 0; column < out->columns; column += columns) {
            for (int place = 0; place < panels->task.operand_count; place++)
                tiles[place] = matrix_part(operands[place], row, column, rows, columns);
            map_tile(panels, tiles, scratch);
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
