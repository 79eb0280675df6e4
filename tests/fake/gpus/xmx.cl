/* The functions of cl_intel_subgroup_matrix_multiply_accumulate 1.1 for 8 rows. Component i of `a`
 * and of the sums is row i. The lanes, in order, have equal shares of a row's 16 elements. Each has
 * one column of `b` and of the sums. */

#ifdef cl_intel_subgroups
#if FAKE_WIDTH == 8
typedef int8 fake_rows;
#define FAKE_PAIR(own, pair) (uint) sub_group_broadcast(own, pair)
#else
typedef short8 fake_rows;
#define FAKE_PAIR(own, pair)                                \
    (sub_group_broadcast((uint)(ushort)(own), 2 * (pair)) | \
     sub_group_broadcast((uint)(ushort)(own), 2 * (pair) + 1) << 16)
#endif

__attribute__((noinline)) static float8 fake_dpas(fake_rows a, int8 b, float8 sums, bool is_bf16)
{
#pragma unroll 1
    for (int row = 0; row < 8; row++)
#pragma unroll 1
        for (int pair = 0; pair < 8; pair++)
            sums[row] = fake_add_pair(sums[row], FAKE_PAIR(a[row], pair), b[pair], is_bf16);
    return sums;
}

#define intel_sub_group_f16_f16_matrix_mad_k16(a, b, sums) fake_dpas(a, b, sums, false)
#define intel_sub_group_bf16_bf16_matrix_mad_k16(a, b, sums) fake_dpas(a, b, sums, true)
#endif
