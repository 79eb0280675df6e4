/* Elementwise ops on complex numbers. An item is a panel, and its tiles pass through doubles. */
#include "backend/complex_math.h"
#include "backend/complex_ops.h"
#include "cpu/panels.h"

enum {
    INPUTS = 3,
    /* Of an element, beside one of a copy. */
    FUNCTION_COST = 8,
};

struct complex_scratch {
    Z inputs[INPUTS][TILE], results[TILE];
};

static struct matrix matrix_of_parts(struct matrix matrix, int part)
{
    matrix.first.dtype = dtype_of_parts(matrix.first.dtype);
    matrix.first = row_moved(matrix.first, part);
    matrix.first.stride *= 2;
    matrix.row_stride *= 2;
    return matrix;
}

static void copy_parts(const struct loops *loops, struct matrix to, struct matrix from)
{
    const bool to_parts = dtype_is_complex(to.first.dtype),
               from_parts = dtype_is_complex(from.first.dtype);
    for (int part = 0; part <= (to_parts && from_parts); part++)
        matrix_copy(loops, to_parts ? matrix_of_parts(to, part) : to,
                    from_parts ? matrix_of_parts(from, part) : from);
}

/* It sets what no tile will: constants, and the imaginary parts of real inputs. */
static void spread_constants(const void *context, void *memory)
{
    const struct panels *panels = context;
    const clatch_complex_params *params = &panels->task.params.complex_map;
    struct complex_scratch *scratch = memory;
    const int64_t count = min_i64(panels->rows * panels->columns, TILE);
    for (int input = 0; input < INPUTS; input++) {
        const clatch_map_constant constant = params->constants[input];
        for (int64_t i = 0; i < count; i++)
            scratch->inputs[input][i] =
                z_of(params->parts == CLATCH_F64 ? constant.f64 : constant.f32, 0);
    }
}

#define OP_CASE(op, formula)                                              \
    case op:                                                              \
        for (int64_t i = 0; i < count; i++) {                             \
            const Z a = inputs[0][i], b = inputs[1][i], c = inputs[2][i]; \
            (void)b, (void)c;                                             \
            results[i] = (formula);                                       \
        }                                                                 \
        break;

/* NOLINTNEXTLINE(readability-function-*): each op is one line of the list. */
static void apply(clatch_op op, Z *results, Z (*inputs)[TILE], int64_t count)
{
    switch (op) {
        COMPLEX_OPS(OP_CASE)
    default:
        break;
    }
}

static void map_panel(const void *context, int64_t item, void *memory)
{
    const struct panels *panels = context;
    struct complex_scratch *scratch = memory;
    struct matrix operands[CLATCH_TASK_MAX_OPERANDS];
    panels_get(panels, item, operands);
    const struct matrix *out = &operands[CLATCH_OPERAND_OUT];
    const int64_t columns = min_i64(out->columns, TILE), rows = TILE / columns;
    for (int64_t row = 0; row < out->rows; row += rows)
        for (int64_t column = 0; column < out->columns; column += columns) {
            const struct matrix to = matrix_part(*out, row, column, rows, columns);
            for (int place = CLATCH_OPERAND_IN; place < panels->task.operand_count; place++)
                if (operands[place].first.start)
                    copy_parts(
                        panels->loops,
                        matrix_over(scratch->inputs[place - 1], CLATCH_C128, to.columns, &to),
                        matrix_part(operands[place], row, column, rows, columns));
            apply(panels->task.params.complex_map.op, scratch->results, scratch->inputs,
                  to.rows * to.columns);
            copy_parts(panels->loops, to,
                       matrix_over(scratch->results, CLATCH_C128, to.columns, &to));
        }
}

clatch_status cpu_complex_map(const struct cpu_call *call)
{
    struct panels panels;
    struct job job = panels_lay_out(&panels, call, map_panel);
    job.item_cost *= FUNCTION_COST;
    job.scratch_bytes = sizeof(struct complex_scratch);
    job.prepare = spread_constants;
    return workers_run(call->workers, &job);
}
