/* GEMM on the matrix primitive. `a` is of MMA_TYPE, and `b` too unless it is quantised. A_ALONG_K,
 * B_ALONG_K: which axis is adjacent. */

KERNEL gemm_matrix(MATMUL_ARGUMENTS)
{
    __local uint4 room[SLOTS];
    const matrices m = OPEN_MATRICES(group_index());
    const int2 corner =
        tile_place(m.group, (p.m + TILE_M - 1) / TILE_M, (p.n + COLUMNS - 1) / COLUMNS) *
        (int2)(TILE_M, COLUMNS);
    tile_inputs in = {{A_TYPE, TILE_M, TILE_K, true, A_ALONG_K, layout.step[1][A_ALONG_K]},
                      {B_TYPE, TILE_N, TILE_K, false, B_ALONG_K, layout.step[2][B_ALONG_K]}};
    FOR_JOBS (TILE_M)
        in.a[round] = source_in(&in.rows, m.a + corner.x * layout.step[1][1], (int)p.m - corner.x,
                                job_place(&in.rows, job).x);
    find_columns(&in, m.b + corner.y * layout.step[2][1], m.up + corner.y * layout.step[2][1],
                 (int)p.n - corner.y);
    tile_sums sums = {0};
    multiply_tile(sums, room, &in, m.k_begin, m.k_end);

    FOR_UNROLLED (int band = 0; band < BLOCKS_M; band++) {
        share_band(sums[band], room);
        FOR_RUNS {
            const output_run run = run_of_band(room, band, index);
            const int row = corner.x + run.row, column = corner.y + run.column;
            float values[4];
            FOR_UNROLLED (int e = 0; e < 4; e++)
                if (row < p.m && column + e < p.n)
                    values[e] =
                        epilogue(&layout, &p, &m, row, column + e, run.sums[e], run.up_sums[e]);
            store_run(&layout, &p, &m, row, column, values, 4);
        }
    }
}
