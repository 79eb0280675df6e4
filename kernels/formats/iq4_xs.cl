/* An f16 unit, the top bit pairs and then the nibbles of a factor for each 32 weights, then nibbles
 * that number the levels. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const uint part = unit & 7;
    const uint2 head = load_8_bytes(block);
    const int factor = (head.y >> 4 * part & 15) | (head.x >> (12 + 2 * part) & 0x30);
    const uint2 nibbles = load_8_bytes(block + 8 + 16 * part + 8 * (index & 1));
    return (piece){pick_by_nibbles(IQ4_LEVELS, nibbles, index >> 1),
                   unpack(TYPE_F16, head.x, 0) * (factor - 32)};
}
