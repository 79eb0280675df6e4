/* A warp's products of 16 rows of quantised weights with SLICE_LENGTH, which is 256, of TILE rows
 * of `a`. A lane has 8 pieces of the weights' rows `line` and `line` + 8, and the same of the row
 * `line` in each block of 8 of `a`. RAGGED: a slice may pass the end of the weights. */

#define BLOCKS (TILE / 8)
#define LANE_PIECES (SLICE_LENGTH / 32)
/* Scaling each weight takes longer than reading it. Where a line's four lanes can take pieces that
 * have one scale, the tensor cores get the bare codes, and their sums are scaled. */
#ifdef SCALES_ARE_POWERS
#define SCALES_SUMS false
#else
#define SCALES_SUMS (GROUP_LENGTH >= 32 && CODE_BITS < 8)
#endif
/* What turns the sums into those of the weights. */
#define SUM_FACTOR (SCALES_SUMS ? 1 / RAISED_UNIT : 1)

typedef struct {
    uint unit;
    int index;
} piece_place;

/* Piece `turn` of the lane that has that `part` of its line. */
INLINE piece_place place_in_slice(uint slice, uint turn, uint part)
{
    const uint first = slice * (SLICE_LENGTH / UNIT_LENGTH), turns = SPAN_LENGTH / 32;
    if (SCALES_SUMS)
        return (piece_place){first + turn / turns * SPAN_UNITS + part % SPAN_UNITS,
                             turn % turns * (4 / SPAN_UNITS) + part / SPAN_UNITS};
    return (piece_place){first + turn / PIECES * 4 + part, turn % PIECES};
}

typedef struct {
    uint4 pieces[BLOCKS][LANE_PIECES];
    /* The sums of a row's pieces in the turns 2 * part + {0, 1}, each as in split_in_two. */
    uint2 totals[BLOCKS];
} slice_of_a;

/* The lane's two rows of weights, which have that many `units`. */
typedef struct {
    block_bytes rows[2];
    uint slice, units;
} slice_of_b;

/* Past the end a stage holds any bytes, and these must not become NaN. */
INLINE piece decode_in_slice(const slice_of_b *b, int row, uint turn, uint part)
{
    const piece_place at = place_in_slice(b->slice, turn, part);
    piece result = decode(b->rows[row], at.unit, at.index);
    const bool is_inside = !RAGGED || at.unit < b->units;
    result.scale = is_inside ? result.scale : 0;
    result.minimum = is_inside ? result.minimum : 0;
    result.codes = is_inside || !FLOAT_CODES ? result.codes : 0;
    return result;
}

/* Two bf16 whose sum has 16 bits of the value. */
INLINE uint split_in_two(float value)
{
    const float top = as_float(as_uint(value) & 0xffff0000);
    return pack_pair(TYPE_BF16, top, value - top);
}

/* A piece fills both rows of the wide side, and the narrow has ones in the turn's line. */
INLINE uint2 total_turns(const uint4 *pieces)
{
    const uint2 ones = pack_pair(TYPE_BF16, RAISED_UNIT, RAISED_UNIT);
    float totals[4] = {0};
    FOR_UNROLLED (int turn = 0; SCALES_SUMS && turn < LANE_PIECES; turn++)
        mma(TYPE_BF16, totals, pieces[turn], get_local_id(0) % 32 / 4 == turn ? ones : 0);
    return (uint2)(split_in_two(totals[0] + totals[2]), split_in_two(totals[1] + totals[3]));
}

INLINE void add_scaled_codes(float sums[BLOCKS][4], const slice_of_a *a, const slice_of_b *b)
{
    const uint lane = get_local_id(0) % 32;
    /* A lane finds the scales for two turns, and what all their raised codes have too much. */
    float scales[4];
    uint excess[4];
    FOR_UNROLLED (int i = 0; i < 4; i++) {
        const piece part = decode_in_slice(b, i % 2, lane % 4 * 2 + i / 2, 0);
        scales[i] = part.scale;
        excess[i] = split_in_two(fma(part.scale, -RAISED_ZERO, HAS_MINIMUMS ? -part.minimum : 0));
    }
    FOR_UNROLLED (int block = 0; block < BLOCKS; block++) {
        const uint2 totals = a->totals[block];
        const uint4 wide = {excess[0], excess[1], excess[2], excess[3]};
        mma(TYPE_BF16, sums[block], wide, totals);
        mma(TYPE_BF16, sums[block], wide, totals << 16 | totals >> 16);
    }
    FOR_UNROLLED (int turn = 0; turn < LANE_PIECES; turn++) {
        uint4 codes[2];
        float scale[2];
        FOR_UNROLLED (int r = 0; r < 2; r++) {
            codes[r] = raised_codes(decode_in_slice(b, r, turn, lane % 4).codes);
            scale[r] =
                as_float(word_of_lane(as_uint(scales[turn % 2 * 2 + r]), lane / 4 * 4 + turn / 2));
        }
        FOR_UNROLLED (int block = 0; block < BLOCKS; block++) {
            float dots[4] = {0};
            add_pieces(TYPE_BF16, dots, codes[0], codes[1], a->pieces[block][turn]);
            FOR_UNROLLED (int i = 0; i < 4; i++)
                sums[block][i] = fma(scale[i / 2], dots[i], sums[block][i]);
        }
    }
}

INLINE void add_slice(float sums[BLOCKS][4], const slice_of_a *a, const slice_of_b *b)
{
    if (SCALES_SUMS) {
        add_scaled_codes(sums, a, b);
        return;
    }
    FOR_UNROLLED (int turn = 0; turn < LANE_PIECES; turn++) {
        const uint4 low = weight_pairs(decode_in_slice(b, 0, turn, get_local_id(0) % 4));
        const uint4 high = weight_pairs(decode_in_slice(b, 1, turn, get_local_id(0) % 4));
        FOR_UNROLLED (int block = 0; block < BLOCKS; block++)
            add_pieces(TYPE_BF16, sums[block], low, high, a->pieces[block][turn]);
    }
}
