#include "cpu/rows.h"

#include <string.h>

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
    const struct row origin = {(char *)operand->memory + operand->byte_offset, operand->dtype,
                               operand->rank ? inner_stride(operand, 0) : 1};
    return row_moved(origin, elements);
}

struct matrix task_matrix(const clatch_task *task, int place, const struct position *position)
{
    const clatch_operand *operand = task_operand(task, place);
    if (!operand)
        return (struct matrix){0};
    return (struct matrix){task_row(task, place, position), inner_stride(operand, 1),
                           inner_length(operand, 1), inner_length(operand, 0)};
}

struct matrix matrix_transposed(struct matrix matrix)
{
    const struct row first = {matrix.first.start, matrix.first.dtype, matrix.row_stride};
    return (struct matrix){first, matrix.first.stride, matrix.columns, matrix.rows};
}

struct matrix matrix_part(struct matrix matrix, int64_t row, int64_t column, int64_t rows,
                          int64_t columns)
{
    return (struct matrix){matrix_row(&matrix, row, column), matrix.row_stride,
                           min_i64(rows, matrix.rows - row),
                           min_i64(columns, matrix.columns - column)};
}

int64_t row_integer(struct row row)
{
    return row.dtype == CLATCH_I32 ? *(const int32_t *)row.start : *(const int64_t *)row.start;
}

static inline void copy_sized(struct row to, struct row from, int64_t count, int64_t size)
{
    for (int64_t i = 0; i < count; i++)
        memmove(to.start + i * to.stride * size, from.start + i * from.stride * size, size);
}

static void copy_bits(struct row to, struct row from, int64_t count)
{
    const int size = dtype_traits(to.dtype)->block_bytes;
    /* With a constant size, each move is one instruction. */
    if (to.stride == 1 && from.stride == 1)
        memmove(to.start, from.start, dtype_bytes(to.dtype, count));
    else if (size == 2)
        copy_sized(to, from, count, 2);
    else if (size == 4)
        copy_sized(to, from, count, 4);
    else
        copy_sized(to, from, count, size);
}

void row_read(const struct loops *loops, struct row row, int64_t count, float *values)
{
    if (row.stride == 1) {
        loops->widen(row.dtype, values, row.start, count);
        return;
    }
    float packed[TILE];
    for (int64_t first = 0; first < count; first += TILE) {
        const int64_t length = min_i64(TILE, count - first);
        copy_bits((struct row){(char *)packed, row.dtype, 1}, row_from(row, first), length);
        loops->widen(row.dtype, values + first, packed, length);
    }
}

void row_write(const struct loops *loops, struct row row, int64_t count, const float *values)
{
    if (row.stride == 1) {
        loops->narrow(row.dtype, row.start, values, count);
        return;
    }
    float packed[TILE];
    for (int64_t first = 0; first < count; first += TILE) {
        const int64_t length = min_i64(TILE, count - first);
        loops->narrow(row.dtype, packed, values + first, length);
        copy_bits(row_from(row, first), (struct row){(char *)packed, row.dtype, 1}, length);
    }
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

void row_copy(const struct loops *loops, struct row to, struct row from, int64_t count)
{
    if (to.dtype == from.dtype) {
        copy_bits(to, from, count);
        return;
    }
    float tile[TILE];
    for (int64_t first = 0; first < count; first += TILE) {
        const int64_t length = min_i64(TILE, count - first);
        row_write(loops, row_from(to, first), length,
                  row_load(loops, row_from(from, first), length, tile));
    }
}
