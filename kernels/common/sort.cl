/* For kernels that sort elements of up to 4 bytes. IN_TYPE, PLACE_TYPE; IS_LAST, if the launch
 * leaves one run, which is the result. */

enum {
    VALUES,
    X,
    PLACES
};

INLINE uint bits_at(const kernel_layout *layout, input x, uint place)
{
    return load_bits(1, IN_TYPE, x + place * layout->step[X][0]).s0;
}

/* A standing has an element's rank above its place, so that no two are equal. Lower is better. */
INLINE ulong standing_of(uint bits, uint place, bool wants_smallest)
{
    const uint key = key_of(IN_TYPE, bits);
    return upsample(wants_smallest ? key : ~key, place);
}

INLINE void store_result(const kernel_layout *layout, const offsets *at, output values, input x,
                         output places, uint slot, ulong standing)
{
    uint FOUR_OF(place, (uint)standing, 0, 0, 0);
    uint FOUR_OF(bits, bits_at(layout, x + at->of[X], place[0]), 0, 0, 0);
    store_words(bits, size_of(IN_TYPE), values + at->of[VALUES] + slot * layout->step[VALUES][0]);
    store_words(place, size_of(PLACE_TYPE),
                places + at->of[PLACES] + slot * layout->step[PLACES][0]);
}
