/* An f16 scale, then nibbles that number the levels. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const int side = unit & 1;
    const float scale = load_scale(block);
    return (piece){pick_by_nibbles(IQ4_LEVELS, load_8_bytes(block + 2 + 8 * side), index), scale};
}
