/* Attention for prompts on mma.sync. Each warp has tiles of queries of one head. The keys and their
 * values have a slot each, which is filled while the other is in use. */

#define QUERIES (GROUP / 2 * TILES)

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
        load_own_rows(queries[t], q + at.of[Q] + head * layout.step[Q][2], layout.step[Q][1],
                      query_of_lane(own_top + 16 * t), p.queries, p.key_size);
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
