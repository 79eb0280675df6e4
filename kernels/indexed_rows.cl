/* Gathers or scatters rows, or with no indices copies them. The source may be quantised.
 * OUT_TYPE, IN_TYPE, INDEX_TYPE; SCATTER; WIDTH. */

KERNEL indexed_rows(kernel_layout layout, indexed_params p, output out, input source, input indices)
{
    long batch = global_index();
    if (batch >= p.vectors)
        return;
    const long column = take(&batch, p.row_vectors) * WIDTH;
    const long row = INDEX_TYPE ? take(&batch, p.rows) : 0;
    const offsets at = locate(&layout, batch);
    const long index =
        INDEX_TYPE ? load_index(INDEX_TYPE, indices + at.of[2] + row * layout.step[2][0]) : 0;
    const bool inside = !INDEX_TYPE || (index >= 0 && index < p.table_rows);

    ulong ZEROED(values, WIDTH);
    if (inside) {
        source += at.of[1] + (SCATTER ? row : index) * layout.step[1][1];
#if IS_QUANTISED(IN_TYPE)
        float weights[WIDTH];
        dequantise(weights, source, column);
        FOR_UNROLLED (int e = 0; e < WIDTH; e++)
            values[e] = as_uint(weights[e]);
#else
        load_carried(values, WIDTH, IN_TYPE, source + column * layout.step[1][0]);
#endif
    } else if (SCATTER) {
        return;
    }
    out += at.of[0] + (SCATTER ? index : row) * layout.step[0][1] + column * layout.step[0][0];
    if (OUT_VECTOR)
        store_carried(values, WIDTH, CARRIED(IN_TYPE), OUT_TYPE, out);
    else
        FOR_UNROLLED (int e = 0; e < WIDTH; e++)
            store_carried(values + e, 1, CARRIED(IN_TYPE), OUT_TYPE, out + e * layout.step[0][0]);
}
