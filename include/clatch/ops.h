/* Tensor ops. Each takes a stream, then its output, then its inputs, all on one device.
 *
 * - "Float" means f32, f16 or bf16, in any mix, and f64 only where an op takes every type or
 *   names it. Arithmetic on the first three is in f32, and is rounded once, to the output's type.
 * - Inputs broadcast as in NumPy, up to the output's shape. Any strides work.
 * - The output may be the very same view as an input where an op says "in place". For the
 *   norms, softmax and RoPE that is `x` alone. Any other overlap with an input, or of the output
 *   with itself, is refused. */
#ifndef CLATCH_OPS_H
#define CLATCH_OPS_H

#include <clatch/attention.h>
#include <clatch/elementwise.h>
#include <clatch/experts.h>
#include <clatch/matrices.h>
#include <clatch/products.h>
#include <clatch/random.h>
#include <clatch/recurrence.h>
#include <clatch/reduce.h>
#include <clatch/selection.h>

/* Joins tensors along `axis`, with the casts of clatch_copy. They do not broadcast, and none
 * may overlap the output. */
CLATCH_API clatch_status clatch_concat(clatch_stream *stream, clatch_tensor *out, size_t count,
                                       const clatch_tensor *const *parts, int axis);

/* What lies beyond the ends of an axis that holds 1 2 3. */
typedef enum clatch_padding {
    /* v v | 1 2 3 | v v */
    CLATCH_PAD_CONSTANT = 0,
    /* 1 1 | 1 2 3 | 3 3 */
    CLATCH_PAD_EDGE = 1,
    /* 3 2 | 1 2 3 | 2 1 */
    CLATCH_PAD_REFLECT = 2,
    /* 2 3 | 1 2 3 | 1 2 */
    CLATCH_PAD_WRAP = 3,
} clatch_padding;

/* How clatch_pad changes each axis. */
typedef struct clatch_pad_options {
    size_t size;
    /* How many elements each end gains. A negative number drops some, after the other end has been
     * padded: wrapping with n before and -n after rolls an axis by n. */
    int64_t before[CLATCH_MAX_RANK], after[CLATCH_MAX_RANK];
    /* The constant, as for clatch_fill. */
    double value;
    clatch_padding padding;
} clatch_pad_options;

#define CLATCH_PAD_OPTIONS_INIT                                        \
    {                                                                  \
        sizeof(clatch_pad_options), {0}, {0}, 0.0, CLATCH_PAD_CONSTANT \
    }

/* `x` with its axes extended or cut, within one unquantised type. The pattern goes on however wide
 * the padding is. Only a constant can extend an empty `x`. */
CLATCH_API clatch_status clatch_pad(clatch_stream *stream, clatch_tensor *out,
                                    const clatch_tensor *x, const clatch_pad_options *options);

/* out = x / sqrt(mean(x * x) + epsilon) * weight over the last axis, on floats; in place.
 * `weight` may be NULL. */
CLATCH_API clatch_status clatch_rms_norm(clatch_stream *stream, clatch_tensor *out,
                                         const clatch_tensor *x, const clatch_tensor *weight,
                                         double epsilon);

/* out = (x - mean(x)) / sqrt(var(x) + epsilon) * weight + bias over the last axis, on floats; in
 * place. `weight` and `bias` may be NULL. */
CLATCH_API clatch_status clatch_layer_norm(clatch_stream *stream, clatch_tensor *out,
                                           const clatch_tensor *x, const clatch_tensor *weight,
                                           const clatch_tensor *bias, double epsilon);

/* out = softmax(x * scale + mask) over the last axis, on floats; in place. `mask` may be NULL.
 * A row that is all -infinity gives zeros. */
CLATCH_API clatch_status clatch_softmax(clatch_stream *stream, clatch_tensor *out,
                                        const clatch_tensor *x, const clatch_tensor *mask,
                                        double scale);

/* Which elements of a row rotate together. */
typedef enum clatch_rope_layout {
    /* Pair i is elements 2i and 2i + 1, as in the original Llama. */
    CLATCH_ROPE_INTERLEAVED = 0,
    /* Pair i is elements i and i + dimensions / 2, as in GPT-NeoX. */
    CLATCH_ROPE_HALVES = 1,
} clatch_rope_layout;

/* Pair i turns by position * position_scale * base^(-2i / dimensions) / divisors[i] radians. */
typedef struct clatch_rope_options {
    size_t size;
    /* How many elements of each row rotate: an even number, or 0 for all. The rest are copied. */
    int64_t dimensions;
    double base;
    double position_scale;
    /* Multiplies the rotated elements. */
    double magnitude;
    /* f32 [dimensions / 2], or NULL for ones. */
    const clatch_tensor *divisors;
    clatch_rope_layout layout;
    /* How many elements come before those that rotate: an even number. */
    int64_t offset;
    /* i32 or i64 [dimensions / 2], or NULL. With them a position has S components, such as a time,
     * a row and a column, and pair i takes positions[..., components[i]], or the nearest there is.
     */
    const clatch_tensor *components;
} clatch_rope_options;

#define CLATCH_ROPE_OPTIONS_INIT                                                                  \
    {                                                                                             \
        sizeof(clatch_rope_options), 0, 10000.0, 1.0, 1.0, NULL, CLATCH_ROPE_INTERLEAVED, 0, NULL \
    }

/* Rotary position embedding of float rows x[..., D] at i32 or i64 positions[...]; in place. */
CLATCH_API clatch_status clatch_rope(clatch_stream *stream, clatch_tensor *out,
                                     const clatch_tensor *x, const clatch_tensor *positions,
                                     const clatch_rope_options *options);

/* The same by given angles: f32 turns[..., dimensions] has each pair's cosine, and then each one's
 * sine. Of the options, only `dimensions`, `offset` and `layout` count. */
CLATCH_API clatch_status clatch_rotate(clatch_stream *stream, clatch_tensor *out,
                                       const clatch_tensor *x, const clatch_tensor *turns,
                                       const clatch_rope_options *options);

/* out[..., n, :] = table[..., indices[..., n], :], within one type, or from a float or
 * quantised type to a float. Indices are i32 or i64. They are read on the device, so one outside
 * the table is no error: it gives zeros. */
CLATCH_API clatch_status clatch_gather_rows(clatch_stream *stream, clatch_tensor *out,
                                            const clatch_tensor *table,
                                            const clatch_tensor *indices);

/* table[..., indices[..., n], :] = rows[..., n, :], within one type or between floats. An index
 * outside the table is skipped. Where an index repeats, each element comes from any of its rows. */
CLATCH_API clatch_status clatch_scatter_rows(clatch_stream *stream, clatch_tensor *table,
                                             const clatch_tensor *rows,
                                             const clatch_tensor *indices);

/* `out` is table[..., R, C], after row indices[..., n] has become op(itself, rows[..., n, :]) for
 * each n in turn; in place of the table. `op` is add, multiply, maximum or minimum, or with
 * CLATCH_OP_NONE the last row stays. It works within one unquantised type or between floats, but
 * only adds or replaces complex numbers. An index outside the table is skipped, and there are fewer
 * than 2^31. */
CLATCH_API clatch_status clatch_combine_rows(clatch_stream *stream, clatch_op op,
                                             clatch_tensor *out, const clatch_tensor *table,
                                             const clatch_tensor *rows,
                                             const clatch_tensor *indices);

#endif
