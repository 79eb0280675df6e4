/* Decodes ggml's block layouts. A piece is 8 adjacent weights. A unit is the pieces whose bits lie
 * together, so that one work-item can decode them from the same loads. The plugin defines
 * BLOCKS_ALIGNED if every block starts on a multiple of 16 bytes, and BLOCKS_LOCAL if blocks are
 * read from local memory. */

#ifdef BLOCKS_LOCAL
#define BLOCK_SPACE __local
#else
#define BLOCK_SPACE __global
#endif
typedef const BLOCK_SPACE uchar *block_bytes;

/* weight = scale * code - minimum, with one byte for each code. */
typedef struct {
    uint2 codes;
    float scale, minimum;
} piece;

#define IS_QUANTISED(type) ((type) >= TYPE_Q4_0)
#define BLOCK_BYTES(type)        \
    ((type) == TYPE_Q4_0   ? 18  \
     : (type) == TYPE_Q5_0 ? 22  \
     : (type) == TYPE_Q8_0 ? 34  \
     : (type) == TYPE_Q4_K ? 144 \
     : (type) == TYPE_Q5_K ? 176 \
                           : 210)
#define CODE_OF_ZERO(type) \
    ((type) == TYPE_Q4_0 ? 8 : (type) == TYPE_Q5_0 ? 16 : (type) == TYPE_Q6_K ? 32 : 128)
#define PIECES_PER_UNIT(type) ((type) >= TYPE_Q4_K ? 4 : IS_QUANTISED(type) ? 2 : 1)

/* The place in its row of a piece's first weight. */
INLINE uint piece_position(int type, uint unit, int index)
{
    if (!IS_QUANTISED(type))
        return unit * 8;
    if (type < TYPE_Q4_K)
        return (unit >> 1) * 32 + (unit & 1) * 8 + index * 16;
    if (type == TYPE_Q6_K)
        return (unit >> 2) * 128 + (unit & 3) * 8 + index * 32;
    return (unit >> 1) * 64 + (unit & 1) * 16 + (index >> 1) * 32 + (index & 1) * 8;
}

/* Blocks are only sure to be 2-byte aligned, so these join the aligned words around the bytes.
 * Allocations are whole words, which keeps that inside them. */
INLINE uint word_around(block_bytes at)
{
    return *(const BLOCK_SPACE uint *)(at - ((uint)(size_t)at & 2));
}

INLINE uint join_words(uint low, uint high, block_bytes at)
{
    return shift_words(low, high, ((uint)(size_t)at & 2) * 8);
}

INLINE uint load_4_bytes(block_bytes at)
{
    return join_words(word_around(at), word_around(at + 2), at);
}

INLINE uint2 load_8_bytes(block_bytes at)
{
    const BLOCK_SPACE uint *words = (const BLOCK_SPACE uint *)(at - ((uint)(size_t)at & 2));
    return (uint2)(join_words(words[0], words[1], at),
                   join_words(words[1], word_around(at + 6), at));
}

INLINE uint4 load_16_bytes(block_bytes at)
{
    return BLOCKS_ALIGNED ? *(const BLOCK_SPACE uint4 *)at
                          : (uint4)(load_8_bytes(at), load_8_bytes(at + 8));
}

INLINE float load_scale(block_bytes at)
{
    return unpack(TYPE_F16, *(const BLOCK_SPACE ushort *)at, 0);
}

/* q4_0, q5_0 and q8_0: 32 weights and one f16 scale. */
INLINE piece decode_small_block(int type, block_bytes row, uint unit, int index)
{
    const int bytes = BLOCK_BYTES(type), side = unit & 1;
    const block_bytes block = row + (unit >> 1) * bytes;
    piece result;
    result.scale = load_scale(block);
    result.minimum = result.scale * CODE_OF_ZERO(type);
    if (type == TYPE_Q8_0) {
        result.codes = load_8_bytes(block + 2 + 8 * side + 16 * index) ^ 0x80808080;
        return result;
    }
    result.codes = load_8_bytes(block + bytes - 16 + 8 * side) >> 4 * index & 0x0f0f0f0f;
    if (type == TYPE_Q5_0) {
        const uint fifth = load_4_bytes(block + 2) >> 8 * side >> 16 * index;
        /* The product moves bit i of a nibble to bit 4 of byte i. */
        result.codes |= ((uint2)(fifth, fifth >> 4) & 15) * 0x02040810 & 0x10101010;
    }
    return result;
}

