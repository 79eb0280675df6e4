#include "cpu/product.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* With this few rows in `a`, packing `b` costs more than it saves. */
    VECTOR_MAX_ROWS = 4
};

/* Whether memory is nearer along a column than along a row. Blocks always run along rows. */
static bool is_column_major(const struct matrix *matrix)
{
    return !dtype_is_quantised(matrix->first.dtype) && matrix->rows > 1 &&
           matrix->row_stride != 0 && llabs(matrix->row_stride) < llabs(matrix->first.stride);
}

/* Puts element (row, column) at packed[row * row_step + column * column_step], reading in the
 * order of memory. */
static void pack(const struct loops *loops, float *packed, int64_t row_step, int64_t column_step,
                 struct matrix matrix)
{
    const bool turn = is_column_major(&matrix);
    const struct matrix lines = turn ? matrix_transposed(matrix) : matrix;
    const int64_t line_step = turn ? column_step : row_step, step = turn ? row_step : column_step;
    float tile[PACKED_DEPTH];
    for (int64_t line = 0; line < lines.rows; line++, packed += line_step) {
        if (step == 1) {
            row_read(loops, matrix_row(&lines, line, 0), lines.columns, packed);
            continue;
        }
        const float *values = row_load(loops, matrix_row(&lines, line, 0), lines.columns, tile);
        for (int64_t i = 0; i < lines.columns; i++)
            packed[i * step] = values[i];
    }
}

_Static_assert((int)PRODUCT_MAX_ROWS <= (int)PACKED_DEPTH, "a column must fit the tile in pack");

static void add_packed(const struct loops *loops, float *c, int64_t c_stride,
                       const struct matrix *a, const struct matrix *b, struct product_space *space)
{
    const int64_t padding = round_up(a->rows, loops->tile_rows) - a->rows;
    memset(space->a + a->rows * PACKED_DEPTH, 0, sizeof(float) * padding * PACKED_DEPTH);
    for (int64_t k = 0; k < a->columns; k += PACKED_DEPTH) {
        pack(loops, space->a, PACKED_DEPTH, 1, matrix_part(*a, 0, k, a->rows, PACKED_DEPTH));
        for (int64_t n = 0; n < b->rows; n += loops->tile_columns) {
            const struct matrix panel = matrix_part(*b, n, k, loops->tile_columns, PACKED_DEPTH);
            if (panel.rows < loops->tile_columns)
                memset(space->b, 0, sizeof(float) * panel.columns * loops->tile_columns);
            pack(loops, space->b, 1, loops->tile_columns, panel);
            for (int64_t m = 0; m < a->rows; m += loops->tile_rows)
                loops->multiply_tile(c + m * c_stride + n, c_stride, space->a + m * PACKED_DEPTH,
                                     space->b, panel.columns);
        }
    }
}

/* For a `b` whose rows are contiguous: a dot product for each element. */
static void add_dots(const struct loops *loops, float *c, int64_t c_stride, const struct matrix *a,
                     const struct matrix *b, struct product_space *space)
{
    const int64_t span = (int64_t)COUNT_OF(space->a) / VECTOR_MAX_ROWS / TILE * TILE;
    for (int64_t k = 0; k < a->columns; k += span) {
        const int64_t depth = min_i64(span, a->columns - k);
        for (int64_t m = 0; m < a->rows; m++)
            row_read(loops, matrix_row(a, m, k), depth, space->a + m * span);
        for (int64_t n = 0; n < b->rows; n++)
            for (int64_t first = 0; first < depth; first += TILE) {
                const int64_t length = min_i64(TILE, depth - first);
                const float *values =
                    row_load(loops, matrix_row(b, n, k + first), length, space->b);
                for (int64_t m = 0; m < a->rows; m++)
                    c[m * c_stride + n] += loops->dot(space->a + m * span + first, values, length);
            }
    }
}

/* For a `b` whose columns are contiguous: a weighted sum of them, a short stretch at a time. */
static void add_columns(const struct loops *loops, float *c, int64_t c_stride,
                        const struct matrix *a, const struct matrix *b, struct product_space *space)
{
    const struct matrix columns = matrix_transposed(*b);
    float *sums = space->b + TILE;
    for (int64_t k = 0; k < a->columns; k += PACKED_DEPTH) {
        const struct matrix weights = matrix_part(*a, 0, k, a->rows, PACKED_DEPTH);
        pack(loops, space->a, PACKED_DEPTH, 1, weights);
        memset(sums, 0, sizeof(float) * a->rows * b->rows);
        for (int64_t i = 0; i < weights.columns; i++) {
            const float *values =
                row_load(loops, matrix_row(&columns, k + i, 0), b->rows, space->b);
            for (int64_t m = 0; m < a->rows; m++)
                loops->add_scaled(sums + m * b->rows, values, space->a[m * PACKED_DEPTH + i],
                                  b->rows);
        }
        for (int64_t m = 0; m < a->rows; m++)
            loops->add_scaled(c + m * c_stride, sums + m * b->rows, 1.0f, b->rows);
    }
}

_Static_assert((1 + VECTOR_MAX_ROWS) * TILE <= PACKED_DEPTH * MAX_TILE_COLUMNS,
               "a column and the sums must fit the space for b");

void product_add(const struct loops *loops, float *c, int64_t c_stride, const struct matrix *a,
                 const struct matrix *b, struct product_space *space)
{
    if (a->rows > VECTOR_MAX_ROWS)
        add_packed(loops, c, c_stride, a, b, space);
    else if (is_column_major(b))
        add_columns(loops, c, c_stride, a, b, space);
    else
        add_dots(loops, c, c_stride, a, b, space);
}

void product_clear(float *c, int64_t c_stride, int64_t rows)
{
    memset(c, 0, sizeof(float) * round_up(rows, MAX_TILE_ROWS) * c_stride);
}
