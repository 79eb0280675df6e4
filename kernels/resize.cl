/* Each work-item takes the weighted mean around one output's place. OUT_TYPE, IN_TYPE, FILTER. */

/* A place along one axis, and the elements that the filter reaches from there. */
typedef struct {
    int whole, first, last;
    float fraction, narrowing;
} reach;

INLINE reach reach_of(const resize_params *p, int axis, long position)
{
    const long place = p->start[axis] + position * p->step[axis];
    const int whole = (place + (FILTER == FILTER_NEAREST ? 1L << 31 : 0)) >> 32;
    const int radius = ceil((FILTER == FILTER_LINEAR ? 1 : 2) * p->widening[axis]);
    reach found = {whole, whole + 1 - radius, whole + radius, (uint)place * 0x1p-32f,
                   1 / p->widening[axis]};
    if (FILTER == FILTER_NEAREST) {
        found.first = found.last = whole;
    } else if (p->skips_outside) {
        found.first = max(found.first, 0);
        found.last = min(found.last, p->source_size[axis] - 1);
    }
    return found;
}

INLINE float weight_of(const resize_params *p, reach around, int element)
{
    const float d = fabs((element - around.whole) - around.fraction) * around.narrowing;
    if (FILTER == FILTER_NEAREST)
        return 1;
    if (FILTER == FILTER_LINEAR)
        return fmax(1 - d, 0);
    return d < 1   ? (d - 1) * (((p->cubic_slope + 2) * d - 1) * d - 1)
           : d < 2 ? p->cubic_slope * (d - 1) * (d - 2) * (d - 2)
                   : 0;
}

KERNEL resize(kernel_layout layout, resize_params p, output out, input x)
{
    long image = global_index();
    if (image >= p.items)
        return;
    const long column = take(&image, p.size[1]), row = take(&image, p.size[0]);
    const offsets at = locate(&layout, image);
    const reach down = reach_of(&p, 0, row), across = reach_of(&p, 1, column);
    float sum = 0, total_weight = 0;
    FOR_ROLLED (int h = down.first; h <= down.last; h++) {
        const float row_weight = weight_of(&p, down, h);
        const input line = x + at.of[1] + clamp(h, 0, p.source_size[0] - 1) * layout.step[1][1];
        float row_sum = 0, row_total = 0;
        FOR_ROLLED (int w = across.first; w <= across.last; w++) {
            const float weight = weight_of(&p, across, w);
            const float value =
                load(IN_TYPE, line + clamp(w, 0, p.source_size[1] - 1) * layout.step[1][0]);
            /* An infinity with no weight must not make a NaN. */
            row_sum += weight != 0 ? weight * value : 0;
            row_total += weight;
        }
        sum += row_weight != 0 ? row_weight * row_sum : 0;
        total_weight += row_weight * row_total;
    }
    store(FILTER == FILTER_NEAREST ? sum : sum / total_weight, OUT_TYPE,
          out + at.of[0] + row * layout.step[0][1] + column * layout.step[0][0]);
}
