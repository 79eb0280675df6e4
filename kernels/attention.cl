/* Portable attention. A group takes ROWS queries that share a key head, and walks its split of the
 * keys GROUP at a time: first a work-item scores one key, then it sums one slice of the values.
 * KEY_WIDTH and WIDTH of the loads of k and v; COLUMN_LANES: work-items across one row of values.
 */

#define KEY_LANES (GROUP / COLUMN_LANES)
#define SLICES ((VALUE_SIZE / WIDTH + COLUMN_LANES - 1) / COLUMN_LANES)

/* A prompt's mask hides half of the keys. For one row, waiting for the mask would cost more. */
#define SKIPS_HIDDEN_KEYS (MASK_TYPE && (ROWS > 1 || GROUP == 1))

/* A lone work-item has whole rows. They fit no registers, and unrolled they compile slowly. */
#if GROUP == 1
#define FOR_SLICES FOR_ROLLED
#else
#define FOR_SLICES FOR_UNROLLED
#endif

/* NVIDIA has registers for many loads in flight. Other compilers spill them. */
#if defined(SM) || GROUP == 1
#define FOR_LOADS _Pragma("unroll 16") for
#else
#define FOR_LOADS FOR_ROLLED
#endif

/* `width` elements of a row of the cache, from `column` on. */
INLINE void load_columns(float *values, int width, int type, input first_row, const long *steps,
                         long row, int column)
{
    const input start = first_row + (KEY_ROWS_TYPE ? max(row, 0L) : row) * steps[1];
    if (IS_QUANTISED(type))
        dequantise(values, start, column);
    else
        load_vector(values, width, type, start + column * (width > 1 ? size_of(type) : steps[0]));
    FOR_UNROLLED (int e = 0; e < 8; e++)
        if (KEY_ROWS_TYPE && e < width && row < 0)
            values[e] = 0;
}

INLINE void score_key(float *dots, input k, const kernel_layout *layout, long row,
                      __local float queries[ROWS][KEY_SIZE])
{
#if GROUP == 1 && KEY_WIDTH == 8
    /* One sum would wait for each addition in turn. */
    float8 ZEROED(sums, ROWS);
    FOR_ROLLED (int d = 0; d < KEY_SIZE; d += 8) {
        float values[8];
        load_columns(values, 8, K_TYPE, k, layout->step[K], row, d);
        FOR_UNROLLED (int r = 0; r < ROWS; r++)
            sums[r] += vload8(0, &queries[r][d]) * vload8(0, values);
    }
    FOR_UNROLLED (int r = 0; r < ROWS; r++)
        dots[r] = dot(sums[r].lo + sums[r].hi, (float4)1);
#else
    FOR_LOADS (int d = 0; d < KEY_SIZE; d += KEY_WIDTH) {
        float values[8];
        load_columns(values, KEY_WIDTH, K_TYPE, k, layout->step[K], row, d);
        FOR_UNROLLED (int r = 0; r < ROWS; r++)
            FOR_UNROLLED (int e = 0; e < KEY_WIDTH; e++)
                dots[r] += queries[r][d + e] * values[e];
    }
#endif
}

/* Keys past `count` have the weight 0 and repeat the last, so that no load needs a branch. */
INLINE void add_values(float sums[ROWS][SLICES][WIDTH], input v, input key_rows,
                       const kernel_layout *layout, const attention_params *p, long first_key,
                       int count, __local float weights[GROUP][ROWS])
{
    const uint id = get_local_id(0);
    FOR_LOADS (int i = 0; i < COLUMN_LANES; i++) {
        const int key = i * KEY_LANES + id / COLUMN_LANES;
        const long row = row_of_key(p, layout, key_rows, first_key + min(key, count - 1));
        FOR_SLICES (int s = 0; s < SLICES; s++) {
            const int column =
                min((s * COLUMN_LANES + id % COLUMN_LANES) * WIDTH, (uint)(VALUE_SIZE - WIDTH));
            float loaded[8];
            load_columns(loaded, WIDTH, V_TYPE, v, layout->step[V], row, column);
            FOR_UNROLLED (int r = 0; r < ROWS; r++)
                FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                    sums[r][s][e] += weights[key][r] * loaded[e];
        }
    }
}

