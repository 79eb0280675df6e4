/* One row of `a` against `b`, for sm_90. A group has a multiprocessor to itself and a share of the
 * rows of `b`, which the copy engine streams through STAGES stages. Each of TEAMS teams takes ROWS
 * rows of a stage, and each of its LANES work-items keeps UNITS units of `a` in registers
 * throughout. ROW_BYTES is the room for one row, and a group has at most MOST_ROWS of them. Rows
 * are aligned to 16 bytes at both ends, unless SKEWED. */

#define WARPS (LANES / 32)
#define MATRICES (GATED + 1)
#define STAGE_ROWS (TEAMS * ROWS)
#define STAGE_BYTES (MATRICES * STAGE_ROWS * ROW_BYTES)
/* One area holds first the values of `a`, with 4 spare floats after every 32 so that units lie in
 * different banks, and then the warps' parts of the sums. */
#define AREA (STAGES * STAGE_BYTES)
#define VALUE_FLOATS (LANES * 36)
#define PART_FLOATS (MOST_ROWS * MATRICES * WARPS)
#define SQUARES (VALUE_FLOATS > PART_FLOATS ? VALUE_FLOATS : PART_FLOATS)
#define BARRIERS (AREA + (SQUARES + 32) * 4)

INLINE void sync_teams(void)
{
    __asm__ volatile("bar.sync 1, %0;" ::"n"(TEAMS * LANES) : "memory");
}

INLINE __local float4 *values_at(__local float *area, uint position)
{
    return (__local float4 *)(area + position + position / 32 * 4);
}

/* All teams load `a` together, times the gain if there is a GAIN_TYPE. If each work-item loaded its
 * own units, their distances would take the cache many rounds. Returns a part of the sum of the
 * squares before the gain. */
INLINE float share_values(__local float *area, input a, input gain, uint length)
{
    const int rounds = TEAMS < 8 ? 8 / TEAMS : 1;
    float values[8][4], gains[8][4], squares = 0;
    FOR_UNROLLED (int i = 0; i < rounds; i++) {
        const uint position = min(4 * ((uint)get_local_id(0) + i * TEAMS * LANES), length - 4);
        load_vector(values[i], 4, A_TYPE, a + position * size_of(A_TYPE));
        if (GAIN_TYPE)
            load_vector(gains[i], 4, GAIN_TYPE, gain + position * size_of(GAIN_TYPE));
    }
    FOR_UNROLLED (int i = 0; i < rounds; i++) {
        const uint position = 4 * ((uint)get_local_id(0) + i * TEAMS * LANES);
        float *const own = values[i];
        if (position >= length)
            continue;
        FOR_UNROLLED (int e = 0; GAIN_TYPE && e < 4; e++) {
            squares += own[e] * own[e];
            own[e] *= gains[i][e];
        }
        *values_at(area, position) = (float4)(own[0], own[1], own[2], own[3]);
    }
    return squares;
}

INLINE void take_unit(unit_of_a *x, __local float *area, uint unit)
{
    float values[8 * PIECES];
    FOR_UNROLLED (int i = 0; i < 2 * PIECES; i++) {
        const float4 four = values_at(area, piece_position(unit, i / 2))[i % 2];
        values[4 * i] = four.x;
        values[4 * i + 1] = four.y;
        values[4 * i + 2] = four.z;
        values[4 * i + 3] = four.w;
    }
    prepare_unit(x, values);
}

/* How far into its room a row starts. The copy engine only moves aligned runs of 16 bytes. */
INLINE uint skew_of(const matrices *m, int matrix, uint row, long pitch)
{
    return SKEWED ? ((uint)(size_t)(matrix ? m->up : m->b) + row * (uint)pitch) % 16 : 0;
}

INLINE uint bytes_with_skew(uint bytes, uint skew)
{
    return SKEWED ? (skew + bytes + 15) / 16 * 16 : bytes;
}

