/* 16 bytes of factors, 32 bytes with one fifth bit for each group, then the nibbles. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const int pair = unit >> 1 & 3, side = unit & 1;
    const block_bytes block = block_of(row, unit);
    piece result = decode_with_factors(block, 48, unit, index);
    const uint4 fifth = load_16_bytes(block + 16 + 16 * side) >> 2 * pair;
    result.codes |= (index & 1 ? fifth.zw : fifth.xy) << (4 - (index >> 1)) & 0x10101010;
    return result;
}
