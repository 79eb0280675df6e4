/* Each work-item sums the elements of the windows that cover one output. OUT_TYPE, IN_TYPE. */

/* The windows that may cover an output along one axis, and its place in the padded image. */
typedef struct {
    int first, last, place;
} cover;

INLINE cover cover_of(const fold_params *p, int axis, long position)
{
    const long place = position + p->padding[axis];
    const int reach = p->dilation[axis] * (p->taps[axis] - 1);
    const cover none = {0, -1, 0};
    if (place < 0 || place > (long)(p->windows[axis] - 1) * p->stride[axis] + reach)
        return none;
    const cover found = {place > reach ? ((int)place - reach - 1) / p->stride[axis] + 1 : 0,
                         min((int)place / p->stride[axis], p->windows[axis] - 1), place};
    return found;
}

/* The tap of that window which lies on the output, or -1. */
INLINE int tap_of(const fold_params *p, int axis, cover along, int window)
{
    const int distance = along.place - window * p->stride[axis];
    return distance % p->dilation[axis] ? -1 : distance / p->dilation[axis];
}

KERNEL fold(kernel_layout layout, fold_params p, output out, input windows)
{
    long image = global_index();
    if (image >= p.items)
        return;
    const long column = take(&image, p.size[1]), row = take(&image, p.size[0]);
    const offsets at = locate(&layout, image);
    const cover down = cover_of(&p, 0, row), across = cover_of(&p, 1, column);
    float sum = 0;
    FOR_ROLLED (int h = down.first; h <= down.last; h++) {
        const int r = tap_of(&p, 0, down, h);
        const long line = at.of[1] + h * p.window_row_step + r * layout.step[1][1];
        FOR_ROLLED (int w = across.first; r >= 0 && w <= across.last; w++) {
            const int s = tap_of(&p, 1, across, w);
            if (s >= 0)
                sum +=
                    load(IN_TYPE, windows + line + w * layout.step[1][2] + s * layout.step[1][0]);
        }
    }
    store(sum, OUT_TYPE, out + at.of[0] + row * layout.step[0][1] + column * layout.step[0][0]);
}