INLINE void stream_rows(ring stages, uint shared, const matrices *m, long pitch, uint first_row,
                        uint rows, uint row_bytes)
{
    FOR_ROLLED (uint turn = 0; turn * STAGE_ROWS < rows; turn++) {
        const uint count = min(rows - turn * STAGE_ROWS, (uint)STAGE_ROWS);
        const uint first = first_row + turn * STAGE_ROWS;
        uint total = SKEWED ? 0 : MATRICES * count * row_bytes;
        FOR_ROLLED (uint r = 0; SKEWED && r < count; r++)
            FOR_UNROLLED (int i = 0; i < MATRICES; i++)
                total += bytes_with_skew(row_bytes, skew_of(m, i, first + r, pitch));
        const uint full = claim_stage(stages, turn, total);
        const uint stage = shared + turn % STAGES * STAGE_BYTES;
        /* Packed rows that fill their room go in one copy. */
        const bool packed = !SKEWED && pitch == ROW_BYTES && row_bytes == ROW_BYTES;
        FOR_ROLLED (uint r = 0; r < (packed ? 1 : count); r++)
            FOR_UNROLLED (int i = 0; i < MATRICES; i++) {
                const uint skew = skew_of(m, i, first + r, pitch);
                load_run(stage + (i * STAGE_ROWS + r) * ROW_BYTES,
                         (i ? m->up : m->b) + (first + r) * pitch - skew,
                         packed ? count * row_bytes : bytes_with_skew(row_bytes, skew), full);
            }
    }
}

KERNEL gemv_stream(MATMUL_ARGUMENTS)
{
    uint shared;
    DECLARE_SHARED(shared, BARRIERS + RING_BYTES(STAGES));
    const ring stages = {shared + BARRIERS, STAGES};
    __local float *const area = (__local float *)(ulong)(shared + AREA);
    const matrices m = OPEN_MATRICES(group_index());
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

    float squares = share_values(area, m.a, gain + layout.offset[6], p.k);
    if (GAIN_TYPE)
        area[SQUARES + get_local_id(0) / 32] = reduce_in_warp(REDUCE_SUM, squares, 32);
    sync_teams();
    /* Spare work-items repeat the last unit, and their products are dropped. */
    unit_of_a x[UNITS];
    FOR_UNROLLED (int u = 0; u < UNITS; u++)
        take_unit(&x[u], area, min(id + u * LANES, units - 1));
    sync_teams();

    /* A team may miss the last stage, which nothing waits to fill again. */
    FOR_ROLLED (uint turn = 0; turn * STAGE_ROWS + team * ROWS < rows; turn++) {
        const block_bytes stage =
            (block_bytes)(ulong)(shared + turn % STAGES * STAGE_BYTES + team * ROWS * ROW_BYTES);
        float sums[MATRICES * ROWS] = {0};
        await_stage(stages, turn);
        FOR_UNROLLED (int u = 0; u < UNITS; u++)
            FOR_UNROLLED (int r = 0; r < MATRICES * ROWS; r++) {
                const uint unit = id + u * LANES;
                const uint skew =
                    skew_of(&m, r / ROWS, first_row + (turn * TEAMS + team) * ROWS + r % ROWS,
                            layout.step[2][1]);
                const float sum = add_unit(
                    sums[r], &x[u], stage + (r / ROWS * STAGE_ROWS + r % ROWS) * ROW_BYTES + skew,
                    min(unit, units - 1));
                sums[r] = unit < units ? sum : sums[r];
            }
        const float sum = reduce_each_in_warp(REDUCE_SUM, sums, MATRICES * ROWS);
        free_stage(stages, turn);
        const uint spacing = 32 / (MATRICES * ROWS), r = id % 32 / spacing;
        if (id % spacing == 0)
            area[(r / ROWS * WARPS + id / 32) * MOST_ROWS + (turn * TEAMS + team) * ROWS +
                 r % ROWS] = sum;
    }

    sync_teams();
    squares = 0;
    FOR_UNROLLED (int i = 0; i < TEAMS * WARPS; i++)
        squares += area[SQUARES + i];
    const float factor = GAIN_TYPE ? norm_factor(squares, m.a, p.k, p.norm_epsilon) : 1;
    FOR_ROLLED (uint row = get_local_id(0); row < rows; row += TEAMS * LANES) {
        float totals[2] = {0};
        FOR_UNROLLED (int i = 0; i < MATRICES * WARPS; i++)
            totals[i / WARPS] += area[i * MOST_ROWS + row];
        store(epilogue(&layout, &p, &m, 0, first_row + row, totals[0] * factor, totals[1] * factor),
              OUT_TYPE, m.out + cell(&layout, 0, 0, first_row + row));
    }
}
