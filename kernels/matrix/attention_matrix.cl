/* Attention for prompts on the matrix primitive. Queries are the columns of both products, so a
 * lane keeps the softmax of its own, and the weights never leave its registers. A warp has one
 * block of queries, and a group takes KEYS keys at a time. Of SLICES groups, each has COLUMNS of
 * the values. Those and KEY_SIZE are padded to 16. SCALED: each query has a factor in scratch
 * memory. MASK_VECTORS: the mask's rows are aligned runs of 8. */

#define QUERIES (GROUP / SUB_GROUP * BLOCK_COLUMNS)
#define MASK_WIDTH (MASK_VECTORS ? ADJACENT_ROWS : 1)
#define KEY_BLOCKS (KEYS / 16)
/* Rows have been gathered before, which frees their place. */
#define FACTORS KEY_ROWS

typedef struct {
    input mask;
    /* The first key that it does not see. */
    int end;
    float slope, scale, peak, total;
} query;

/* The head and the number of a lane's query. Those past the end repeat the last. */
INLINE long2 place_of(const attention_params *p, int head, int first, int own)
{
    return (long2)(head, min(first + (int)column_in_block(own), (int)p->queries - 1));
}

/* What each score gains, which is -INFINITY for a hidden key. False if all are hidden. */
INLINE bool find_terms(float terms[KEY_BLOCKS][LANE_SUMS], const query *queries, int first_key,
                       int key_count)
{
    bool sees_any = false;
    FOR_UNROLLED (int block = 0; block < KEY_BLOCKS; block++)
        FOR_UNROLLED (int i = 0; i < LANE_SUMS; i += MASK_WIDTH) {
            const query *own = &queries[i / LANE_ROWS];
            const int key = first_key + 16 * block + row_in_block(i % LANE_ROWS);
            const uint offset = min(key, key_count - MASK_WIDTH) * size_of(MASK_TYPE);
            float loaded[8] = {0};
            if (MASK_TYPE)
                load_vector(loaded, MASK_WIDTH, MASK_TYPE, own->mask + offset);
            FOR_UNROLLED (int e = 0; e < MASK_WIDTH; e++) {
                terms[block][i + e] = e < own->end - key ? own->slope * loaded[e] : -INFINITY;
                sees_any |= terms[block][i + e] != -INFINITY;
            }
        }
    return sees_any;
}

/* Turns a query's dots into weights relative to its new peak. Earlier sums decay by the result.
 */
INLINE float weigh(float8 scores[KEY_BLOCKS][SUM_VECTORS], float terms[KEY_BLOCKS][LANE_SUMS],
                   query *own, int column, const attention_params *p)
{
    float peak = own->peak, total = 0;
    FOR_UNROLLED (int block = 0; block < KEY_BLOCKS; block++)
        FOR_UNROLLED (int r = 0, i = column * LANE_ROWS; r < LANE_ROWS; r++, i++) {
            const float score = capped(p, SUM_AT(scores[block], i) * own->scale) + terms[block][i];
            SUM_AT(scores[block], i) = terms[block][i] == -INFINITY ? -INFINITY : score;
            peak = fmax(peak, SUM_AT(scores[block], i));
        }
    peak = over_column(REDUCE_MAX, peak);
    FOR_UNROLLED (int block = 0; block < KEY_BLOCKS; block++)
        FOR_UNROLLED (int r = 0, i = column * LANE_ROWS; r < LANE_ROWS; r++, i++)
            total += SUM_AT(scores[block], i) = exp2((SUM_AT(scores[block], i) - peak) * M_LOG2E_F);
    const float decay = exp_of_score(own->peak - peak);
    own->peak = peak;
    own->total = own->total * decay + total;
    return decay;
}

/* From `count` lines, and places `first` to `end`. */
INLINE void stage(__local uint4 *tile, const panel *of, input first_line, int count, int first,
                  int end)
{
    FOR_ROLLED (uint job = get_local_id(0); job < TILE_JOBS(of->lines, of->depth); job += GROUP) {
        const job_source source = source_in(of, first_line, count, job_place(of, job).x);
        stash_job(tile, of, job, fetch_job(of, source, job, first, end));
    }
}

