/* The product of one unit of a row of `b`, quantised or not, with its part of a row of `a`.
 * Calls of add_unit for several rows of `a` share their loads and their decoding.
 * INTEGER_DOTS: quantised weights meet `a` in the primitives' dots of bytes. SHORT_DIGITS, if
 * defined as 1: `a` may be rounded more for that. */

/* A unit's values, times the gain if there is a GAIN_TYPE. Returns the sum of their squares before
 * the gain. */
INLINE float load_values(float *values, input row, input gain, uint unit)
{
    float squares = 0;
    FOR_UNROLLED (int i = 0; i < PIECES; i++) {
        const ulong position = piece_position(unit, i);
        float gains[8];
        load_vector(values + 8 * i, 8, A_TYPE, row + position * size_of(A_TYPE));
        if (!GAIN_TYPE)
            continue;
        load_vector(gains, 8, GAIN_TYPE, gain + position * size_of(GAIN_TYPE));
        FOR_UNROLLED (int e = 0; e < 8; e++) {
            squares += values[8 * i + e] * values[8 * i + e];
            values[8 * i + e] *= gains[e];
        }
    }
    return squares;
}

/* The factor of RMSNorm is the same for all of a row, so it can wait until after the products. */
INLINE float norm_factor(float squares, input row, int length, float epsilon)
{
    if (isfinite(squares))
        return rsqrt(squares / length + epsilon);
    squares = 0;
    FOR_ROLLED (int i = 0; i < length; i++) {
        const float value = OVERFLOW_SHRINK * load(A_TYPE, row + i * size_of(A_TYPE));
        squares += value * value;
    }
    return OVERFLOW_SHRINK * rsqrt(squares / length);
}

#if IS_QUANTISED(B_TYPE)
/* A run is the neighbouring pieces that have one scale and minimum. */
#define RUN (GROUP_LENGTH < SPAN_LENGTH ? STRIP_PIECES : PIECES)

#if INTEGER_DOTS && !FLOAT_CODES
#ifndef SHORT_DIGITS
#define SHORT_DIGITS 0
#endif
#define DIGITS (3 - SHORT_DIGITS)
/* A step is the power of two of a run's peak, over 2^STEP_BITS. */
#define STEP_BITS (8 * DIGITS - 3)

/* Turning codes into floats would take longer than reading them. Instead a run of `a` becomes
 * integers of 23 or 15 bits, in digits of a byte, which are multiplied by four codes at once. */
typedef struct {
    uint digits[DIGITS][2 * RUN];
    /* What the sums of the digits' products start from, so that ZERO_CODE counts as 0. */
    int start[DIGITS];
    float step, sum;
} run_of_a;

INLINE void prepare_run(run_of_a *run, const float *values)
{
    float peak = 0x1p-100f;
    run->sum = 0;
    FOR_UNROLLED (int e = 0; e < 8 * RUN; e++) {
        peak = fmax(peak, fabs(values[e]));
        run->sum += values[e];
    }
    /* Powers of two, so that only the cut to those bits rounds. The sum carries NaN and infinity.
     */
    const uint exponent = as_uint(peak) & 0x7f800000;
    /* Adding `whole` rounds to a count of steps. */
    const float per_step = as_float(((254u + STEP_BITS) << 23) - exponent), whole = 0x1.8p23f;
    run->step = as_float(exponent - (STEP_BITS << 23)) + 0 * run->sum;
    FOR_UNROLLED (int digit = 0; digit < DIGITS; digit++)
        run->start[digit] = 0;
    FOR_UNROLLED (int word = 0; word < 2 * RUN; word++) {
        uint fixed[4];
        FOR_UNROLLED (int e = 0; e < 4; e++)
            fixed[e] = as_uint(fma(values[4 * word + e], per_step, whole)) - as_uint(whole);
        const uint low = pick_bytes(fixed[0], fixed[1], 0x5140);
        const uint high = pick_bytes(fixed[2], fixed[3], 0x5140);
        run->digits[0][word] = pick_bytes(low, high, 0x5410);
        run->digits[1][word] = pick_bytes(low, high, 0x7632);
        if (DIGITS == 3)
            run->digits[DIGITS - 1][word] = pick_bytes(
                pick_bytes(fixed[0], fixed[1], 0x62), pick_bytes(fixed[2], fixed[3], 0x62), 0x5410);
        FOR_UNROLLED (int digit = 0; digit < DIGITS; digit++)
            run->start[digit] -=
                ZERO_CODE *
                add_byte_products(0, 0x01010101, run->digits[digit][word], digit == DIGITS - 1);
    }
}

