/* Attention on mma.sync, made for few queries. A group takes 8 or 16 ROWS that share a key head,
 * a split of the keys and COLUMNS of the values. Each of its 8 or 16 warps walks the keys on its
 * own, 16 at a time, and loads or decodes them straight into the registers of its products; the
 * warps meet at the end.
 *
 * A lane has a `line`, its number / 4, and a `part`, its number % 4. In the scores, q k^T, it has
 * the queries line and line + 8, and the keys 2 * part + {0, 1, 8, 9}. The sums are transposed,
 * v^T weights^T, which takes the weights just as they are and wastes nothing on 8 rows. There a
 * lane has 8 of every 64 columns, by its line, for the queries 2 * part + {0, 1} of each tile of 8.
 */

#define WARPS (GROUP / 32)
#define TILES (ROWS / 8)
#define STEP_KEYS 16
/* Whether registers allow the values to be on their way while the scores are computed. */
#define EARLY_VALUES (COLUMNS <= (IS_QUANTISED(V_TYPE) ? 64 : 128))
#define KEY_CHUNKS ((KEY_SIZE + 31) / 32)
#define VALUE_CHUNKS (COLUMNS / 64)
#define COLUMN_SLICES (V_TYPE ? (VALUE_SIZE + COLUMNS - 1) / COLUMNS : 1)
/* These pitches, in vectors and in floats, spread the rows over the banks. */
#define QUERY_PITCH (4 * KEY_CHUNKS | 4)
#define SUM_PITCH 68
#define QUERY_VECTORS (ROWS * QUERY_PITCH)
#define SUM_VECTORS (WARPS * 8 * SUM_PITCH / 4)
/* Blocks become bf16, since they can pass the range of f16. */
#define PRODUCT_TYPE(type) ((type) == TYPE_F16 ? TYPE_F16 : TYPE_BF16)

/* The keys or the values of one head. */
typedef struct {
    input start;
    long pitch;
} cache;

INLINE input row_start(cache of, int row)
{
    return of.start + (uint)max(row, 0) * of.pitch;
}

#if SM >= 80
#define LONGEST_RUN "256B"
#else
#define LONGEST_RUN "128B"
#endif

/* The rest of a run from memory serves the next loads. That is faster than to fetch rows early. */
INLINE uint4 load_streamed(input from)
{
    uint x, y, z, w;
    __asm__("ld.global.L1::no_allocate.L2::" LONGEST_RUN ".v4.b32 {%0, %1, %2, %3}, [%4];"
            : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
            : "l"(from));
    return (uint4)(x, y, z, w);
}

INLINE uint4 load_eight(int type, cache of, int row, int column)
{
    uint4 bits;
    if (IS_QUANTISED(type)) {
        float x[8];
        dequantise(x, row_start(of, row), (uint)column);
        bits = (uint4)(pack_pair(TYPE_BF16, x[0], x[1]), pack_pair(TYPE_BF16, x[2], x[3]),
                       pack_pair(TYPE_BF16, x[4], x[5]), pack_pair(TYPE_BF16, x[6], x[7]));
    } else
        bits = load_streamed(row_start(of, row) + 2 * column);
    return KEY_ROWS_TYPE && row < 0 ? 0 : bits;
}

/* Half of the lanes fetch a key each, and the others its values. */
INLINE void fetch_rows(cache keys, cache values, int row, int first_column)
{
    const int key_bytes = K_TYPE ? bytes_of(K_TYPE, KEY_SIZE) : 0;
    const int value_bytes = V_TYPE ? bytes_of(V_TYPE, min(COLUMNS, VALUE_SIZE - first_column)) : 0;
    const bool is_key = get_local_id(0) % 32 < STEP_KEYS;
    const input start =
        is_key ? row_start(keys, row) : row_start(values, row) + bytes_of(V_TYPE, first_column);
    FOR_UNROLLED (int byte = 0; byte < 2 * max(KEY_SIZE, COLUMNS); byte += 128)
        if (byte < (is_key ? key_bytes : value_bytes))
            fetch_early(start + byte);
}

