/* Merges the parts that `reduce` has left of each variance. They are a row, and their means count
 * from the first element of `x`. OUT_TYPE, IN_TYPE, VARIANCE_TYPE. */

#define PARTS 3
#define PART_AT(i) ((const __global float *)(parts + row.at.of[PARTS] + i * layout.step[PARTS][0]))

KERNEL moments(kernel_layout layout, row_params p, output means, input x, output variances,
               input parts)
{
    __local float exchange[GROUP];
    const row_cursor row = open_row(&layout, &p);
    /* A part has a count, a mean and a sum of squares. The scalar counts all terms. */
    float sum = 0;
    FOR_ROLLED (row_index i = row.first; i < row.end; i += row.stride)
        sum += PART_AT(i)[0] / p.scalar * PART_AT(i)[1];
    const float centre = reduce_lanes(REDUCE_SUM, sum, p.lanes, exchange);
    sum = 0;
    FOR_ROLLED (row_index i = row.first; i < row.end; i += row.stride) {
        const float gap = PART_AT(i)[1] - centre;
        sum += PART_AT(i)[2] + PART_AT(i)[0] * gap * gap;
    }
    sum = reduce_lanes(REDUCE_SUM, sum, p.lanes, exchange);
    if (row.first > 0 || row.end == 0)
        return;
    store(load(IN_TYPE, x + row.at.of[1]) + centre, OUT_TYPE, means + row.at.of[0]);
    store(sum / p.scalar, VARIANCE_TYPE, variances + row.at.of[2]);
}
