/* What the decoders in kernels/formats/ share. A piece is 8 adjacent weights. A unit is the pieces
 * whose bits lie together, so that one work-item can decode them from the same loads.
 * For a quantised operand the plugin puts its decoder after this file, and defines FORMAT_TYPE and,
 * from src/backend/formats.h, BLOCK_LENGTH, BLOCK_BYTES, CODE_BITS, ZERO_CODE, GROUP_LENGTH,
 * HAS_MINIMUMS, UNIT_LENGTH, STRIP_LENGTH and STRIP_DISTANCE. BLOCKS_ALIGNED: every block starts on
 * a multiple of 16 bytes. BLOCKS_LOCAL: blocks are read from local memory. */

#ifdef BLOCKS_LOCAL
#define BLOCK_SPACE __local
#else
#define BLOCK_SPACE __global
#endif
typedef const BLOCK_SPACE uchar *block_bytes;

#if !FORMAT_TYPE
#define PIECES 1
#define piece_position(unit, index) ((unit)*8)
#define dequantise(values, row, position)
#else
/* weight = scale * (code - ZERO_CODE) - minimum, with one byte for each code. */
typedef struct {
    uint2 codes;
    float scale, minimum;
} piece;

/* Piece `index` of a unit of the row. */
INLINE piece decode(block_bytes row, uint unit, int index);

/* A span is the weights of the units whose strips interleave. */
#define PIECES (UNIT_LENGTH / 8)
#define STRIP_PIECES (STRIP_LENGTH / 8)
#define SPAN_UNITS (STRIP_DISTANCE / STRIP_LENGTH)
#define SPAN_LENGTH (SPAN_UNITS * UNIT_LENGTH)

/* The place in its row of a piece's first weight. */
INLINE uint piece_position(uint unit, int index)
{
    return unit / SPAN_UNITS * SPAN_LENGTH + unit % SPAN_UNITS * STRIP_LENGTH +
           index / STRIP_PIECES * STRIP_DISTANCE + index % STRIP_PIECES * 8;
}

INLINE block_bytes block_of(block_bytes row, uint unit)
{
    return row + unit / (BLOCK_LENGTH / UNIT_LENGTH) * BLOCK_BYTES;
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

/* Of 16 bytes whose low nibbles are the first half of a block, and whose high ones the second. */
INLINE uint2 load_nibbles(block_bytes at, uint unit, int index)
{
    const int side = unit & 1;
    return load_8_bytes(at + 8 * side) >> 4 * index & 0x0f0f0f0f;
}

/* For a block of 8 groups that begins with f16 units and 6-bit factors for their scales and
 * minimums. A pair of groups shares 32 bytes of the nibbles, which begin at that offset. */
INLINE piece decode_with_factors(block_bytes block, int nibbles, uint unit, int index)
{
    const int pair = unit >> 1 & 3, side = unit & 1;
    const uint4 head = load_16_bytes(block);
    /* The last four groups have their top bits in the bytes of the first four. */
    const uint2 packed =
        pair < 2 ? head.yz & 0x3f3f3f3f
                 : ((uint2)(head.w, head.w >> 4) & 0x0f0f0f0f) | (head.yz >> 2 & 0x30303030);
    const uint2 factors = packed >> 16 * (pair & 1) >> 8 * (index >> 1) & 0xff;
    const uint4 low = load_16_bytes(block + nibbles + 32 * pair + 16 * side);
    piece result;
    result.scale = unpack(TYPE_F16, head.x, 0) * factors.x;
    result.minimum = unpack(TYPE_F16, head.x, 1) * factors.y;
    result.codes = (index & 1 ? low.zw : low.xy) >> 4 * (index >> 1) & 0x0f0f0f0f;
    return result;
}

INLINE float code_value(uint2 codes, int i)
{
    return (i < 4 ? codes.x : codes.y) >> 8 * (i % 4) & 0xff;
}

/* The 8 weights from `position` on, which is a multiple of 8. */
INLINE void dequantise(float *values, block_bytes row, long position)
{
    /* A row may be longer than units can count. */
    const uint at = (uint)position % BLOCK_LENGTH / 8;
    row += (ulong)position / BLOCK_LENGTH * BLOCK_BYTES;
    /* This undoes piece_position, counting in pieces. */
    const uint span = at / (SPAN_LENGTH / 8), unit_in_span = at / STRIP_PIECES % SPAN_UNITS;
    const uint strip = at / (STRIP_DISTANCE / 8) % (PIECES / STRIP_PIECES);
    const piece part =
        decode(row, span * SPAN_UNITS + unit_in_span, strip * STRIP_PIECES + at % STRIP_PIECES);
    const float minimum = HAS_MINIMUMS ? part.minimum : part.scale * ZERO_CODE;
    FOR_UNROLLED (int i = 0; i < 8; i++)
        values[i] = part.scale * code_value(part.codes, i) - minimum;
}
#endif