/* q4_K and q5_K: 8 runs of 32 weights, each with a 6-bit scale and minimum. */
INLINE piece decode_with_minimums(int type, block_bytes row, uint unit, int index)
{
    const int bytes = BLOCK_BYTES(type), pair = unit >> 1 & 3, side = unit & 1;
    const block_bytes block = row + (unit >> 3) * bytes;
    const uint4 head = load_16_bytes(block);
    const uint2 packed =
        pair < 2 ? head.yz & 0x3f3f3f3f
                 : ((uint2)(head.w, head.w >> 4) & 0x0f0f0f0f) | (head.yz >> 2 & 0x30303030);
    const uint2 factors = packed >> 16 * (pair & 1) >> 8 * (index >> 1) & 0xff;
    const uint4 low = load_16_bytes(block + bytes - 128 + 32 * pair + 16 * side);
    piece result;
    result.scale = unpack(TYPE_F16, head.x, 0) * factors.x;
    result.minimum = unpack(TYPE_F16, head.x, 1) * factors.y;
    result.codes = (index & 1 ? low.zw : low.xy) >> 4 * (index >> 1) & 0x0f0f0f0f;
    if (type == TYPE_Q5_K) {
        const uint4 fifth = load_16_bytes(block + 16 + 16 * side) >> 2 * pair;
        result.codes |= (index & 1 ? fifth.zw : fifth.xy) << (4 - (index >> 1)) & 0x10101010;
    }
    return result;
}

/* q6_K: 16 runs of 16 weights, each with a signed 8-bit scale. */
INLINE piece decode_q6_k(block_bytes row, uint unit, int index)
{
    const int side = unit >> 2 & 1, column = (unit & 3) * 8;
    const block_bytes block = row + (unit >> 3) * BLOCK_BYTES(TYPE_Q6_K);
    const uint2 low = load_8_bytes(block + 64 * side + column + 32 * (index & 1));
    const uint2 high = load_8_bytes(block + 128 + 32 * side + column);
    piece result;
    result.scale =
        load_scale(block + 208) * as_char(block[192 + 8 * side + column / 16 + 2 * index]);
    result.minimum = result.scale * CODE_OF_ZERO(TYPE_Q6_K);
    result.codes = (low >> 4 * (index >> 1) & 0x0f0f0f0f) |
                   ((index < 2 ? high << (4 - 2 * index) : high >> (2 * index - 4)) & 0x30303030);
    return result;
}

INLINE piece decode(int type, block_bytes row, uint unit, int index)
{
    return type < TYPE_Q4_K    ? decode_small_block(type, row, unit, index)
           : type == TYPE_Q6_K ? decode_q6_k(row, unit, index)
                               : decode_with_minimums(type, row, unit, index);
}

INLINE float code_value(uint2 codes, int i)
{
    return (i < 4 ? codes.x : codes.y) >> 8 * (i % 4) & 0xff;
}

/* The 8 weights from `position` on, which is a multiple of 8. */
INLINE void dequantise(float *values, int type, block_bytes row, long position)
{
    /* A row may be longer than units can count. */
    const int block_length = type < TYPE_Q4_K ? 32 : 256;
    const uint at = (uint)position % block_length / 8;
    row += (ulong)position / block_length * BLOCK_BYTES(type);
    const piece part =
        type < TYPE_Q4_K ? decode(type, row, (at >> 2) * 2 + (at & 1), at >> 1 & 1)
        : type == TYPE_Q6_K
            ? decode(type, row, (at >> 4) * 4 + (at & 3), at >> 2 & 3)
            : decode(type, row, (at >> 3) * 2 + (at >> 1 & 1), (at >> 1 & 2) + (at & 1));
    FOR_UNROLLED (int i = 0; i < 8; i++)
        values[i] = part.scale * code_value(part.codes, i) - part.minimum;
}
