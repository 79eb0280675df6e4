/* A group takes the sorted boxes of its row, one for each work-item at a time. Those that no box
 * kept so far overlaps then settle among themselves, best first. PLACE_TYPE, SCORE_TYPE, BOX_TYPE.
 */

/* Which boxes stay must not depend on the device. */
#pragma OPENCL FP_CONTRACT OFF

enum {
    PLACES,
    SCORES,
    BOXES,
    ORDER
};

/* The low corner, and then the high one. */
INLINE float4 corners_of(const kernel_layout *layout, input boxes, long place, bool has_centre)
{
    const input box = boxes + place * layout->step[BOXES][1];
    const long step = layout->step[BOXES][0];
    const float2 a = (float2)(load(BOX_TYPE, box), load(BOX_TYPE, box + step)),
                 b = (float2)(load(BOX_TYPE, box + 2 * step), load(BOX_TYPE, box + 3 * step));
    return has_centre ? (float4)(a - b * 0.5f, a + b * 0.5f)
                      : (float4)(select(b, a, a < b), select(a, b, a < b));
}

INLINE float area_of(float4 box)
{
    return (box.z - box.x) * (box.w - box.y);
}

INLINE bool overlap(float4 a, float4 b, float most)
{
    const float2 sides = fmin(a.hi, b.hi) - fmax(a.lo, b.lo);
    const float shared = sides.x * sides.y;
    return sides.x > 0 && sides.y > 0 && shared / (area_of(a) + area_of(b) - shared) > most;
}

/* The first work-item for which it holds, or GROUP. The whole group calls this. */
INLINE int first_with(bool holds, __local int *first)
{
    if (get_local_id(0) == 0)
        *first = GROUP;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (holds)
        atomic_min(first, (int)get_local_id(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    const int found = *first;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    return found;
}

INLINE void list(output places, long offset, int place)
{
    uint FOUR_OF(words, place, place >> 31, 0, 0);
    store_words(words, size_of(PLACE_TYPE), places + offset);
}

/* The first launch has ended the list with -1. */
INLINE long kept_earlier(const suppress_params *p, input places, long step)
{
    long kept = 0;
    FOR_ROLLED (long stride = p->first ? 1L << 31 : 0; stride; stride /= 2)
        if (kept + stride <= p->room &&
            load_index(PLACE_TYPE, places + (kept + stride - 1) * step) >= 0)
            kept += stride;
    return kept;
}

KERNEL suppress(kernel_layout layout, suppress_params p, output places, input scores, input boxes,
                input order)
{
    __local int winner_of_group;
    const int id = get_local_id(0);
    const offsets at = locate(&layout, group_index());
    const long place_step = layout.step[PLACES][0];
    const __global int *sorted = (const __global int *)(order + at.of[ORDER]);
    places += at.of[PLACES];
    scores += at.of[SCORES];
    boxes += at.of[BOXES];

    /* Each turn keeps a box, or finds that the work-items have none left and moves on. */
    long kept = kept_earlier(&p, places, place_step), first = p.first;
    float4 own = 0;
    bool is_new = true, is_alive = false, has_more = true;
    FOR_ROLLED (; has_more && kept < p.room;) {
        if (is_new && first + id < p.end) {
            is_alive =
                !p.has_score_bound ||
                load(SCORE_TYPE, scores + (first + id) * size_of(SCORE_TYPE)) > p.score_bound;
            own = corners_of(&layout, boxes, sorted[first + id], p.has_centres);
            FOR_ROLLED (long slot = 0; is_alive && slot < kept; slot++) {
                const long place = load_index(PLACE_TYPE, places + slot * place_step);
                is_alive =
                    !overlap(own, corners_of(&layout, boxes, place, p.has_centres), p.most_overlap);
            }
        }
        const int winner = first_with(is_alive, &winner_of_group);
        is_new = winner == GROUP;
        if (is_new) {
            first += GROUP;
            has_more = first < p.end &&
                       !(p.has_score_bound &&
                         load(SCORE_TYPE, scores + first * size_of(SCORE_TYPE)) <= p.score_bound);
        } else {
            const int place = sorted[first + winner];
            if (id == winner)
                list(places, kept * place_step, place);
            kept++;
            is_alive =
                is_alive && id != winner &&
                !overlap(own, corners_of(&layout, boxes, place, p.has_centres), p.most_overlap);
        }
    }
    FOR_ROLLED (long slot = kept + id; p.first == 0 && slot < p.room; slot += GROUP)
        list(places, slot * place_step, -1);
}