KERNEL attention_matrix(kernel_layout layout, attention_params p, output out, input restrict q,
                        input restrict k, input restrict v, input restrict mask, input scratch,
                        input sinks, input slopes)
{
    __local uint4 query_tile[TILE_SLOTS(QUERIES, KEY_SIZE)], key_tile[TILE_SLOTS(KEYS, KEY_SIZE)];
    __local uint4 value_tile[TILE_SLOTS(COLUMNS, KEYS)];
    /* The last step of each parity in which the mask shows a key. */
    __local int last_shown[2];
    /* The longest tiles go first, which evens out causal work. */
    long batch = group_index();
    const int left = take(&batch, SLICES) * COLUMNS, head = take(&batch, p.heads);
    const int top = (p.groups - 1 - take(&batch, p.groups)) * QUERIES;
    const int kv_head = head / p.heads_per_kv, line = get_local_id(0) / SUB_GROUP * BLOCK_COLUMNS;
    const offsets at = locate(&layout, batch);
    const panel asking = {MMA_TYPE, QUERIES, KEY_SIZE, false, true, layout.step[Q][1]};
    const panel keys = {MMA_TYPE, KEYS, KEY_SIZE, true, true, layout.step[K][1]};
    const panel values = {MMA_TYPE, COLUMNS, KEYS, true, false, layout.step[V][1]};
    k += at.of[K] + kv_head * layout.step[K][2];
    v += at.of[V] + kv_head * layout.step[V][2] + 2 * left;
    stage(query_tile, &asking, q + at.of[Q] + row_offset(&layout, Q, (long2)(head, top)),
          (int)p.queries - top, 0, p.key_size);
    if (get_local_id(0) < 2)
        last_shown[get_local_id(0)] = -1;
    barrier(CLK_LOCAL_MEM_FENCE);

    const int lead = p.causal ? p.keys - p.queries : p.keys;
    query queries[LANE_COLUMNS];
    FOR_UNROLLED (int c = 0; c < LANE_COLUMNS; c++) {
        const long2 row = place_of(&p, head, top + line, c);
        const input factor = scratch + at.of[FACTORS] + row_offset(&layout, FACTORS, row);
        queries[c].mask = mask + at.of[MASK] + row_offset(&layout, MASK, row);
        queries[c].end = min((int)p.keys, (int)row.y + lead + 1);
        queries[c].slope = slope_of(&p, slopes, head);
        queries[c].scale = SCALED ? p.scale * load(TYPE_F32, factor) : p.scale;
        /* A finite start gives hidden keys the weight 0 rather than NaN. */
        queries[c].peak = -FLT_MAX;
        queries[c].total = 0;
    }

    float8 sums[COLUMNS / 16][SUM_VECTORS] = {0};
    const int end = min((int)p.keys, top + QUERIES + lead);
    FOR_ROLLED (int step = 0; step * KEYS < end; step++) {
        float terms[KEY_BLOCKS][LANE_SUMS];
        float8 scores[KEY_BLOCKS][SUM_VECTORS] = {0};
        if (MASK_TYPE && find_terms(terms, queries, step * KEYS, p.keys))
            last_shown[step % 2] = step;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (MASK_TYPE && last_shown[step % 2] != step)
            continue;
        stage(key_tile, &keys, k + step * KEYS * keys.pitch, end - step * KEYS, 0, p.key_size);
        stage(value_tile, &values, v, p.value_size - left, step * KEYS, end);
        barrier(CLK_LOCAL_MEM_FENCE);

        FOR_PARTLY (int place = 0; place < KEY_SIZE; place += 16) {
            const column_block asked = columns_at(query_tile, &asking, line, place);
            FOR_UNROLLED (int block = 0; block < KEY_BLOCKS; block++)
                add_block_product(scores[block], rows_at(key_tile, &keys, 16 * block, place),
                                  asked);
        }
        if (!MASK_TYPE)
            find_terms(terms, queries, step * KEYS, p.keys);
        FOR_UNROLLED (int c = 0; c < LANE_COLUMNS; c++) {
            const float decay = weigh(scores, terms, &queries[c], c, &p);
            /* Few steps raise a peak. Without the branch, Intel's compiler keeps two sets of sums.
             */
            if (decay != 1)
                FOR_UNROLLED (int j = 0; j < COLUMNS / 16; j++)
                    FOR_UNROLLED (int r = 0; r < LANE_ROWS; r++)
                        SUM_AT(sums[j], c * LANE_ROWS + r) *= decay;
        }
        FOR_UNROLLED (int block = 0; block < KEY_BLOCKS; block++) {
            const column_block weights = as_column_block(scores[block]);
            FOR_UNROLLED (int j = 0; j < COLUMNS / 16; j++)
                add_block_product(sums[j], rows_at(value_tile, &values, 16 * j, 16 * block),
                                  weights);
        }
    }

    FOR_UNROLLED (int c = 0; c < LANE_COLUMNS; c++) {
        const float total = over_column(REDUCE_SUM, queries[c].total) +
                            sink_weight(&layout, &at, sinks, head, queries[c].peak);
        const float factor = 1 / total;
        const output to = out + at.of[OUT] + left * size_of(OUT_TYPE) +
                          row_offset(&layout, OUT, place_of(&p, head, top + line, c));
        const int size = top + line + column_in_block(c) < p.queries ? p.value_size - left : 0;
        FOR_UNROLLED (int j = 0; j < COLUMNS / 16; j++)
            FOR_UNROLLED (int r = 0; r < LANE_ROWS; r++) {
                const int column = 16 * j + row_in_block(r);
                if (column < size)
                    store(gives_zeros(total) ? 0 : SUM_AT(sums[j], c * LANE_ROWS + r) * factor,
                          OUT_TYPE, to + column * size_of(OUT_TYPE));
            }
    }
}
