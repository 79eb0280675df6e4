/* An f16 scale, then a bit for each weight: -1 or 1. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const uint bits = load_4_bytes(block + 2 + 4 * (unit & 3)) >> 8 * index;
    const float scale = load_scale(block);
    return (piece){spread_bits(bits) * 2 + CODES(-1, -1, -1, -1), scale};
}
