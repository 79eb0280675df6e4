/* Only for Mesa: stand-ins for built-in functions of f32. A kernel that calls its sin, cos, tan or
 * fma may not link, or get wrong values. Its nextafter goes wrong at zero. */

#define sin own_sin
#define cos own_cos
#define tan own_tan
#define fma own_fma
#define nextafter own_nextafter

#define SIGN_BIT 0x80000000

/* The binary digits of 2 / pi, after a word for those before the point. */
__constant uint two_over_pi[] = {0,          0xa2f9836e, 0x4e441529, 0xfc2757d1,
                                 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};
/* In units of 2^-62. */
#define HALF_PI 0x6487ed5110b4611aL

INLINE ulong digits_from(uint place)
{
    return (uint)(upsample(two_over_pi[place / 32], two_over_pi[place / 32 + 1]) << place % 32 >>
                  32);
}

/* What is left of an angle of 0 or more beside the nearest number of quarter turns. */
INLINE float take_quarter_turns(float angle, uint *quarters)
{
    *quarters = 0;
    if (angle < 0.75f)
        return angle;
    if (!isfinite(angle))
        return NAN;
    /* Earlier digits add only whole turns, and later ones too little to count. */
    const uint place = (as_uint(angle) >> 23) - 120;
    const ulong significand = (as_uint(angle) & 0x7fffff) | 0x800000;
    /* In units of 2^-64 turns. */
    const ulong turn = (significand * digits_from(place) << 32) +
                       significand * digits_from(place + 32) +
                       (significand * digits_from(place + 64) >> 32);
    *quarters = (turn + (1UL << 61)) >> 62;
    return (float)mul_hi((long)(turn << 2), HALF_PI) * 0x1p-62f;
}

/* Taylor's series suffice up to an eighth of a turn. */
INLINE float2 cos_and_sin(float angle)
{
    uint quarters;
    const float x = take_quarter_turns(fabs(angle), &quarters), z = x * x;
    const float sine =
        x - x * z * (1 / 6.0f - z * (1 / 120.0f - z * (1 / 5040.0f - z * (1 / 362880.0f))));
    const float cosine =
        1 -
        z * (0.5f - z * (1 / 24.0f - z * (1 / 720.0f - z * (1 / 40320.0f - z * (1 / 3628800.0f)))));
    const float2 turned = quarters & 1 ? (float2)(-sine, cosine) : (float2)(cosine, sine);
    const uint half_turn = quarters << 30;
    return as_float2(as_uint2(turned) ^
                     ((uint2)(half_turn, half_turn ^ as_uint(angle)) & SIGN_BIT));
}

INLINE float own_sin(float angle)
{
    return cos_and_sin(angle).y;
}

INLINE float own_cos(float angle)
{
    return cos_and_sin(angle).x;
}

INLINE float own_tan(float angle)
{
    const float2 point = cos_and_sin(angle);
    return point.y / point.x;
}

/* It rounds twice, but keeps what the product alone would lose, which is what kernels need of it.
 * Halves of 12 bits multiply exactly. */
INLINE float own_fma(float a, float b, float c)
{
#pragma OPENCL FP_CONTRACT OFF
    const float2 high = as_float2(as_uint2((float2)(a, b)) & 0xfffff000),
                 low = (float2)(a, b) - high;
    const float product = a * b;
    const float lost = high.x * high.y - product + high.x * low.y + low.x * high.y + low.x * low.y;
    return product + c + (isfinite(product) ? lost : 0);
}

/* Counts the floats from zero. Comparing them as floats would flush subnormal ones. */
INLINE int rank_of_float(float value)
{
    const int size = as_uint(value) & ~SIGN_BIT;
    return as_int(value) < 0 ? -size : size;
}

INLINE float own_nextafter(float a, float b)
{
    const int from = rank_of_float(a), to = rank_of_float(b);
    if (isnan(a) || isnan(b))
        return NAN;
    if (from == to)
        return b;
    return as_float(abs(from + (from < to ? 1 : -1)) | (as_uint(from ? a : b) & SIGN_BIT));
}
