/* A group finds what the mask does to one tile of queries and keys. MASK_TYPE. */

KERNEL mask_tiles(kernel_layout layout, attention_passes_params p, output tiles, input mask)
{
    __local float exchange[GROUP];
    long head = group_index();
    const int left = take(&head, (p.keys + MASK_TILE - 1) / MASK_TILE) * MASK_TILE;
    const int top = take(&head, (p.queries + MASK_TILE - 1) / MASK_TILE) * MASK_TILE;
    const offsets at = locate(&layout, head);
    bool shows = false, changes = false;
    FOR_PARTLY (int i = get_local_id(0); i < MASK_TILE * MASK_TILE; i += GROUP) {
        const int query = min(top + i / MASK_TILE, p.queries - 1),
                  key = min(left + i % MASK_TILE, p.keys - 1);
        const float term =
            load(MASK_TYPE, mask + at.of[1] + query * layout.step[1][1] + key * layout.step[1][0]);
        shows |= term != -INFINITY;
        changes |= term != 0;
    }
    shows = reduce_lanes(REDUCE_MAX, shows, GROUP, exchange) > 0;
    changes = reduce_lanes(REDUCE_MAX, changes, GROUP, exchange) > 0;
    if (get_local_id(0) == 0)
        tiles[layout.offset[0] + group_index()] = !shows    ? TILE_HIDDEN
                                                  : changes ? TILE_MIXED
                                                            : TILE_CLEAR;
}
