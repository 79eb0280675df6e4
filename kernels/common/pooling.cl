/* What the two kernels that train a pooling share. A work-item takes WIDTH adjacent channels. The
 * layout's operands WINDOW_ROW and WINDOW_COLUMN count the rows and columns of the output. */

typedef struct {
    int first, end;
} span;

/* How many of a window's taps, which start at `corner`, lie before `limit`. */
INLINE int taps_before(const pooling_params *p, int axis, int corner, int limit)
{
    const uint room = max((long)limit - corner, 0L), dilation = p->dilation[axis];
    return min(dilation == 1 ? room : (room + dilation - 1) / dilation, (uint)p->taps[axis]);
}

INLINE int corner_of(const pooling_params *p, int axis, int window)
{
    return window * p->stride[axis] - p->padding[axis];
}

INLINE span taps_inside(const pooling_params *p, int axis, int corner)
{
    const span inside = {taps_before(p, axis, corner, 0),
                         taps_before(p, axis, corner, p->size[axis])};
    return inside;
}
