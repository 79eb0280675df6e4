/* Merges MERGE_WAYS sorted runs into one. A work-item takes one standing, and searches each of the
 * runs for the number of better ones. */

INLINE uint kept_by(const sort_params *p, uint run)
{
    return run < p->runs ? min(p->pitch, p->length - run * p->run_length) : 0;
}

KERNEL merge_runs(kernel_layout layout, sort_params p, output values, input x, output places,
                  output scratch)
{
    long row = global_index();
    if (row >= p.items)
        return;
    const uint own_slot = take(&row, p.pitch), run = take(&row, p.runs);
    if (own_slot >= kept_by(&p, run))
        return;
    const uint first_run = run - run % MERGE_WAYS;
    const __global ulong *runs =
        (const __global ulong *)(scratch + p.from_offset) + (row * p.runs + first_run) * p.pitch;
    const ulong own = runs[(long)(run - first_run) * p.pitch + own_slot];

    /* The searches go in step, so that their loads are in flight together. */
    uint ZEROED(better, MERGE_WAYS), slot = 0;
    FOR_ROLLED (uint stride = 1U << (31 - clz(p.pitch)); stride; stride /= 2)
        FOR_UNROLLED (int way = 0; way < MERGE_WAYS; way++) {
            const bool is_there = better[way] + stride <= kept_by(&p, first_run + way);
            const ulong other = runs[is_there ? (long)way * p.pitch + better[way] + stride - 1 : 0];
            better[way] += is_there && other < own ? stride : 0;
        }
    FOR_UNROLLED (int way = 0; way < MERGE_WAYS; way++)
        slot += better[way];
    if (slot >= p.k)
        return;
#if IS_LAST
    const offsets at = locate(&layout, row);
    store_result(&layout, &at, values, x, places, slot, own);
#else
    __global ulong *merged = (__global ulong *)(scratch + p.to_offset);
    merged[(row * p.merged_runs + run / MERGE_WAYS) * p.merged_pitch + slot] = own;
#endif
}
