/* The maxima of windows, and their places. OUT_TYPE, IN_TYPE, PLACE_TYPE. */

KERNEL pool_places(kernel_layout layout, pooling_params p, output out, input x, output places)
{
    if (global_index() >= p.vectors)
        return;
    const offsets at = locate(&layout, global_index());
    const int top = corner_of(&p, 0, at.of[WINDOW_ROW]),
              left = corner_of(&p, 1, at.of[WINDOW_COLUMN]);
    const span down = taps_inside(&p, 0, top), across = taps_inside(&p, 1, left);
    float best[WIDTH];
    int found[WIDTH];
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        best[e] = -INFINITY, found[e] = -1;
    FOR_ROLLED (int r = down.first; r < down.end; r++)
        FOR_PARTLY (int s = across.first; s < across.end; s++) {
            const int row = top + r * p.dilation[0], column = left + s * p.dilation[1];
            float values[WIDTH];
            load_vector(values, WIDTH, IN_TYPE,
                        x + at.of[1] + row * layout.step[1][1] + column * layout.step[1][0]);
            FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                if (found[e] < 0 || values[e] > best[e] || isnan(values[e]))
                    best[e] = values[e], found[e] = row * p.size[1] + column;
        }
    ulong carried[WIDTH];
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        carried[e] = (long)found[e];
    store_vector(best, WIDTH, OUT_TYPE, out + at.of[0]);
    store_carried(carried, WIDTH, TYPE_I64, PLACE_TYPE, places + at.of[2]);
}
