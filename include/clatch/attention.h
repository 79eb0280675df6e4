/* Attention. The rules at the top of <clatch/ops.h> hold. */
#ifndef CLATCH_ATTENTION_H
#define CLATCH_ATTENTION_H

#include <clatch/products.h>

/* The longest rows of queries, keys and values. */
#define CLATCH_MAX_HEAD_SIZE 576

/* The terms of the formula at clatch_attention. */
typedef struct clatch_attention_options {
    size_t size;
    /* Multiplies the scores. NaN, the default, means 1 / sqrt(D). */
    double scale;
    /* Floats that broadcast to [..., H, T, S] and are added to the scaled scores, or NULL. */
    const clatch_tensor *mask;
    clatch_precision precision;
    /* Nonzero: query t sees the keys up to t + S - T, so the last query sees them all. */
    int32_t causal;
    /* Above 0: each scaled score s becomes soft_cap * tanh(s / soft_cap) before the mask is added.
     */
    double soft_cap;
    /* f32 [..., H], or NULL: for each head, the score of one more key, whose values are zeros. */
    const clatch_tensor *sinks;
    /* f32 [H], or NULL: a factor for each head's mask, as in ALiBi. */
    const clatch_tensor *slopes;
    /* i32 or i64 [..., S], or NULL: the row of `k` and `v` that holds each key. They may then have
     * any number of rows but 0. As in a gather, a row outside them is zeros; a mask can hide it. */
    const clatch_tensor *key_rows;
    /* From 0 to below 1: the share of the weights that become 0. The others are divided by the
     * share that is left. It takes `noise`, and no cap, sinks, slopes, key rows or quantised type.
     */
    double dropout;
    /* f32 [..., H, T] from clatch_random. With b as the bits of a query's number, and in 32 bits
     * x = b * 0x85ebca6b + key * 0x9e3779b9, a weight stays if the XOR of the halves of the 64-bit
     * product x * (x ^ b) is at least dropout * 2^32, rounded down. */
    const clatch_tensor *noise;
} clatch_attention_options;

#define CLATCH_ATTENTION_OPTIONS_INIT                                                            \
    {                                                                                            \
        sizeof(clatch_attention_options), __builtin_nan(""), NULL, CLATCH_PRECISION_EXACT, 0, 0, \
            NULL, NULL, NULL, 0, NULL                                                            \
    }

/* out[..., H, T, E] = softmax(q[..., H, T, D] k[..., G, S, D]^T * scale + mask) v[..., G, S, E],
 * without storing the scores. `k` and `v` may be quantised, each in its own type. G divides H, and
 * query head h uses head h / (H / G) of `k` and `v`. D and E are at most CLATCH_MAX_HEAD_SIZE. A
 * query that sees no key gives zeros. With f16 or bf16 values, the softmax weights may be rounded
 * to that type. */
CLATCH_API clatch_status clatch_attention(clatch_stream *stream, clatch_tensor *out,
                                          const clatch_tensor *q, const clatch_tensor *k,
                                          const clatch_tensor *v,
                                          const clatch_attention_options *options);

#endif
