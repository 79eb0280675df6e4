/* GEMM on wgmma, for sm_90a. `a` and `b` have one 16-bit type and rows aligned to 16 bytes. A
 * group stays resident and takes tiles of TILE_M x TILE_N sums in turn: one warp feeds a ring of
 * STAGES steps of TILE_K, which is 64, and a warpgroup multiplies each 64 rows. When GATED, half of
 * the columns come from `up`. A_ALONG_K, B_ALONG_K: which axis is adjacent. GATHERED: `a` is an
 * image's windows, which the feeding warp's whole warpgroup copies. */

#define CONSUMER_WARPS (TILE_M / 16)
#define LOADER_REGISTERS (GATHERED ? 72 : 40)
#define A_BYTES (TILE_M * 128)
#define BOX_BYTES (64 * 128)
#define STAGING (STAGES * STAGE_BYTES)
#define BARRIERS (STAGING + CONSUMER_WARPS * STAGING_BYTES)

enum {
    MAP_A,
    MAP_B,
    MAP_UP,
    /* No launch has both. */
    MAP_ADDEND = MAP_UP,
    MAP_OUT
};

INLINE bool has_map(int map)
{
    return map == MAP_A    ? !GATHERED
           : map == MAP_UP ? GATED || ADDEND_BOXED
                           : map == MAP_B || (map == MAP_OUT && OUT_BOXED);
}

INLINE boxed_tensor boxed_like_out(input start, long pitch, int type, const matmul_params *p,
                                   uint lines)
{
    const boxed_tensor result = {start, p->n, p->m, 1, pitch, 0, size_of(type), 32, lines, 1};
    return result;
}

INLINE boxed_tensor boxed_input(input start, const long *steps, bool along_k, uint rows, uint depth,
                                uint tile)
{
    const boxed_tensor by_rows = {start, depth, rows, 1, steps[1], 0, 2, 64, tile, 1};
    const boxed_tensor by_depth = {start, rows, depth, 1, steps[0], 0, 2, 64, 64, 1};
    return along_k ? by_rows : by_depth;
}

INLINE void load_tile(uint to, input map, bool along_k, int tile, int first_row, int k, uint full)
{
    if (along_k)
        load_box(to, map, k, first_row, 0, full);
    else
        FOR_UNROLLED (int box = 0; box < 4; box++)
            if (box < tile / 64)
                load_box(to + box * BOX_BYTES, map, first_row + 64 * box, k, 0, full);
}

INLINE int2 corner_of(int tile, int tiles_m, int tiles_n)
{
    return tile_place(tile, tiles_m, tiles_n) * (int2)(TILE_M, OUT_N);
}

INLINE bool is_feeder(int warp)
{
    return warp == CONSUMER_WARPS && is_elected();
}

INLINE void load_step(uint stage, input maps, int2 corner, int k, uint full)
{
    load_tile(stage + A_BYTES, maps + MAP_B * MAP_BYTES, B_ALONG_K, OUT_N, corner.y, k, full);
    if (GATED)
        load_tile(stage + A_BYTES + OUT_N * 128, maps + MAP_UP * MAP_BYTES, B_ALONG_K, OUT_N,
                  corner.y, k, full);
    if (!GATHERED)
        load_tile(stage, maps + MAP_A * MAP_BYTES, A_ALONG_K, TILE_M, corner.x, k, full);
}

/* The padding, and what lies past the edges, become zeros. */
INLINE void gather_box(const window_corners *corners, window_place at, input image, uint box)
{
    const uint id = get_local_id(0) % GATHERERS, to = box + id / 8 * 128 + (id ^ id / 8) % 8 * 16;
    FOR_UNROLLED (int i = 0; i < OWN_WINDOWS; i++)
        __asm__ volatile("{.reg .pred outside; setp.eq.u32 outside, %2, 0;"
                         "cp.async.ca.shared.global [%0], [%1], 16, outside;}" ::"r"(to + i * 2048),
                         "l"(vector_at(image, corners, i, at)), "r"(is_in_image(corners, i, at))
                         : "memory");
}

INLINE void gather_windows(window_corners *corners, const matmul_params *p, int top, int k,
                           input image, uint stage, uint full)
{
    if (!A_ALONG_K)
        find_corners(corners, p, k);
    FOR_UNROLLED (int box = 0; box < (A_ALONG_K ? 1 : TILE_M / 64); box++)
        gather_box(corners, place_in_window(p, A_ALONG_K ? k : top + 64 * box), image,
                   stage + box * BOX_BYTES);
    __asm__ volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(full) : "memory");
}

