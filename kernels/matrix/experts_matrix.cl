/* For sorted choices, on the matrix primitive. A group takes one tile of up to TILE_M choices, and
 * COLUMNS of their expert. SCALED: x has a factor for each row. */

KERNEL experts_matrix(EXPERTS_ARGUMENTS)
{
    __local uint4 room[SLOTS];
    const uint column_tiles = (p.n + COLUMNS - 1) / COLUMNS;
    const expert_tile tile = TILE_AT((uint)group_index() / column_tiles);
    if (tile.count == 0)
        return;
    const uint left = (uint)group_index() % column_tiles * COLUMNS;
    const bool has_weights = tile.expert < p.experts;
    tile_inputs in = {{A_TYPE, TILE_M, TILE_K, true, true},
                      {B_TYPE, TILE_N, TILE_K, false, true, layout.step[WEIGHTS][1]}};
    FOR_JOBS (TILE_M) {
        const uint own = min(job_place(&in.rows, job).x, tile.count - 1);
        in.a[round].start = x + ROW_OF_CHOICE(X, SORTED_CHOICE(tile.first + own));
    }
    find_columns(&in, weights + AT_3(WEIGHTS, tile.expert, left, 0),
                 second + AT_3(SECOND, tile.expert, left, 0), min(p.n - left, (uint)COLUMNS));
    tile_sums sums = {0};
    multiply_tile(sums, room, &in, 0, has_weights ? p.k : 0);

    FOR_UNROLLED (int band = 0; band < BLOCKS_M; band++) {
        share_band(sums[band], room);
        FOR_RUNS {
            const output_run run = run_of_band(room, band, index);
            if (run.row >= tile.count)
                continue;
            const uint choice = SORTED_CHOICE(tile.first + run.row);
            const float factor =
                SCALED ? load(TYPE_F32, scales + ROW_OF_CHOICE(SCALES, choice)) : 1;
            const output to = out + ROW_OF_CHOICE(OUT, choice);
            FOR_UNROLLED (uint e = 0, column = left + run.column; e < 4; e++, column++)
                if (column < p.n)
                    store(has_weights ? expert_value(factor * run.sums[e], factor * run.up_sums[e],
                                                     BIAS_AT(tile.expert, column))
                                      : 0,
                          OUT_TYPE, to + column * layout.step[OUT][0]);
        }
    }
}
