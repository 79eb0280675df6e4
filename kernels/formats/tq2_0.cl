/* 64 bytes of bit pairs, then an f16 scale. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const float scale = load_scale(block + 64);
    return (piece){load_8_bytes(block + 8 * (unit & 7)) >> 2 * index & 0x03030303, scale};
}
