#include "cpu/product.h"

#include <string.h>

enum {
    /* Fewer rows spend too much of their time on packing. */
    MIN_BLOCK_ROWS = 8 * MAX_TILE_ROWS,
    /* Rows that are whole pages apart crowd each other out of the caches. */
    PAGE_FLOATS = 1024,
    SWEEPS_WORTH_A_COPY = 4,
};

static void clear(struct sums c, int64_t rows, int64_t columns)
{
    for (int64_t row = 0; !c.add && row < rows; row++)
        memset(c.values + row * c.stride, 0, sizeof(float) * columns);
}

static void pack(const struct loops *loops, const struct matrix *part, float *panels)
{
    for (int64_t n = 0; n < part->rows; n += loops->tile_columns) {
        const struct matrix source = matrix_part(*part, n, 0, loops->tile_columns, part->columns);
        const int64_t width = round_up(source.rows, loops->lanes);
        float *panel = panels + n * part->columns;
        if (source.rows < width)
            memset(panel, 0, sizeof(float) * source.columns * width);
        matrix_copy(loops, matrix_transposed(f32_matrix(panel, width, source.columns, source.rows)),
                    source);
    }
}

/* The memory of the part of `b` that is packed after the one at that corner. */
static struct stretches part_after(const struct matrix *b, int64_t n, int64_t k)
{
    const bool wraps = n + MAX_TILE_COLUMNS >= b->rows;
    if (wraps && k + PACKED_DEPTH >= b->columns)
        return (struct stretches){0};
    struct matrix part = matrix_part(*b, wraps ? 0 : n + MAX_TILE_COLUMNS,
                                     wraps ? k + PACKED_DEPTH : k, MAX_TILE_COLUMNS, PACKED_DEPTH);
    if (is_column_major(&part))
        part = matrix_transposed(part);
    const clatch_dtype dtype = part.first.dtype;
    return (struct stretches){part.first.start, part.first.stride == 1 ? part.rows : 0,
                              dtype_bytes(dtype, part.columns),
                              dtype_bytes(dtype, part.row_stride)};
}

static struct float_rows rows_from(struct float_rows rows, int64_t row, int64_t column)
{
    if (rows.values)
        rows.values += row * rows.stride + column;
    return rows;
}

static void activate(const struct loops *loops, clatch_op op, struct float_rows out, int64_t rows,
                     int64_t columns)
{
    const int64_t at_once = out.stride == columns ? rows : 1;
    for (int64_t row = 0; row < rows; row += at_once) {
        float *values = rows_from(out, row, 0).values;
        loops->apply(op, CLATCH_F32, values, (const void *[]){values, values, values},
                     at_once * columns);
    }
}

/* Takes in PACKED_DEPTH columns of `b` from `k` on, which `a` starts at. */
static void add_stretch(const struct loops *loops, enum meeting meeting, struct sums c,
                        const struct ending *ending, const struct gathered *a,
                        const struct matrix *b, int64_t k, struct product_space *space)
{
    const struct float_rows sums = {c.values, c.stride};
    const struct ending last =
        k + PACKED_DEPTH < b->columns ? (struct ending){.out = sums} : *ending;
    for (int64_t n = 0; n < b->rows; n += MAX_TILE_COLUMNS) {
        const struct matrix part = matrix_part(*b, n, k, MAX_TILE_COLUMNS, PACKED_DEPTH);
        struct sweep sweep = {
            .meeting = meeting,
            .a = *a,
            .b = space->b,
            .depth = part.columns,
            .columns = part.rows,
            .out = rows_from(last.out, 0, n),
            .terms = {c.add || k > 0 ? rows_from(sums, 0, n) : (struct float_rows){0},
                      rows_from(last.addend, 0, n), rows_from(last.bias, 0, n)},
            .rectifies = last.activation == CLATCH_OP_RELU,
            .next = part_after(b, n, k),
        };
        if (meeting != MEET_ALL_COLUMNS)
            sweep.a.base += n;
        if (meeting != MEET_LARGEST)
            pack(loops, &part, space->b);
        loops->sweep(&sweep);
    }
    if (last.activation != CLATCH_OP_NONE && last.activation != CLATCH_OP_RELU)
        activate(loops, last.activation, last.out, a->row_count, b->rows);
}

void product_of_gathered(const struct loops *loops, enum meeting meeting, struct sums c,
                         const struct ending *ending, const struct gathered *a,
                         const struct matrix *b, struct product_space *space)
{
    struct gathered rest = *a;
    for (int64_t k = 0; k < b->columns; k += PACKED_DEPTH) {
        rest.columns = a->columns + k;
        add_stretch(loops, meeting, c, ending, &rest, b, k, space);
    }
}

