/* An f32 scale and minimum, then a byte for each code. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const int side = unit & 1;
    const float2 scaling = as_float2(load_8_bytes(block));
    return (piece){load_8_bytes(block + 8 + 8 * side + 16 * index), scaling.x, scaling.y};
}
