/* Turns a piece of quantised weights into four words of bf16, for the tensor cores. Converting an
 * integer to a float is slow, so each code becomes some of the bits of a power of two. */

#if FORMAT_TYPE
#define weight_bytes(count) ((count) / BLOCK_LENGTH * BLOCK_BYTES)

/* Codes of up to 7 bits as bf16: 128 + code, in a unit that keeps their products from overflow. */
#define RAISED_UNIT 0x1p-16f
#define RAISED_ZERO (128.0f + ZERO_CODE)

INLINE uint4 raised_codes(uint2 codes)
{
    const uint top = as_uint(128 * RAISED_UNIT);
    return (uint4)(pick_bytes(codes.x, top, 0x7170), pick_bytes(codes.x, top, 0x7372),
                   pick_bytes(codes.y, top, 0x7170), pick_bytes(codes.y, top, 0x7372));
}

#ifdef SCALES_ARE_POWERS
INLINE uint fma_of_pairs(uint a, float b, float c)
{
    __asm__("fma.rn.bf16x2 %0, %0, %1, %2;"
            : "+r"(a)
            : "r"(pack_pair(TYPE_BF16, b, b)), "r"(pack_pair(TYPE_BF16, c, c)));
    return a;
}

/* Nothing rounds, so bf16 itself serves. */
INLINE uint weight_pair(piece part, int pair)
{
    const uint4 raised = raised_codes(part.codes);
    const uint bits[4] = {raised.x, raised.y, raised.z, raised.w};
    return fma_of_pairs(fma_of_pairs(bits[pair], 1 / RAISED_UNIT, -RAISED_ZERO), part.scale, 0);
}
#else
#define ADD_BYTE(side)                                                                \
    __asm__("dp2a." side ".u32.u32 %0, %1, %2, %3;"                                   \
            : "=r"(bits)                                                              \
            : "r"(0x8000u << 16 * (e % 2)), "r"(e < 4 ? part.codes.x : part.codes.y), \
              "r"(as_uint(256.0f)))

/* A dot product makes the bits of 256 + code, and the fma that scales takes 256 away. */
INLINE float weight_of(piece part, int e)
{
    if (FLOAT_CODES)
        return code_value(part.codes, e) * part.scale;
    uint bits;
    if (e % 4 < 2)
        ADD_BYTE("lo");
    else
        ADD_BYTE("hi");
    const float excess = -256 - ZERO_CODE;
    return fma(as_float(bits), part.scale,
               HAS_MINIMUMS ? fma(excess, part.scale, -part.minimum) : excess * part.scale);
}

INLINE uint weight_pair(piece part, int pair)
{
    return pack_pair(TYPE_BF16, weight_of(part, 2 * pair), weight_of(part, 2 * pair + 1));
}
#endif

INLINE uint4 weight_pairs(piece part)
{
    return (uint4)(weight_pair(part, 0), weight_pair(part, 1), weight_pair(part, 2),
                   weight_pair(part, 3));
}
#else
/* Weights of 16 bits stay as they are. */
typedef uint4 piece;
#define weight_bytes(count) (2 * (count))
#define decode(row, unit, index) ((const BLOCK_SPACE uint4 *)(row))[unit]
#define weight_pairs(part) (part)
#endif

/* How far into its room in local memory a row starts. Copies move aligned runs of 16 bytes. */
INLINE uint skew_of(input start)
{
    return SKEWED ? (uint)(size_t)start % 16 : 0;
}
