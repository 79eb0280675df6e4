/* Finding strided rows of any type in a task, and moving them to and from tiles of f32. */
#ifndef CLATCH_CPU_ROWS_H
#define CLATCH_CPU_ROWS_H

#include "base/dtype.h"
#include "base/numbers.h"
#include "base/task.h"
#include "cpu/loops.h"

enum {
    /* Elements in a tile: a whole number of any type's blocks, and a few tiles fit the L1 cache. */
    TILE = 1024
};

/* Elements along one axis. An absent operand gives a row with no start. */
struct row {
    char *start;
    clatch_dtype dtype;
    int64_t stride;
};

/* The first row and the shape of an operand's last two axes. */
struct matrix {
    struct row first;
    int64_t row_stride;
    int64_t rows, columns;
};

/* One place along the first `rank` axes. */
struct position {
    int rank;
    int64_t indices[CLATCH_MAX_RANK];
};

/* Place number `flat`, in row-major order, along the first `rank` axes of `operand`. */
struct position position_of(const clatch_operand *operand, int rank, int64_t flat);

/* What starts at that position of an operand, with any further indices 0. */
struct row task_row(const clatch_task *task, int place, const struct position *position);
struct matrix task_matrix(const clatch_task *task, int place, const struct position *position);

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

struct matrix matrix_transposed(struct matrix matrix);

/* At most `rows` by `columns` elements, from that corner. */
struct matrix matrix_part(struct matrix matrix, int64_t row, int64_t column, int64_t rows,
                          int64_t columns);

/* The first element of a row of i32 or i64. */
int64_t row_integer(struct row row);

/* Converts the first `count` elements into `values`. */
void row_read(const struct loops *loops, struct row row, int64_t count, float *values);
void row_write(const struct loops *loops, struct row row, int64_t count, const float *values);

/* The row's own memory if that is contiguous f32, or else `tile`. A load fills it; results that
 * are put in a target still go through row_write, which then has nothing to do. */
const float *row_load(const struct loops *loops, struct row row, int64_t count, float *tile);
float *row_target(struct row row, float *tile);

/* Copies the bits within one type, and otherwise converts. */
void row_copy(const struct loops *loops, struct row to, struct row from, int64_t count);

#endif
