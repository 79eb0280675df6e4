/* Portable attention. A group takes ROWS queries that share a key head, and walks its split of the
 * keys GROUP at a time: first a work-item scores one key, then it sums one slice of the values.
 * OUT_TYPE, Q_TYPE, K_TYPE, V_TYPE, MASK_TYPE; KEY_SIZE, VALUE_SIZE; WIDTH of the loads of k and v;
 * COLUMN_LANES: work-items across one row of values; SPLIT: leave the end to attention_merge. */

#define KEY_LANES (GROUP / COLUMN_LANES)
#define SLICES ((VALUE_SIZE / WIDTH + COLUMN_LANES - 1) / COLUMN_LANES)

/* The head and the query of one of a key head's rows. Rows past the end repeat the last. */
INLINE long2 row_place(const attention_params *p, long kv_head, long row)
{
    long query = min(row, p->queries * p->heads_per_kv - 1);
    const long head = take(&query, p->heads_per_kv);
    return (long2)(kv_head * p->heads_per_kv + head, query);
}

INLINE long row_offset(const kernel_layout *layout, int place, long2 row)
{
    return row.x * layout->step[place][2] + row.y * layout->step[place][1];
}

INLINE void score_key(float *dots, input key, long step, __local float queries[ROWS][KEY_SIZE])
{
#pragma unroll 16
    for (int d = 0; d < KEY_SIZE; d += WIDTH) {
        float values[WIDTH];
        load_vector(values, WIDTH, K_TYPE, key + d * (WIDTH > 1 ? size_of(K_TYPE) : step));
        FOR_UNROLLED (int r = 0; r < ROWS; r++)
            FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                dots[r] += queries[r][d + e] * values[e];
    }
}

/* Keys past `count` have the weight 0 and repeat the last, so that no load needs a branch. */
INLINE void add_values(float sums[ROWS][SLICES][WIDTH], input values, const kernel_layout *layout,
                       int count, __local float weights[GROUP][ROWS])
{
    const uint id = get_local_id(0);
#pragma unroll 16
    for (int i = 0; i < COLUMN_LANES; i++) {
        const int key = i * KEY_LANES + id / COLUMN_LANES;
        FOR_UNROLLED (int s = 0; s < SLICES; s++) {
            const int column =
                min((s * COLUMN_LANES + id % COLUMN_LANES) * WIDTH, (uint)(VALUE_SIZE - WIDTH));
            float loaded[WIDTH];
            load_vector(loaded, WIDTH, V_TYPE,
                        values + min(key, count - 1) * layout->step[3][1] +
                            column * (WIDTH > 1 ? size_of(V_TYPE) : layout->step[3][0]));
            FOR_UNROLLED (int r = 0; r < ROWS; r++)
                FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                    sums[r][s][e] += weights[key][r] * loaded[e];
        }
    }
}

KERNEL attention(kernel_layout layout, attention_params p, output out, input restrict q,
                 input restrict k, input restrict v, input restrict mask, output scratch)
{
    __local float queries[ROWS][KEY_SIZE] __attribute__((aligned(16)));
    __local float weights[GROUP][ROWS] __attribute__((aligned(16)));
    __local float exchange[GROUP], parts[KEY_LANES][SLICES * COLUMN_LANES * WIDTH];
    const int id = get_local_id(0);
    const long row_count = p.queries * p.heads_per_kv;
    long batch = get_group_id(0);
    const long first_row = take(&batch, p.groups) * ROWS, split = take(&batch, p.splits);
    const long kv_head = take(&batch, p.heads / p.heads_per_kv);
    const offsets at = locate(&layout, batch);
    k += at.of[2] + kv_head * layout.step[2][2];
    v += at.of[3] + kv_head * layout.step[3][2];

    long2 rows[ROWS];
    float peaks[ROWS], totals[ROWS] = {0}, sums[ROWS][SLICES][WIDTH] = {{{0}}};
    FOR_UNROLLED (int r = 0; r < ROWS; r++) {
        rows[r] = row_place(&p, kv_head, first_row + r);
        /* A finite start gives masked keys the weight 0 rather than NaN. */
        peaks[r] = -FLT_MAX;
        FOR_ROLLED (int d = id; d < KEY_SIZE; d += GROUP)
            queries[r][d] = load(Q_TYPE, q + at.of[1] + row_offset(&layout, 1, rows[r]) +
                                             d * layout.step[1][0]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const long lead = p.causal ? p.keys - p.queries : p.keys;
    const long end = min(min(p.keys, (split + 1) * p.split_length), rows[ROWS - 1].y + lead + 1);
    FOR_ROLLED (long first_key = split * p.split_length; first_key < end; first_key += GROUP) {
        const long key = min(first_key + id, end - 1);
        float dots[ROWS] = {0}, added[ROWS] = {0};
        FOR_UNROLLED (int r = 0; r < ROWS; r++)
            if (MASK_TYPE)
                added[r] = load(MASK_TYPE, mask + at.of[4] + row_offset(&layout, 4, rows[r]) +
                                               key * layout.step[4][0]);
        /* The values are needed only after the softmax, but can start out now. */
        FOR_UNROLLED (int byte = 0; byte < VALUE_SIZE * size_of(V_TYPE); byte += 128)
            if (WIDTH > 1)
                fetch_early(v + key * layout.step[3][1] + byte);
        score_key(dots, k + key * layout.step[2][1], layout.step[2][0], queries);

        FOR_UNROLLED (int r = 0; r < ROWS; r++) {
            const bool seen = first_key + id < end && key <= rows[r].y + lead;
            const float score = seen ? dots[r] * p.scale + added[r] : -INFINITY;
            const float peak = fmax(peaks[r], reduce_lanes(REDUCE_MAX, score, GROUP, exchange));
            const float weight = exp_of_score(score - peak), decay = exp_of_score(peaks[r] - peak);
            weights[id][r] = weight;
            peaks[r] = peak;
            totals[r] = totals[r] * decay + weight;
            FOR_UNROLLED (int s = 0; s < SLICES; s++)
                FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                    sums[r][s][e] *= decay;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        add_values(sums, v + first_key * layout.step[3][1], &layout,
                   min(end - first_key, (long)GROUP), weights);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    FOR_UNROLLED (int r = 0; r < ROWS; r++) {
        FOR_UNROLLED (int s = 0; s < SLICES; s++)
            FOR_UNROLLED (int e = 0; e < WIDTH; e++)
                parts[id / COLUMN_LANES][(s * COLUMN_LANES + id % COLUMN_LANES) * WIDTH + e] =
                    sums[r][s][e];
        const float total = reduce_lanes(REDUCE_SUM, totals[r], GROUP, exchange);
        barrier(CLK_LOCAL_MEM_FENCE);
        const long index = (batch * p.heads + rows[r].x) * p.queries + rows[r].y;
        __global float *partial = (__global float *)(scratch + p.scratch_offset) +
                                  (index * p.splits + split) * (VALUE_SIZE + 2);
        FOR_ROLLED (int column = id; column < VALUE_SIZE && first_row + r < row_count;
                    column += GROUP) {
            float sum = 0;
            for (int lane = 0; lane < KEY_LANES; lane++)
                sum += parts[lane][column];
            if (!SPLIT)
                store(gives_zeros(total) ? 0 : sum / total, OUT_TYPE,
                      out + at.of[0] + row_offset(&layout, 0, rows[r]) +
                          column * layout.step[0][0]);
            else
                partial[2 + column] = sum;
            if (SPLIT && column == 0)
                vstore2((float2)(peaks[r], total), 0, partial);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
