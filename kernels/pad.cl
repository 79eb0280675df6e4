/* Padding, one element for each work-item. IN_TYPE, PADDING. */

INLINE long modulo(long value, long period)
{
    return (value % period + period) % period;
}

/* The element that a place outside the axis repeats. */
INLINE long place_inside(long place, long length)
{
    if (PADDING == PAD_EDGE || length == 1)
        return place < 0 ? 0 : length - 1;
    if (PADDING == PAD_WRAP)
        return modulo(place, length);
    const long phase = modulo(place, 2 * (length - 1));
    return min(phase, 2 * (length - 1) - phase);
}

KERNEL pad(kernel_layout layout, pad_params p, output out, input x)
{
    long rest = global_index(), to = layout.offset[0], from = layout.offset[1];
    if (rest >= p.items)
        return;
    bool is_constant = false;
    FOR_UNROLLED (int axis = 0; axis < BATCH_AXES; axis++) {
        const long position = axis < BATCH_AXES - 1 ? take(&rest, layout.batch[axis].length) : rest;
        long place = position - p.before[axis];
        if (place < 0 || place >= p.length[axis]) {
            is_constant = PADDING == PAD_CONSTANT;
            place = is_constant ? 0 : place_inside(place, p.length[axis]);
        }
        to += position * layout.batch[axis].stride[0];
        from += place * layout.batch[axis].stride[1];
    }
    const uint2 bits = is_constant ? (uint2)((uint)p.fill_bits, (uint)(p.fill_bits >> 32))
                                   : load_bits(1, IN_TYPE, x + from).s01;
    uint FOUR_OF(words, bits.x, bits.y, 0, 0);
    store_words(words, size_of(IN_TYPE), out + to);
}