INLINE float dot_with_codes(const run_of_a *run, const uint2 *codes)
{
    int ZEROED(sums, 3);
    FOR_UNROLLED (int digit = 0; digit < DIGITS; digit++) {
        sums[digit] = run->start[digit];
        FOR_UNROLLED (int word = 0; word < 2 * RUN; word++)
            sums[digit] =
                add_byte_products(sums[digit], word % 2 ? codes[word / 2].y : codes[word / 2].x,
                                  run->digits[digit][word], digit == DIGITS - 1);
    }
    /* The whole sum fits in a word, unless the codes can add up to more than 9 bits. */
    const int low = sums[0] + 256 * sums[1];
    return run->step * (SHORT_DIGITS || 8 * RUN << CODE_BITS <= 512
                            ? low + 65536 * sums[2]
                            : fma((float)sums[2], 65536.0f, (float)low));
}
#else
typedef struct {
    float values[8 * RUN], sum;
} run_of_a;

INLINE void prepare_run(run_of_a *run, const float *values)
{
    run->sum = 0;
    FOR_UNROLLED (int e = 0; e < 8 * RUN; e++)
        run->sum += run->values[e] = values[e];
}

INLINE float dot_with_codes(const run_of_a *run, const uint2 *codes)
{
    float dot = 0;
    FOR_UNROLLED (int e = 0; e < 8 * RUN; e++)
        dot += (code_value(codes[e / 8], e % 8) - ZERO_CODE) * run->values[e];
    return dot;
}
#endif

typedef struct {
    run_of_a runs[PIECES / RUN];
} unit_of_a;

INLINE void prepare_unit(unit_of_a *a, const float *values)
{
    FOR_UNROLLED (place_index r = 0; r < PIECES / RUN; r++)
        prepare_run(&a->runs[r], values + 8 * RUN * r);
}

INLINE float add_unit(float sum, const unit_of_a *a, block_bytes row, uint unit)
{
    FOR_UNROLLED (place_index r = 0; r < PIECES / RUN; r++) {
        uint2 codes[RUN];
        piece part;
        FOR_UNROLLED (int i = 0; i < RUN; i++) {
            part = decode(row, unit, RUN * r + i);
            codes[i] = part.codes;
        }
        sum += part.scale * dot_with_codes(&a->runs[r], codes);
        if (HAS_MINIMUMS)
            sum -= part.minimum * a->runs[r].sum;
    }
    return sum;
}
#else
typedef struct {
    float values[8];
} unit_of_a;

INLINE void prepare_unit(unit_of_a *a, const float *values)
{
    FOR_UNROLLED (int e = 0; e < 8; e++)
        a->values[e] = values[e];
}

INLINE float add_unit(float sum, const unit_of_a *a, block_bytes row, uint unit)
{
    const BLOCK_SPACE uint4 *words = (const BLOCK_SPACE uint4 *)row;
    float weights[8];
    unpack_vector(weights, 8, B_TYPE,
                  B_TYPE == TYPE_F32 ? (uint8)(words[2 * unit], words[2 * unit + 1])
                                     : (uint8)(words[unit], (uint4)0));
    FOR_UNROLLED (int e = 0; e < 8; e++)
        sum += weights[e] * a->values[e];
    return sum;
}
#endif

INLINE float load_unit_of_a(unit_of_a *a, input row, input gain, uint unit)
{
    float values[8 * PIECES];
    const float squares = load_values(values, row, gain, unit);
    prepare_unit(a, values);
    return squares;
}
