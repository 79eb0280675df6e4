/* A byte for each 16 weights with factors of their scale and minimum, 64 bytes of bit pairs, then
 * f16 units for scales and minimums. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const int side = unit & 1, pair = unit >> 1 & 3, group = index >> 1;
    const block_bytes block = block_of(row, unit);
    const uint units = load_4_bytes(block + 80);
    const uint factors = load_4_bytes(block + 4 * pair) >> 8 * side >> 16 * group;
    const uint2 bits = load_8_bytes(block + 16 + 16 * (pair & 2) + 16 * side + 8 * (index & 1));
    return (piece){bits >> 4 * (pair & 1) >> 2 * group & 0x03030303,
                   unpack(TYPE_F16, units, 0) * (factors & 15),
                   unpack(TYPE_F16, units, 1) * (factors >> 4 & 15)};
}
