/* Pooling, and convolution with few filters in a group. A work-item makes WIDTH adjacent channels.
 * OUT_TYPE, IN_TYPE, FILTER_TYPE, BIAS_TYPE; POOLING, if there are no filters. The layout's
 * operands WINDOW_ROW and WINDOW_COLUMN give the place of the window's corner in the image. */

#define IS_MAX (!FILTER_TYPE && POOLING == POOL_MAX)
#define REDUCTION (IS_MAX ? REDUCE_MAX : REDUCE_SUM)

/* How many of a window's taps, which start at `corner`, lie before `limit`. */
INLINE int taps_before(const window_params *p, int axis, long corner, long limit)
{
    const uint room = clamp(limit - corner, 0L, (long)INT_MAX), dilation = p->dilation[axis];
    return min(dilation == 1 ? room : (room + dilation - 1) / dilation, (uint)p->taps[axis]);
}

INLINE void load_channels(float *values, int type, input from, long step)
{
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        values[e] = load(type, from + e * step);
}

KERNEL window(kernel_layout layout, window_params p, output out, input x, input filters, input bias)
{
    if (global_index() >= p.vectors)
        return;
    const offsets at = locate(&layout, global_index());
    const long top = at.of[WINDOW_ROW], left = at.of[WINDOW_COLUMN];
    const int2 first = {taps_before(&p, 0, top, 0), taps_before(&p, 1, left, 0)};
    const int2 end = {taps_before(&p, 0, top, p.size[0]), taps_before(&p, 1, left, p.size[1])};
    /* A filter meets the padding too, since 0 times its infinity is NaN. */
    const int2 from = FILTER_TYPE ? 0 : first,
               to = FILTER_TYPE ? (int2)(p.taps[0], p.taps[1]) : end;

    float totals[WIDTH];
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        totals[e] = identity_of(REDUCTION);
    FOR_ROLLED (long c = 0; c < p.channels; c++)
        FOR_ROLLED (int r = from.x; r < to.x; r++) {
            input row = x + at.of[1] + c * layout.step[1][2] + r * layout.step[1][1];
            input taps = filters + at.of[2] + c * layout.step[2][2] + r * layout.step[2][1];
            float sums[WIDTH];
            FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                sums[e] = identity_of(REDUCTION);
            FOR_ROLLED (int s = from.y; s < to.y; s++) {
                float ZEROED(values, WIDTH), weights[WIDTH];
                if (!FILTER_TYPE || (r >= first.x && r < end.x && s >= first.y && s < end.y))
                    load_vector(values, WIDTH, IN_TYPE, row + s * layout.step[1][0]);
                if (FILTER_TYPE)
                    load_channels(weights, FILTER_TYPE, taps + s * layout.step[2][0],
                                  layout.batch[0].stride[2] / WIDTH);
                FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                    sums[e] =
                        combine(REDUCTION, sums[e], values[e] * (FILTER_TYPE ? weights[e] : 1));
            }
            FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                totals[e] = combine(REDUCTION, totals[e], sums[e]);
        }

    const float count = POOLING == POOL_MEAN ? (float)(end.x - first.x) * (end.y - first.y)
                                             : (float)taps_before(&p, 0, top, p.padded_end[0]) *
                                                   taps_before(&p, 1, left, p.padded_end[1]);
    float ZEROED(biases, WIDTH);
    if (BIAS_TYPE)
        load_channels(biases, BIAS_TYPE, bias + at.of[3], layout.batch[0].stride[3] / WIDTH);
    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
        totals[e] = FILTER_TYPE ? activate(totals[e] + biases[e])
                    : IS_MAX    ? totals[e]
                                : totals[e] / count;
    store_vector(totals, WIDTH, OUT_TYPE, out + at.of[0]);
}
