/* An f16 scale, a word of fifth bits, then the nibbles. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const float scale = load_scale(block);
    return (piece){load_five_bits(block + 2, unit, index), scale};
}
