/* The primitive of matrix/blocks.cl on AMD's WMMA, in waves of 32. Lanes that are 16 apart share a
 * line of each input and a column of sums. WMMA_REPEATS_INPUTS, on RDNA 3: both have the whole
 * line, and their sums alternate. On RDNA 4 each has half of the line and of the sums. */

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BLOCK_COLUMNS 16
#define LANE_COLUMNS 1
#define LANE_ROWS 8
#define ADJACENT_ROWS (WMMA_REPEATS_INPUTS ? 1 : 8)
#define COLUMN_SHARERS 16
#define ROW_RUN 1

#if WMMA_REPEATS_INPUTS
typedef uint8 row_block, column_block;
#define WMMA(name, type, a, b, sums) \
    __builtin_amdgcn_wmma_f32_16x16x16_##name##_w32(as_##type##16(a), as_##type##16(b), sums)
#else
/* A dot product does not mind that the instruction counts a line's elements in another order. */
typedef uint4 row_block, column_block;
#define WMMA(name, type, a, b, sums) \
    __builtin_amdgcn_wmma_f32_16x16x16_##name##_w32_gfx12(as_##type##8(a), as_##type##8(b), sums)
#endif

INLINE uint half_of_wave(void)
{
    return get_local_id(0) / 16 % 2;
}

INLINE uint row_in_block(int own_row)
{
    return WMMA_REPEATS_INPUTS ? 2 * own_row + half_of_wave() : 8 * half_of_wave() + own_row;
}

INLINE uint column_in_block(int own_column)
{
    return get_local_id(0) % 16;
}

INLINE row_block load_row_block(const __local uint4 *first, uint pitch)
{
    first += get_local_id(0) % 16;
#if WMMA_REPEATS_INPUTS
    return (uint8)(first[0], first[pitch]);
#else
    return first[half_of_wave() * pitch];
#endif
}

INLINE column_block load_column_block(const __local uint4 *first, uint pitch)
{
    return load_row_block(first, pitch);
}

INLINE column_block as_column_block(const float8 *sums)
{
    uint4 own;
    FOR_UNROLLED (int i = 0; i < 4; i++)
        own[i] = pack_pair(MMA_TYPE, (*sums)[2 * i], (*sums)[2 * i + 1]);
#if WMMA_REPEATS_INPUTS
    uint8 words;
    FOR_UNROLLED (int i = 0; i < 4; i++) {
        const uint other = shuffle_word_xor(own[i], 16);
        const uint even = half_of_wave() ? other : own[i], odd = half_of_wave() ? own[i] : other;
        words[2 * i] = (even & 0xffff) | odd << 16;
        words[2 * i + 1] = even >> 16 | (odd & 0xffff0000);
    }
    return words;
#else
    return own;
#endif
}

INLINE void add_block_product(float8 *sums, row_block rows, column_block columns)
{
    *sums = MMA_TYPE == TYPE_F16 ? WMMA(f16, half, rows, columns, *sums)
                                 : WMMA(bf16, short, rows, columns, *sums);
}
