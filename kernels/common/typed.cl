/* Elements of every unquantised type. A value is carried in the low bytes of a ulong, and its type
 * is a constant beside it, so the compiler drops what the carrier does not need. */

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

/* Whether a NaN keeps its sign on the way from and to 16 bits, which NVIDIA's conversions drop. */
#ifndef KEEPS_SIGNS
#define KEEPS_SIGNS 0
#endif

#define IS_HALF(type) ((type) == TYPE_F16 || (type) == TYPE_BF16)
#define IS_SIGNED(type) \
    ((type) == TYPE_I8 || (type) == TYPE_I16 || (type) == TYPE_I32 || (type) == TYPE_I64)
/* The type that an element has once it is loaded. */
#define CARRIED(type) (IS_HALF(type) || IS_QUANTISED(type) ? TYPE_F32 : (type))

/* Between a carrier and a variable of 4 or 8 bytes. */
#ifdef MESA
/* A union would live in scratch memory. */
#define BITS_OF(Type) __typeof__(__builtin_choose_expr(sizeof(Type) == 8, 0UL, 0U))
#define UNCARRY(Type, carried) __builtin_astype((BITS_OF(Type))(carried), Type)
#define CARRY(Type, variable) __builtin_astype(variable, BITS_OF(Type))
#else
/* clang-format off */
#define PUN(From, To, value) ((union { From given; To taken; }){value}).taken
/* clang-format on */
#define UNCARRY(Type, carried) PUN(ulong, Type, carried)
#define CARRY(Type, variable) \
    (sizeof(Type) == 8 ? PUN(Type, ulong, variable) : PUN(Type, uint, variable))
#endif

/* An integer or bool in all 64 bits. */
INLINE ulong widen(int type, ulong value)
{
    const int spare = 64 - 8 * size_of(type);
    if (type == TYPE_BOOL)
        return (uchar)value != 0;
    return IS_SIGNED(type) ? (ulong)((long)(value << spare) >> spare) : value << spare >> spare;
}

/* These cast toward zero, saturate, and make 0 of a NaN. */
#define SATURATE(Real, type, real)                                                      \
    const int digits = 8 * size_of(type) - IS_SIGNED(type);                             \
    const ulong most = ULONG_MAX >> (64 - digits), least = IS_SIGNED(type) ? ~most : 0; \
    if (real >= 2 * (Real)(1UL << (digits - 1)))                                        \
        return most;                                                                    \
    if (!(real > (Real)(long)least))                                                    \
        return real != real ? 0 : least;                                                \
    return digits < 32 ? (ulong)(int)real : digits < 64 ? (ulong)(long)real : (ulong)real

INLINE ulong integer_of_f32(int type, float real)
{
    SATURATE(float, type, real);
}

#define REAL_OF_INTEGER(Real, type, whole)                                      \
    (size_of(type) < 8 ? IS_SIGNED(type) ? (Real)(int)whole : (Real)(uint)whole \
     : IS_SIGNED(type) ? (Real)(long)whole                                      \
                       : (Real)whole)

#ifdef cl_khr_fp64
INLINE ulong integer_of_f64(int type, double real)
{
    SATURATE(double, type, real);
}
#endif

/* A cast between carried types, as clatch_copy does it. */
INLINE ulong cast(int from, int to, ulong value)
{
    if (from == to)
        return value;
    if (from == TYPE_F32 && to == TYPE_BOOL)
        return (uint)value << 1 != 0;
    if (from == TYPE_F64 && to == TYPE_BOOL)
        return value << 1 != 0;
#ifdef cl_khr_fp64
    if (from == TYPE_F64)
        return to == TYPE_F32 ? as_uint((float)as_double(value))
                              : integer_of_f64(to, as_double(value));
    if (to == TYPE_F64)
        return as_ulong(from == TYPE_F32 ? (double)as_float((uint)value)
                                         : REAL_OF_INTEGER(double, from, widen(from, value)));
#endif
    if (from == TYPE_F32)
        return integer_of_f32(to, as_float((uint)value));
    value = widen(from, value);
    if (to == TYPE_F32)
        return as_uint(REAL_OF_INTEGER(float, from, value));
    return to == TYPE_BOOL ? value != 0 : value;
}

