/* An f16 scale, then the nibbles. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const float scale = load_scale(block);
    return (piece){load_nibbles(block + 2, unit, index), scale};
}
