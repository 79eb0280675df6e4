/* The gradient by filters that are few in a group. A work-item sums TAPS neighbouring taps of WIDTH
 * adjacent filters over a split of the pixels, into f32. IN_TYPE, GRADIENT_TYPE. The layout's
 * operands WINDOW_ROW and WINDOW_COLUMN give the first tap's place in the first window. */

KERNEL filter_gradient(kernel_layout layout, filter_gradient_params p, output sums, input x,
                       input gradient)
{
    __local float exchange[GROUP];
    const int lane = get_local_id(0) % p.lanes, per_group = GROUP / p.lanes;
    long split = group_index();
    const long index = take(&split, (p.outputs + per_group - 1) / per_group) * per_group +
                       get_local_id(0) / p.lanes;
    const long end = index < p.outputs ? min(p.rows, (split + 1) * p.split_rows) : 0;
    const offsets at = locate(&layout, min(index, p.outputs - 1));

    float ZEROED(totals, TAPS * WIDTH);
    FOR_ROLLED (long line = split * p.split_rows; line < end; line++) {
        long image = line;
        const long h = take(&image, p.windows[0]), row = at.of[WINDOW_ROW] + h * p.stride[0];
        const input seen = x + at.of[1] + image * layout.step[1][2] + row * layout.step[1][1];
        const input factors =
            gradient + at.of[2] + image * layout.step[2][2] + h * layout.step[2][1];
        /* A row's own sums bound the rounding error. */
        float ZEROED(of_row, TAPS * WIDTH);
        FOR_ROLLED (int w = lane; w < p.windows[1]; w += p.lanes) {
            uint8 bits[TAPS];
            FOR_UNROLLED (int s = 0; s < TAPS; s++) {
                const long column = at.of[WINDOW_COLUMN] + w * p.stride[1] + s * p.tap_distance;
                bits[s] = (ulong)row < p.size[0] && (ulong)column < p.size[1]
                              ? load_bits(WIDTH, IN_TYPE, seen + column * layout.step[1][0])
                              : 0;
            }
            float factor[WIDTH], values[TAPS][WIDTH];
            load_vector(factor, WIDTH, GRADIENT_TYPE, factors + w * layout.step[2][0]);
            FOR_UNROLLED (int s = 0; s < TAPS; s++)
                unpack_vector(values[s], WIDTH, IN_TYPE, bits[s]);
            FOR_UNROLLED (int i = 0; i < TAPS * WIDTH; i++)
                of_row[i] += values[i / WIDTH][i % WIDTH] * factor[i % WIDTH];
        }
        FOR_UNROLLED (int i = 0; i < TAPS * WIDTH; i++)
            totals[i] += of_row[i];
    }
    FOR_UNROLLED (int s = 0; s < TAPS; s++) {
        /* Vectors have one lane. */
        if (WIDTH == 1)
            totals[s] = reduce_lanes(REDUCE_SUM, totals[s], p.lanes, exchange);
        if (lane == 0 && index < p.outputs)
            store_vector(totals + s * WIDTH, WIDTH, TYPE_F32,
                         sums + at.of[0] + split * p.split_stride + s * layout.step[0][0]);
    }
}
