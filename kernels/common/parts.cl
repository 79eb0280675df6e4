/* A part is what a reduction knows of some of its terms. REDUCTION says which reduction.
 *   nothing()     the part of no terms
 *   absorb()      adds the first `valid` of BATCH terms, which follow `seen` earlier ones
 *   merged()      joins two parts
 *   result_of()   the carried result, of type RESULT_TYPE
 * The plugin's part_bytes() knows the size of each kind of part. */

#define IN_FLIGHT 4
/* A batch is one vector along the terms, or else one element of each load in flight. */
#define BY_VECTOR (!ACROSS && WIDTH > 1)
#define BATCH (BY_VECTOR ? WIDTH : IN_FLIGHT)
#define FINDS_PLACE (REDUCTION == REDUCE_ARGMIN || REDUCTION == REDUCE_ARGMAX)
#define RESULT_TYPE (FINDS_PLACE ? TYPE_I64 : ARITHMETIC)
#define ABSORB_ARGUMENTS part *all, const T *terms, int valid, int seen, long place, long spacing

#if IS_REAL
#define HIGHEST ((T)INFINITY)
#define LOWEST (-HIGHEST)
#else
#define HIGHEST ((T)(ARITHMETIC == TYPE_I64 ? LONG_MAX : ULONG_MAX))
#define LOWEST (~HIGHEST)
#endif

/* A NaN beats every number. */
INLINE bool beats(bool greatest, T a, T b)
{
    return !(greatest ? a <= b : a >= b) && b == b;
}

INLINE T extreme(bool greatest, T a, T b)
{
    return (greatest ? a > b : a < b) || a != a ? a : b;
}

#if FINDS_PLACE
#define GREATEST (REDUCTION == REDUCE_ARGMAX)

typedef struct {
    T value;
    long place;
} part;

/* This place survives only if all terms equal this value, and then the first is as good. */
INLINE part nothing(void)
{
    return (part){GREATEST ? LOWEST : HIGHEST, 0};
}

INLINE void absorb(ABSORB_ARGUMENTS)
{
    FOR_UNROLLED (int i = 0; i < BATCH; i++)
        if (i < valid && beats(GREATEST, terms[i], all->value))
            *all = (part){terms[i], place + i * spacing};
}

INLINE part merged(part a, part b)
{
    const bool keeps_a =
        a.place < b.place ? !beats(GREATEST, b.value, a.value) : beats(GREATEST, a.value, b.value);
    return (part){keeps_a ? a.value : b.value, keeps_a ? a.place : b.place};
}

INLINE ulong result_of(part all, T divisor)
{
    return all.place;
}

#elif REDUCTION == REDUCE_VAR
/* Two passes over each batch, and Chan's merge. */
typedef struct {
    T count, mean, squares;
} part;

INLINE part nothing(void)
{
    return (part){0, 0, 0};
}

INLINE part merged(part a, part b)
{
    const T count = a.count + b.count, share = b.count / fmax(count, (T)1), gap = b.mean - a.mean;
    return (part){count, a.mean + gap * share,
                  a.squares + b.squares + gap * share * (gap * a.count)};
}

INLINE void absorb(ABSORB_ARGUMENTS)
{
    part batch = {valid, 0, 0};
    FOR_UNROLLED (int i = 0; i < BATCH; i++)
        batch.mean += i < valid ? terms[i] : 0;
    batch.mean /= batch.count;
    FOR_UNROLLED (int i = 0; i < BATCH; i++)
        batch.squares += i < valid ? (terms[i] - batch.mean) * (terms[i] - batch.mean) : 0;
    /* The same for all of a work-item's outputs, which then share the merge's division. */
    all->count = seen;
    *all = merged(*all, batch);
}

INLINE ulong result_of(part all, T divisor)
{
    return carry(all.squares / divisor);
}

#elif REDUCTION == REDUCE_LOGSUMEXP
/* The sum is of exp(term - peak), and means nothing unless the peak is finite. */
typedef struct {
    T peak, sum;
} part;

INLINE T share_of(T term, T peak)
{
    const T gap = term - (peak == LOWEST ? 0 : peak);
#if ARITHMETIC == TYPE_F32
    return exp_of_score(gap);
#else
    return exp(gap);
#endif
}

INLINE part nothing(void)
{
    return (part){LOWEST, 0};
}