/* A cast to f32 on the way to 16 bits. It rounds to odd, so that the two roundings equal one. */
INLINE float odd_f32(int from, ulong value)
{
    const float nearest = as_float((uint)cast(from, TYPE_F32, value));
    if (from == TYPE_F32 || size_of(from) < 4)
        return nearest;
#ifdef cl_khr_fp64
    if (from == TYPE_F64) {
        const double exact = fabs(as_double(value)), rounded = fabs((double)nearest);
        return rounded < exact || rounded > exact
                   ? as_float((as_uint(nearest) - (rounded > exact)) | 1)
                   : nearest;
    }
#endif
    const ulong whole = widen(from, value), size = IS_SIGNED(from) ? abs((long)whole) : whole;
    const ulong dropped = (1UL << max(0, 40 - (int)clz(size))) - 1;
    return copysign((float)(size & dropped ? (size & ~dropped) | (dropped + 1) : size), nearest);
}

INLINE void unpack_carried(ulong *values, int count, int type, uint8 loaded)
{
    uint WORDS_IN(words, loaded);
    float reals[8];
    if (IS_HALF(type))
        unpack_vector(reals, count, type, loaded);
    FOR_UNROLLED (int i = 0; i < 8; i++) {
        const int byte = i * size_of(type);
        if (i >= count)
            continue;
        values[i] = words[byte / 4] >> byte % 4 * 8;
        if (size_of(type) == 8)
            values[i] |= (ulong)words[byte / 4 + 1] << 32;
        if (IS_HALF(type))
            values[i] = as_uint(reals[i]) | (KEEPS_SIGNS ? (values[i] & 0x8000) << 16 : 0);
    }
}

INLINE void load_carried(ulong *values, int count, int type, input from)
{
    unpack_carried(values, count, type, load_bits(count, type, from));
}

/* The bits of one element, with zeros above them. */
INLINE ulong element_bits(int from, int type, ulong value)
{
    if (IS_HALF(type))
        return pack(type, odd_f32(from, value)) | (as_uint(odd_f32(from, value)) >> 16 & 0x8000);
    value = cast(from, type, value);
    return type == TYPE_BOOL ? widen(type, value) : value & ULONG_MAX >> (64 - 8 * size_of(type));
}

/* Casts values of the carried type `from` as it stores them. */
INLINE void store_carried(const ulong *values, int count, int from, int type, output to)
{
    if (IS_HALF(type) && !KEEPS_SIGNS) {
        float reals[8];
        FOR_UNROLLED (int i = 0; i < 8; i++)
            if (i < count)
                reals[i] = odd_f32(from, values[i]);
        store_vector(reals, count, type, to);
        return;
    }
    uint ZEROED(words, 8);
    FOR_UNROLLED (int i = 0; i < 8; i++) {
        const int byte = i * size_of(type);
        if (i >= count)
            continue;
        const ulong bits = element_bits(from, type, values[i]);
        words[byte / 4] |= (uint)bits << byte % 4 * 8;
        if (size_of(type) == 8)
            words[byte / 4 + 1] = bits >> 32;
    }
    store_words(words, count * size_of(type), to);
}

/* Ordered like the values, with both zeros equal and every NaN on top. */
INLINE ulong key_of(int type, ulong bits)
{
    const ulong sign = 1UL << (8 * size_of(type) - 1), size = bits & (sign - 1);
    const int fraction = type == TYPE_F64 ? 52 : type == TYPE_F32 ? 23 : type == TYPE_F16 ? 10 : 7;
    if (!IS_HALF(type) && type != TYPE_F32 && type != TYPE_F64)
        return IS_SIGNED(type) ? bits ^ sign : bits;
    const ulong infinity = (sign - 1) >> fraction << fraction;
    return size > infinity ? 2 * sign - 1 : bits & sign ? sign - size : sign + size;
}
