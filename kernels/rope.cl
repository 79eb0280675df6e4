/* Rotary position embedding, one pair for each work-item, with an optional scatter.
 * OUT_TYPE, IN_TYPE, POSITION_TYPE, DIVISOR_TYPE, INDEX_TYPE. */

KERNEL rope(kernel_layout layout, rope_params p, output out, input x, input positions,
            input divisors, input indices)
{
    long row = global_index();
    if (row >= p.pairs)
        return;
    const long pair = take(&row, (p.length + 1) / 2);
    const offsets at = locate(&layout, row);
    const bool rotates = pair < p.rotated_pairs, apart = rotates && p.halves;
    const long first = apart ? pair : 2 * pair, second = first + (apart ? p.rotated_pairs : 1);
    const bool whole = second < p.length;

    const float a = load(IN_TYPE, x + at.of[1] + first * layout.step[1][0]);
    const float b = whole ? load(IN_TYPE, x + at.of[1] + second * layout.step[1][0]) : 0;
    const long index = INDEX_TYPE ? load_index(INDEX_TYPE, indices + at.of[4]) : 0;
    float2 result = (float2)(a, b);
    if (rotates) {
        float angle = load_index(POSITION_TYPE, positions + at.of[2]) * p.position_scale *
                      exp2(pair * p.log2_ratio);
        if (DIVISOR_TYPE)
            angle /= load(DIVISOR_TYPE, divisors + at.of[3] + pair * layout.step[3][0]);
        const float sine = sin(angle) * p.magnitude, cosine = cos(angle) * p.magnitude;
        result = (float2)(a * cosine - b * sine, a * sine + b * cosine);
    }
    if (INDEX_TYPE && (index < 0 || index >= p.index_limit))
        return;
    out += at.of[0] + index * p.index_stride;
    store(result.x, OUT_TYPE, out + first * layout.step[0][0]);
    if (whole)
        store(result.y, OUT_TYPE, out + second * layout.step[0][0]);
}