KERNEL attention(kernel_layout layout, attention_params p, output out, input restrict q,
                 input restrict k, input restrict v, input restrict mask, input restrict key_rows,
                 input sinks, input slopes)
{
    __local float queries[ROWS][KEY_SIZE] __attribute__((aligned(16)));
    __local float weights[GROUP][ROWS] __attribute__((aligned(16)));
    __local float exchange[GROUP], parts[KEY_LANES][SLICES * COLUMN_LANES * WIDTH];
    const int id = get_local_id(0);
    const long row_count = p.queries * p.heads_per_kv;
    long batch = group_index();
    const long first_row = take(&batch, p.groups) * ROWS, split = take(&batch, p.splits);
    const long kv_head = take(&batch, p.heads / p.heads_per_kv);
    const offsets at = locate(&layout, batch);
    k += at.of[K] + kv_head * layout.step[K][2];
    v += at.of[V] + kv_head * layout.step[V][2];
    key_rows += at.of[KEY_ROWS];

    long2 rows[ROWS];
    float peaks[ROWS], ZEROED(totals, ROWS), ZEROED_3D(sums, ROWS, SLICES, WIDTH);
    FOR_UNROLLED (int r = 0; r < ROWS; r++) {
        rows[r] = row_place(&p, kv_head, first_row + r);
        /* A finite start gives masked keys the weight 0 rather than NaN. */
        peaks[r] = -FLT_MAX;
    }
    FOR_UNROLLED (int r = 0; r < ROWS; r++) {
        const long2 row = row_place(&p, kv_head, first_row + r);
        FOR_ROLLED (int d = id; K_TYPE && d < KEY_SIZE; d += GROUP)
            queries[r][d] =
                load(Q_TYPE, q + at.of[Q] + row_offset(&layout, Q, row) + d * layout.step[Q][0]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const long lead = p.causal ? p.keys - p.queries : p.keys;
    const long end = min(min(p.keys, (split + 1) * p.split_length), rows[ROWS - 1].y + lead + 1);
    FOR_ROLLED (long first_key = split * p.split_length; first_key < end; first_key += GROUP) {
        const long key = min(first_key + id, end - 1);
        const long row = row_of_key(&p, &layout, key_rows, key);
        float ZEROED(dots, ROWS), ZEROED(added, ROWS);
        bool is_hidden = SKIPS_HIDDEN_KEYS, has_weights = !SKIPS_HIDDEN_KEYS;
        FOR_UNROLLED (int r = 0; MASK_TYPE && r < ROWS; r++) {
            added[r] = slope_of(&p, slopes, rows[r].x) *
                       load(MASK_TYPE, mask + at.of[MASK] + row_offset(&layout, MASK, rows[r]) +
                                           key * layout.step[MASK][0]);
            is_hidden &= added[r] == -INFINITY;
        }
        /* The values are needed only after the softmax, but can start out now. */
        FOR_UNROLLED (int byte = 0; byte < bytes_of(V_TYPE, VALUE_SIZE); byte += 128)
            if (V_TYPE && WIDTH > 1 && !is_hidden)
                fetch_early(v + max(row, 0L) * layout.step[V][1] + byte);
        if (K_TYPE && !is_hidden)
            score_key(dots, k, &layout, row, queries);
        FOR_UNROLLED (int r = 0; r < ROWS; r++) {
            dots[r] = capped(&p, dots[r] * p.scale) + added[r];
            if (!V_TYPE && first_key + id < end && first_row + r < row_count)
                store_score(dots[r], out, &layout, &at, rows[r], key);
        }
        if (!V_TYPE)
            continue;

        float tops[ROWS];
        FOR_UNROLLED (int r = 0; r < ROWS; r++) {
            const bool seen = first_key + id < end && key <= rows[r].y + lead;
            tops[r] = dots[r] = seen ? dots[r] : -INFINITY;
        }
        reduce_each(REDUCE_MAX, tops, ROWS, exchange);
        FOR_UNROLLED (int r = 0; r < ROWS; r++)
            has_weights |= tops[r] != -INFINITY;
        if (has_weights)
            FOR_UNROLLED (place_index r = 0; r < ROWS; r++) {
                const float peak = fmax(peaks[r], tops[r]);
                const float weight = exp_of_score(dots[r] - peak),
                            decay = exp_of_score(peaks[r] - peak);
                weights[id][r] = weight;
                peaks[r] = peak;
                totals[r] = totals[r] * decay + weight;
                FOR_SLICES (int s = 0; s < SLICES; s++)
                    FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                        sums[r][s][e] *= decay;
            }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (has_weights)
            add_values(sums, v, key_rows, &layout, &p, first_key, min(end - first_key, (long)GROUP),
                       weights);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (!V_TYPE)
        return;
    reduce_each(REDUCE_SUM, totals, ROWS, exchange);
    FOR_UNROLLED (int r = 0; r < ROWS; r++) {
        FOR_SLICES (int s = 0; s < SLICES; s++)
            FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                parts[id / COLUMN_LANES][(s * COLUMN_LANES + id % COLUMN_LANES) * WIDTH + e] =
                    sums[0][s][e];
        FOR_UNROLLED (int later = 1; later < ROWS; later++)
            FOR_SLICES (int s = 0; s < SLICES; s++)
                FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                    sums[later - 1][s][e] = sums[later][s][e];
        barrier(CLK_LOCAL_MEM_FENCE);
        const destination to = destination_of(&p, &layout, &at, out, sinks, batch, split,
                                              row_place(&p, kv_head, first_row + r),
                                              take_first(peaks, ROWS), take_first(totals, ROWS));
        FOR_ROLLED (int column = id; column < VALUE_SIZE && first_row + r < row_count;
                    column += GROUP) {
            float sum = 0;
            for (int lane = 0; lane < KEY_LANES; lane++)
                sum += parts[lane][column];
            store_sum(sum, &to, &layout, column);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
