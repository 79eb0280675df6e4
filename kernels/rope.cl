/* Rotary position embedding, with an optional RMSNorm before it and scatter after it. A row has a
 * work-item for each pair. With a gain it has a power of two instead, and they lie in one group.
 * OUT_TYPE, IN_TYPE, POSITION_TYPE, DIVISOR_TYPE, INDEX_TYPE, COMPONENT_TYPE, GAIN_TYPE.
 * Without positions, `divisors` holds the cosines and the sines. */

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

/* The places in its row of the two values of a pair, which counts from the first that rotates. */
INLINE long2 places_of_pair(const rope_params *p, long pair)
{
    const bool apart = pair >= 0 && pair < p->rotated_pairs && p->halves;
    const long first = 2 * p->first_rotated + (apart ? pair : 2 * pair);
    return (long2)(first, first + (apart ? p->rotated_pairs : 1));
}

#define LOAD_PAIR(type, from, place, places)                                              \
    (float2)(load(type, (from) + at.of[place] + (places).x * layout.step[place][0]),      \
             (places).y < p.length                                                        \
                 ? load(type, (from) + at.of[place] + (places).y * layout.step[place][0]) \
                 : 0)

/* The host gives a lane several pairs only beside a gain. */
#define FOR_OWN_PAIRS(pair)                                                      \
    FOR_ROLLED (long pair = lane - p.first_rotated, round = 0;                   \
                GAIN_TYPE ? 2 * (pair + p.first_rotated) < p.length : round < 1; \
                pair += p.lanes, round++)

KERNEL rope(kernel_layout layout, rope_params p, output out, input x, input positions,
            input divisors, input indices, input components, input gain)
{
    long row = min((long)global_index(), p.items - 1);
    const long lane = take(&row, p.lanes);
    const offsets at = locate(&layout, row);
    const long index = INDEX_TYPE ? load_index(INDEX_TYPE, indices + at.of[4]) : 0;
    const bool is_spare = global_index() >= p.items;
    float shrink = 1, factor = 1;
#if GAIN_TYPE
    __local float exchange[GROUP];
    float squares = 0, shrunk_squares = 0;
    if (!is_spare)
        FOR_OWN_PAIRS (pair) {
            const long2 places = places_of_pair(&p, pair);
            const float2 values = LOAD_PAIR(IN_TYPE, x, 1, places),
                         shrunk = values * OVERFLOW_SHRINK;
            squares += values.x * values.x + values.y * values.y;
            shrunk_squares += shrunk.x * shrunk.x + shrunk.y * shrunk.y;
        }
    squares = reduce_lanes(REDUCE_SUM, squares, p.lanes, exchange);
    shrunk_squares = reduce_lanes(REDUCE_SUM, shrunk_squares, p.lanes, exchange);
    shrink = isfinite(squares) ? 1 : OVERFLOW_SHRINK;
    factor =
        rsqrt(isfinite(squares) ? squares / p.length + p.norm_epsilon : shrunk_squares / p.length);
#endif
    if (is_spare)
        return;

    out += at.of[0] + index * p.index_stride;
    FOR_OWN_PAIRS (pair) {
        const long2 places = places_of_pair(&p, pair);
        float2 values = LOAD_PAIR(IN_TYPE, x, 1, places);
        if (GAIN_TYPE)
            values = values * shrink * factor * LOAD_PAIR(GAIN_TYPE, gain, 6, places);
        if (pair >= 0 && pair < p.rotated_pairs) {
#if POSITION_TYPE
            const long component =
                COMPONENT_TYPE
                    ? load_index(COMPONENT_TYPE, components + at.of[5] + pair * layout.step[5][0])
                    : 0;
            const long position = load_index(
                POSITION_TYPE,
                positions + at.of[2] + clamp(component, 0L, p.last_component) * layout.step[2][0]);
            float2 turns = turns_of(&p, position, pair);
            if (DIVISOR_TYPE)
                turns =
                    over(turns, load(DIVISOR_TYPE, divisors + at.of[3] + pair * layout.step[3][0]));
            const float angle =
                (turns.x - rint(turns.x) + (turns.y - rint(turns.y))) * (2 * M_PI_F);
            const float sine = sin(angle) * p.magnitude, cosine = cos(angle) * p.magnitude;
#else
            const input turn = divisors + at.of[3] + pair * layout.step[3][0];
            const float cosine = load(DIVISOR_TYPE, turn),
                        sine = load(DIVISOR_TYPE, turn + p.rotated_pairs * layout.step[3][0]);
#endif
            values =
                (float2)(values.x * cosine - values.y * sine, values.x * sine + values.y * cosine);
        }
        if (INDEX_TYPE && (index < 0 || index >= p.index_limit))
            return;
        store(values.x, OUT_TYPE, out + places.x * layout.step[0][0]);
        if (places.y < p.length)
            store(values.y, OUT_TYPE, out + places.y * layout.step[0][0]);
    }
}
