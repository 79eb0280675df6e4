#include "cpu/product.h"

#include <string.h>

static void clear(struct sums c, int64_t rows, int64_t columns)
{
    for (int64_t row = 0; !c.add && row < rows; row++)
        memset(c.values + row * c.stride, 0, sizeof(float) * columns);
}

void product_pack(const struct loops *loops, const struct matrix *part, int64_t first,
                  int64_t depth, struct product_space *space)
{
    const int64_t width = loops->tile_columns;
    for (int64_t n = 0; n < part->rows; n += width) {
        const struct matrix source = matrix_part(*part, n, 0, width, part->columns);
        float *panel = space->b + n * depth + first * width;
        if (source.rows < width)
            memset(panel, 0, sizeof(float) * source.columns * width);
        matrix_copy(loops, matrix_transposed(f32_matrix(panel, width, source.columns, source.rows)),
                    source);
    }
}

void product_of_packed(const struct loops *loops, struct sums c, const struct matrix *a,
                       int64_t columns, struct product_space *space)
{
    const int64_t depth = a->columns;
    const int64_t strip =
        is_column_major(a) ? (int64_t)COUNT_OF(space->a) / PACKED_DEPTH : MAX_TILE_ROWS;
    for (int64_t first = 0; first < a->rows; first += strip) {
        const struct matrix source = matrix_part(*a, first, 0, strip, depth);
        const int64_t padding = round_up(source.rows, loops->tile_rows) - source.rows;
        matrix_copy(loops, matrix_over(space->a, CLATCH_F32, PACKED_DEPTH, &source), source);
        memset(space->a + source.rows * PACKED_DEPTH, 0, sizeof(float) * padding * PACKED_DEPTH);
        for (int64_t m = 0; m < source.rows; m += loops->tile_rows)
            for (int64_t n = 0; n < columns; n += loops->tile_columns)
                loops->multiply_tile(c.values + (first + m) * c.stride + n, c.stride,
                                     space->a + m * PACKED_DEPTH, space->b + n * depth, depth,
                                     c.add);
    }
}

void product_tiled(const struct loops *loops, struct sums c, const struct matrix *a,
                   const struct matrix *b, struct product_space *space)
{
    if (a->columns == 0)
        clear(c, a->rows, b->rows);
    for (int64_t k = 0; k < a->columns; k += PACKED_DEPTH, c.add = true) {
        const struct matrix a_part = matrix_part(*a, 0, k, a->rows, PACKED_DEPTH);
        const struct matrix b_part = matrix_part(*b, 0, k, b->rows, PACKED_DEPTH);
        product_pack(loops, &b_part, 0, b_part.columns, space);
        product_of_packed(loops, c, &a_part, b->rows, space);
    }
}

/* For a `b` whose rows are contiguous: a dot product for each element. */
static void add_dots(const struct loops *loops, struct sums c, const struct matrix *a,
                     const struct matrix *b, struct product_space *space)
{
    const int64_t span = (int64_t)COUNT_OF(space->b) / PRODUCT_FEW_ROWS;
    for (int64_t k = 0; k < a->columns; k += span) {
        const int64_t depth = min_i64(span, a->columns - k);
        const struct matrix left =
            matrix_load(loops, matrix_part(*a, 0, k, a->rows, depth), CLATCH_F32, space->b);
        for (int64_t n = 0; n < b->rows; n++)
            for (int64_t first = 0; first < depth; first += TILE) {
                const int64_t length = min_i64(TILE, depth - first);
                const float *values =
                    row_load(loops, matrix_row(b, n, k + first), length, space->a);
                for (int64_t m = 0; m < a->rows; m++)
                    c.values[m * c.stride + n] += loops->dot(
                        (const float *)matrix_row(&left, m, first).start, values, length);
            }
    }
}

/* For a `b` whose columns are contiguous: a weighted sum of them, a short stretch at a time. */
static void add_columns(const struct loops *loops, struct sums c, const struct matrix *a,
                        const struct matrix *b, struct product_space *space)
{
    const struct matrix columns = matrix_transposed(*b);
    float *sums = space->b + PRODUCT_MAX_COLUMNS;
    for (int64_t k = 0; k < a->columns; k += PACKED_DEPTH) {
        const struct matrix weights = matrix_part(*a, 0, k, a->rows, PACKED_DEPTH);
        matrix_copy(loops, matrix_over(space->a, CLATCH_F32, PACKED_DEPTH, &weights), weights);
        memset(sums, 0, sizeof(float) * a->rows * b->rows);
        for (int64_t i = 0; i < weights.columns; i++) {
            const float *values =
                row_load(loops, matrix_row(&columns, k + i, 0), b->rows, space->b);
            for (int64_t m = 0; m < a->rows; m++)
                loops->add_scaled(sums + m * b->rows, values, space->a[m * PACKED_DEPTH + i],
                                  b->rows);
        }
        for (int64_t m = 0; m < a->rows; m++)
            loops->add_scaled(c.values + m * c.stride, sums + m * b->rows, 1.0f, b->rows);
    }
}

void product_of_few(const struct loops *loops, struct sums c, const struct matrix *a,
                    const struct matrix *b, struct product_space *space)
{
    clear(c, a->rows, b->rows);
    if (is_column_major(b))
        add_columns(loops, c, a, b, space);
    else
        add_dots(loops, c, a, b, space);
}
