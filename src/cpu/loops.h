/* The inner loops, which work on contiguous arrays. loops/table.c is compiled once for each
 * instruction set; nothing else in the backend depends on one. */
#ifndef CLATCH_CPU_LOOPS_H
#define CLATCH_CPU_LOOPS_H

#include <clatch/ops.h>

enum {
    /* Every register tile divides these. */
    MAX_TILE_ROWS = 12,
    MAX_TILE_COLUMNS = 32,
    /* How much of K is packed at a time: a whole number of any type's blocks. */
    PACKED_DEPTH = 256,
};

/* An output may be the same array as an input. Sums are in f32, so callers keep them short. */
struct loops {
    /* From any float or quantised type, and to any float type. */
    void (*widen)(clatch_dtype dtype, float *out, const void *x, int64_t count);
    void (*narrow)(clatch_dtype dtype, void *out, const float *x, int64_t count);

    void (*elementwise)(clatch_op op, float *out, const float *left, const float *right,
                        int64_t count);
    /* out = x * factor, and out += x * factor. */
    void (*scale)(float *out, const float *x, float factor, int64_t count);
    void (*add_scaled)(float *out, const float *x, float factor, int64_t count);
    /* x = exp(x - shift). */
    void (*exponentiate)(float *x, float shift, int64_t count);

    /* Reduces x to one value, or each element into its own total. A mean is left as a sum. */
    float (*fold)(clatch_reduction reduction, const float *x, int64_t count);
    void (*accumulate)(clatch_reduction reduction, double *totals, const float *x, int64_t count);
    float (*dot)(const float *x, const float *y, int64_t count);

    /* c[tile_rows][tile_columns] += a[tile_rows][PACKED_DEPTH] b[depth][tile_columns], where rows
     * of c are `c_stride` apart and the first `depth` columns of `a` count. */
    void (*multiply_tile)(float *c, int64_t c_stride, const float *a, const float *b,
                          int64_t depth);
    int tile_rows, tile_columns;
};

extern const struct loops loops_portable, loops_avx2, loops_avx512;

#endif
