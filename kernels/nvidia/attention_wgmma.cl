/* Attention on wgmma, for sm_90a. A group stays resident and takes tiles of QUERIES queries in
 * turn: one warp loads, and each of two warpgroups owns 64 queries. While one warpgroup computes a
 * softmax, the tensor cores run its earlier product and the other's. With QUERIES of 64, both score
 * the same queries and each sums half of the values' columns, or else there is only one. KEY_SIZE
 * and VALUE_SIZE are padded to 64, KEY_DEPTH to 16, and a warpgroup's COLUMNS to 32. */

#define CONSUMER_WARPS (GROUP / 32 - 4)
#define HAS_PAIR (CONSUMER_WARPS == 8)
#define SHARES_QUERIES (QUERIES == 64)
#define STAGES 2
#define MOST_BOXES 9
#define LOADER_REGISTERS 40
#define Q_BYTES (QUERIES * KEY_SIZE * 2)
#define K_BYTES (KEYS * KEY_SIZE * 2)
#define V_BYTES (KEYS * VALUE_SIZE * 2)
#define K_START Q_BYTES
#define V_START (K_START + STAGES * K_BYTES)
#define DRAFTS (V_START + STAGES * V_BYTES)
#define BARRIERS (DRAFTS + MAPS_PER_GROUP * MAP_BYTES)

enum {
    MAP_Q,
    MAP_K,
    MAP_V
};

typedef struct {
    int head, heads, first_query, split, first_step, steps;
} tile;

INLINE int heads_in_tile(const attention_params *p)
{
    return SPLIT ? min(p->heads_per_kv, QUERIES / (int)p->queries) : 1;
}

/* When SPLIT, each group has one tile. Neighbours read the same keys, or those of the next head. */
INLINE tile split_tile_of(const attention_params *p, int group, int round)
{
    const int heads = heads_in_tile(p);
    long split = group;
    const int first = take(&split, (p->heads_per_kv + heads - 1) / heads) * heads;
    const int head = take(&split, p->heads / p->heads_per_kv) * p->heads_per_kv + first;
    const int first_key = split * p->split_length;
    const int keys = round ? 0 : min((int)p->split_length, (int)p->keys - first_key);
    return (tile){head,
                  min(heads, p->heads_per_kv - first),
                  0,
                  split,
                  first_key / KEYS,
                  (keys + KEYS - 1) / KEYS};
}

/* A group's tile in one round, with no steps if there is none. The longest tiles go first and the
 * rounds alternate their direction, which evens out causal work. */
INLINE tile tile_of(const attention_params *p, int group, int round)
{
    if (SPLIT)
        return split_tile_of(p, group, round);
    const int query_tiles = (p->queries + QUERIES - 1) / QUERIES;
    const int index = round * p->groups + (round % 2 ? p->groups - 1 - group : group);
    tile result = {index % p->heads, 1, (query_tiles - 1 - index / p->heads) * QUERIES};
    const int unseen = p->causal ? max((int)p->queries - result.first_query - QUERIES, 0) : 0;
    if (result.first_query >= 0)
        result.steps = max(((int)p->keys - unseen + KEYS - 1) / KEYS, 1);
    return result;
}

/* Loads boxes of 64 columns, which fill `used` of their `lines` rows. */
INLINE void load_rows(ring of, uint turn, uint start, input map, int size, int lines, int used,
                      int first, int head)
{
    const uint full = claim_stage(of, turn, used * size * 2);
    FOR_UNROLLED (int box = 0; box < MOST_BOXES; box++)
        if (box < size / 64)
            load_box(start + turn % of.stages * lines * size * 2 + box * lines * 128, map, 64 * box,
                     first, head, full);
}

INLINE void start_scores(float *scores, uint q_rows, uint k_rows)
{
    const ulong q_tile = describe(q_rows, 16), k_tile = describe(k_rows, 16);
    PIN(KEYS, scores);
    WGMMA_BEGIN();
    FOR_UNROLLED (int j = 0; j < KEY_DEPTH / 16; j++)
        WGMMA(KEYS, scores, q_tile + j / 4 * QUERIES * 8 + j % 4 * 2, 1,
              k_tile + j / 4 * KEYS * 8 + j % 4 * 2, 1, j);
    WGMMA_COMMIT();
}

INLINE void start_sums(float *sums, const uint *weights, uint v_rows)
{
    const ulong v_tile = describe(v_rows, KEYS * 128);
    PIN(COLUMNS, sums);
    WGMMA_BEGIN();
    FOR_UNROLLED (int j = 0; j < KEYS / 16; j++)
        WGMMA_FROM_REGISTERS(COLUMNS, sums, weights + 4 * j, v_tile + j * 128);
    WGMMA_COMMIT();
}

/* The two warpgroups take turns to issue their products, on barriers 1 and 2. */
INLINE void await_turn(int warpgroup)
{
    if (HAS_PAIR)
        __asm__ volatile("bar.sync %0, 256;" ::"r"(1 + warpgroup) : "memory");
}

INLINE void pass_turn(int warpgroup)
{
    if (HAS_PAIR)
        __asm__ volatile("bar.arrive %0, 256;" ::"r"(2 - warpgroup) : "memory");
}

