/* What every kernel uses. The plugin defines GROUP, the work-group size; BATCH_AXES; WIDE_INDEX, if
 * counts may pass 32 bits; and the macros that each kernel lists. All are constants, so the
 * branches on them below cost nothing. */

#define FOR_UNROLLED _Pragma("unroll") for
#define FOR_PARTLY _Pragma("unroll 4") for
#define FOR_ROLLED _Pragma("unroll 1") for
#ifdef REQUIRES_WIDTH
#define WIDTH_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(SUB_GROUP)))
#else
#define WIDTH_ATTRIBUTE
#endif
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) WIDTH_ATTRIBUTE void

/* Mesa keeps a variable in scratch memory if its address is ever cast. Clang does that when it
 * inlines, fills an array from braces, or clears the padding of a struct that it fills. So arrays
 * get their first values as in `float ZEROED(sums, 4), total;`, and such structs are UNPADDED.
 * A varying index has the same effect, and Mesa ignores requests to unroll. It unrolls a costly
 * loop only if that holds no other, and a 64-bit counter walks the whole of an array: a
 * place_index. */
/* clang-format off */
#ifdef MESA
#define INLINE static inline
#define UNPADDED __attribute__((packed))
typedef long place_index;
#define FILLED(name, shape, ...) name shape, *name##_filled = ({ __VA_ARGS__; (void *)0; })
#define EACH(index, length) FOR_UNROLLED (int index = 0; index < (length); index++)
#define ZEROED(name, l) FILLED(name, [l], EACH(i_, l) name[i_] = 0)
#define ZEROED_2D(name, l, m) FILLED(name, [l][m], EACH(i_, l) EACH(j_, m) name[i_][j_] = 0)
#define ZEROED_3D(name, l, m, n) \
    FILLED(name, [l][m][n], EACH(i_, l) EACH(j_, m) EACH(k_, n) name[i_][j_][k_] = 0)
#define SET_TWO(name, first, a, b) name[first] = (a), name[first + 1] = (b)
#define TWO_OF(name, a, b) FILLED(name, [2], SET_TWO(name, 0, a, b))
#define FOUR_OF(name, a, b, c, d) FILLED(name, [4], SET_TWO(name, 0, a, b), SET_TWO(name, 2, c, d))
#define EIGHT_OF(name, a, b, c, d, e, f, g, h)                        \
    FILLED(name, [8], SET_TWO(name, 0, a, b), SET_TWO(name, 2, c, d), \
           SET_TWO(name, 4, e, f), SET_TWO(name, 6, g, h))
#else
#define INLINE static inline __attribute__((always_inline))
#define UNPADDED
typedef int place_index;
#define ZEROED(name, l) name[l] = {0}
#define ZEROED_2D(name, l, m) name[l][m] = {{0}}
#define ZEROED_3D(name, l, m, n) name[l][m][n] = {{{0}}}
#define TWO_OF(name, a, b) name[2] = {a, b}
#define FOUR_OF(name, a, b, c, d) name[4] = {a, b, c, d}
#define EIGHT_OF(name, a, b, c, d, e, f, g, h) name[8] = {a, b, c, d, e, f, g, h}
#endif
/* clang-format on */
#define WORDS_IN(name, bits) \
    EIGHT_OF(name, bits.s0, bits.s1, bits.s2, bits.s3, bits.s4, bits.s5, bits.s6, bits.s7)

/* For a branch round barriers or shuffles that are harmless when not needed. Behind one, PoCL 7 may
 * lose what follows, and its time to compile doubles with each. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define MEETS_IF(is_needed) true
#else
#define MEETS_IF(is_needed) (is_needed)
#endif

/* The one quantised type that a kernel reads, if any. */
#ifndef FORMAT_TYPE
#define FORMAT_TYPE TYPE_ABSENT
#endif
#define IS_QUANTISED(type) (FORMAT_TYPE && (type) == FORMAT_TYPE)

typedef __global uchar *output;
typedef const __global uchar *input;

/* The primitives, which the files of targets/ define. They also define LANE_COUNT, the power of two
 * of neighbouring work-items that run in step, which divides GROUP. Kernels call those a warp. */
INLINE float half_to_float(ushort bits);
INLINE void halves_to_floats(float *values, uint4 bits);
INLINE ushort float_to_half(float value);
/* Two elements of a 16-bit type as one word. */
INLINE uint pack_pair(int type, float low, float high);
/* The low word of `high` and `low` together, shifted right by less than 32. */
INLINE uint shift_words(uint low, uint high, uint shift);
/* The bytes of those two words that the last four hexadecimal digits of `places` name, 0 to 7.
 * Higher digits give 0, and may be used only if all the bytes are under 128. */
INLINE uint pick_bytes(uint low, uint high, uint places);
/* An entry of a table, where neighbouring work-items want different ones. */
INLINE uint look_up(const __constant ushort *table, uint index);
/* Within (2 + |x|) ulp, which rounding the argument costs anyway. Under 2^-126 it may give 0. */
INLINE float exp_of_score(float x);
/* Good enough for an activation. */
INLINE float quick_erfc(float x);
/* May start a line on its way to the cache. */
INLINE void fetch_early(input address);
/* Only with several lanes, which all call these: the value of the one `distance` away, by XOR. */
INLINE float shuffle_xor(float value, int distance);
INLINE uint shuffle_word_xor(uint word, int distance);
/* Only for INTEGER_DOTS: `sum` plus the dot of four unsigned bytes with four that may be signed. */
INLINE int add_byte_products(int sum, uint codes, uint digits, bool is_signed);

