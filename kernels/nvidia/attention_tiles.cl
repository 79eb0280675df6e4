/* Attention for prompts on mma.sync. Each warp keeps TILES tiles of 16 queries of one head in its
 * registers. KEYS keys and their values have a slot each, which is filled while the other is in
 * use. KEY_SIZE and the values' COLUMNS are padded to 16. */

#define QUERIES (GROUP / 2 * TILES)
/* An odd number of vectors spreads 8 rows over the banks. */
#define PITCH (2 * (KEY_SIZE > COLUMNS ? KEY_SIZE : COLUMNS) + 16)
#define SLOT_BYTES (KEYS * PITCH)
#define ROW_COPIERS 8

/* The keys or the values of one head. */
typedef struct {
    input start;
    long pitch;
    int size, padded_size;
} cache;

/* What lies outside becomes zeros. */
INLINE void fetch_rows(uint slot, cache from, int step, int end)
{
    const int line = get_local_id(0) / ROW_COPIERS, part = get_local_id(0) % ROW_COPIERS;
    const input start = from.start + (step * KEYS + line) * from.pitch + 16 * part;
    FOR_UNROLLED (int first = 0; first < KEYS; first += GROUP / ROW_COPIERS)
        FOR_UNROLLED (int left = 0; 2 * left < PITCH - 16; left += 8 * ROW_COPIERS) {
            const bool is_inside = step * KEYS + first + line < end && left + 8 * part < from.size;
            if (left + 8 * ROW_COPIERS <= from.padded_size || left + 8 * part < from.padded_size)
                start_copy(slot + (first + line) * PITCH + 2 * left + 16 * part,
                           start + first * from.pitch + 2 * left, is_inside ? 16 : 0);
        }
    close_batch();
}

INLINE void load_queries(uint4 *blocks, input head, long pitch, int first_query,
                         const attention_params *p)
{
    FOR_UNROLLED (int j = 0; j < KEY_SIZE / 16; j++) {
        uint words[4];
        FOR_UNROLLED (int i = 0; i < 4; i++) {
            const int column = 16 * j + i / 2 * 8;
            const input row = head + min(first_query + i % 2 * 8, (int)p->queries - 1) * pitch;
            words[i] = column + 8 < KEY_SIZE || column < p->key_size
                           ? ((const __global uint *)row)[column / 2 + get_local_id(0) % 4]
                           : 0;
        }
        blocks[j] = (uint4)(words[0], words[1], words[2], words[3]);
    }
}

INLINE void score_keys(float scores[TILES][KEYS / 2], uint4 queries[TILES][KEY_SIZE / 16],
                       uint slot)
{
    const uint lane = get_local_id(0) % 32;
    const uint own = slot + (lane / 16 * 8 + lane % 8) * PITCH + lane / 8 % 2 * 16;
    FOR_UNROLLED (int j = 0; j < KEY_SIZE / 16; j++)
        FOR_UNROLLED (int block = 0; block < KEYS / 16; block++) {
            const uint4 keys = load_quarters(own + 16 * block * PITCH + 32 * j, false);
            FOR_UNROLLED (int t = 0; t < TILES; t++) {
                mma(MMA_TYPE, scores[t] + 8 * block, queries[t][j], keys.xy);
                mma(MMA_TYPE, scores[t] + 8 * block + 4, queries[t][j], keys.zw);
            }
        }
}

INLINE void add_values(float sums[TILES][COLUMNS / 2], uint weights[TILES][KEYS / 4], uint slot)
{
    const uint lane = get_local_id(0) % 32, own = slot + lane % 16 * PITCH + lane / 16 * 16;
    FOR_UNROLLED (int block = 0; block < KEYS / 16; block++)
        FOR_UNROLLED (int j = 0; j < COLUMNS / 16; j++) {
            const uint4 values = load_quarters(own + 16 * block * PITCH + 32 * j, true);
            FOR_UNROLLED (int t = 0; t < TILES; t++) {
                const uint *words = weights[t] + 4 * block;
                const uint4 wide = (uint4)(words[0], words[1], words[2], words[3]);
                mma(MMA_TYPE, sums[t] + 8 * j, wide, values.xy);
                mma(MMA_TYPE, sums[t] + 8 * j + 4, wide, values.zw);
            }
        }
}

KERNEL attention_tiles(kernel_layout layout, attention_params p, output out, input restrict q,
                       input k, input v, input restrict mask, input scratch, input sinks,
                       input slopes)
{
    __local uint4 room[2][SLOT_BYTES / 16] __attribute__((aligned(128)));
    const uint key_slot = (ulong)room[0], value_slot = (ulong)room[1];
    /* The longest tiles go first, which evens out causal work. */
    long batch = group_index();
    const int head = take(&batch, p.heads), top = (p.groups - 1 - take(&batch, p.groups)) * QUERIES;
    const int kv_head = head / p.heads_per_kv, own_top = top + get_local_id(0) / 32 * 16 * TILES;
    const offsets at = locate(&layout, batch);
    const cache keys = {k + at.of[K] + kv_head * layout.step[K][2], layout.step[K][1], p.key_size,
                        KEY_SIZE};
    const cache values = {v + at.of[V] + kv_head * layout.step[V][2], layout.step[V][1],
                          p.value_size, COLUMNS};
    const int end = p.keys - (p.causal ? max((int)p.queries - top - QUERIES, 0) : 0);
    fetch_rows(key_slot, keys, 0, end);

    uint4 queries[TILES][KEY_SIZE / 16];
    softmax_rows rows[TILES];
    FOR_UNROLLED (int t = 0; t < TILES; t++) {
        load_queries(queries[t], q + at.of[Q] + head * layout.step[Q][2], layout.step[Q][1],
                     query_of_lane(own_top + 16 * t), &p);
        open_rows(&rows[t], &p, &layout, &at, (band){head, 1, own_top + 16 * t}, mask, scratch,
                  slopes);
    }

    float sums[TILES][COLUMNS / 2] = {{0}};
    FOR_ROLLED (int step = 0; step * KEYS < end; step++) {
        float scores[TILES][KEYS / 2] = {{0}};
        uint weights[TILES][KEYS / 4];
        FOR_UNROLLED (int t = 0; t < TILES; t++)
            load_mask_ahead(&rows[t], &p, step);
        AWAIT_COPIES(0);
        fetch_rows(value_slot, values, step, end);
        score_keys(scores, queries, key_slot);

        AWAIT_COPIES(0);
        fetch_rows(key_slot, keys, step + 1, end);
        FOR_UNROLLED (int t = 0; t < TILES; t++)
            mask_scores(scores[t], &rows[t], &p, step);
        bool decays = false;
        FOR_UNROLLED (int t = 0; t < TILES; t++) {
            weigh_scores(scores[t], &rows[t]);
            narrow_weights(weights[t], scores[t]);
            decays |= rows[t].decay[0] != 1 || rows[t].decay[1] != 1;
        }
        /* On a long cache few steps raise a peak. */
        if (decays)
            FOR_UNROLLED (int t = 0; t < TILES; t++)
                decay_sums(sums[t], &rows[t]);
        add_values(sums, weights, value_slot);
    }
    AWAIT_COPIES(0);

    FOR_UNROLLED (int t = 0; t < TILES; t++)
        finish_rows(sums[t], &rows[t], &p, &layout, &at, (band){head, 1, own_top + 16 * t}, 0, 0,
                    out, sinks);
}
