/* An f32 scale and minimum, then the nibbles. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    const block_bytes block = block_of(row, unit);
    const float2 scaling = as_float2(load_8_bytes(block));
    return (piece){load_nibbles(block + 8, unit, index), scaling.x, scaling.y};
}
