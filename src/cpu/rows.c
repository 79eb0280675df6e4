#include "cpu/rows.h"

enum {
    /* As f32, a whole quantised block from each row of a square that is being transposed. */
    STAGE_BYTES = MAX_LANES * PACKED_DEPTH * sizeof(float),
    /* Worth a cast of its own. */
    LONG_ROW = 32,
};

struct position position_of(const clatch_operand *operand, int rank, int64_t flat)
{
    struct position position = {.rank = rank};
    for (int axis = rank - 1; axis > 0; axis--) {
        position.indices[axis] = flat % operand->shape[axis];
        flat /= operand->shape[axis];
    }
    position.indices[0] = flat;
    return position;
}

struct row task_row(const clatch_task *task, int place, const struct position *position)
{
    const clatch_operand *operand = task_operand(task, place);
    if (!operand)
        return (struct row){0};
    int64_t elements = 0;
    for (int axis = 0; axis < position->rank; axis++)
        elements += position->indices[axis] * operand->strides[axis];
    const struct row origin = {operand->memory->bytes + operand->byte_offset, operand->dtype,
                               operand->rank ? inner_stride(operand, 0) : 1};
    return row_moved(origin, elements);
}

struct matrix task_matrix(const clatch_task *task, int place, const struct position *position)
{
    const clatch_operand *operand = task_operand(task, place);
    if (!operand)
        return (struct matrix){0};
    return (struct matrix){task_row(task, place, position),
                           operand->rank > 1 ? inner_stride(operand, 1) : 0, row_count(operand),
                           inner_length(operand, 0)};
}

int64_t block_count(const clatch_operand *operand, int64_t rows, int64_t columns)
{
    return operand_span(operand, 0, operand->rank - 2) * ceil_div(row_count(operand), rows) *
           ceil_div(inner_length(operand, 0), columns);
}

struct block block_at(const clatch_operand *operand, int64_t rows, int64_t columns, int64_t number)
{
    const int64_t height = row_count(operand), width = inner_length(operand, 0);
    const int64_t down = ceil_div(height, rows), across = ceil_div(width, columns);
    const int64_t row = number / across % down * rows, column = number % across * columns;
    return (struct block){position_of(operand, operand->rank - 2, number / across / down), row,
                          column, min_i64(rows, height - row), min_i64(columns, width - column)};
}

struct matrix task_block(const clatch_task *task, int place, const struct block *block)
{
    return matrix_part(task_matrix(task, place, &block->outer), block->row, block->column,
                       block->rows, block->columns);
}

int64_t row_integer(struct row row)
{
    return row.dtype == CLATCH_I32 ? *(const int32_t *)row.start : *(const int64_t *)row.start;
}

/* Each stage is skipped where the memory at hand will do: gather, cast by rows, scatter. */
static void cast_part(const struct loops *loops, const struct matrix *to, const struct matrix *from)
{
    _Alignas(64) char gathered[STAGE_BYTES], converted[STAGE_BYTES];
    const bool long_rows = from->columns >= LONG_ROW || dtype_is_quantised(from->first.dtype) ||
                           dtype_is_quantised(to->first.dtype);
    struct matrix source = *from, target = *to;
    if (!is_dense(from) && !(long_rows && from->first.stride == 1)) {
        source = matrix_over(gathered, from->first.dtype, from->columns, from);
        loops->move(&source, from);
    }
    if (!is_dense(to) && !(long_rows && to->first.stride == 1))
        target = matrix_over(converted, to->first.dtype, to->columns, to);
    const int64_t at_once = is_dense(&source) && is_dense(&target) ? to->rows : 1;
    for (int64_t row = 0; row < to->rows; row += at_once)
        loops->cast(to->first.dtype, matrix_row(&target, row, 0).start, from->first.dtype,
                    matrix_row(&source, row, 0).start, at_once * to->columns);
    if (target.first.start == converted)
        loops->move(to, &target);
}

void matrix_copy(const struct loops *loops, struct matrix to, struct matrix from)
{
    if (to.rows <= 0 || to.columns <= 0)
        return;
    if (to.first.dtype == from.first.dtype) {
        loops->move(&to, &from);
        return;
    }
    if (is_dense(&to) && is_dense(&from)) {
        loops->cast(to.first.dtype, to.first.start, from.first.dtype, from.first.start,
                    to.rows * to.columns);
        return;
    }
    if (is_column_major(&from) && !dtype_is_quantised(to.first.dtype)) {
        to = matrix_transposed(to);
        from = matrix_transposed(from);
    }
    const bool narrow = dtype_bytes(carrier_of(to.first.dtype), 1) == 4 &&
                        dtype_bytes(carrier_of(from.first.dtype), 1) == 4;
    const int64_t columns = min_i64(to.columns, is_column_major(&to) ? PACKED_DEPTH : TILE);
    const int64_t rows = STAGE_BYTES / (narrow ? 4 : 8) / columns;
    for (int64_t row = 0; row < to.rows; row += rows)
        for (int64_t column = 0; column < to.columns; column += columns) {
            const struct matrix to_part = matrix_part(to, row, column, rows, columns);
            const struct matrix from_part = matrix_part(from, row, column, rows, columns);
            cast_part(loops, &to_part, &from_part);
        }
}

void row_copy(const struct loops *loops, struct row to, struct row from, int64_t count)
{
    if (to.stride == 1 && from.stride == 1)
        loops->cast(to.dtype, to.start, from.dtype, from.start, count);
    else
        matrix_copy(loops, (struct matrix){to, 0, 1, count}, (struct matrix){from, 0, 1, count});
}

void matrix_fill(const struct loops *loops, struct matrix to, uint64_t bits)
{
    const struct matrix element = {{(char *)&bits, to.first.dtype, 0}, 0, to.rows, to.columns};
    loops->move(&to, &element);
}

void row_read(const struct loops *loops, struct row row, int64_t count, float *values)
{
    row_copy(loops, (struct row){(char *)values, CLATCH_F32, 1}, row, count);
}

void row_write(const struct loops *loops, struct row row, int64_t count, const float *values)
{
    row_copy(loops, row, (struct row){(char *)values, CLATCH_F32, 1}, count);
}

float *row_target(struct row row, float *tile)
{
    return row.dtype == CLATCH_F32 && row.stride == 1 ? (float *)row.start : tile;
}

const float *row_load(const struct loops *loops, struct row row, int64_t count, float *tile)
{
    float *values = row_target(row, tile);
    if (values == tile)
        row_read(loops, row, count, tile);
    return values;
}

struct matrix matrix_load(const struct loops *loops, struct matrix matrix, clatch_dtype dtype,
                          void *space)
{
    if (matrix.first.dtype == dtype && matrix.first.stride == 1)
        return matrix;
    const struct matrix copy = matrix_over(space, dtype, matrix.columns, &matrix);
    matrix_copy(loops, copy, matrix);
    return copy;
}
