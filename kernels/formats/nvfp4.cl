/* An e4m3 scale for each 16 weights, then 8 bytes of nibbles for each. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const int group = 2 * (unit & 1) + (index >> 1);
    /* As in ggml, the sign is ignored and the positive NaN is 0. Moved into an f16, the bits stand
     * for 2^-8 of their value. */
    const uint bits = block[group];
    const float scale = bits == 0x7f ? 0 : 128 * half_to_float((bits & 0x7f) << 7);
    return (piece){pick_by_nibbles(FP4_LEVELS, load_8_bytes(block + 4 + 8 * group), index & 1),
                   scale};
}
