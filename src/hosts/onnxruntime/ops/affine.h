/* Quantised tensors as ONNX has them: value = (code - zero) * scale. */
#pragma once

#include "tensors.h"

enum {
    /* Of the weights that clatch_pack_weights makes. */
    PACKED_BLOCK = 32,
    BYTE_TYPES = 1 << CLATCH_I8 | 1 << CLATCH_U8,
};

struct affine {
    /* Integers. `zeros` is NULL for 0, and `scales` for 1. */
    clatch_tensor *codes, *scales, *zeros;
    /* How many bits the codes use. */
    int bits;
    /* The scales and zeros are one number; or a list along `axis`; or, with a `block`, have the
     * codes' shape but for one entry to each block along it. Otherwise they broadcast. */
    int axis;
    int64_t block;
};

/* An input with an element for each of its numbers, even if those have 4 bits. */
clatch_tensor *codes_of(struct recorder *recorder, int index);

/* u8 with `bits` bits in each, lowest first, from bytes[..., n]. */
clatch_tensor *unpack_bits(struct recorder *recorder, const clatch_tensor *bytes, int bits);

/* The inputs of codes, scales and zeros that begin at that one, along an axis. */
struct affine affine_inputs(struct recorder *recorder, int first, int axis);

/* Scales or zeros as f32, shaped to broadcast to the codes. NULL stays NULL. */
clatch_tensor *spread(struct recorder *recorder, const struct affine *affine,
                      clatch_tensor *entries);

/* The values, in f32. */
clatch_tensor *dequantise(struct recorder *recorder, const struct affine *affine);

/* The node's first output, from f32 values in units of its scale. `zeros` broadcast, or are NULL.
 */
clatch_tensor *round_to_codes(struct recorder *recorder, const clatch_tensor *steps,
                              const clatch_tensor *zeros);

/* The same from values, with the inputs of one scale and one zero that begin at that one. */
clatch_tensor *requantise(struct recorder *recorder, const clatch_tensor *values, int scale);

/* f32 as u8, with the one scale and zero that span its values and 0. */
struct affine quantise_by_range(struct recorder *recorder, const clatch_tensor *x);

/* A matrix as weights [N, K] of a quantised type, where `summed` is its axis of K. That is whole
 * blocks, within each of which the scale stays. */
clatch_tensor *pack_matrix(struct recorder *recorder, const struct affine *affine, int summed);

static inline bool is_packed(const clatch_tensor *tensor)
{
    return clatch_dtype_block_length(clatch_tensor_dtype(tensor)) > 1;
}

/* Whether a constant's stated shape lets pack_matrix take it. */
bool fills_blocks(const struct value *matrix, int summed);

/* As NumPy's matmul, with those options. */
clatch_tensor *multiply_matrices(struct recorder *recorder, clatch_dtype dtype,
                                 const clatch_tensor *a, const clatch_tensor *b,
                                 const clatch_gemm_options *options);

/* x[..., K] times such weights, with those options but for the transposition. With `suits_f16`,
 * they lose nothing that counts as f16, which then serves many rows on tensor cores. */
clatch_tensor *multiply_packed(struct recorder *recorder, clatch_dtype dtype,
                               const clatch_tensor *x, clatch_tensor *weights,
                               clatch_gemm_options options, bool suits_f16);
