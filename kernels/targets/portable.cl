/* The prelude's primitives in plain OpenCL C 1.2, but for those that subgroup.cl may have defined.
 */

#ifndef LANE_COUNT
#define LANE_COUNT 1
#endif

#ifndef NATIVE_HALVES
INLINE float half_to_float(ushort bits)
{
    return vload_half(0, (const half *)&bits);
}

INLINE void halves_to_floats(float *values, uint4 bits)
{
    vstore8(vload_half8(0, (const half *)&bits), 0, values);
}

INLINE ushort float_to_half(float value)
{
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
}
#endif

INLINE uint pack_pair(int type, float low, float high)
{
    return pack(type, low) | pack(type, high) << 16;
}

INLINE uint shift_words(uint low, uint high, uint shift)
{
    return (uint)(upsample(high, low) >> shift);
}

#ifndef AMD_BUILT_INS
INLINE uint pick_bytes(uint low, uint high, uint places)
{
    uint picked = 0;
    FOR_UNROLLED (int i = 0; i < 4; i++)
        picked |= (uint)(upsample(high, low) >> 8 * (places >> 4 * i & 7) &
                         ((places >> 4 * i & 8) ? 0 : 0xff))
                  << 8 * i;
    return picked;
}
#endif

INLINE uint look_up(const __constant ushort *table, uint index)
{
    return table[index];
}

INLINE float exp_of_score(float x)
{
    return exp(x);
}

INLINE float quick_erfc(float x)
{
    return erfc(x);
}

INLINE void fetch_early(input address)
{
}