KERNEL gemm_wgmma(MATMUL_ARGUMENTS)
{
    uint shared;
    DECLARE_SHARED(shared, BARRIERS + RING_BYTES(STAGES));
    const ring steps = {shared + BARRIERS, STAGES};
    const matrices m = OPEN_MATRICES(group_index());
    const output maps = scratch + p.maps_offset + group_index() * MAPS_PER_GROUP * MAP_BYTES;
    const int warp = warp_index(), own_map = warp - CONSUMER_WARPS;
    const int tiles_m = (p.m + TILE_M - 1) / TILE_M, tiles_n = (p.n + OUT_N - 1) / OUT_N;
    const int step_count = (m.k_end - m.k_begin + TILE_K - 1) / TILE_K;
    /* The copy engine is slow to make zeros, and what lies past the edges is never stored. So boxes
     * end there, unless the group has other tiles too. */
    const int2 first = corner_of(m.group, tiles_m, tiles_n);
    const int2 left = (int2)(p.m, p.n) - (m.group + p.groups >= tiles_m * tiles_n ? first : 0);
    const int lines = min(left.x, TILE_M), a_lines = GATHERED ? 0 : A_ALONG_K ? lines : TILE_M;
    const int b_lines = B_ALONG_K ? min(left.y, OUT_N) : OUT_N;

    open_ring(steps, 1 + GATHERED * GATHERERS, CONSUMER_WARPS);
    if (has_map(own_map)) {
        boxed_tensor boxed = boxed_input(own_map == MAP_B ? m.b : m.up, layout.step[2], B_ALONG_K,
                                         p.n, p.k, b_lines);
        if (own_map == MAP_A)
            boxed = boxed_input(m.a, layout.step[1], A_ALONG_K, p.m, p.k, a_lines);
        if (own_map == MAP_ADDEND && ADDEND_BOXED)
            boxed = boxed_like_out(m.addend, layout.step[4][1], ADDEND_TYPE, &p, lines);
        if (own_map == MAP_OUT)
            boxed = boxed_like_out(m.out, layout.step[0][1], OUT_TYPE, &p, 16);
        make_map(maps + own_map * MAP_BYTES, shared + STAGING + own_map * MAP_BYTES, boxed);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint turn = 0;
    if (warp >= CONSUMER_WARPS) {
        GIVE_UP_REGISTERS(LOADER_REGISTERS);
        if (!GATHERED && !is_feeder(warp))
            return;
        FOR_UNROLLED (int map = MAP_A; map < MAP_OUT; map++)
            if (has_map(map) && (!GATHERED || is_feeder(warp)))
                acquire_map(maps + map * MAP_BYTES);
        for (int tile = m.group; tile < tiles_m * tiles_n; tile += p.groups) {
            const int2 corner = tile == m.group ? first : corner_of(tile, tiles_m, tiles_n);
            window_corners windows;
            if (GATHERED && A_ALONG_K)
                find_corners(&windows, &p, corner.x);
            FOR_ROLLED (int step = 0; step < step_count; step++, turn++) {
                const uint full = await_free_stage(steps, turn);
                const uint stage = shared + turn % STAGES * STAGE_BYTES;
                const int k = m.k_begin + step * TILE_K;
                if (!GATHERED || is_feeder(warp))
                    load_step(stage, maps, corner, k,
                              expect_bytes(full, (a_lines + (GATED + 1) * b_lines) * 128));
                if (GATHERED)
                    gather_windows(&windows, &p, corner.x, k, m.a, stage, full);
            }
            if (ADDEND_BOXED)
                load_addend(steps, &turn, shared, maps + MAP_ADDEND * MAP_BYTES, corner, lines);
        }
        if (GATHERED)
            __asm__ volatile("cp.async.wait_all;" ::: "memory");
        return;
    }

    TAKE_REGISTERS(LOADER_REGISTERS);
    if (OUT_BOXED && is_elected())
        acquire_map(maps + MAP_OUT * MAP_BYTES);
    float sums[TILE_N / 2] = {0};
    uint store_turn = 0;
    for (int tile = m.group; tile < tiles_m * tiles_n; tile += p.groups) {
        const int2 corner = corner_of(tile, tiles_m, tiles_n) + (int2)(16 * warp, 0);
        uint bias_bits[BOXES] = {0};
        if (BIAS_IS_ROW)
            fetch_bias(bias_bits, &layout, &p, &m, corner.y);
        PIN(TILE_N, sums);
        FOR_ROLLED (int step = 0; step < step_count; step++, turn++) {
            const uint stage = shared + turn % STAGES * STAGE_BYTES;
            const ulong a_tile = describe(stage + warp / 4 * BOX_BYTES, BOX_BYTES);
            const ulong b_tile = describe(stage + A_BYTES, BOX_BYTES);
            await_stage(steps, turn);
            if (GATHERED)
                fence_shared();
            WGMMA_BEGIN();
            FOR_UNROLLED (int j = 0; j < TILE_K / 16; j++)
                WGMMA(TILE_N, sums, a_tile + j * (A_ALONG_K ? 2 : 128), A_ALONG_K,
                      b_tile + j * (B_ALONG_K ? 2 : 128), B_ALONG_K, step + j);
            WGMMA_COMMIT();
            WGMMA_WAIT(1);
            if (step > 0)
                free_stage(steps, turn - 1);
        }
        WGMMA_WAIT(0);
        PIN(TILE_N, sums);
        free_stage(steps, turn - 1);

        if (corner.x >= p.m && !ADDEND_BOXED)
            continue;
        FOR_UNROLLED (int box = 0; box < BOXES; box++) {
            const int2 at = corner + (int2)(0, 32 * box);
            const uint addend = shared + turn % STAGES * STAGE_BYTES +
                                box % STAGE_BOXES * ADDEND_BOX_BYTES +
                                16 * warp * LINE_BYTES(ADDEND_TYPE);
            if (ADDEND_BOXED && box % STAGE_BOXES == 0)
                await_stage(steps, turn);
            finish_box(sums + 16 * box, &layout, &p, &m, at, addend, bias_bits[box]);
            if (OUT_BOXED)
                store_staged(sums + 16 * box, maps + MAP_OUT * MAP_BYTES,
                             shared + STAGING + warp * STAGING_BYTES, store_turn++, at);
            else
                store_directly(sums + 16 * box, &layout, &p, &m, at);
            if (ADDEND_BOXED && ((box + 1) % STAGE_BOXES == 0 || box + 1 == BOXES))
                free_stage(steps, turn++);
        }
    }
    __asm__ volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}
