/* Scatters rows of floats as blocks, or with no indices copies them. A work-item makes one block,
 * with the choices of encode_like_ggml and encode_f8_e4m3 in src/backend/encoders.c.
 * IN_TYPE, INDEX_TYPE; IN_VECTOR: 8 neighbours can be read as one vector. */

#if FLOAT_CODES
INLINE uint e4m3_of(float value)
{
    const float size = fmin(fabs(value), 448.0f);
    const uint bits = as_uint(size);
    const uint code = size < 0x1p-6f ? (uint)rint(size * 0x1p9f)
                                     : (bits - (120 << 23) + 0x7ffff + (bits >> 20 & 1)) >> 20;
    return isnan(value) ? 0x7f : as_uint(value) >> 31 << 7 | code;
}

INLINE void encode(output block, const float *values)
{
    uint ZEROED(words, 2);
    FOR_UNROLLED (int i = 0; i < 8; i++)
        words[i / 4] |= e4m3_of(values[i]) << 8 * (i % 4);
    if (BLOCKS_ALIGNED)
        store_words(words, 8, block);
    else
        FOR_UNROLLED (int i = 0; i < 8; i++)
            block[i] = words[i / 4] >> 8 * (i % 4);
}
#else
/* A block is an f16 scale, perhaps the f16 weight of code 0, perhaps a word of fifth bits, and then
 * nibbles or signed bytes. */
#define HEAD_PAIRS (1 + HAS_MINIMUMS)
#define STORED_BITS ((BLOCK_BYTES - 2 * HEAD_PAIRS) / 4)
#define HIGHEST_CODE ((1 << STORED_BITS) - 1)
#define HAS_CODEBOOK (STORED_BITS < CODE_BITS)

INLINE float iq4_level(int code)
{
    const uint4 sizes = IQ4_SIZES;
    return code < 8 ? -code_value(sizes.xy, code) : code_value(sizes.zw, code - 8);
}

/* `steps` undoes the scale. Only a codebook gives `*level`. */
INLINE uint code_for(float value, float steps, float *level)
{
    if (!HAS_CODEBOOK) {
        /* As in ggml, the product is rounded before anything is added. That decides ties. */
        const float scaled = fma(value, steps, 0.0f);
        const float code =
            STORED_BITS == 8 ? rint(scaled) + ZERO_CODE : scaled + (ZERO_CODE + 0.5f);
        return (uint)fmin(fmax(code, 0.0f), (float)HIGHEST_CODE);
    }
    uint code = 0;
    *level = iq4_level(0);
    FOR_UNROLLED (int i = 1; i < 16; i++) {
        const bool reaches = value * steps >= 0.5f * (iq4_level(i - 1) + iq4_level(i));
        code = reaches ? i : code;
        *level = reaches ? iq4_level(i) : *level;
    }
    return code;
}

INLINE void encode(output block, const float *values)
{
    float least = values[0], most = values[0], peak = 0, poison = 0;
    FOR_UNROLLED (int i = 0; i < 32; i++) {
        least = fmin(least, values[i]);
        most = fmax(most, values[i]);
        peak = fabs(values[i]) > fabs(peak) ? values[i] : peak;
        poison += 0 * values[i];
    }
    float scale = HAS_MINIMUMS       ? (most - least) / HIGHEST_CODE
                  : STORED_BITS == 8 ? fabs(peak) / 127
                                     : peak / (HAS_CODEBOOK ? iq4_level(0) : -ZERO_CODE);
    const float steps = scale == 0 ? 0 : STORED_BITS == 8 ? 127 / fabs(peak) : 1 / scale;

    uint ZEROED(pairs, 16), fifth = 0;
    float products = 0, squares = 0;
    FOR_UNROLLED (int i = 0; i < 32; i++) {
        const float value = HAS_MINIMUMS ? values[i] - least : values[i];
        float level = 0;
        const uint code = code_for(value, steps, &level);
        if (STORED_BITS == 8)
            pairs[i / 2] |= (code ^ 0x80) << 8 * (i % 2);
        else
            pairs[i % 16 / 2] |= (code & 15) << (8 * (i % 2) + 4 * (i / 16));
        fifth |= code >> 4 << i;
        const float weighted = value * value * level;
        products += weighted * value;
        squares += weighted * level;
    }
    if (HAS_CODEBOOK)
        scale = squares > 0 ? products / squares : 0;

    __global ushort *to = (__global ushort *)block;
    *to++ = float_to_half(isnan(poison) ? poison : scale);
    if (HAS_MINIMUMS)
        *to++ = float_to_half(least);
    if (STORED_BITS == 5) {
        *to++ = fifth;
        *to++ = fifth >> 16;
    }
    FOR_UNROLLED (int i = 0; i < (STORED_BITS == 8 ? 16 : 8); i++)
        to[i] = pairs[i];
}
#endif

KERNEL quantise(kernel_layout layout, indexed_params p, output out, input source, input indices)
{
    long batch = global_index();
    if (batch >= p.vectors)
        return;
    const long block = take(&batch, p.row_vectors);
    const long row = INDEX_TYPE ? take(&batch, p.rows) : 0;
    const offsets at = locate(&layout, batch);
    const long index =
        INDEX_TYPE ? load_index(INDEX_TYPE, indices + at.of[2] + row * layout.step[2][0]) : 0;
    if (INDEX_TYPE && (index < 0 || index >= p.table_rows))
        return;

    const long step = IN_VECTOR ? size_of(IN_TYPE) : layout.step[1][0];
    source += at.of[1] + row * layout.step[1][1] + block * BLOCK_LENGTH * step;
    float values[BLOCK_LENGTH];
    FOR_UNROLLED (int i = 0; i < BLOCK_LENGTH; i += IN_VECTOR ? 8 : 1)
        load_vector(values + i, IN_VECTOR ? 8 : 1, IN_TYPE, source + i * step);
    encode(out + at.of[0] + index * layout.step[0][1] + block * BLOCK_BYTES, values);
}
