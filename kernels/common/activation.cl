/* ACTIVATION: the FORMULA of an op of one input. */

#define FORMULA(Type, Unsigned, formula, code) formula
#define K(literal) literal##f

#if WARP_TIER
/* With the built-in, a GELU takes as long as the product before it. */
INLINE float quick_erfc(float x)
{
    const float series[] = {ERFC_SERIES};
    const int last = sizeof series / sizeof *series - 1;
    float t = fma(fabs(x), 0.4f, 1.0f), sum = series[last];
    __asm__("rcp.approx.ftz.f32 %0, %0;" : "+f"(t));
    FOR_UNROLLED (int i = last - 1; i >= 0; i--)
        sum = fma(sum, t - 0.5f, series[i]);
    const float tail = quick_exp2(x * x * -M_LOG2E_F) * (t * sum);
    return x < 0 ? 2 - tail : tail;
}
#undef erfc
#define erfc quick_erfc
#endif

INLINE float activate(float a)
{
    return ACTIVATION;
}