/* A warp narrows one query. Returns the power of two that it was divided by, to fit f16. */
INLINE float stage_query(__local ushort *to, input query, long step)
{
    const int lane = get_local_id(0) % 32;
    float x[KEY_CHUNKS], peak = 0x1p-100f;
    FOR_UNROLLED (int c = 0; c < KEY_CHUNKS; c++) {
        x[c] = 32 * c + lane < KEY_SIZE ? load(Q_TYPE, query + (32 * c + lane) * step) : 0;
        peak = fmax(peak, fabs(x[c]));
    }
    uint exponent = 0;
    if (K_TYPE == TYPE_F16 && Q_TYPE != TYPE_F16) {
        FOR_UNROLLED (int distance = 1; distance < 32; distance *= 2)
            peak = fmax(peak, shuffle_xor(peak, distance));
        exponent = (as_uint(peak) & 0x7f800000) - as_uint(0x1p14f);
    }
    FOR_UNROLLED (int c = 0; c < KEY_CHUNKS; c++)
        to[32 * c + lane] = pack(PRODUCT_TYPE(K_TYPE), x[c] * as_float(as_uint(1.0f) - exponent));
    return as_float(as_uint(1.0f) + exponent);
}

/* A dot product does not mind the order of its terms, so a lane takes 8 adjacent ones. The queries
 * are volatile because all of them would not fit in registers. */
INLINE void score_keys(float dots[2][4], const volatile __local uint4 *queries, cache keys,
                       const int *rows)
{
    const int line = get_local_id(0) % 32 / 4, part = get_local_id(0) % 4;
    FOR_UNROLLED (int c = 0; c < KEY_CHUNKS; c++) {
        const uint4 low = queries[line * QUERY_PITCH + 4 * c + part];
        const uint4 high = TILES > 1 ? queries[(line + 8) * QUERY_PITCH + 4 * c + part] : 0;
        FOR_UNROLLED (int side = 0; side < 2; side++) {
            const int column =
                32 * c + (32 * c + 32 <= KEY_SIZE ? 8 * part : min(8 * part, KEY_SIZE % 32 - 8));
            const uint4 key = load_eight(K_TYPE, keys, rows[side], column);
            add_pieces(K_TYPE, dots[side], low, high, key);
        }
    }
}

typedef float tile_sums[VALUE_CHUNKS][4][4];

/* Multiplies each query's sums by the factor that the lanes of its line have. */
INLINE void rescale(tile_sums sums, float factor)
{
    FOR_UNROLLED (int e = 0; e < 2; e++) {
        const float own = as_float(word_of_lane(as_uint(factor), get_local_id(0) % 4 * 8 + 4 * e));
        FOR_UNROLLED (int c = 0; c < VALUE_CHUNKS; c++)
            FOR_UNROLLED (int i = e; i < 16; i += 2)
                sums[c][i / 4][i % 4] *= own;
    }
}

INLINE void load_values(uint4 bits[4], cache values, const int *rows, int first_column)
{
    const int column = first_column + get_local_id(0) % 32 / 4 * 8;
    FOR_UNROLLED (int i = 0; i < 4; i++)
        bits[i] = load_eight(V_TYPE, values, rows[i],
                             VALUE_SIZE % COLUMNS ? min(column, VALUE_SIZE - 8) : column);
}

INLINE void add_values(tile_sums *sums, int chunk, const uint4 bits[4], const uint2 *weights)
{
    FOR_UNROLLED (int pair = 0; pair < 4; pair++) {
        uint words[4];
        FOR_UNROLLED (int i = 0; i < 4; i++)
            words[i] = pair == 0   ? bits[i].x
                       : pair == 1 ? bits[i].y
                       : pair == 2 ? bits[i].z
                                   : bits[i].w;
        const uint4 columns =
            (uint4)(pick_bytes(words[0], words[1], 0x5410), pick_bytes(words[0], words[1], 0x7632),
                    pick_bytes(words[2], words[3], 0x5410), pick_bytes(words[2], words[3], 0x7632));
        FOR_UNROLLED (int t = 0; t < TILES; t++)
            mma(V_TYPE, sums[t][chunk][pair], columns, weights[t]);
    }
}

