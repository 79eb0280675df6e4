/* 32 bytes of top bits, 64 of bit pairs, the nibbles and then the top bit pairs of a factor for
 * each 16 weights, an f16 unit. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const int side = unit >> 2 & 1, column = (unit & 3) * 8;
    const block_bytes block = block_of(row, unit);
    const uint2 low = load_8_bytes(block + 32 + 8 * (unit & 7));
    const uint2 high = load_8_bytes(block + column) >> 4 * side;
    const uint2 tops = index < 2 ? high << (2 - index) : high >> (index - 2);
    /* The factors of two pieces at once, in bytes 0 and 2. */
    const uint shift = 4 * side + column / 16 * 8;
    const uint2 nibbles = load_8_bytes(block + 96) >> shift;
    const uint pairs = load_4_bytes(block + 104) >> shift << (index < 2 ? 4 : 2);
    const uint factors = ((index < 2 ? nibbles.x : nibbles.y) & 0x000f000f) | (pairs & 0x00300030);
    const float block_unit = load_scale(block + 108);
    return (piece){(low >> 2 * index & 0x03030303) | (tops & 0x04040404),
                   block_unit * ((float)(factors >> 16 * (index & 1) & 0xffff) - 32)};
}
