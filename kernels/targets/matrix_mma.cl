/* The primitive of matrix/blocks.cl on NVIDIA's mma.sync. Its columns are the instruction's rows,
 * because only those can be made from sums without a shuffle. */

#define BLOCK_COLUMNS 16
#define LANE_COLUMNS 2
#define LANE_ROWS 4
#define ADJACENT_ROWS 2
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

INLINE column_block as_column_block(const float8 *sums)
{
    const float8 own = *sums;
    return (uint4)(pack_pair(MMA_TYPE, own.s0, own.s1), pack_pair(MMA_TYPE, own.s4, own.s5),
                   pack_pair(MMA_TYPE, own.s2, own.s3), pack_pair(MMA_TYPE, own.s6, own.s7));
}

INLINE void add_block_product(float8 *sums, row_block rows, column_block columns)
{
    float low[4] = {(*sums).s0, (*sums).s1, (*sums).s4, (*sums).s5};
    float high[4] = {(*sums).s2, (*sums).s3, (*sums).s6, (*sums).s7};
    mma(MMA_TYPE, low, columns, rows.xz);
    mma(MMA_TYPE, high, columns, rows.yw);
    *sums = (float8)(low[0], low[1], high[0], high[1], low[2], low[3], high[2], high[3]);
}
