/* Picks a row's experts and their shares. A group takes a row of COUNT scores, and ranks each key
 * by counting those that come before it. TYPES: of the operands. TAKES_LOGITS, SHARING: as in
 * clatch_route_params. */

enum {
    SHARES,
    SCORES,
    CHOICES,
    KEYS
};
enum {
    SHARE_SCORES,
    SHARE_SOFTMAX,
    SHARE_OF_TOTAL
};

#define ELEMENT(place, from, index) ((from) + at.of[place] + (index)*layout.step[place][0])
#define OWN ((COUNT + GROUP - 1) / GROUP)
#define FOR_OWN(i, place) \
    FOR_UNROLLED (uint i = 0, place = get_local_id(0); i < OWN; i++, place += GROUP)

INLINE int type_of(int place)
{
    const int types[] = {TYPES};
    return types[place];
}

/* Ordered like the values, with both zeros equal and every NaN on top. */
INLINE uint key_of(float value)
{
    const uint size = as_uint(value) & 0x7fffffff;
    return isnan(value) ? UINT_MAX : as_int(value) < 0 ? 0x80000000 - size : 0x80000000 + size;
}

INLINE float weight_of(float value, float peak)
{
    return value == -INFINITY ? 0 : exp(value - peak);
}

KERNEL route(kernel_layout layout, route_params p, output shares, input restrict scores,
             output choices, input restrict given_keys)
{
    __local float exchange[GROUP], chosen[COUNT];
    __local uint4 keys[(OWN * GROUP + 3) / 4];
    const offsets at = locate(&layout, group_index());
    float own[OWN], peak = -INFINITY, total = 0;
    FOR_OWN (i, place) {
        own[i] = place < COUNT ? load(type_of(SCORES), ELEMENT(SCORES, scores, place)) : -INFINITY;
        peak = fmax(peak, own[i]);
    }
    if (TAKES_LOGITS) {
        peak = reduce_lanes(REDUCE_MAX, peak, GROUP, exchange);
        FOR_OWN (i, place)
            total += own[i] = weight_of(own[i], peak);
        total = reduce_lanes(REDUCE_SUM, total, GROUP, exchange);
        FOR_OWN (i, place)
            own[i] = total == 0 ? 0 : own[i] / total;
    }
    FOR_OWN (i, place)
        if (place < COUNT)
            ((__local uint *)keys)[place] = key_of(
                type_of(KEYS) ? load(type_of(KEYS), ELEMENT(KEYS, given_keys, place)) : own[i]);
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_OWN (i, place)
        if (place < COUNT) {
            const uint key = ((__local uint *)keys)[place];
            uint rank = 0;
            FOR_PARTLY (uint other = 0; other < COUNT; other += 4) {
                const uint4 loaded = keys[other / 4];
                uint FOUR_OF(four, loaded.x, loaded.y, loaded.z, loaded.w);
                /* Oclgrind miscounts the results of a vector's comparison. */
                FOR_UNROLLED (uint e = 0; e < 4; e++)
                    rank += (other + e < COUNT) &
                            ((four[e] > key) | ((four[e] == key) & (other + e < place)));
            }
            if (rank < p.slots) {
                chosen[rank] = own[i];
                uint EIGHT_OF(words, place, 0, 0, 0, 0, 0, 0, 0);
                store_words(words, size_of(type_of(CHOICES)), ELEMENT(CHOICES, choices, rank));
            }
        }
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_ROLLED (uint slot = get_local_id(0); slot < p.slots; slot += GROUP) {
        peak = -INFINITY;
        total = 0;
        for (uint other = 0; SHARING == SHARE_SOFTMAX && other < p.slots; other++)
            peak = fmax(peak, chosen[other]);
        for (uint other = 0; SHARING != SHARE_SCORES && other < p.slots; other++)
            total += SHARING == SHARE_SOFTMAX ? weight_of(chosen[other], peak) : chosen[other];
        float share = chosen[slot];
        if (SHARING == SHARE_SOFTMAX)
            share = total == 0 ? 0 : weight_of(share, peak) / total;
        if (SHARING == SHARE_OF_TOTAL)
            share /= total < p.least_total ? p.least_total : total;
        store(p.scale * share, type_of(SHARES), ELEMENT(SHARES, shares, slot));
    }
}