static struct gathered load_rows(const struct loops *loops, struct matrix a, int64_t sweeps,
                                 struct product_space *space)
{
    if (sweeps >= SWEEPS_WORTH_A_COPY && a.row_stride % PAGE_FLOATS == 0) {
        const struct matrix copy = matrix_over(space->a, CLATCH_F32, a.columns, &a);
        matrix_copy(loops, copy, a);
        a = copy;
    }
    a = matrix_load(loops, a, CLATCH_F32, space->a);
    for (int64_t m = 0; m < a.rows; m++)
        space->rows[m] = m * a.row_stride;
    return (struct gathered){a.columns ? (const float *)a.first.start : space->a, space->rows,
                             space->columns, a.rows};
}

void product_ended(const struct loops *loops, struct sums c, const struct ending *ending,
                   const struct matrix *a, const struct matrix *b, struct product_space *space)
{
    for (int64_t k = 0; k < min_i64(a->columns, PACKED_DEPTH); k++)
        space->columns[k] = k;
    for (int64_t m = 0; m < a->rows; m += PRODUCT_MAX_ROWS) {
        const struct sums strip = {c.values + m * c.stride, c.stride, c.add};
        const struct ending end = {rows_from(ending->out, m, 0), rows_from(ending->addend, m, 0),
                                   rows_from(ending->bias, m, 0), ending->activation};
        /* An empty sum has an ending too. */
        for (int64_t k = 0; k < max_i64(a->columns, 1); k += PACKED_DEPTH) {
            const struct gathered rows =
                load_rows(loops, matrix_part(*a, m, k, PRODUCT_MAX_ROWS, PACKED_DEPTH),
                          b->rows / MAX_TILE_COLUMNS, space);
            add_stretch(loops, MEET_ALL_COLUMNS, strip, &end, &rows, b, k, space);
        }
    }
}

void product_tiled(const struct loops *loops, struct sums c, const struct matrix *a,
                   const struct matrix *b, struct product_space *space)
{
    product_ended(loops, c, &(struct ending){.out = {c.values, c.stride}}, a, b, space);
}

bool product_shrink(int64_t *rows, int64_t *columns)
{
    /* Each block packs its own `b`, which costs more than reading `a` again. */
    const bool narrows =
        *columns > MAX_TILE_COLUMNS && (2 * *columns > *rows || *rows <= MIN_BLOCK_ROWS);
    if (narrows)
        *columns = round_up(*columns / 2, MAX_TILE_COLUMNS);
    else if (*rows > MIN_BLOCK_ROWS)
        *rows = round_up(ceil_div(*rows, 2), MAX_TILE_ROWS);
    else
        return false;
    return true;
}

/* For a `b` whose rows are contiguous: a dot product for each element. */
static void add_dots(const struct loops *loops, struct sums c, const struct matrix *a,
                     const struct matrix *b, struct product_space *space)
{
    const int64_t span = (int64_t)COUNT_OF(space->a) / PRODUCT_FEW_ROWS / TILE * TILE;
    for (int64_t k = 0; k < a->columns; k += span) {
        const int64_t depth = min_i64(span, a->columns - k);
        const struct matrix left =
            matrix_load(loops, matrix_part(*a, 0, k, a->rows, depth), CLATCH_F32, space->a);
        for (int64_t n = 0; n < b->rows; n++)
            for (int64_t first = 0; first < depth; first += TILE) {
                const int64_t length = min_i64(TILE, depth - first);
                const struct row row = matrix_row(b, n, k + first);
                const float *values =
                    has_adjacent_halves(row) ? NULL : row_load(loops, row, length, space->b);
                for (int64_t m = 0; m < a->rows; m++) {
                    const float *x = (const float *)left.first.start + m * left.row_stride + first;
                    c.values[m * c.stride + n] += values
                                                      ? loops->dot(x, values, length)
                                                      : loops->dot_halves(x, array_at(row), length);
                }
            }
    }
}

/* For a `b` whose columns are contiguous: a weighted sum of them, a short stretch at a time. */
static void add_columns(const struct loops *loops, struct sums c, const struct matrix *a,
                        const struct matrix *b, struct product_space *space)
{
    const struct matrix columns = matrix_transposed(*b);
    float *sums = space->a + PRODUCT_MAX_COLUMNS;
    for (int64_t k = 0; k < a->columns; k += PACKED_DEPTH) {
        const struct matrix weights = matrix_part(*a, 0, k, a->rows, PACKED_DEPTH);
        matrix_copy(loops, matrix_over(space->b, CLATCH_F32, PACKED_DEPTH, &weights), weights);
        memset(sums, 0, sizeof(float) * a->rows * b->rows);
        for (int64_t i = 0; i < weights.columns; i++) {
            const float *values =
                row_load(loops, matrix_row(&columns, k + i, 0), b->rows, space->a);
            for (int64_t m = 0; m < a->rows; m++)
                loops->add_scaled(sums + m * b->rows, values, space->b[m * PACKED_DEPTH + i],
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
