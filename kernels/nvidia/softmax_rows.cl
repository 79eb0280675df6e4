/* The running softmax of the kernels for prompts, on scores as the tensor cores leave them. A step
 * takes KEYS keys, and a warp has COLUMNS sums for each query. MMA_TYPE; SCALED: each query has a
 * factor in scratch memory. MASK_IN_PAIRS: the mask's rows are aligned pairs. SPLIT: a tile has all
 * queries of several heads and a split of the keys, and attention_merge does the end. */

/* Otherwise the scale waits to join the change of base. */
#define SCALES_EARLY (MASK_TYPE || SOFT_CAP)
/* A load of the mask takes longer than a step's products. One of f32 would not fit in registers. */
#define MASKS_AHEAD (MASK_TYPE && MASK_TYPE != TYPE_F32)
/* Up to here, the rounding of a peak's exponent moves the weights less than their own does. */
#define MOST_SHIFT 0x1p12f
/* Rows have been gathered before, which frees their place. */
#define FACTORS KEY_ROWS

/* A lane's share of the softmax of two queries, 8 apart. Its scores come in pairs, which alternate
 * between the queries and step 8 keys. */
typedef struct {
    input mask[2];
    uint next_mask[KEYS / 4];
    /* The first key that each query does not see, and the first that some query does not. */
    int end[2], common_end;
    float slope[2], scale[2], peak[2], total[2], decay[2];
} softmax_rows;

/* The first of a lane's two, in the warp's 16 from `top` on. */
INLINE int query_of_lane(int top)
{
    return top + get_local_id(0) % 32 / 4;
}

/* A warp's 16 rows, from `top` on among the queries of `heads` heads. */
typedef struct {
    int head, heads, top;
} band;

/* The head and the query of a lane's row. Rows past the end repeat the last. */
INLINE long2 place_in_band(const attention_params *p, band own, int r)
{
    const uint queries = p->queries;
    const uint row = min(query_of_lane(own.top) + 8 * r, own.heads * (int)queries - 1);
    return SPLIT ? (long2)(own.head + row / queries, row % queries) : (long2)(own.head, row);
}

INLINE void open_rows(softmax_rows *rows, const attention_params *p, const kernel_layout *layout,
                      const offsets *at, band own, input mask, input scratch, input slopes)
{
    const int lead = p->causal ? p->keys - p->queries : p->keys;
    rows->common_end = min((int)p->keys, (SPLIT ? 0 : own.top) + lead + 1);
    FOR_UNROLLED (int r = 0; r < 2; r++) {
        const long2 row = place_in_band(p, own, r);
        rows->slope[r] = slope_of(p, slopes, row.x);
        const input factor = scratch + at->of[FACTORS] + row_offset(layout, FACTORS, row);
        rows->mask[r] = mask + at->of[MASK] + row_offset(layout, MASK, row);
        /* A scale of 0 would turn hidden keys into NaN. */
        rows->scale[r] = SCALED ? fmax(p->scale * load(TYPE_F32, factor), FLT_MIN) : p->scale;
        rows->end[r] = min((int)p->keys, (int)row.y + lead + 1);
        rows->peak[r] = -INFINITY;
        rows->total[r] = 0;
    }
}

/* The mask for the pair of scores from `i` on. Keys past the end repeat the last. */
INLINE uint8 load_mask_pair(const softmax_rows *rows, const attention_params *p, int step, int i)
{
    const int key = step * KEYS + get_local_id(0) % 4 * 2 + i / 4 * 8;
    const input row = rows->mask[i / 2 % 2];
    const uint bytes = size_of(MASK_TYPE);
    if (MASK_IN_PAIRS)
        return load_bits(2, MASK_TYPE, row + (uint)min(key, (int)p->keys - 2) * bytes);
    const uint low = load_bits(1, MASK_TYPE, row + (uint)min(key, (int)p->keys - 1) * bytes).s0;
    const uint high =
        load_bits(1, MASK_TYPE, row + (uint)min(key + 1, (int)p->keys - 1) * bytes).s0;
    return (uint8)(MASK_TYPE == TYPE_F32 ? low : low | high << 16, high, 0, 0, 0, 0, 0, 0);
}

INLINE void load_mask_ahead(softmax_rows *rows, const attention_params *p, int step)
{
    FOR_UNROLLED (int i = 0; MASKS_AHEAD && i < KEYS / 2; i += 2)
        rows->next_mask[i / 2] = load_mask_pair(rows, p, step, i).s0;
}

