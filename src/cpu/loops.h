/* The inner loops. loops/main.c is compiled once for each instruction set; nothing else in the
 * backend depends on one. No loop reads or writes outside the elements that it is given. */
#pragma once

#include "base/dtype.h"

#include <clatch/ops.h>

enum {
    /* Every register tile divides these. */
    MAX_TILE_ROWS = 12,
    MAX_TILE_COLUMNS = 64,
    /* How much of K is packed at a time: a whole number of any type's blocks. */
    PACKED_DEPTH = 256,
    /* Every vector's length divides this. */
    MAX_LANES = 16,
    CACHE_LINE = 64,
};

/* Elements along one axis. An absent operand gives a row with no start. */
struct row {
    char *start;
    clatch_dtype dtype;
    int64_t stride;
};

/* Contiguous elements. */
struct array {
    const void *data;
    clatch_dtype dtype;
};

static inline struct array f32_array(const float *values)
{
    return (struct array){values, CLATCH_F32};
}

struct matrix {
    struct row first;
    int64_t row_stride;
    int64_t rows, columns;
};

/* The sums of x - centre and of its square. */
struct deviations {
    float sum, squares;
};

/* One element of a sliding window: how far ahead it reads, and what it multiplies that by. */
struct tap {
    int32_t offset;
    float weight;
};

/* A matrix whose element (m, k) is at base[rows[m] + columns[k]], such as an image's windows. */
struct gathered {
    const float *base;
    const int64_t *rows, *columns;
    int64_t row_count;
};

/* What the result (m, n) is, over all k. */
enum meeting {
    /* The sum of a(m, k) b(n, k). */
    MEET_ALL_COLUMNS,
    /* The same, but each column has an `a` of its own, n floats further on. Up to MAX_LANES floats
     * past the last column's must be readable. */
    MEET_OWN_COLUMN,
    /* The largest of that `a`, or NaN if it has one. */
    MEET_LARGEST,
};

/* Contiguous rows, `stride` apart. Absent ones have no values. */
struct float_rows {
    float *values;
    int64_t stride;
};

/* Stretches of memory, `stride` bytes apart. */
struct stretches {
    const char *start;
    int64_t count, bytes, stride;
};

/* All rows of `a` meet at most MAX_TILE_COLUMNS columns. */
struct sweep {
    enum meeting meeting;
    struct gathered a;
    /* Panels of [depth][tile_columns], one after another. The last is only as wide as the vectors
     * that hold its columns. */
    const float *b;
    int64_t depth, columns;
    /* out = result + each of the terms in turn, and then its ReLU if it `rectifies`. */
    struct float_rows out, terms[3];
    bool rectifies;
    /* Is brought into the cache meanwhile. */
    struct stretches next;
};

/* The type of at least 32 bits that holds every value of `dtype`. */
static inline clatch_dtype carrier_of(clatch_dtype dtype)
{
    if (dtype == CLATCH_I8 || dtype == CLATCH_I16)
        return CLATCH_I32;
    if (dtype == CLATCH_BOOL || dtype == CLATCH_U8 || dtype == CLATCH_U16)
        return CLATCH_U32;
    return dtype_is_float(dtype) || dtype_is_quantised(dtype) ? CLATCH_F32 : dtype;
}

/* 16-bit floats are f32 while they are worked on. */
static inline clatch_dtype held_as(clatch_dtype dtype)
{
    return dtype_is_float(dtype) ? CLATCH_F32 : dtype;
}

static inline bool is_half(clatch_dtype dtype)
{
    return dtype == CLATCH_F16 || dtype == CLATCH_BF16;
}

static inline bool op_is_test(clatch_op op)
{
#define OP_KIND(enumerator, number, name, arity, kind, ...) [enumerator] = CLATCH_KIND_##kind,
    static const uint8_t kinds[] = {CLATCH_OP_LIST(OP_KIND)};
#undef OP_KIND
    return kinds[op] == CLATCH_KIND_TEST;
}

/* Arrays are contiguous, and an output may be the same array as an input. Sums are in f32, so
 * callers keep them short. */
struct loops {
    /* The casts of clatch_copy. */
    void (*cast)(clatch_dtype to, void *out, clatch_dtype from, const void *x, int64_t count);
    /* Copies the bits between matrices of one shape and one unquantised type. */
    void (*move)(const struct matrix *to, const struct matrix *from);

    /* out = op(inputs[0], inputs[1], inputs[2]), all of type held_as(dtype), but that a test
     * gives bool. All three inputs must be readable. */
    void (*apply)(clatch_op op, clatch_dtype dtype, void *out, const void *const *inputs,
                  int64_t count);
    /* The same in f32 on arrays of any float types, which it converts in registers. Returns false,
     * with nothing done, for ops and counts that it has no loop for. */
    bool (*apply_converting)(clatch_op op, struct array out, const struct array *inputs,
                             int64_t count);
    /* out = x * factor, and out += x * factor. */
    void (*scale)(float *out, const float *x, float factor, int64_t count);
    void (*add_scaled)(float *out, const float *x, float factor, int64_t count);
    /* out = minimum(maximum(x, least), most), where neither bound is NaN. */
    void (*clamp)(float *out, const float *x, float least, float most, int64_t count);
    /* x /= divisor. */
    void (*divide)(float *x, float divisor, int64_t count);
    /* out = (x - centre) * factor * weight + bias, where `weight` and `bias` may be NULL. */
    void (*normalise)(float *out, const float *x, double centre, float factor, const float *weight,
                      const float *bias, int64_t count);
    /* The same into f16 or bf16. */
    void (*normalise_to_halves)(struct array out, const float *x, double centre, float factor,
                                const float *weight, const float *bias, int64_t count);
    /* out = exp(x - shift), where x <= shift. */
    void (*exponentiate)(float *out, const float *x, float shift, int64_t count);

    /* A sum, an asum, a min or a max: of x, or of each element into its own total. */
    float (*fold)(clatch_reduction reduction, const float *x, int64_t count);
    void (*accumulate)(clatch_reduction reduction, double *totals, const float *x, int64_t count);
    float (*dot)(const float *x, const float *y, int64_t count);
    /* The same two, straight from f16 or bf16. */
    float (*fold_halves)(clatch_reduction reduction, struct array x, int64_t count);
    float (*dot_halves)(const float *x, struct array y, int64_t count);
    struct deviations (*deviate)(const float *x, float centre, int64_t count);
    /* The first place of a value that x holds, which may be NaN. */
    int64_t (*find)(const float *x, float value, int64_t count);

    /* out[i] += the weighted sum of x[i + offset] over the taps, or with `is_max` out[i] = the
     * largest of them all and itself. `count` is a multiple of MAX_LANES. */
    void (*slide)(float *out, const float *x, const struct tap *taps, int tap_count, int64_t count,
                  bool is_max);

    void (*sweep)(const struct sweep *sweep);
    int lanes, tile_columns;
};

/* The baseline is what the compiler targets by default: SSE2 on x86-64, and NEON on aarch64. */
extern const struct loops loops_baseline, loops_avx2, loops_avx512;
