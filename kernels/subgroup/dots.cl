/* One row of x against up to MOST_COLUMNS rows of quantised weights. Each of a group's teams of
 * LANES has all units of x, and has ROWS rows of weights on their way at a time. Turning a unit of
 * x into digits costs as much as several rows, so all groups together only just fill the device. */

#define TEAMS (GROUP / LANES)
#define WARPS (LANES / LANE_COUNT)
#define MATRICES (GATED + 1)
#define BLOCK (ROWS / MATRICES)

typedef float column_parts[MATRICES][WARPS];

/* Where each matrix has a group's first row. Rows past the edge repeat the last. */
typedef struct UNPADDED {
    input weights, up;
    long pitch;
    uint count;
} weight_rows;

/* Sets or raises the parts by the products of one unit for each lane, where that `counts`. */
INLINE void add_columns(__local column_parts *parts, bool is_first, const unit_of_a *x,
                        const weight_rows *rows, uint unit, float share, bool counts)
{
    const uint id = get_local_id(0), lane = id % LANES;
    FOR_ROLLED (uint column = id / LANES * BLOCK; column < rows->count; column += TEAMS * BLOCK) {
        float sums[ROWS];
        FOR_UNROLLED (place_index r = 0; r < ROWS; r++) {
            const input start = (r % MATRICES ? rows->up : rows->weights) +
                                min(column + (int)r / MATRICES, rows->count - 1) * rows->pitch;
            const float sum = share * add_unit(0, x, start, unit);
            sums[r] = counts ? sum : 0;
        }
        const float sum = reduce_each_in_warp(REDUCE_SUM, sums, ROWS);
        __local float *part =
            &parts[column][0][lane / LANE_COUNT] + lane % LANE_COUNT / (LANE_COUNT / ROWS) * WARPS;
        if (lane % (LANE_COUNT / ROWS) == 0)
            *part = is_first ? sum : *part + sum;
    }
}

/* With the weights, and with `up`. */
INLINE float2 column_totals(__local column_parts *parts, uint column)
{
    float ZEROED(totals, 2);
    FOR_UNROLLED (int i = 0; i < MATRICES * WARPS; i++)
        totals[i / WARPS] += parts[column][i / WARPS][i % WARPS];
    return (float2)(totals[0], totals[1]);
}
