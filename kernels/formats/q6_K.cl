/* 128 bytes of nibbles, 64 of top bit pairs, a signed factor for each 16 weights, an f16 scale. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const int side = unit >> 2 & 1, column = (unit & 3) * 8;
    const block_bytes block = block_of(row, unit);
    const uint2 low = load_8_bytes(block + 64 * side + column + 32 * (index & 1));
    const uint2 high = load_8_bytes(block + 128 + 32 * side + column);
    const float scale =
        load_scale(block + 208) * as_char(block[192 + 8 * side + column / 16 + 2 * index]);
    const uint2 tops = index < 2 ? high << (4 - 2 * index) : high >> (2 * index - 4);
    return (piece){(low >> 4 * (index >> 1) & 0x0f0f0f0f) | (tops & 0x30303030), scale};
}
