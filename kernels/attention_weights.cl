/* For attention as products. Turns each query's products with the keys into its weights, after
 * dropout. With `changes`, the gradient by those weights, it also gives the gradient by the
 * products. OUT_TYPE, for both; MASK_TYPE; DROPS, HAS_GRADIENT. */

#define FOR_KEYS(key, end) FOR_ROLLED (row_index key = row.first; key < end; key += row.stride)
#define SCORE(key)                                                         \
    (load(TYPE_F32, ELEMENT(products, 1, TYPE_F32, key)) * p.rows.scalar + \
     (MASK_TYPE ? load(MASK_TYPE, ELEMENT(mask, 2, MASK_TYPE, key)) : 0))
#define KEPT_PART(value, key) \
    (!DROPS ? (value) : is_kept(bits, key, p.least_kept) ? (value)*p.kept_gain : 0)
#define CHANGE(key) KEPT_PART(load(TYPE_F32, ELEMENT(changes, 4, TYPE_F32, key)), key)

KERNEL attention_weights(kernel_layout layout, attention_weights_params p, output weights,
                         input products, input mask, input noise, input changes, output of_products)
{
    __local float exchange[GROUP];
    const row_cursor row = open_row(&layout, &p.rows);
    long head = global_index() / p.rows.lanes;
    const row_index seen = min((long)row.end, take(&head, p.queries) + p.lead + 1);
    const uint bits = DROPS && row.end ? *(const __global uint *)(noise + row.at.of[3]) : 0;

    /* A finite start gives a fully masked row weights of 0 rather than NaN. */
    float peak = -FLT_MAX, total = 0, mean = 0;
    FOR_KEYS (key, seen) {
        peak = fmax(peak, SCORE(key));
    }
    peak = reduce_lanes(REDUCE_MAX, peak, p.rows.lanes, exchange);
    FOR_KEYS (key, seen) {
        const float weight = exp_of_score(SCORE(key) - peak);
        total += weight;
        if (HAS_GRADIENT)
            mean += weight * CHANGE(key);
    }
    total = reduce_lanes(REDUCE_SUM, total, p.rows.lanes, exchange);
    const float inverse = total == 0 ? 0 : 1 / total;
    if (HAS_GRADIENT)
        mean = reduce_lanes(REDUCE_SUM, mean, p.rows.lanes, exchange) * inverse;
    FOR_KEYS (key, row.end) {
        const float weight = key < seen ? exp_of_score(SCORE(key) - peak) * inverse : 0;
        store(KEPT_PART(weight, key), OUT_TYPE, ELEMENT(weights, 0, OUT_TYPE, key));
        if (HAS_GRADIENT)
            store(key < seen ? weight * (CHANGE(key) - mean) : 0, OUT_TYPE,
                  ELEMENT(of_products, 5, OUT_TYPE, key));
    }
}
