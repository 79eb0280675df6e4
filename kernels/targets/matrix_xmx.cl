/* The primitive of matrix/blocks.cl on Intel's XMX, in sub-groups of 8 or 16. A lane has one column
 * whole, and its share of each row. */

#define BLOCK_COLUMNS SUB_GROUP
#define LANE_COLUMNS 1
#define LANE_ROWS 16
#define ADJACENT_ROWS 8
#define COLUMN_SHARERS 0
/* A block read deals out 8 adjacent rows just as the instruction takes them. */
#define ROW_RUN 2

#if SUB_GROUP == 8
typedef int8 eight_rows;
#define READ_ROWS(from) as_int8(intel_sub_group_block_read8((const __local uint *)(from)))
#else
typedef short8 eight_rows;
#define READ_ROWS(from) as_short8(intel_sub_group_block_read_us8((const __local ushort *)(from)))
#endif

typedef struct {
    eight_rows halves[2];
} row_block;
typedef int8 column_block;

INLINE uint row_in_block(int own_row)
{
    return own_row;
}

INLINE uint column_in_block(int own_column)
{
    return get_local_id(0) % SUB_GROUP;
}

INLINE row_block load_row_block(const __local uint4 *first, uint pitch)
{
    const row_block rows = {{READ_ROWS(first), READ_ROWS(first + 8 * ROW_RUN)}};
    return rows;
}

INLINE column_block load_column_block(const __local uint4 *first, uint pitch)
{
    first += column_in_block(0);
    return as_int8((uint8)(first[0], first[pitch]));
}

INLINE column_block as_column_block(const float8 *sums)
{
    column_block words;
    FOR_UNROLLED (int i = 0; i < 8; i++)
        words[i] = pack_pair(MMA_TYPE, sums[i / 4][i % 4 * 2], sums[i / 4][i % 4 * 2 + 1]);
    return words;
}

INLINE void add_block_product(float8 *sums, row_block rows, column_block columns)
{
    FOR_UNROLLED (int i = 0; i < 2; i++)
        sums[i] = MMA_TYPE == TYPE_F16
                      ? intel_sub_group_f16_f16_matrix_mad_k16(rows.halves[i], columns, sums[i])
                      : intel_sub_group_bf16_bf16_matrix_mad_k16(rows.halves[i], columns, sums[i]);
}
