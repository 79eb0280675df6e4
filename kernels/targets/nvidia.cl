/* The primitives that subgroup.cl leaves, as inline PTX for sm_61 and later. SM is the device's. */

INLINE float half_to_float(ushort bits)
{
    float value;
    __asm__("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

INLINE void halves_to_floats(float *values, uint4 bits)
{
    const uint words[4] = {bits.x, bits.y, bits.z, bits.w};
    FOR_UNROLLED (int i = 0; i < 8; i++)
        values[i] = unpack(TYPE_F16, words[i / 2], i % 2);
}

INLINE ushort float_to_half(float value)
{
    ushort bits;
    __asm__("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

INLINE uint pack_pair(int type, float low, float high)
{
    uint word = pack(type, low) | pack(type, high) << 16;
#if SM >= 80
    if (type == TYPE_F16)
        __asm__("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(low), "f"(high));
    if (type == TYPE_BF16)
        __asm__("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(low), "f"(high));
#endif
    return word;
}

INLINE uint word_of_lane(uint word, int lane)
{
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(lane));
    return word;
}

INLINE uint shift_words(uint low, uint high, uint shift)
{
    __asm__("shf.r.clamp.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(shift));
    return low;
}

INLINE uint pick_bytes(uint low, uint high, uint places)
{
    __asm__("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(places));
    return low;
}

/* The constant cache serves one address at a time, so this reads the table by its generic address.
 */
INLINE uint look_up(const __constant ushort *table, uint index)
{
    ulong start;
    uint entry;
    __asm__("cvta.const.u64 %0, %1;" : "=l"(start) : "l"((ulong)table));
    __asm__("ld.u16 %0, [%1];" : "=r"(entry) : "l"(start + 2 * index));
    return entry;
}

/* The built-in spends ten instructions on its last bits. */
INLINE float quick_exp2(float x)
{
    __asm__("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE float exp_of_score(float x)
{
    return quick_exp2(x * M_LOG2E_F);
}

/* With the built-in, a GELU takes as long as the product before it. */
INLINE float quick_erfc(float x)
{
    const float series[] = {ERFC_SERIES};
    const int last = sizeof series / sizeof *series - 1;
    float t = fma(fabs(x), 0.4f, 1.0f), sum = series[last];
    __asm__("rcp.approx.ftz.f32 %0, %0;" : "+f"(t));
    FOR_UNROLLED (int i = last - 1; i >= 0; i--)
        sum = fma(sum, t - 0.5f, series[i]);
    const float tail = quick_exp2(x * x * -M_LOG2E_F) * (t * sum);
    return x < 0 ? 2 - tail : tail;
}

INLINE void fetch_early(input address)
{
    __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
