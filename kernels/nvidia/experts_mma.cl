/* For sorted choices, on mma.sync. A group takes one tile of up to TILE choices, and COLUMNS of
 * their expert. SCALED: x has a factor for each row. */

KERNEL experts_mma(EXPERTS_ARGUMENTS)
{
    __local staging space;
    __local long out_rows[TILE];
    __local float factors[TILE];
    const uint column_tiles = (p.n + COLUMNS - 1) / COLUMNS, id = get_local_id(0);
    const expert_tile tile = TILE_AT((uint)group_index() / column_tiles);
    if (tile.count == 0)
        return;
    const uint left = (uint)group_index() % column_tiles * COLUMNS;
    const bool has_weights = tile.expert < p.experts;
    const tile_inputs in = {x,
                            weights + AT_3(WEIGHTS, tile.expert, left, 0),
                            second + AT_3(SECOND, tile.expert, left, 0),
                            layout.step[WEIGHTS][1],
                            p.n - 1 - left,
                            p.k,
                            tile.count};
    if (has_weights)
        fetch_weights(&space, &in, 0);
    if (id < TILE) {
        const uint choice = SORTED_CHOICE(tile.first + min(id, tile.count - 1));
        space.x_rows[id] = ROW_OF_CHOICE(X, choice);
        out_rows[id] = ROW_OF_CHOICE(OUT, choice);
        factors[id] = SCALED ? load(TYPE_F32, scales + ROW_OF_CHOICE(SCALES, choice)) : 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    /* Each number of blocks has a loop of its own, with no branches among its instructions. */
    tile_sums sums = {{{0}}};
    const uint count = has_weights ? tile.count : 0;
    if (count > 32)
        multiply(sums, &space, &in, 8);
    else if (count > 16)
        multiply(sums, &space, &in, 4);
    else if (count > 0)
        multiply(sums, &space, &in, 2);

    FOR_UNROLLED (int c = 0; c < LANE_COLUMNS; c++) {
        const uint column = left + column_of_lane(c);
        const float term = has_weights && column < p.n ? BIAS_AT(tile.expert, column) : 0;
        FOR_UNROLLED (int result = 0; result < 2 * BLOCKS; result++) {
            const uint choice = x_row_of_lane(result);
            const float factor = SCALED ? factors[choice] : 1;
            const float value = expert_value(factor * sum_of_lane(sums, result, c, 0),
                                             factor * sum_of_lane(sums, result, c, 1), term);
            if (choice < tile.count && column < p.n)
                store(has_weights ? value : 0, OUT_TYPE,
                      out + out_rows[choice] + column * layout.step[OUT][0]);
        }
    }
}
