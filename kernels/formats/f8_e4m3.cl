/* Floats of a byte, which code_value reads. */
INLINE piece decode(block_bytes row, uint unit, int index)
{
    return (piece){load_8_bytes(block_of(row, unit)), 256};
}