KERNEL attention_wgmma(kernel_layout layout, attention_params p, output out, input q, input k,
                       input v, input restrict mask, output scratch, input sinks, input slopes)
{
    uint shared;
    DECLARE_SHARED(shared, BARRIERS + RING_BYTES(1 + 2 * STAGES));
    const ring q_ring = {shared + BARRIERS, 1}, k_ring = {q_ring.barriers + RING_BYTES(1), STAGES};
    const ring v_ring = {k_ring.barriers + RING_BYTES(STAGES), STAGES};
    const output maps = scratch + p.scratch_offset + group_index() * MAPS_PER_GROUP * MAP_BYTES;
    const int warp = warp_index(), own_map = warp - CONSUMER_WARPS;
    long batch = group_index();
    const int group = take(&batch, p.groups);
    const offsets at = locate(&layout, batch);
    const int head_queries = SPLIT ? p.queries : QUERIES;

    open_ring(q_ring, 1, CONSUMER_WARPS);
    open_ring(k_ring, 1, CONSUMER_WARPS);
    open_ring(v_ring, 1, CONSUMER_WARPS);
    FOR_UNROLLED (int map = MAP_Q; map <= MAP_V; map++) {
        const boxed_tensor boxed = {(map == MAP_Q   ? q
                                     : map == MAP_K ? k
                                                    : v) +
                                        at.of[Q + map],
                                    map == MAP_V ? p.value_size : p.key_size,
                                    map == MAP_Q ? p.queries : p.keys,
                                    map == MAP_Q ? p.heads : p.heads / p.heads_per_kv,
                                    layout.step[Q + map][1],
                                    layout.step[Q + map][2],
                                    2,
                                    64,
                                    map == MAP_Q ? head_queries : KEYS,
                                    map == MAP_Q ? heads_in_tile(&p) : 1};
        if (map == own_map)
            make_map(maps + map * MAP_BYTES, shared + DRAFTS + map * MAP_BYTES, boxed);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint turn = 0;
    if (warp >= CONSUMER_WARPS) {
        GIVE_UP_REGISTERS(LOADER_REGISTERS);
        if (warp != CONSUMER_WARPS || !is_elected())
            return;
        FOR_UNROLLED (int map = MAP_Q; map <= MAP_V; map++)
            acquire_map(maps + map * MAP_BYTES);
        for (int round = 0;; round++) {
            const tile now = tile_of(&p, group, round);
            const int kv_head = now.head / p.heads_per_kv;
            if (!now.steps)
                return;
            /* Keys run one step ahead of values, as the products do. */
            FOR_ROLLED (int step = 0; step <= now.steps; step++) {
                if (step < now.steps)
                    load_rows(k_ring, turn + step, shared + K_START, maps + MAP_K * MAP_BYTES,
                              KEY_SIZE, KEYS, KEYS, (now.first_step + step) * KEYS, kv_head);
                if (step == 0)
                    load_rows(q_ring, round, shared, maps + MAP_Q * MAP_BYTES, KEY_SIZE, QUERIES,
                              heads_in_tile(&p) * head_queries, now.first_query, now.head);
                else
                    load_rows(v_ring, turn + step - 1, shared + V_START, maps + MAP_V * MAP_BYTES,
                              VALUE_SIZE, KEYS, KEYS, (now.first_step + step - 1) * KEYS, kv_head);
            }
            turn += now.steps;
        }
    }

    TAKE_REGISTERS(LOADER_REGISTERS);
    const int warpgroup = warp / 4;
    const int own_queries = SHARES_QUERIES ? 0 : 64 * warpgroup;
    const int first_column = SHARES_QUERIES ? COLUMNS * warpgroup : 0;
    const uint q_rows = shared + own_queries * 128;
    const uint v_rows = shared + V_START + first_column * KEYS * 2;
    if (warpgroup == 1)
        pass_turn(warpgroup);
    for (int round = 0;; round++) {
        const tile now = tile_of(&p, group, round);
        if (!now.steps)
            return;
        const band own = {now.head, now.heads, now.first_query + own_queries + warp % 4 * 16};
        softmax_rows rows;
        open_rows(&rows, &p, &layout, &at, own, mask, scratch, slopes);
        float scores[KEYS / 2] = {0}, sums[COLUMNS / 2] = {0};
        uint weights[KEYS / 4];

        load_mask_ahead(&rows, &p, now.first_step);
        await_stage(q_ring, round);
        await_stage(k_ring, turn);
        start_scores(scores, q_rows, shared + K_START + turn % STAGES * K_BYTES);
        WGMMA_WAIT(0);
        PIN(KEYS, scores);
        free_stage(k_ring, turn);
        mask_scores(scores, &rows, &p, now.first_step);
        load_mask_ahead(&rows, &p, now.first_step + 1);
        weigh_scores(scores, &rows);
        narrow_weights(weights, scores);

        FOR_ROLLED (int step = now.first_step + 1; step < now.first_step + now.steps;
                    step++, turn++) {
            await_stage(k_ring, turn + 1);
            await_stage(v_ring, turn);
            await_turn(warpgroup);
            start_scores(scores, q_rows, shared + K_START + (turn + 1) % STAGES * K_BYTES);
            start_sums(sums, weights, v_rows + turn % STAGES * V_BYTES);
            pass_turn(warpgroup);
            WGMMA_WAIT(1);
            PIN(KEYS, scores);
            free_stage(k_ring, turn + 1);
            mask_scores(scores, &rows, &p, step);
            load_mask_ahead(&rows, &p, step + 1);
            weigh_scores(scores, &rows);
            PIN(KEYS, scores);
            WGMMA_WAIT(0);
            PIN(COLUMNS, sums);
            free_stage(v_ring, turn);
            decay_sums(sums, &rows);
            narrow_weights(weights, scores);
        }
        free_stage(q_ring, round);
        await_stage(v_ring, turn);
        start_sums(sums, weights, v_rows + turn % STAGES * V_BYTES);
        WGMMA_WAIT(0);
        PIN(COLUMNS, sums);
        free_stage(v_ring, turn++);

        finish_rows(sums, &rows, &p, &layout, &at, own, now.split, first_column, out, sinks);
    }
}
