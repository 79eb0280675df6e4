/* A copy of matrices whose input is adjacent down the columns and whose output along the rows. It
 * turns each tile in local memory, so that both sides use whole cache lines. OUT_TYPE, IN_TYPE;
 * TILE. */

#define LINES_AT_ONCE (GROUP / TILE)

#if IN_TYPE == TYPE_I64 || IN_TYPE == TYPE_U64 || IN_TYPE == TYPE_F64
typedef ulong element;
#else
typedef uint element;
#endif

KERNEL transpose(kernel_layout layout, transpose_params p, output out, input x)
{
    __local element tile[TILE][TILE + 1];
    /* Intel's CPU runtime miscompiles the remainder of the 64-bit id itself. */
    const int id = get_local_id(0), along = id % TILE, line = id / TILE;
    long index = group_index();
    const long left = take(&index, (p.columns + TILE - 1) / TILE) * TILE;
    const long top = take(&index, (p.rows + TILE - 1) / TILE) * TILE;
    const offsets at = locate(&layout, index);

    x += at.of[1] + (top + along) * size_of(IN_TYPE) + (left + line) * layout.step[1][0];
    uint8 ZEROED(bits, TILE / LINES_AT_ONCE);
    FOR_UNROLLED (int i = 0; i < TILE; i += LINES_AT_ONCE)
        if (top + along < p.rows && left + line + i < p.columns)
            bits[i / LINES_AT_ONCE] = load_bits(1, IN_TYPE, x + i * layout.step[1][0]);
    FOR_UNROLLED (int i = 0; i < TILE; i += LINES_AT_ONCE) {
        ulong value;
        unpack_carried(&value, 1, IN_TYPE, bits[i / LINES_AT_ONCE]);
        tile[along][line + i] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    out += at.of[0] + (top + line) * layout.step[0][1] + (left + along) * size_of(OUT_TYPE);
    FOR_UNROLLED (int i = 0; i < TILE; i += LINES_AT_ONCE) {
        const ulong value = tile[line + i][along];
        if (top + line + i < p.rows && left + along < p.columns)
            store_carried(&value, 1, CARRIED(IN_TYPE), OUT_TYPE, out + i * layout.step[0][1]);
    }
}
