/* An f16 scale, the f16 weight of code 0, a word of fifth bits, then the nibbles. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const float scale = load_scale(block), least = load_scale(block + 2);
    return (piece){load_five_bits(block + 4, unit, index), scale, -least};
}
