/* Work-item n finds where the running count of true elements passes n.
 * COUNT_TYPE, SUM_TYPE, PLACE_TYPE. */

enum {
    COUNT,
    SUMS,
    PLACES
};

INLINE void store_index(long index, int type, output to)
{
    uint FOUR_OF(words, index, index >> 32, 0, 0);
    store_words(words, size_of(type), to);
}

KERNEL nonzero(kernel_layout layout, nonzero_params p, output count, input sums, output places)
{
    long row = global_index();
    if (row >= p.items)
        return;
    const long slot = take(&row, p.length), step = layout.step[SUMS][0];
    const offsets at = locate(&layout, row);
    sums += at.of[SUMS];
    const long total = load_index(SUM_TYPE, sums + (p.length - 1) * step);
    if (slot == 0)
        store_index(total, COUNT_TYPE, count + at.of[COUNT]);
    store_index(slot < total ? count_below(SUM_TYPE, sums, step, p.length, slot + 1) : -1,
                PLACE_TYPE, places + at.of[PLACES] + slot * layout.step[PLACES][0]);
}
