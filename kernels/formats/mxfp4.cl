/* An exponent byte, then the nibbles. */
#define SCALES_ARE_POWERS

INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const int side = unit & 1;
    /* 2^(exponent - 128), which is subnormal for the first two. */
    const uint exponent = block[0];
    const float scale = as_float(exponent < 2 ? 0x200000 << exponent : (exponent - 1) << 23);
    return (piece){pick_by_nibbles(FP4_LEVELS, load_8_bytes(block + 1 + 8 * side), index), scale};
}
