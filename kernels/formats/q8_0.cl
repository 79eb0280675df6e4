/* An f16 scale, then signed bytes, which become codes by a flip of their top bits. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const int side = unit & 1;
    const float scale = load_scale(block);
    return (piece){load_8_bytes(block + 2 + 8 * side + 16 * index) ^ 0x80808080, scale};
}
