/* The product of one unit of a row of `b`, quantised or not, with its part of a row of `a`. */

#define PIECES PIECES_PER_UNIT(B_TYPE)

/* The sums let each piece's minimum come off in one step. */
typedef struct {
    float values[PIECES][8], sums[PIECES];
} unit_of_a;

INLINE void load_unit_of_a(unit_of_a *a, input row, uint unit)
{
    FOR_UNROLLED (int i = 0; i < PIECES; i++) {
        float *values = a->values[i];
        load_vector(values, 8, A_TYPE,
                    row + (ulong)piece_position(B_TYPE, unit, i) * size_of(A_TYPE));
        a->sums[i] = ((values[0] + values[1]) + (values[2] + values[3])) +
                     ((values[4] + values[5]) + (values[6] + values[7]));
    }
}

/* Calls for several rows of `a` share their loads and their decoding. */
INLINE float add_unit(float sum, const unit_of_a *a, block_bytes row, uint unit)
{
#if IS_QUANTISED(B_TYPE)
    /* Neighbouring pieces have the same scale and minimum, except in q6_K. */
    const int run = B_TYPE == TYPE_Q6_K ? 1 : 2;
    FOR_UNROLLED (int first = 0; first < PIECES; first += run) {
        float dot = -0.0f, a_sum = -0.0f;
        piece part;
        FOR_UNROLLED (int i = first; i < first + run; i++) {
            part = decode(B_TYPE, row, unit, i);
            a_sum += a->sums[i];
            FOR_UNROLLED (int e = 0; e < 8; e++)
                dot += code_value(B_TYPE, part.codes, e) * a->values[i][e];
        }
        if (B_TYPE == TYPE_Q4_K || B_TYPE == TYPE_Q5_K)
            sum += part.scale * (dot - CODE_BIAS(B_TYPE) * a_sum) - part.minimum * a_sum;
        else
            sum += part.scale * (dot - (CODE_BIAS(B_TYPE) + CODE_OF_ZERO(B_TYPE)) * a_sum);
    }
#else
    const BLOCK_SPACE uint4 *words = (const BLOCK_SPACE uint4 *)row;
    float weights[8];
    unpack_vector(weights, 8, B_TYPE,
                  B_TYPE == TYPE_F32 ? (uint8)(words[2 * unit], words[2 * unit + 1])
                                     : (uint8)(words[unit], (uint4)0));
    FOR_UNROLLED (int e = 0; e < 8; e++)
        sum += weights[e] * a->values[0][e];
#endif
    return sum;
}
