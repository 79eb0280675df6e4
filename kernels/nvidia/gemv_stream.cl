/* One row of `a` against `b`, for sm_90. A group has a multiprocessor to itself and a share of the
 * rows of `b`, which the copy engine streams through STAGES stages. Each of TEAMS teams takes ROWS
 * rows of a stage, and each of its LANES work-items keeps UNITS units of `a` in registers
 * throughout. ROW_BYTES is the room for one row, and a group has at most MOST_ROWS of them. Rows
 * are aligned to 16 bytes at both ends. */

#define WARPS (LANES / 32)
#define MATRICES (GATED + 1)
#define STAGE_ROWS (TEAMS * ROWS)
#define STAGE_BYTES (MATRICES * STAGE_ROWS * ROW_BYTES)
#define PARTS (STAGES * STAGE_BYTES)
#define SQUARES (MOST_ROWS * MATRICES * WARPS)
#define BARRIERS (PARTS + (SQUARES + 32) * 4)

INLINE void load_row(uint to, input from, uint bytes, uint full)
{
    __asm__ volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%0], [%1], %2, [%3];" ::"r"(to),
                     "l"(from), "r"(bytes), "r"(full)
                     : "memory");
}

INLINE void stream_rows(ring stages, uint shared, const matrices *m, long pitch, uint first_row,
                        uint rows, uint row_bytes)
{
    FOR_ROLLED (uint turn = 0; turn * STAGE_ROWS < rows; turn++) {
        const uint count = min(rows - turn * STAGE_ROWS, (uint)STAGE_ROWS);
        const uint full = claim_stage(stages, turn, MATRICES * count * row_bytes);
        const uint stage = shared + turn % STAGES * STAGE_BYTES;
        const long offset = (first_row + turn * STAGE_ROWS) * pitch;
        /* Packed rows that fill their room go in one copy. */
        const bool packed = pitch == ROW_BYTES && row_bytes == ROW_BYTES;
        FOR_ROLLED (uint r = 0; r < (packed ? 1 : count); r++)
            FOR_UNROLLED (int i = 0; i < MATRICES; i++)
                load_row(stage + (i * STAGE_ROWS + r) * ROW_BYTES,
                         (i ? m->up : m->b) + offset + r * pitch,
                         packed ? count * row_bytes : row_bytes, full);
    }
}

INLINE float norm_factor(float squares, input a, const matmul_params *p)
{
    if (isfinite(squares))
        return rsqrt(squares / (int)p->k + p->norm_epsilon);
    squares = 0;
    FOR_ROLLED (int i = 0; i < p->k; i++) {
        const float value = OVERFLOW_SHRINK * load(A_TYPE, a + i * size_of(A_TYPE));
        squares += value * value;
    }
    return OVERFLOW_SHRINK * rsqrt(squares / (int)p->k);
}

KERNEL gemv_stream(MATMUL_ARGUMENTS)
{
    uint shared;
    DECLARE_SHARED(shared, BARRIERS + RING_BYTES(STAGES));
    const ring stages = {shared + BARRIERS, STAGES};
    __local float *const parts = (__local float *)(ulong)(shared + PARTS);
    const matrices m = OPEN_MATRICES(get_group_id(0));
    const uint id = (uint)get_local_id(0) % LANES, team = (uint)get_local_id(0) / LANES;
    const uint units = (uint)p.k / (8 * PIECES);
    const uint first_row = m.group * (uint)p.items,
               rows = min((uint)p.items, (uint)p.n - first_row);

    open_ring(stages, 1, TEAMS * WARPS);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (warp_index() == TEAMS * WARPS) {
        if (is_elected())
            stream_rows(stages, shared, &m, layout.step[2][1], first_row, rows, p.row_bytes);
        return;
    }

    /* Spare work-items repeat the last unit, and their products are dropped. */
    unit_of_a x[UNITS];
    float squares = 0;
    FOR_UNROLLED (int u = 0; u < UNITS; u++) {
        const uint unit = id + u * LANES;
        const float own = load_unit_of_a(&x[u], m.a, gain + layout.offset[6], min(unit, units - 1));
        squares += unit < units ? own : 0;
    }
    if (GAIN_TYPE && team == 0)
        parts[SQUARES + id / 32] = reduce_in_warp(REDUCE_SUM, squares, 32);
    FOR_ROLLED (uint turn = 0; turn * STAGE_ROWS < rows; turn++) {
        const block_bytes stage =
            (block_bytes)(ulong)(shared + turn % STAGES * STAGE_BYTES + team * ROWS * ROW_BYTES);
        float sums[MATRICES * ROWS] = {0};
        await_stage(stages, turn);
        FOR_UNROLLED (int u = 0; u < UNITS; u++)
            FOR_UNROLLED (int r = 0; r < MATRICES * ROWS; r++) {
                const uint unit = id + u * LANES;
                const float sum =
                    add_unit(sums[r], &x[u], stage + (r / ROWS * STAGE_ROWS + r % ROWS) * ROW_BYTES,
                             min(unit, units - 1));
                sums[r] = unit < units ? sum : sums[r];
            }
        const float sum = sum_each_in_warp(sums, MATRICES * ROWS);
        free_stage(stages, turn);
        const uint spacing = 32 / (MATRICES * ROWS), r = id % 32 / spacing;
        if (id % spacing == 0)
            parts[(r / ROWS * WARPS + id / 32) * MOST_ROWS + (turn * TEAMS + team) * ROWS +
                  r % ROWS] = sum;
    }

    __asm__ volatile("bar.sync 1, %0;" ::"n"(TEAMS * LANES) : "memory");
    /* The norm's factor is the same for all of `a`, so it can wait until the end. */
    squares = 0;
    FOR_UNROLLED (int i = 0; i < WARPS; i++)
        squares += parts[SQUARES + i];
    const float factor = GAIN_TYPE ? norm_factor(squares, m.a, &p) : 1;
    FOR_ROLLED (uint row = get_local_id(0); row < rows; row += TEAMS * LANES) {
        float totals[2] = {0};
        FOR_UNROLLED (int i = 0; i < MATRICES * WARPS; i++)
            totals[i / WARPS] += parts[i * MOST_ROWS + row];
        store(epilogue(&layout, &p, &m, 0, first_row + row, totals[0] * factor, totals[1] * factor),
              OUT_TYPE, m.out + cell(&layout, 0, 0, first_row + row));
    }
}
