/* An f16 scale, then the bit pairs in order. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const uint2 words = load_8_bytes(block + 2 + 8 * (unit & 1));
    const uint bits = (index < 2 ? words.x : words.y) >> 16 * (index & 1);
    /* The product copies a byte's high nibble to the third byte. */
    const uint2 nibbles = ((uint2)(bits, bits >> 8) & 0xff) * 0x1001;
    const float scale = load_scale(block);
    return (piece){(nibbles | nibbles << 6) & 0x03030303, scale};
}
