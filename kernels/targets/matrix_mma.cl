/* The primitive of matrix/blocks.cl on NVIDIA's mma.sync. Its columns are the instruction's rows,
 * because only those can be made from sums without a shuffle. */

#define BLOCK_COLUMNS 16
#define LANE_COLUMNS 2
#define LANE_ROWS 4
#define COLUMN_SHARERS 3
#define ROW_RUN 1

typedef uint4 row_block, column_block;

INLINE uint row_in_block(int own_row)
{
    return own_row / 2 * 8 + get_local_id(0) % 4 * 2 + own_row % 2;
}

INLINE uint column_in_block(int own_column)
{
    return own_column * 8 + get_local_id(0) % 32 / 4;
}

INLINE row_block load_row_block(const __local uint4 *first, uint pitch)
{
    const uint lane = get_local_id(0) % 32;
    return load_quarters((ulong)(first + lane / 16 * pitch + lane % 16), false);
}

INLINE column_block load_column_block(const __local uint4 *first, uint pitch)
{
    return load_row_block(first, pitch);
}

INLINE column_block as_column_block(const float *sums)
{
    return (uint4)(pack_pair(MMA_TYPE, sums[0], sums[1]), pack_pair(MMA_TYPE, sums[4], sums[5]),
                   pack_pair(MMA_TYPE, sums[2], sums[3]), pack_pair(MMA_TYPE, sums[6], sums[7]));
}

INLINE void add_block_product(float *sums, row_block rows, column_block columns)
{
    FOR_UNROLLED (int side = 0; side < 2; side++, sums += 2) {
        float four[4] = {sums[0], sums[1], sums[LANE_ROWS], sums[LANE_ROWS + 1]};
        mma(MMA_TYPE, four, columns, side ? rows.yw : rows.xz);
        FOR_UNROLLED (int i = 0; i < 4; i++)
            sums[i / 2 * LANE_ROWS + i % 2] = four[i];
    }
}
