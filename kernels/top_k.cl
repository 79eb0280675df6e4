/* A group finds the last of the k best elements of its row, a byte of its standing at a time. It
 * then lists the places of those k in `places`, sorts them there, and copies their values. */

enum {
    VALUES,
    X,
    PLACES
};
#define BINS 256

/* Lower is better, and of equal ranks the earlier place. */
typedef struct {
    ulong rank;
    uint place;
} standing;

typedef struct {
    input x;
    output places;
    long x_step, places_step;
    int type, place_type;
    uint last_place;
    bool wants_smallest;
} top_row;

INLINE ulong bits_at(const top_row *row, uint place)
{
    const uint8 bits = load_bits(1, row->type, row->x + place * row->x_step);
    return (ulong)bits.s1 << 32 | bits.s0;
}

/* The rank is in the high bytes. */
INLINE standing standing_of(const top_row *row, uint place)
{
    const ulong key = key_of(row->type, bits_at(row, place));
    const standing found = {(row->wants_smallest ? key : ~key) << (64 - 8 * size_of(row->type)),
                            place};
    return found;
}

INLINE bool is_better(standing a, standing b)
{
    return a.rank < b.rank || (a.rank == b.rank && a.place < b.place);
}

INLINE uint listed(const top_row *row, long slot)
{
    return min((uint)load_index(row->place_type, row->places + slot * row->places_step),
               row->last_place);
}

INLINE void list(const top_row *row, long slot, uint place)
{
    uint FOUR_OF(words, place, 0, 0, 0);
    store_words(words, size_of(row->place_type), row->places + slot * row->places_step);
}

/* A standing that exactly k elements reach. */
INLINE standing find_bound(const top_row *row, uint k, __local uint *counts)
{
    const int rank_bytes = size_of(row->type);
    standing bound = {0, 0}, known = {0, 0};
    for (int byte = 0; k && byte < rank_bytes + 4; byte++) {
        const bool in_rank = byte < rank_bytes;
        const int shift = in_rank ? 56 - 8 * byte : 24 - 8 * (byte - rank_bytes);
        for (int bin = get_local_id(0); bin < BINS; bin += GROUP)
            counts[bin] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint place = get_local_id(0); place <= row->last_place; place += GROUP) {
            const ulong rank = standing_of(row, place).rank;
            if ((rank & known.rank) == bound.rank && (place & known.place) == bound.place)
                atomic_inc(counts + ((in_rank ? rank : place) >> shift) % BINS);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        ulong bin = 0;
        for (; bin < BINS - 1 && counts[bin] < k; bin++)
            k -= counts[bin];
        k = counts[bin] == k ? 0 : k;
        barrier(CLK_LOCAL_MEM_FENCE);
        bound.rank |= in_rank ? bin << shift : 0;
        bound.place |= in_rank ? 0 : bin << shift;
        known.rank |= in_rank ? (BINS - 1UL) << shift : 0;
        known.place |= in_rank ? 0 : (BINS - 1U) << shift;
    }
    bound.rank |= known.place ? 0 : ~known.rank;
    bound.place |= ~known.place;
    return bound;
}

/* A bitonic network in which every exchange goes the same way, so that k may be any number. */
INLINE void sort_listed(const top_row *row, long k)
{
    for (long span = 1; span < k; span *= 2)
        for (long distance = span; distance; distance /= 2) {
            for (long slot = get_local_id(0); slot < k; slot += GROUP) {
                const long other = slot ^ (distance == span ? 2 * span - 1 : distance);
                if (other < slot || other >= k)
                    continue;
                const uint first = listed(row, slot), second = listed(row, other);
                if (is_better(standing_of(row, second), standing_of(row, first))) {
                    list(row, slot, second);
                    list(row, other, first);
                }
            }
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
}

KERNEL top_k(kernel_layout layout, plain_params p, output values, input x, output places)
{
    __local uint counts[BINS], taken;
    const int types[] = {TYPES};
    const offsets at = locate(&layout, group_index());
    const top_row row = {
        x + at.of[X], places + at.of[PLACES], layout.step[X][0],  layout.step[PLACES][0],
        types[X],     types[PLACES],          p.length[X][0] - 1, p.words[0]};
    const uint k = p.length[VALUES][0];
    if (get_local_id(0) == 0)
        taken = 0;
    const standing bound = find_bound(&row, k, counts);
    for (uint place = get_local_id(0); place <= row.last_place; place += GROUP)
        if (!is_better(bound, standing_of(&row, place)))
            list(&row, min(atomic_inc(&taken), k - 1), place);
    barrier(CLK_GLOBAL_MEM_FENCE);
    sort_listed(&row, k);
    for (uint slot = get_local_id(0); slot < k; slot += GROUP) {
        const ulong bits = bits_at(&row, listed(&row, slot));
        uint FOUR_OF(words, bits, bits >> 32, 0, 0);
        store_words(words, size_of(row.type),
                    values + at.of[VALUES] + slot * layout.step[VALUES][0]);
    }
}
