/* Sorts runs of at most ROOM elements. An element's slot is the number of better ones, which takes
 * no exchanges, so several groups can share a run. */

KERNEL sort_runs(kernel_layout layout, sort_params p, output values, input x, output places,
                 output scratch)
{
    __local ulong2 pairs[ROOM / 2];
    __local ulong *standings = (__local ulong *)pairs;
    long row = group_index();
    const uint first_own = take(&row, (p.run_length - 1) / p.share + 1) * p.share;
    const uint run = take(&row, p.runs), start = run * p.run_length;
    const uint count = min(p.run_length, p.length - start);
    const offsets at = locate(&layout, row);
    for (uint i = get_local_id(0); i < count + count % 2; i += GROUP)
        standings[i] = i < count ? standing_of(bits_at(&layout, x + at.of[X], start + i), start + i,
                                               p.wants_smallest)
                                 : ULONG_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);

    __global ulong *sorted =
        (__global ulong *)(scratch + p.to_offset) + (row * p.runs + run) * p.pitch;
    for (uint i = first_own + get_local_id(0); i < min(first_own + p.share, count); i += GROUP) {
        const ulong own = standings[i];
        uint slot = 0;
        for (uint pair = 0; pair < (count + 1) / 2; pair++) {
            const ulong2 others = pairs[pair];
            slot += (others.x < own) + (others.y < own);
        }
        if (slot < p.k && IS_LAST)
            store_result(&layout, &at, values, x, places, slot, own);
        else if (slot < p.k)
            sorted[slot] = own;
    }
}
