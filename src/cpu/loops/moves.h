/* Copying bits between strided matrices. */
#pragma once

#include "cpu/loops/vector.h"
#include "cpu/rows.h"

typedef uint8_t bytes_16 __attribute__((vector_size(16)));
typedef uint16_t halves_8 __attribute__((vector_size(16)));
typedef uint32_t words_4 __attribute__((vector_size(16)));

/* Zipping each of `side` rows with the one half a square below, log2(side) times, transposes. */
/* clang-format off */
#define TRANSPOSE(Vector, side, ZIP)                                                        \
    do {                                                                                    \
        Vector rows[side], next[side];                                                      \
        UNROLLED                                                                            \
        for (int i = 0; i < (side); i++)                                                    \
            memcpy(&rows[i], from + i * from_step, sizeof(Vector));                         \
        UNROLLED                                                                            \
        for (int width = (side); width > 1; width /= 2) {                                   \
            UNROLLED                                                                        \
            for (int i = 0; i < (side) / 2; i++) {                                          \
                next[2 * i] = SHUFFLE(Vector, rows[i], rows[i + (side) / 2], ZIP(0));       \
                next[2 * i + 1] =                                                           \
                    SHUFFLE(Vector, rows[i], rows[i + (side) / 2], ZIP((side) / 2));        \
            }                                                                               \
            UNROLLED                                                                        \
            for (int i = 0; i < (side); i++)                                                \
                rows[i] = next[i];                                                          \
        }                                                                                   \
        UNROLLED                                                                            \
        for (int i = 0; i < (side); i++)                                                    \
            memcpy(to + i * to_step, &rows[i], sizeof(Vector));                             \
    } while (0)
/* clang-format on */

INLINE int64_t square_side(int64_t size)
{
    return size == 1 ? 16 : size == 4 ? LANES : 8;
}

/* The steps are the bytes from one line of memory to the next. */
INLINE void transpose_square(char *to, int64_t to_step, const char *from, int64_t from_step,
                             int64_t size, int64_t side)
{
    if (size == 1)
        TRANSPOSE(bytes_16, 16, ZIP_16);
    else if (size == 2)
        TRANSPOSE(halves_8, 8, ZIP_8);
    else if (size == 4 && side == 4)
        TRANSPOSE(words_4, 4, ZIP_4);
    else if (size == 4)
        TRANSPOSE(int_vector, LANES, ZIP_LANES);
    else
        for (int64_t line = 0; line < square_side(size); line++)
            for (int64_t i = 0; i < square_side(size); i++)
                memcpy(to + line * to_step + i * size, from + i * from_step + line * size, size);
}

/* The last square of a row or column overlaps the one before it. */
INLINE void transpose(const struct matrix *to, const struct matrix *from, int64_t size,
                      int64_t side)
{
    const int64_t rows = to->rows, columns = to->columns;
    const int64_t to_step = to->row_stride * size, from_step = from->first.stride * size;
    for (int64_t next_row = 0; next_row < rows; next_row += side)
        for (int64_t next_column = 0; next_column < columns; next_column += side) {
            const int64_t row = min_i64(next_row, rows - side);
            const int64_t column = min_i64(next_column, columns - side);
            transpose_square(to->first.start + row * to_step + column * size, to_step,
                             from->first.start + column * from_step + row * size, from_step, size,
                             side);
        }
}

/* Compilers vectorise this for a constant stride and size. */
INLINE void pack_row(char *to, const char *from, int64_t stride, int64_t count, int64_t size)
{
    SIMD
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * size, from + i * stride * size, size);
}

INLINE void move_sized(struct matrix to, struct matrix from, int64_t size)
{
    const int64_t count = to.columns, to_stride = to.first.stride, stride = from.first.stride;
    const bool crosses = to_stride == 1 && from.row_stride == 1 && llabs(stride) > 1;
    if (crosses && min_i64(to.rows, count) >= square_side(size)) {
        transpose(&to, &from, size, square_side(size));
        return;
    }
    /* Filters and small images have sides shorter than a wide vector. */
    if (crosses && size == 4 && min_i64(to.rows, count) >= 4) {
        transpose(&to, &from, size, 4);
        return;
    }
    for (int64_t row = 0; row < to.rows; row++) {
        char *out = to.first.start + row * to.row_stride * size;
        const char *x = from.first.start + row * from.row_stride * size;
        if (to_stride == 1 && stride == 1)
            memmove(out, x, count * size);
        else if (to_stride == 1 && stride == 0)
            pack_row(out, x, 0, count, size);
        else if (to_stride == 1 && stride == 2)
            pack_row(out, x, 2, count, size);
        else
            for (int64_t i = 0; i < count; i++)
                memmove(out + i * to_stride * size, x + i * stride * size, size);
    }
}

static void move(const struct matrix *to, const struct matrix *from)
{
    const int64_t size = dtype_bytes(to->first.dtype, 1);
    if (is_dense(to) && is_dense(from)) {
        memmove(to->first.start, from->first.start, to->rows * to->columns * size);
        return;
    }
    /* Rows follow the output's memory, unless that makes them very short. */
    const int64_t short_row = 4;
    const bool turn = to->columns <= short_row ? to->rows > to->columns
                                               : to->rows > short_row && is_column_major(to);
    const struct matrix out = turn ? matrix_transposed(*to) : *to;
    const struct matrix x = turn ? matrix_transposed(*from) : *from;
    if (size == 1)
        move_sized(out, x, 1);
    else if (size == 2)
        move_sized(out, x, 2);
    else if (size == 4)
        move_sized(out, x, 4);
    else
        move_sized(out, x, 8);
}
