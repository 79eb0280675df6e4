/* The primitives that need more than OpenCL C 1.2, in each form that src/opencl/runtime/features.c
 * names. A sub-group holds one or more runs of SUB_GROUP work-items. */

#define LANE_COUNT (GROUP % SUB_GROUP ? 1 : SUB_GROUP)

#ifdef INTEL_SHUFFLES
#pragma OPENCL EXTENSION cl_intel_subgroups : enable
#endif
#ifdef QCOM_SHUFFLES
#pragma OPENCL EXTENSION cl_qcom_subgroup_shuffle : enable
#endif
#ifdef ARM_DOTS
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#endif

#if SUB_GROUP > 1
INLINE uint shuffle_word_xor(uint word, int distance)
{
#if defined(KHR_SHUFFLES)
    return sub_group_shuffle_xor(word, (uint)distance);
#elif defined(INTEL_SHUFFLES)
    return intel_sub_group_shuffle_xor(word, (uint)distance);
#elif defined(QCOM_SHUFFLES)
    return qcom_sub_group_shuffle_xor(word, (uint)distance,
                                      CLK_SUB_GROUP_SHUFFLE_WIDTH_WAVE_SIZE_QCOM, word);
#elif defined(AMD_BUILT_INS)
    /* The address counts bytes, and wraps round the wave. */
    return __builtin_amdgcn_ds_bpermute(((int)get_local_id(0) ^ distance) * 4, word);
#else
    __asm__ volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(distance));
    return word;
#endif
}

INLINE float shuffle_xor(float value, int distance)
{
    return as_float(shuffle_word_xor(as_uint(value), distance));
}
#endif

#if defined(KHR_DOTS)
INLINE int add_byte_products(int sum, uint codes, uint digits, bool is_signed)
{
    return sum + (is_signed ? dot_4x8packed_us_int(codes, digits)
                            : (int)dot_4x8packed_uu_uint(codes, digits));
}
#elif defined(AMD_MIXED_DOTS)
INLINE int add_byte_products(int sum, uint codes, uint digits, bool is_signed)
{
    return is_signed ? __builtin_amdgcn_sudot4(false, codes, true, digits, sum, false)
                     : (int)__builtin_amdgcn_udot4(codes, digits, sum, false);
}
#elif defined(PTX_DOTS)
INLINE int add_byte_products(int sum, uint codes, uint digits, bool is_signed)
{
    if (is_signed)
        __asm__("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(codes), "r"(digits));
    else
        __asm__("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(codes), "r"(digits));
    return sum;
}
#elif defined(AMD_DOTS) || defined(ARM_DOTS)
/* Both inputs of these are signed, or neither. */
INLINE int add_like_bytes(int sum, uint a, uint b, bool are_signed)
{
#ifdef AMD_DOTS
    return are_signed ? __builtin_amdgcn_sdot4(a, b, sum, false)
                      : (int)__builtin_amdgcn_udot4(a, b, sum, false);
#else
    return sum + (are_signed ? arm_dot(as_char4(a), as_char4(b))
                             : (int)arm_dot(as_uchar4(a), as_uchar4(b)));
#endif
}

INLINE int add_byte_products(int sum, uint codes, uint digits, bool is_signed)
{
#if FORMAT_TYPE && (CODE_BITS == 8 || ZERO_CODE > 64)
    /* Codes may pass 127, so they move down by 128. All rows share the dot that makes up for it. */
    if (is_signed)
        return add_like_bytes(sum, codes ^ 0x80808080, digits, true) -
               add_like_bytes(0, 0x80808080, digits, true);
#endif
    return add_like_bytes(sum, codes, digits, is_signed);
}
#endif

#ifdef AMD_BUILT_INS
INLINE uint pick_bytes(uint low, uint high, uint places)
{
    const uint pairs = (places & 0xff) | (places & 0xff00) << 8;
    const uint each = (pairs | pairs << 4) & 0x0f0f0f0f;
    /* Places 8 to 11 give the signs of bytes, which are then 0. Later ones would give ones. */
    return __builtin_amdgcn_perm(high, low, each & ~(each >> 1 & 0x04040404));
}
#endif

/* As a type, f16 converts in registers and within arithmetic. Sums in it would lose range. */
#ifdef NATIVE_HALVES
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

INLINE float half_to_float(ushort bits)
{
    return as_half(bits);
}

INLINE void halves_to_floats(float *values, uint4 bits)
{
    vstore8(convert_float8(as_half8(bits)), 0, values);
}

INLINE ushort float_to_half(float value)
{
    return as_ushort(convert_half_rte(value));
}
#endif
