/* The matrix primitive, which a file of targets/ has defined. A warp of SUB_GROUP work-items, who
 * all call these, multiplies 16 rows by BLOCK_COLUMNS columns. Both are lines of 16 elements of
 * MMA_TYPE. A lane has LANE_ROWS sums in each of its LANE_COLUMNS, one column after the other.
 * Those rows come in runs of ADJACENT_ROWS, at most 8. Lanes that have the same columns differ in
 * the bits of COLUMN_SHARERS. */

/* They stay in vectors, or Intel's compiler would copy them round each instruction. */
#define LANE_SUMS (LANE_COLUMNS * LANE_ROWS)
#define SUM_VECTORS (LANE_SUMS / 8)
#define SUM_AT(sums, index) (sums)[(index) / 8][(index) % 8]

/* Where a lane's sums lie. */
INLINE uint row_in_block(int own_row);
INLINE uint column_in_block(int own_column);

/* `first` is the slot of the first line's first vector. */
INLINE row_block load_row_block(const __local uint4 *first, uint pitch);
INLINE column_block load_column_block(const __local uint4 *first, uint pitch);

/* Rounds sums, for a product in which their rows are the depth. */
INLINE column_block as_column_block(const float8 *sums);

INLINE void add_block_product(float8 *sums, row_block rows, column_block columns);

/* In local memory a line's vectors of 8 lie `pitch` slots apart, and the next line follows. In
 * tiles of rows, runs of ROW_RUN vectors stay together. */
INLINE uint slot_of(uint line, uint vector, uint pitch, bool is_row)
{
    const uint run = is_row ? ROW_RUN : 1;
    return (vector / run * pitch + line) * run + vector % run;
}

/* Gives each lane of a column the sum, or the largest, of their values. */
INLINE float over_column(int reduction, float value)
{
    FOR_UNROLLED (int distance = 1; distance < SUB_GROUP; distance *= 2)
        if (COLUMN_SHARERS & distance) {
            const float other = shuffle_xor(value, distance);
            value = reduction == REDUCE_SUM ? value + other : fmax(value, other);
        }
    return value;
}
