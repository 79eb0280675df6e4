/* 16 bytes of factors, then the nibbles. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    return decode_with_factors(block_of(row, unit), 16, unit, index);
}
