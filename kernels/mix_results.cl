/* Sums the f32 results in `x` over each row's slots, times their shares, and adds the addend if
 * there is an ADDEND_TYPE. A work-item takes WIDTH adjacent columns. SHARE_TYPE. */

KERNEL mix_results(EXPERTS_ARGUMENTS)
{
    long row = global_index();
    const long column = take(&row, p.n / WIDTH) * WIDTH;
    if (row >= p.rows)
        return;
    float ZEROED(sums, WIDTH), values[WIDTH];
    FOR_PARTLY (uint slot = 0; slot < p.slots; slot++) {
        const float share = load(SHARE_TYPE, scales + AT_2(SCALES, row, slot));
        load_vector(values, WIDTH, TYPE_F32, x + AT_3(X, row, slot, column));
        FOR_UNROLLED (int e = 0; e < WIDTH; e++)
            sums[e] += share * values[e];
    }
    if (ADDEND_TYPE) {
        load_vector(values, WIDTH, ADDEND_TYPE, second + AT_3(SECOND, row, 0, column));
        FOR_UNROLLED (int e = 0; e < WIDTH; e++)
            sums[e] += values[e];
    }
    store_vector(sums, WIDTH, OUT_TYPE, out + AT_3(OUT, row, 0, column));
}
