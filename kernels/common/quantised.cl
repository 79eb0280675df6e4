/* What the decoders in kernels/formats/ share. A piece is 8 adjacent weights. A unit is the pieces
 * whose bits lie together, so that one work-item can decode them from the same loads.
 * For a quantised operand the plugin puts its decoder after this file, and defines FORMAT_TYPE and,
 * from src/backend/formats.h, BLOCK_LENGTH, BLOCK_BYTES, CODE_BITS, ZERO_CODE, GROUP_LENGTH,
 * HAS_MINIMUMS, UNIT_LENGTH, STRIP_LENGTH and STRIP_DISTANCE. BLOCKS_ALIGNED: every block starts on
 * a multiple of the largest power of two, up to 16, that divides its size. BLOCKS_LOCAL: blocks are
 * read from local memory. BLOCKS_PADDED: the word after the last block may be read too. */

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
/* A block with no room for a scale holds floats. Only code_value can read such codes. */
#define FLOAT_CODES (BLOCK_BYTES == BLOCK_LENGTH)

/* A codebook's levels come as codes too, which take more bits than their numbers in the block. */
#if 2 * ZERO_CODE > 1 << CODE_BITS
#undef CODE_BITS
#define CODE_BITS (ZERO_CODE < 16 ? 5 : 8)
#endif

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

/* What every block's address is a multiple of. A field is as aligned, or aligned to its size. */
#define BLOCK_ALIGNMENT                                                          \
    (BLOCKS_ALIGNED                   ? (BLOCK_BYTES | 16) & -(BLOCK_BYTES | 16) \
     : BLOCK_BYTES % 2 || FLOAT_CODES ? 1                                        \
                                      : 2)

/* Loads that may be unaligned join the aligned words around the bytes. Allocations are whole words,
 * which keeps that inside them. */
INLINE uint bytes_past_word(block_bytes at)
{
    return (uint)(size_t)at & 3 & -BLOCK_ALIGNMENT;
}

/* The word that holds the last of `count` bytes, where they are unaligned. Otherwise it is of no
 * use, but keeping it inside the block costs an address of its own. */
INLINE uint last_word(block_bytes at, int count)
{
#ifdef BLOCKS_PADDED
    if (BLOCK_ALIGNMENT < 4)
        return *(const BLOCK_SPACE uint *)(at - bytes_past_word(at) + count);
#endif
    at += count - (BLOCK_ALIGNMENT < 4 ? BLOCK_ALIGNMENT : 4);
    return *(const BLOCK_SPACE uint *)(at - bytes_past_word(at));
}

INLINE uint join_words(uint low, uint high, block_bytes at)
{
    return BLOCK_ALIGNMENT >= 4 ? low : shift_words(low, high, bytes_past_word(at) * 8);
}

/* Only for formats whose blocks are aligned to 2 bytes. */
INLINE uint load_2_bytes(block_bytes at)
{
    return *(const BLOCK_SPACE ushort *)at;
}

INLINE uint load_4_bytes(block_bytes at)
{
    return join_words(*(const BLOCK_SPACE uint *)(at - bytes_past_word(at)), last_word(at, 4), at);
}

INLINE uint2 load_8_bytes(block_bytes at)
{
    if (BLOCK_ALIGNMENT >= 8)
        return *(const BLOCK_SPACE uint2 *)at;
    const BLOCK_SPACE uint *words = (const BLOCK_SPACE uint *)(at - bytes_past_word(at));
    return (uint2)(join_words(words[0], words[1], at), join_words(words[1], last_word(at, 8), at));
}

INLINE uint4 load_16_bytes(block_bytes at)
{
    return BLOCK_ALIGNMENT == 16 ? *(const BLOCK_SPACE uint4 *)at
                                 : (uint4)(load_8_bytes(at), load_8_bytes(at + 8));
}

INLINE float load_scale(block_bytes at)
{
    return unpack(TYPE_F16, load_2_bytes(at), 0);
}

/* Of 16 bytes whose low nibbles are the first half of a block, and whose high ones the second. */
INLINE uint2 load_nibbles(block_bytes at, uint unit, int index)
{
    const int side = unit & 1;
    return load_8_bytes(at + 8 * side) >> 4 * index & 0x0f0f0f0f;
}

/* The low 8 bits as bytes. The product moves bit i of a nibble to byte i. */
INLINE uint2 spread_bits(uint bits)
{
    return ((uint2)(bits, bits >> 4) & 15) * 0x00204081 & 0x01010101;
}

