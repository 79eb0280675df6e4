/* Rotary position embedding, one pair for each work-item, with an optional scatter.
 * OUT_TYPE, IN_TYPE, POSITION_TYPE, DIVISOR_TYPE, INDEX_TYPE, COMPONENT_TYPE. */

/* A far position makes thousands of turns, and only their fraction counts. So these numbers are
 * sums of a float and a remainder, which has the digits that the float lacks. */
INLINE float2 times(float2 a, float2 b)
{
    const float product = a.x * b.x;
    return (float2)(product, fma(a.x, b.x, -product) + (a.x * b.y + a.y * (b.x + b.y)));
}

INLINE float2 over(float2 a, float divisor)
{
    const float quotient = a.x / divisor;
    return (float2)(quotient, quotient != 0 ? (fma(-quotient, divisor, a.x) + a.y) / divisor : 0);
}

INLINE float2 turns_of(const rope_params *p, long position, long pair)
{
    const float rounded = position;
    float2 turns = times((float2)(p->first_speed[0], p->first_speed[1]),
                         (float2)(rounded, (float)(position - convert_long_sat(rounded))));
    float2 power = (float2)(p->ratio[0], p->ratio[1]);
    FOR_ROLLED (; pair; pair >>= 1, power = times(power, power))
        if (pair & 1)
            turns = times(turns, power);
    return turns;
}

KERNEL rope(kernel_layout layout, rope_params p, output out, input x, input positions,
            input divisors, input indices, input components)
{
    long row = global_index();
    if (row >= p.pairs)
        return;
    const long pair = take(&row, (p.length + 1) / 2) - p.first_rotated;
    const offsets at = locate(&layout, row);
    const bool rotates = pair >= 0 && pair < p.rotated_pairs, apart = rotates && p.halves;
    const long first = 2 * p.first_rotated + (apart ? pair : 2 * pair);
    const long second = first + (apart ? p.rotated_pairs : 1);
    const bool whole = second < p.length;

    const float a = load(IN_TYPE, x + at.of[1] + first * layout.step[1][0]);
    const float b = whole ? load(IN_TYPE, x + at.of[1] + second * layout.step[1][0]) : 0;
    const long index = INDEX_TYPE ? load_index(INDEX_TYPE, indices + at.of[4]) : 0;
    float2 result = (float2)(a, b);
    if (rotates) {
        if (COMPONENT_TYPE) {
            const long component =
                load_index(COMPONENT_TYPE, components + at.of[5] + pair * layout.step[5][0]);
            positions += clamp(component, 0L, p.last_component) * layout.step[2][0];
        }
        float2 turns = turns_of(&p, load_index(POSITION_TYPE, positions + at.of[2]), pair);
        if (DIVISOR_TYPE)
            turns = over(turns, load(DIVISOR_TYPE, divisors + at.of[3] + pair * layout.step[3][0]));
        const float angle = (turns.x - rint(turns.x) + (turns.y - rint(turns.y))) * (2 * M_PI_F);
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
