/* Bytes are fractions of 256, whose digits in base 3 are the codes. 32 bytes hold five digits each,
 * then 16 more do, then 4 hold four. An f16 scale follows. */
INLINE uint2 leading_digits(uint2 alternate_bytes, uint2 powers)
{
    return ((alternate_bytes & 0x00ff00ff) * powers & 0x00ff00ff) * 3 & 0x03000300;
}

INLINE uint power_of_three(uint exponent)
{
    return 0x511b090301ul >> 8 * exponent & 0xff;
}

INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const uint part = unit & 7;
    const bool is_tail = part == 7 && index >= 2;
    const uint offset = part < 5 ? 8 * index : is_tail ? 44 : 32 + 8 * (index & 1);
    const uint digit = part < 5 ? part : is_tail ? 2 * (index & 1) : 2 * (part - 5) + (index >> 1);
    const uint2 loaded = load_8_bytes(block + offset), bytes = is_tail ? loaded.yy : loaded;
    const uint2 powers = {power_of_three(digit), power_of_three(digit + is_tail)};
    const float scale = load_scale(block + 52);
    return (piece){leading_digits(bytes, powers) >> 8 | leading_digits(bytes >> 8, powers), scale};
}
