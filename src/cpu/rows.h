/* Finding strided rows and matrices of any type in a task, and copying them. */
#pragma once

#include "base/dtype.h"
#include "base/numbers.h"
#include "base/task.h"
#include "cpu/loops.h"

#include <stdlib.h>

enum {
    /* Elements in a tile: a whole number of any type's blocks, and a few tiles fit the L1 cache. */
    TILE = 1024
};

struct clatch_memory {
    char *bytes;
    /* False if the bytes are the host's. */
    bool owned;
};

/* One place along the first `rank` axes. */
struct position {
    int rank;
    int64_t indices[CLATCH_MAX_RANK];
};

/* Place number `flat`, in row-major order, along the first `rank` axes of `operand`. */
struct position position_of(const clatch_operand *operand, int rank, int64_t flat);

/* An operand with one axis is a matrix of one row. */
static inline int64_t row_count(const clatch_operand *operand)
{
    return operand->rank > 1 ? inner_length(operand, 1) : 1;
}

/* What starts at that position of an operand, with any further indices 0: its last axis, or its
 * last two. */
struct row task_row(const clatch_task *task, int place, const struct position *position);
struct matrix task_matrix(const clatch_task *task, int place, const struct position *position);

/* A part of an operand's last two axes, at one position along the others. */
struct block {
    struct position outer;
    int64_t row, column, rows, columns;
};

/* How many blocks of that size cover an operand, and one of them by its number. */
int64_t block_count(const clatch_operand *operand, int64_t rows, int64_t columns);
struct block block_at(const clatch_operand *operand, int64_t rows, int64_t columns, int64_t number);
struct matrix task_block(const clatch_task *task, int place, const struct block *block);

/* The row that starts `elements` further in memory. */
static inline struct row row_moved(struct row row, int64_t elements)
{
    if (row.start)
        row.start += dtype_bytes(row.dtype, elements);
    return row;
}

/* The rest of a row from element `first`. */
static inline struct row row_from(struct row row, int64_t first)
{
    return row_moved(row, first * row.stride);
}

static inline struct row matrix_row(const struct matrix *matrix, int64_t row, int64_t first_column)
{
    return row_moved(matrix->first, row * matrix->row_stride + first_column * matrix->first.stride);
}

static inline struct matrix matrix_transposed(struct matrix matrix)
{
    const struct row first = {matrix.first.start, matrix.first.dtype, matrix.row_stride};
    return (struct matrix){first, matrix.first.stride, matrix.columns, matrix.rows};
}

/* At most `rows` by `columns` elements, from that corner. */
static inline struct matrix matrix_part(struct matrix matrix, int64_t row, int64_t column,
                                        int64_t rows, int64_t columns)
{
    return (struct matrix){matrix_row(&matrix, row, column), matrix.row_stride,
                           min_i64(rows, matrix.rows - row),
                           min_i64(columns, matrix.columns - column)};
}

/* Floats as contiguous rows that are `pitch` apart. */
static inline struct matrix f32_matrix(float *array, int64_t pitch, int64_t rows, int64_t columns)
{
    return (struct matrix){{(char *)array, CLATCH_F32, 1}, pitch, rows, columns};
}

/* An array as a matrix in the shape of `like`, with contiguous rows that are `pitch` apart. */
static inline struct matrix matrix_over(const void *array, clatch_dtype dtype, int64_t pitch,
                                        const struct matrix *like)
{
    return (struct matrix){{(char *)array, dtype, 1}, pitch, like->rows, like->columns};
}

/* Whether its rows make one array. */
static inline bool is_dense(const struct matrix *matrix)
{
    return (matrix->first.stride == 1 || matrix->columns == 1) &&
           (matrix->rows == 1 || matrix->row_stride == matrix->columns);
}

/* Whether memory is nearer along a column than along a row. Blocks always run along rows. */
static inline bool is_column_major(const struct matrix *matrix)
{
    return !dtype_is_quantised(matrix->first.dtype) && matrix->rows > 1 &&
           matrix->row_stride != 0 && llabs(matrix->row_stride) < llabs(matrix->first.stride);
}

static inline bool has_adjacent_halves(struct row row)
{
    return is_half(row.dtype) && row.stride == 1;
}

static inline struct array array_at(struct row row)
{
    return (struct array){row.start, row.dtype};
}

/* The first element of a row of i32 or i64. */
int64_t row_integer(struct row row);

/* These copy the bits within one type, and otherwise cast. */
void matrix_copy(const struct loops *loops, struct matrix to, struct matrix from);
void row_copy(const struct loops *loops, struct row to, struct row from, int64_t count);

/* Sets every element to the low bytes of `bits`. */
void matrix_fill(const struct loops *loops, struct matrix to, uint64_t bits);

/* The first `count` elements, to and from f32. */
void row_read(const struct loops *loops, struct row row, int64_t count, float *values);
void row_write(const struct loops *loops, struct row row, int64_t count, const float *values);

/* The row's own memory if that is contiguous f32, or else `tile`. A load fills it; results that
 * are put in a target still go through row_write, which then has nothing to do. */
const float *row_load(const struct loops *loops, struct row row, int64_t count, float *tile);
float *row_target(struct row row, float *tile);

/* The matrix itself if it has contiguous rows of `dtype`, or else a dense copy in `space`. */
struct matrix matrix_load(const struct loops *loops, struct matrix matrix, clatch_dtype dtype,
                          void *space);
