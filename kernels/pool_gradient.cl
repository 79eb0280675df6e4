/* Each element of the image sums its shares of the windows over it. OUT_TYPE, IN_TYPE; PLACE_TYPE
 * for maxima; POOLING; DILATED. */

INLINE span windows_around(const pooling_params *p, int axis, int position)
{
    const int place = position + p->padding[axis], reach = p->dilation[axis] * (p->taps[axis] - 1);
    const span around = {place > reach ? (uint)(place - reach - 1) / p->stride[axis] + 1 : 0,
                         min((int)((uint)place / p->stride[axis]) + 1, p->windows[axis])};
    return around;
}

/* Whether a window around the position has a tap on it. */
INLINE bool lies_on(const pooling_params *p, int axis, int window, int position)
{
    return !DILATED || (position - corner_of(p, axis, window)) % p->dilation[axis] == 0;
}

/* How many taps of that window a mean counts, or 0 if none lies on the position. */
INLINE float counted(const pooling_params *p, int axis, int window, int position)
{
    const int corner = corner_of(p, axis, window);
    if (!lies_on(p, axis, window, position))
        return 0;
    const span inside = taps_inside(p, axis, corner);
    return POOLING == POOL_MEAN ? inside.end - inside.first
                                : taps_before(p, axis, corner, p->padded_end[axis]);
}

KERNEL pool_gradient(kernel_layout layout, pooling_params p, output out, input gradient,
                     input places)
{
    if (global_index() >= p.vectors)
        return;
    const offsets at = locate(&layout, global_index());
    const int row = at.of[WINDOW_ROW], column = at.of[WINDOW_COLUMN];
    const span down = windows_around(&p, 0, row), across = windows_around(&p, 1, column);
    float ZEROED(sums, WIDTH);
    FOR_ROLLED (int h = down.first; h < down.end; h++)
        FOR_ROLLED (int w = across.first; w < across.end; w++) {
            const float count = PLACE_TYPE ? lies_on(&p, 0, h, row) && lies_on(&p, 1, w, column)
                                           : counted(&p, 0, h, row) * counted(&p, 1, w, column);
            if (count == 0)
                continue;
            float values[WIDTH];
            load_vector(values, WIDTH, IN_TYPE,
                        gradient + at.of[1] + h * layout.step[1][1] + w * layout.step[1][0]);
#if PLACE_TYPE
            ulong chosen[WIDTH];
            load_carried(chosen, WIDTH, PLACE_TYPE,
                         places + at.of[2] + h * layout.step[2][1] + w * layout.step[2][0]);
            FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                sums[e] += widen(PLACE_TYPE, chosen[e]) == row * p.size[1] + column ? values[e] : 0;
#else
            FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                sums[e] += values[e] / count;
#endif
        }
    store_vector(sums, WIDTH, OUT_TYPE, out + at.of[0]);
}
