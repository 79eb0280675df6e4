/* The built-ins of AMD's compiler. WMMA follows the register layouts that AMD's matrix instruction
 * calculator gives for waves of 32. They run on the simulator of tests/fake/nvidia. */

#ifdef __NVPTX__
static uint fake_word_of(uint word, uint lane)
{
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(word) : "r"(lane));
    return word;
}

/* V_PERM_B32. Each byte of `selectors` names a byte of the two words, a sign, zeros or ones. */
static uint fake_permute(uint high, uint low, uint selectors)
{
    const ulong bytes = (ulong)high << 32 | low;
    uint result = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        const uint selector = selectors >> shift & 0xff;
        const uint byte = selector < 8    ? bytes >> 8 * selector & 0xff
                          : selector < 12 ? (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff
                                          : (selector > 12) * 0xff;
        result |= byte << shift;
    }
    return result;
}

#define __builtin_amdgcn_perm fake_permute
#define __builtin_amdgcn_ds_bpermute(address, word) fake_word_of(word, (uint)(address) / 4 % 32)
#define __builtin_amdgcn_sdot4(a, b, sum, clamps) fake_add_bytes(sum, a, true, b, true)
#define __builtin_amdgcn_udot4(a, b, sum, clamps) fake_add_bytes(sum, a, false, b, false)
#define __builtin_amdgcn_sudot4(a_is_signed, a, b_is_signed, b, sum, clamps) \
    fake_add_bytes(sum, a, a_is_signed, b, b_is_signed)

/* RDNA 3. Register r of lanes i and i + 16 has A[i][2r] and A[i][2r + 1], and likewise for column i
 * of B. Inputs that differ between the two give NaN. D[i][j] is in register i / 2 of lane
 * 16 (i % 2) + j. */
__attribute__((noinline)) static float8 fake_wmma_11(uint8 a, uint8 b, float8 sums, bool is_bf16)
{
    const uint lane = get_local_id(0) % 32;
#pragma unroll 1
    for (int r = 0; r < 8; r++) {
        if ((a[r] != fake_word_of(a[r], lane ^ 16)) | (b[r] != fake_word_of(b[r], lane ^ 16)))
            sums = NAN;
#pragma unroll 1
        for (int held = 0; held < 8; held++)
            sums[held] =
                fake_add_pair(sums[held], fake_word_of(a[r], 2 * held + lane / 16), b[r], is_bf16);
    }
    return sums;
}

/* RDNA 4. A[i][k] is in register 2 (k / 8) + k / 2 % 2 of lane 16 (k / 4 % 2) + i, and likewise for
 * column i of B. D[i][j] is in register i % 8 of lane 16 (i / 8) + j. */
__attribute__((noinline)) static float8 fake_wmma_12(uint4 a, uint4 b, float8 sums, bool is_bf16)
{
    const uint lane = get_local_id(0) % 32;
#pragma unroll 1
    for (int k = 0; k < 16; k += 2) {
        const int r = 2 * (k / 8) + k / 2 % 2, first_lane = 16 * (k / 4 % 2);
        const uint column = fake_word_of(b[r], first_lane + lane % 16);
#pragma unroll 1
        for (int held = 0; held < 8; held++) {
            const uint row = fake_word_of(a[r], first_lane + 8 * (lane / 16) + held);
            sums[held] = fake_add_pair(sums[held], row, column, is_bf16);
        }
    }
    return sums;
}

#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, sums) \
    fake_wmma_11(as_uint8(a), as_uint8(b), sums, false)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, sums) \
    fake_wmma_11(as_uint8(a), as_uint8(b), sums, true)
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, sums) \
    fake_wmma_12(as_uint4(a), as_uint4(b), sums, false)
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(a, b, sums) \
    fake_wmma_12(as_uint4(a), as_uint4(b), sums, true)
#endif