INLINE void mask_scores(float *scores, const softmax_rows *rows, const attention_params *p,
                        int step)
{
    const int first_key = step * KEYS + get_local_id(0) % 4 * 2;
    if (SCALES_EARLY)
        FOR_UNROLLED (int i = 0; i < KEYS / 2; i += 2) {
            float added[2] = {0};
            if (MASK_TYPE)
                unpack_vector(added, 2, MASK_TYPE,
                              MASKS_AHEAD ? (uint8)rows->next_mask[i / 2]
                                          : load_mask_pair(rows, p, step, i));
            FOR_UNROLLED (int e = 0; e < 2; e++) {
                const float term = rows->slope[i / 2 % 2] * added[e],
                            scale = rows->scale[i / 2 % 2];
                scores[i + e] = SOFT_CAP ? capped(p, scores[i + e] * scale) + term
                                         : fma(scores[i + e], scale, term);
            }
        }
    if ((step + 1) * KEYS > rows->common_end)
        FOR_UNROLLED (int i = 0; i < KEYS / 2; i++)
            if (i / 4 * 8 + i % 2 >= rows->end[i / 2 % 2] - first_key)
                scores[i] = -INFINITY;
}

/* Turns scores into weights relative to the new peaks, and notes how earlier sums must decay. */
INLINE void weigh_scores(float *scores, softmax_rows *rows)
{
    FOR_UNROLLED (int r = 0; r < 2; r++) {
        const float factor = (SCALES_EARLY ? 1 : rows->scale[r]) * M_LOG2E_F;
        float peak = rows->peak[r], total = 0;
        FOR_UNROLLED (int i = 2 * r; i < KEYS / 2; i += 4)
            peak = fmax(peak, fmax(scores[i], scores[i + 1]));
        peak = fmax(peak, shuffle_xor(peak, 1));
        peak = fmax(peak, shuffle_xor(peak, 2));
        const float base = peak == -INFINITY ? 0 : peak;
        float shift = -base * factor;
        /* Subtracting first costs an instruction for each score, but suits huge ones. */
        if (MASK_TYPE || !(fabs(shift) <= MOST_SHIFT)) {
            FOR_UNROLLED (int i = 2 * r; i < KEYS / 2; i += 4)
                FOR_UNROLLED (int e = i; e < i + 2; e++)
                    scores[e] -= base;
            shift = 0;
        }
        FOR_UNROLLED (int i = 2 * r; i < KEYS / 2; i += 4)
            FOR_UNROLLED (int e = i; e < i + 2; e++)
                total += scores[e] = quick_exp2(fma(scores[e], factor, shift));
        rows->decay[r] = quick_exp2((rows->peak[r] - base) * factor);
        rows->total[r] = rows->total[r] * rows->decay[r] + total;
        rows->peak[r] = peak;
    }
}

INLINE void narrow_weights(uint *weights, const float *scores)
{
    FOR_UNROLLED (int i = 0; i < KEYS / 4; i++)
        weights[i] = pack_pair(MMA_TYPE, scores[2 * i], scores[2 * i + 1]);
}

INLINE void decay_sums(float *sums, const softmax_rows *rows)
{
    FOR_UNROLLED (int i = 0; i < COLUMNS / 2; i++)
        sums[i] *= rows->decay[i / 2 % 2];
}

INLINE void store_row(const float *sums, float total, output to, int size)
{
    const int first = get_local_id(0) % 4 * 2;
    const bool zeros = !SPLIT && gives_zeros(total);
    const float factor = SPLIT ? 1 : 1 / total;
    FOR_UNROLLED (int j = 0; j < COLUMNS / 8; j++) {
        const float pair[2] = {zeros ? 0 : sums[4 * j] * factor,
                               zeros ? 0 : sums[4 * j + 1] * factor};
        if (8 * j < size)
            store_vector(pair, 2, OUT_TYPE, to + (first + 8 * j) * size_of(OUT_TYPE));
    }
}

INLINE void finish_rows(const float *sums, const softmax_rows *rows, const attention_params *p,
                        const kernel_layout *layout, const offsets *at, band own, int split,
                        int first_column, output out, input sinks)
{
    FOR_UNROLLED (int r = 0; r < 2; r++) {
        float total = rows->total[r] + shuffle_xor(rows->total[r], 1);
        total += shuffle_xor(total, 2);
        const float peak = fmax(rows->peak[r] * (SCALES_EARLY ? 1 : rows->scale[r]), -FLT_MAX);
        if (query_of_lane(own.top) + 8 * r >= own.heads * (int)p->queries)
            continue;
        const long2 row = place_in_band(p, own, r);
        output to = out + at->of[OUT] + row_offset(layout, OUT, row);
        if (SPLIT) {
            to += split * (p->value_size + 2) * sizeof(float);
            *(__global float2 *)to = (float2)(peak, total);
            to += sizeof(float2);
        }
        store_row(sums + 2 * r, total + sink_weight(layout, at, sinks, row.x, peak),
                  to + first_column * size_of(OUT_TYPE), p->value_size - first_column);
    }
}