/* Turns a lane's four scores of one query into weights, relative to the warp's new peak. */
INLINE uint2 weigh(float *scores, float *peak, float *total, tile_sums sums)
{
    float top = fmax(fmax(*peak, scores[0]), fmax(scores[1], fmax(scores[2], scores[3])));
    top = fmax(top, shuffle_xor(top, 1));
    top = fmax(top, shuffle_xor(top, 2));
    const float decay = exp_of_score(*peak - top);
    *peak = top;
    *total *= decay;
    rescale(sums, decay);
    FOR_UNROLLED (int i = 0; i < 4; i++)
        *total += scores[i] = exp_of_score(scores[i] - top);
    return (uint2)(pack_pair(PRODUCT_TYPE(V_TYPE), scores[0], scores[1]),
                   pack_pair(PRODUCT_TYPE(V_TYPE), scores[2], scores[3]));
}

/* Which key of a step a lane's score or value `i` belongs to. */
INLINE int key_in_step(int i)
{
    return get_local_id(0) % 4 * 2 + i / 2 * 8 + i % 2;
}

KERNEL attention_mma(kernel_layout layout, attention_params p, output out, input restrict q,
                     input restrict k, input restrict v, input restrict mask,
                     input restrict key_rows, input sinks, input slopes)
{
    /* First the queries, and later a tile of a chunk of each warp's sums. */
    __local uint4 room[QUERY_VECTORS > SUM_VECTORS ? QUERY_VECTORS : SUM_VECTORS];
    __local float factors[ROWS];
    __local float2 standings[WARPS + 1][ROWS];
    const int id = get_local_id(0), warp = id / 32, line = id % 32 / 4, part = id % 4;
    const long row_count = p.queries * p.heads_per_kv;
    long batch = group_index();
    const int first_column = take(&batch, COLUMN_SLICES) * COLUMNS;
    const long first_row = take(&batch, p.groups) * ROWS, split = take(&batch, p.splits);
    const long kv_head = take(&batch, p.heads / p.heads_per_kv);
    const offsets at = locate(&layout, batch);
    const cache keys = {k + at.of[K] + kv_head * layout.step[K][2], layout.step[K][1]};
    const cache values = {v + at.of[V] + kv_head * layout.step[V][2], layout.step[V][1]};
    key_rows += at.of[KEY_ROWS];

    const int lead = p.causal ? p.keys - p.queries : p.keys;
    const int end = min(min(p.keys, (split + 1) * p.split_length),
                        row_place(&p, kv_head, first_row + ROWS - 1).y + lead + 1);
    int first_key = split * p.split_length + warp * STEP_KEYS;
    /* Each lane looks up one key of the next step. Keys past the end repeat the last. */
    int next_row =
        row_of_key(&p, &layout, key_rows, max(min(first_key + id % STEP_KEYS, end - 1), 0));
    fetch_rows(keys, values, next_row, first_column);

    long2 rows[TILES];
    input masks[TILES];
    float slope[TILES], peaks[TILES], totals[TILES] = {0};
    tile_sums sums[TILES] = {{{{0}}}};
    FOR_UNROLLED (int t = 0; t < TILES; t++) {
        rows[t] = row_place(&p, kv_head, first_row + 8 * t + line);
        masks[t] = mask + at.of[MASK] + row_offset(&layout, MASK, rows[t]);
        if (MASK_TYPE && first_key < end)
            fetch_early(masks[t] + first_key * layout.step[MASK][0]);
        slope[t] = slope_of(&p, slopes, rows[t].x);
        /* A finite start gives masked keys the weight 0 rather than NaN. */
        peaks[t] = -FLT_MAX;
    }
    FOR_UNROLLED (int first = 0; first < ROWS; first += WARPS) {
        const int r = first + warp;
        if (r >= ROWS)
            break;
        const input query =
            q + at.of[Q] + row_offset(&layout, Q, row_place(&p, kv_head, first_row + r));
        const float factor = K_TYPE ? stage_query((__local ushort *)(room + r * QUERY_PITCH), query,
                                                  layout.step[Q][0])
                                    : 1;
        if (id % 32 == 0)
            factors[r] = factor;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_ROLLED (; first_key < end; first_key += WARPS * STEP_KEYS) {
        int key_lines[2], value_lines[4];
        FOR_UNROLLED (int side = 0; side < 2; side++)
            key_lines[side] = word_of_lane(next_row, line + 8 * side);
        FOR_UNROLLED (int i = 0; i < 4; i++)
            value_lines[i] = word_of_lane(next_row, key_in_step(i));
        next_row = row_of_key(&p, &layout, key_rows,
                              min(first_key + WARPS * STEP_KEYS + id % STEP_KEYS, end - 1));

        float scores[TILES][4] = {{0}}, dots[2][4] = {{0}};
        FOR_UNROLLED (int t = 0; t < TILES; t++)
            FOR_UNROLLED (int i = 0; MASK_TYPE && i < 4; i++)
                scores[t][i] =
                    slope[t] * load(MASK_TYPE, masks[t] + min(first_key + key_in_step(i), end - 1) *
                                                              layout.step[MASK][0]);
        uint4 bits[VALUE_CHUNKS][4];
        FOR_UNROLLED (int c = 0; V_TYPE && EARLY_VALUES && c < VALUE_CHUNKS; c++)
            load_values(bits[c], values, value_lines, first_column + 64 * c);
        if (K_TYPE)
            score_keys(dots, room, keys, key_lines);
        if (FORMAT_TYPE && first_key + WARPS * STEP_KEYS < end)
            fetch_rows(keys, values, next_row, first_column);

        uint2 weights[TILES];
        FOR_UNROLLED (int t = 0; t < TILES; t++) {
            FOR_UNROLLED (int i = 0; i < 4; i++) {
                const int key = first_key + key_in_step(i);
                scores[t][i] +=
                    capped(&p, dots[i / 2][2 * t + i % 2] * p.scale * factors[8 * t + line]);
                if (key >= end || key > (int)rows[t].y + lead)
                    scores[t][i] = -INFINITY;
                else if (!V_TYPE && first_row + 8 * t + line < row_count)
                    store_score(scores[t][i], out, &layout, &at, rows[t], key);
            }
            if (V_TYPE)
                weights[t] = weigh(scores[t], &peaks[t], &totals[t], sums[t]);
        }
        FOR_UNROLLED (int c = 0; V_TYPE && c < VALUE_CHUNKS; c++) {
            if (!EARLY_VALUES)
                load_values(bits[c], values, value_lines, first_column + 64 * c);
            add_values(sums, c, bits[c], weights);
        }
    }
    if (!V_TYPE)
        return;

    /* The warps agree on a peak for each row. The standing after theirs is the group's. */
    FOR_UNROLLED (int t = 0; t < TILES; t++) {
        totals[t] += shuffle_xor(totals[t], 1);
        totals[t] += shuffle_xor(totals[t], 2);
        if (part == 0)
            standings[warp][8 * t + line] = (float2)(peaks[t], totals[t]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_UNROLLED (int t = 0; t < TILES; t++) {
        const int r = 8 * t + line;
        float top = -FLT_MAX, total = 0;
        FOR_UNROLLED (int w = 0; w < WARPS; w++)
            top = fmax(top, standings[w][r].x);
        FOR_UNROLLED (int w = 0; w < WARPS; w++)
            total += standings[w][r].y * exp_of_score(standings[w][r].x - top);
        rescale(sums[t], exp_of_score(peaks[t] - top));
        if (warp == 0 && part == 0)
            standings[WARPS][r] = (float2)(top, total);
    }

    /* Then a warp adds up one row of a tile, or with 16 warps half of one. */
    __local float *parts = (__local float *)room;
    FOR_UNROLLED (int t = 0; t < TILES; t++) {
        const int r = 8 * t + warp % 8;
        destination to;
        FOR_UNROLLED (int c = 0; c < VALUE_CHUNKS; c++) {
            if (t + c > 0)
                barrier(CLK_LOCAL_MEM_FENCE);
            FOR_UNROLLED (int i = 0; i < 16; i++)
                parts[(8 * warp + 2 * part + i % 2) * SUM_PITCH + 8 * line + i / 2] =
                    sums[t][c][i / 4][i % 4];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (c == 0)
                to = destination_of(&p, &layout, &at, out, sinks, batch, split,
                                    row_place(&p, kv_head, first_row + r), standings[WARPS][r].x,
                                    standings[WARPS][r].y);
            FOR_UNROLLED (int first = 0; first < 64; first += 4 * WARPS) {
                const int own = first + warp / 8 * 32 + id % 32,
                          column = first_column + 64 * c + own;
                float sum = 0;
                FOR_UNROLLED (int w = 0; w < WARPS; w++)
                    sum += parts[(8 * w + warp % 8) * SUM_PITCH + own];
                if (column < VALUE_SIZE && first_row + r < row_count)
                    store_sum(sum, &to, &layout, column);
            }
        }
    }
}