/* Of a word of fifth bits, and the nibbles after it. */
INLINE uint2 load_five_bits(block_bytes at, uint unit, int index)
{
    const uint fifth = load_4_bytes(at) >> 8 * (unit & 1) >> 16 * index;
    return load_nibbles(at + 4, unit, index) + spread_bits(fifth) * 16;
}

/* Codebooks stay in registers, as the codes of four levels in each word. */
#define CODE_OF(level) (uint)((level) + ZERO_CODE)
#define CODES(a, b, c, d) (CODE_OF(a) | CODE_OF(b) << 8 | CODE_OF(c) << 16 | CODE_OF(d) << 24)

/* Of 16 levels, the first 8 have one sign and the others the opposite. These are their sizes, and
 * the first sign. */
#define SIZES(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)
#define IQ4_SIZES                                                                 \
    (uint4)(SIZES(127, 104, 83, 65), SIZES(49, 35, 22, 10), SIZES(1, 13, 25, 38), \
            SIZES(53, 69, 89, 113))
#define IQ4_LEVELS IQ4_SIZES, -1
#define FP4_SIZES SIZES(0, 1, 2, 3), SIZES(4, 6, 8, 12)
#define FP4_LEVELS (uint4)(FP4_SIZES, FP4_SIZES), 1

/* The codes, out of 8, that the low four nibbles of each word number. */
INLINE uint2 pick_codes(uint low, uint high, uint2 places)
{
    return (uint2)(pick_bytes(low, high, places.x), pick_bytes(low, high, places.y));
}

/* The codes of the levels that the low or the high nibbles of a word's bytes number. Both come from
 * the same look-ups, in which each half of the levels gives 0 for the other's numbers. */
INLINE uint pick_in_word(uint4 sizes, int first_sign, uint word, bool is_high)
{
    const uint2 places = {word, word >> 16};
    const uint2 first = pick_codes(sizes.x, sizes.y, places);
    const uint2 last = pick_codes(sizes.z, sizes.w, places ^ 0x8888);
    const uint2 codes = CODES(0, 0, 0, 0) + (first_sign > 0 ? first - last : last - first);
    return pick_bytes(codes.x, codes.y, is_high ? 0x7531 : 0x6420);
}

INLINE uint2 pick_by_nibbles(uint4 sizes, int first_sign, uint2 bytes, bool is_high)
{
    return (uint2)(pick_in_word(sizes, first_sign, bytes.x, is_high),
                   pick_in_word(sizes, first_sign, bytes.y, is_high));
}

/* The host includes a grid's points from its decoder's file. src/backend/grids.h describes them. */
#define GRID(name) __constant ushort name

/* The places that the bit pairs of a point of 8 weights name. */
INLINE uint2 places_of(uint point)
{
    return (uint2)(point, point >> 2) & 0x3333;
}

/* A sign moves its weight's place to the negative levels. Each product halves the groups of signs
 * and spreads them twice as far. */
INLINE uint2 iq2_codes(uint point, uint signs)
{
    const uint sides = ((signs * 0x1001 & 0x000f000f) * 0x41 & 0x03030303) * 0x24 & 0x44444444;
    return pick_codes(CODES(8, 25, 43, 0), CODES(-8, -25, -43, 0),
                      places_of(point) | (uint2)(sides, sides >> 16));
}

/* Seven signs, and the eighth that makes their count even. Two stray bits follow. */
INLINE uint with_parity(uint signs)
{
    return signs + (popcount(signs) << 7);
}

/* Negates the positive levels whose bits are set, about a ZERO_CODE of 128. */
INLINE uint2 with_signs(uint2 codes, uint signs)
{
    const uint2 ones = spread_bits(signs);
    return (codes ^ ones * 255) + ones;
}

INLINE float odd_factor(uint bits)
{
    return 2 * bits + 1;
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
    const uint word = i < 4 ? codes.x : codes.y;
    if (!FLOAT_CODES)
        return word >> 8 * (i % 4) & 0xff;
    /* Two e4m3 at once become f16 of 2^-8 of their value. Only a NaN carries into bit 14. */
    const uint tops = i % 2 ? word : word << 8, sizes = tops >> 1 & 0x3f803f80;
    const uint halves = (tops & 0x80008000) | sizes | ((sizes + 0x00800080) & 0x40004000);
    return unpack(TYPE_F16, halves, i / 2 % 2);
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
    FOR_UNROLLED (int i = 0; i < 8; i++)
        values[i] = HAS_MINIMUMS ? part.scale * code_value(part.codes, i) - part.minimum
                                 : part.scale * (code_value(part.codes, i) - ZERO_CODE);
}
#endif
