/* Each work-item weighs the elements around one point. OUT_TYPE, POINT_TYPE, IN_TYPE; AXES, FILTER.
 */

/* Which element is the nearest must not depend on the device. */
#pragma OPENCL FP_CONTRACT OFF

enum {
    OUT,
    POINTS,
    X
};

#define TAPS (1 << FILTER)
#define FIRST_TAP (FILTER == FILTER_CUBIC ? -1 : 0)

/* -1 for the constant. */
INLINE long padded_index(const sample_params *p, long index, long length)
{
    if (index >= 0 && index < length)
        return index;
    if (p->padding == PAD_CONSTANT)
        return -1;
    if (p->padding == PAD_EDGE || length == 1)
        return index < 0 ? 0 : length - 1;
    const long repeats = p->coordinates == COORDINATES_EDGES,
               period = p->padding == PAD_WRAP ? length : 2 * (length - 1 + repeats),
               rest = index % period, phase = rest < 0 ? rest + period : rest;
    return phase < length ? phase : period - repeats - phase;
}

INLINE float weight_at(float distance)
{
    if (FILTER != FILTER_CUBIC)
        return 1 - distance;
    return distance < 1 ? (distance - 1) * ((1.25f * distance - 1) * distance - 1)
                        : -0.75f * (distance - 1) * (distance - 2) * (distance - 2);
}

INLINE float place_of(const sample_params *p, float place, long length)
{
    if (p->coordinates == COORDINATES_CENTRES)
        place = (place + 1) * 0.5f * (length - 1);
    if (p->coordinates == COORDINATES_EDGES)
        place = ((place + 1) * length - 1) * 0.5f;
    place = place > -0x1p60f ? fmin(place, 0x1p60f) : -0x1p60f;
    return FILTER == FILTER_NEAREST ? rint(place) : place;
}

KERNEL sample(kernel_layout layout, sample_params p, output out, input points, input x)
{
    if (global_index() >= p.items)
        return;
    const offsets at = locate(&layout, global_index());
    long indices[AXES * TAPS];
    float weights[AXES * TAPS];
    FOR_UNROLLED (place_index i = 0; i < AXES * TAPS; i++) {
        const int axis = i / TAPS, tap = FIRST_TAP + i % TAPS;
        const float place =
            place_of(&p, load(POINT_TYPE, points + at.of[POINTS] + axis * layout.step[POINTS][0]),
                     p.length[axis]);
        indices[i] = padded_index(&p, (long)floor(place) + tap, p.length[axis]);
        weights[i] = weight_at(fabs(place - floor(place) - tap));
    }
    float sum = 0;
    FOR_UNROLLED (int taps = 0; taps < 1 << FILTER * AXES; taps++) {
        long offset = at.of[X];
        float weight = 1;
        bool is_inside = true;
        FOR_UNROLLED (int axis = AXES - 1; axis >= 0; axis--) {
            const int i = axis * TAPS + (taps >> FILTER * axis) % TAPS;
            offset += indices[i] * layout.step[X][axis];
            weight *= weights[i];
            is_inside &= indices[i] >= 0;
        }
        if (is_inside)
            sum += weight * load(IN_TYPE, x + offset);
    }
    store(sum, OUT_TYPE, out + at.of[OUT]);
}