/* Counts through the whole launch, of which this may be a piece; see runtime/watchdog.h. */
INLINE size_t group_index(void)
{
#ifdef IN_PIECES
    return get_group_id(0) + get_global_offset(0) / GROUP;
#else
    return get_group_id(0);
#endif
}

INLINE long global_index(void)
{
    return (long)group_index() * GROUP + (int)get_local_id(0);
}

/* Divides `*index` by `length` and returns the remainder. GPUs are slow at 64-bit division. */
INLINE long take(long *index, long length)
{
    const long whole = *index;
    *index = WIDE_INDEX ? whole / length : (uint)whole / (uint)length;
    return WIDE_INDEX ? whole % length : (uint)whole % (uint)length;
}

/* The byte offsets of one batch entry in every operand. */
typedef struct {
    long of[MAX_OPERANDS];
} offsets;

INLINE offsets locate(const kernel_layout *layout, long index)
{
    offsets at;
    FOR_UNROLLED (int i = 0; i < MAX_OPERANDS; i++)
        at.of[i] = layout->offset[i];
    FOR_UNROLLED (int axis = 0; axis < BATCH_AXES; axis++) {
        const long position =
            axis < BATCH_AXES - 1 ? take(&index, layout->batch[axis].length) : index;
        FOR_UNROLLED (int i = 0; i < MAX_OPERANDS; i++)
            at.of[i] += (WIDE_INDEX ? position : (uint)position) * layout->batch[axis].stride[i];
    }
    return at;
}

INLINE int size_of(int type)
{
    if (type == TYPE_I64 || type == TYPE_U64 || type == TYPE_F64)
        return 8;
    if (type == TYPE_F32 || type == TYPE_I32 || type == TYPE_U32)
        return 4;
    return type == TYPE_U8 || type == TYPE_I8 || type == TYPE_BOOL ? 1 : 2;
}

/* Element `index` of a word of floats. */
INLINE float unpack(int type, uint word, int index)
{
    if (type == TYPE_F32)
        return as_float(word);
    if (type != TYPE_F16)
        return as_float(index ? word & 0xffff0000 : word << 16);
    return half_to_float(word >> 16 * index);
}

/* The bits of one element. */
INLINE uint pack(int type, float value)
{
    const uint word = as_uint(value);
    if (type == TYPE_F32)
        return word;
    if (type == TYPE_BF16)
        return (isnan(value) ? word | 0x400000 : word + 0x7fff + (word >> 16 & 1)) >> 16;
    return float_to_half(value);
}

/* The bits of `count` adjacent elements, 32 bytes at most, aligned to their total size or to 16
 * bytes. Loads behind a branch stay in flight together only if they are unpacked later. */
INLINE uint8 load_bits(int count, int type, input from)
{
    const int bytes = count * size_of(type);
    uint8 loaded = 0;
    if (bytes == 32)
        loaded.hi = ((const __global uint4 *)from)[1];
    if (bytes >= 16)
        loaded.lo = *(const __global uint4 *)from;
    else if (bytes == 8)
        loaded.s01 = *(const __global uint2 *)from;
    else
        loaded.s0 = bytes == 4   ? *(const __global uint *)from
                    : bytes == 2 ? *(const __global ushort *)from
                                 : *from;
    return loaded;
}

INLINE void unpack_vector(float *values, int count, int type, uint8 loaded)
{
    const int per_word = 4 / size_of(type);
#ifndef MESA /* It reads them through a cast address. */
    if (type == TYPE_F16 && count == 8) {
        halves_to_floats(values, loaded.lo);
        return;
    }
#endif
    uint WORDS_IN(words, loaded);
    FOR_UNROLLED (int i = 0; i < 8; i++)
        if (i < count)
            values[i] = unpack(type, words[i / per_word], i % per_word);
}

INLINE void load_vector(float *values, int count, int type, input from)
{
    unpack_vector(values, count, type, load_bits(count, type, from));
}

INLINE void store_words(const uint *words, int bytes, output to)
{
    if (bytes == 32)
        ((__global uint4 *)to)[1] = (uint4)(words[4], words[5], words[6], words[7]);
    if (bytes >= 16)
        *(__global uint4 *)to = (uint4)(words[0], words[1], words[2], words[3]);
    else if (bytes == 8)
        *(__global uint2 *)to = (uint2)(words[0], words[1]);
    else if (bytes == 4)
        *(__global uint *)to = words[0];
    else if (bytes == 2)
        *(__global ushort *)to = words[0];
    else
        *to = words[0];
}

INLINE void store_vector(const float *values, int count, int type, output to)
{
    uint ZEROED(words, 8);
    FOR_UNROLLED (int i = 0; i < 8; i++)
        if (i < count && (type == TYPE_F32 || count == 1))
            words[i] = pack(type, values[i]);
        else if (i < count && i % 2 == 0)
            words[i / 2] = pack_pair(type, values[i], values[i + 1]);
    store_words(words, count * size_of(type), to);
}

INLINE float load(int type, input from)
{
    float value;
    load_vector(&value, 1, type, from);
    return value;
}

INLINE void store(float value, int type, output to)
{
    store_vector(&value, 1, type, to);
}

INLINE long load_index(int type, input from)
{
    return type == TYPE_I64 ? *(const __global long *)from : *(const __global int *)from;
}
