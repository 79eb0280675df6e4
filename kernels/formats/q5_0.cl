/* An f16 scale, a word of fifth bits, then the nibbles. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    piece result = {.scale = load_scale(block)};
    result.codes = load_nibbles(block + 6, unit, index);
    const uint fifth = load_4_bytes(block + 2) >> 8 * (unit & 1) >> 16 * index;
    /* The product moves bit i of a nibble to bit 4 of byte i. */
    result.codes |= ((uint2)(fifth, fifth >> 4) & 15) * 0x02040810 & 0x10101010;
    return result;
}