INLINE void absorb(ABSORB_ARGUMENTS)
{
    T peak = all->peak, sum = 0;
    FOR_UNROLLED (int i = 0; i < BATCH; i++)
        peak = i < valid ? extreme(true, peak, terms[i]) : peak;
    FOR_UNROLLED (int i = 0; i < BATCH; i++)
        sum += i < valid ? share_of(terms[i], peak) : 0;
    *all = (part){peak, all->sum * share_of(all->peak, peak) + sum};
}

INLINE part merged(part a, part b)
{
    const T peak = extreme(true, a.peak, b.peak);
    return (part){peak, a.sum * share_of(a.peak, peak) + b.sum * share_of(b.peak, peak)};
}

INLINE ulong result_of(part all, T divisor)
{
    return carry(isfinite(all.peak) ? all.peak + log(all.sum) : all.peak);
}

#elif REDUCTION == REDUCE_NRM2
/* Blue's method: tiny and huge batches are scaled by powers of two and summed apart. With these
 * bounds no square that matters underflows, and 2^50 of them do not overflow. */
typedef struct {
    T tiny, plain, huge;
} part;

#if ARITHMETIC == TYPE_F32
#define TINY 0x1p-48f
#define TINY_SCALE 0x1p86f
#define HUGE 0x1p32f
#define HUGE_SCALE 0x1p-94f
#else
#define TINY 0x1p-480
#define TINY_SCALE 0x1p600
#define HUGE 0x1p480
#define HUGE_SCALE 0x1p-544
#endif

INLINE part nothing(void)
{
    return (part){0, 0, 0};
}

INLINE void absorb(ABSORB_ARGUMENTS)
{
    T peak = 0, squares = 0;
    FOR_UNROLLED (int i = 0; i < BATCH; i++)
        peak = fmax(peak, i < valid ? fabs(terms[i]) : 0);
    const bool tiny = peak < TINY;
    const bool huge = peak > HUGE;
    FOR_UNROLLED (int i = 0; i < BATCH; i++) {
        const T scaled = terms[i] * (tiny ? TINY_SCALE : huge ? HUGE_SCALE : 1);
        squares += i < valid ? scaled * scaled : 0;
    }
    all->tiny += tiny ? squares : 0;
    all->plain += tiny || huge ? 0 : squares;
    all->huge += huge ? squares : 0;
}

INLINE part merged(part a, part b)
{
    return (part){a.tiny + b.tiny, a.plain + b.plain, a.huge + b.huge};
}

INLINE ulong result_of(part all, T divisor)
{
    if (all.huge != 0 && !isnan(all.tiny))
        return carry(sqrt(all.huge + all.plain * HUGE_SCALE * HUGE_SCALE) / HUGE_SCALE);
    if (all.plain == 0)
        return carry(sqrt(all.tiny) / TINY_SCALE);
    return carry(sqrt(all.plain + all.tiny / TINY_SCALE / TINY_SCALE));
}

#else
typedef T part;

INLINE part nothing(void)
{
    return REDUCTION == REDUCE_MIN   ? HIGHEST
           : REDUCTION == REDUCE_MAX ? LOWEST
                                     : REDUCTION == REDUCE_PROD;
}

INLINE part part_of(T term)
{
    return REDUCTION == REDUCE_ASUM && term < 0 ? -term : term;
}

INLINE part merged(part a, part b)
{
    if (REDUCTION == REDUCE_MIN || REDUCTION == REDUCE_MAX)
        return extreme(REDUCTION == REDUCE_MAX, a, b);
    return REDUCTION == REDUCE_PROD ? a * b : a + b;
}

INLINE ulong result_of(part all, T divisor)
{
    return carry(IS_REAL && divisor != 1 ? all / divisor : all);
}

INLINE void absorb(ABSORB_ARGUMENTS)
{
    /* A tree, with the terms as its leaves. */
    part parts[2 * BATCH - 1];
    FOR_UNROLLED (int i = 0; i < BATCH; i++)
        parts[i] = i < valid ? part_of(terms[i]) : nothing();
    FOR_UNROLLED (int i = 0; i < BATCH - 1; i++)
        parts[BATCH + i] = merged(parts[2 * i], parts[2 * i + 1]);
    *all = merged(*all, parts[2 * BATCH - 2]);
}
#endif
