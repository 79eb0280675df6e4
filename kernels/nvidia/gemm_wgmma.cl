/* GEMM on wgmma, for sm_90a. `a` and `b` have one 16-bit type and rows aligned to 16 bytes. A
 * group stays resident and takes tiles of TILE_M x TILE_N sums in turn: one warp feeds a ring of
 * STAGES steps of K, and a warpgroup multiplies each 64 rows. When GATED, half of the columns come
 * from `up`. A_ALONG_K, B_ALONG_K: which axis is adjacent. OUT_BOXED: the copy engine can store. */

#define TILE_K 64
#define OUT_N (TILE_N / (GATED + 1))
#define CONSUMER_WARPS (TILE_M / 16)
#define A_BYTES (TILE_M * 128)
#define STAGE_BYTES ((TILE_M + TILE_N) * 128)
#define BOX_BYTES (64 * 128)

/* Each consumer warp stores boxes of 16 x 32 outputs through staging of its own. */
#define STAGING_BYTES 4096
#define OUT_LINE_BYTES (OUT_TYPE == TYPE_F32 ? 128 : 64)
#define OUT_SLOTS (STAGING_BYTES / 16 / OUT_LINE_BYTES)
#define STAGING (STAGES * STAGE_BYTES)
#define BARRIERS (STAGING + CONSUMER_WARPS * STAGING_BYTES)

enum {
    MAP_A,
    MAP_B,
    MAP_UP,
    MAP_OUT
};

INLINE boxed_tensor boxed_input(input start, const long *steps, bool along_k, uint rows, uint depth,
                                uint tile)
{
    const boxed_tensor result = {start,
                                 along_k ? depth : rows,
                                 along_k ? rows : depth,
                                 1,
                                 along_k ? steps[1] : steps[0],
                                 0,
                                 2,
                                 64,
                                 along_k ? tile : 64};
    return result;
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

/* A lane holds the sums of rows lane / 4 and 8 further, in pairs 8 columns apart. */
INLINE int2 place_in_warp(int sum)
{
    const int lane = get_local_id(0) % 32;
    return (int2)(lane / 4 + sum / 2 % 2 * 8, sum / 4 * 8 + lane % 4 * 2 + sum % 2);
}

INLINE void store_boxes(const float *values, input map, uint staging, uint *turn, int2 corner)
{
    FOR_UNROLLED (int box = 0; box < OUT_N / 32; box++) {
        const uint slot = staging + (*turn)++ % OUT_SLOTS * 16 * OUT_LINE_BYTES;
        __asm__ volatile("cp.async.bulk.wait_group.read %0;" ::"n"(OUT_SLOTS - 1) : "memory");
        sync_warp();
        FOR_UNROLLED (int i = 0; i < 16; i += 2) {
            const int2 at = place_in_warp(i);
            const uint plain = at.x * OUT_LINE_BYTES + at.y * size_of(OUT_TYPE);
            const uint to = slot + (plain ^ (plain >> 3 & (OUT_LINE_BYTES - 16)));
            const float low = values[16 * box + i], high = values[16 * box + i + 1];
            if (OUT_TYPE == TYPE_F32)
                __asm__ volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(to), "f"(low), "f"(high));
            else
                __asm__ volatile("st.shared.b32 [%0], %1;" ::"r"(to),
                                 "r"(pack_pair(OUT_TYPE, low, high)));
        }
        __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
        sync_warp();
        if (is_elected())
            store_box(slot, map, corner.y + 32 * box, corner.x);
    }
}

KERNEL gemm_wgmma(MATMUL_ARGUMENTS)
{
    uint shared;
    DECLARE_SHARED(shared, BARRIERS + RING_BYTES(STAGES));
    const ring steps = {shared + BARRIERS, STAGES};
    const matrices m = OPEN_MATRICES(get_group_id(0));
    const output maps = scratch + p.maps_offset + get_group_id(0) * MAPS_PER_GROUP * MAP_BYTES;
    const int warp = warp_index(), own_map = warp - CONSUMER_WARPS;
    const int tiles_m = (p.m + TILE_M - 1) / TILE_M, tiles_n = (p.n + OUT_N - 1) / OUT_N;
    const int step_count = (m.k_end - m.k_begin + TILE_K - 1) / TILE_K;
    /* The copy engine is slow to make zeros, and what lies in rows past M is never stored. */
    const int a_lines = A_ALONG_K ? min((int)p.m, TILE_M) : TILE_M;

    open_ring(steps, CONSUMER_WARPS);
    if (own_map >= 0 && (GATED || own_map != MAP_UP) && (OUT_BOXED || own_map != MAP_OUT)) {
        const boxed_tensor boxed_out = {m.out, p.n, p.m, 1, layout.step[0][1], 0, size_of(OUT_TYPE),
                                        32,    16};
        boxed_tensor boxed =
            boxed_input(own_map == MAP_B ? m.b : m.up, layout.step[2], B_ALONG_K, p.n, p.k, OUT_N);
        if (own_map == MAP_A)
            boxed = boxed_input(m.a, layout.step[1], A_ALONG_K, p.m, p.k, a_lines);
        if (own_map == MAP_OUT)
            boxed = boxed_out;
        make_map(maps + own_map * MAP_BYTES, shared + STAGING + own_map * MAP_BYTES, boxed);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint turn = 0;
    if (warp >= CONSUMER_WARPS) {
        give_up_registers();
        if (warp != CONSUMER_WARPS || !is_elected())
            return;
        FOR_UNROLLED (int map = MAP_A; map <= MAP_B + GATED; map++)
            acquire_map(maps + map * MAP_BYTES);
        for (int tile = m.group; tile < tiles_m * tiles_n; tile += p.groups) {
            const int2 corner = tile_place(tile, tiles_m, tiles_n) * (int2)(TILE_M, OUT_N);
            FOR_ROLLED (int step = 0; step < step_count; step++, turn++) {
                const uint full = claim_stage(steps, turn, (a_lines + TILE_N) * 128);
                const uint stage = shared + turn % STAGES * STAGE_BYTES;
                const int k = m.k_begin + step * TILE_K;
                load_tile(stage + A_BYTES, maps + MAP_B * MAP_BYTES, B_ALONG_K, OUT_N, corner.y, k,
                          full);
                if (GATED)
                    load_tile(stage + A_BYTES + OUT_N * 128, maps + MAP_UP * MAP_BYTES, B_ALONG_K,
                              OUT_N, corner.y, k, full);
                load_tile(stage, maps + MAP_A * MAP_BYTES, A_ALONG_K, TILE_M, corner.x, k, full);
            }
        }
        return;
    }

    take_registers();
    if (OUT_BOXED && is_elected())
        acquire_map(maps + MAP_OUT * MAP_BYTES);
    float sums[TILE_N / 2] = {0};
    uint store_turn = 0;
    for (int tile = m.group; tile < tiles_m * tiles_n; tile += p.groups) {
        PIN(TILE_N, sums);
        FOR_ROLLED (int step = 0; step < step_count; step++, turn++) {
            const uint stage = shared + turn % STAGES * STAGE_BYTES;
            const ulong a_tile = describe(stage + warp / 4 * BOX_BYTES, BOX_BYTES);
            const ulong b_tile = describe(stage + A_BYTES, BOX_BYTES);
            await_stage(steps, turn);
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

        const int2 corner =
            tile_place(tile, tiles_m, tiles_n) * (int2)(TILE_M, OUT_N) + (int2)(16 * warp, 0);
        if (corner.x >= p.m)
            continue;
        /* Places past the edge repeat the last, so that the epilogue's loads need no branch. */
        FOR_UNROLLED (int i = 0; i < OUT_N / 2; i++) {
            const int2 at = min(corner + place_in_warp(i), (int2)(p.m - 1, p.n - 1));
            sums[i] = epilogue(&layout, &p, &m, at.x, at.y, sums[i], sums[i + GATED * OUT_N / 2]);
            /* More loads in flight than this would spill. */
            if ((BIAS_TYPE || ADDEND_TYPE) && i % 32 == 31)
                sync_warp();
        }
        if (OUT_BOXED)
            store_boxes(sums, maps + MAP_OUT * MAP_BYTES, shared + STAGING + warp * STAGING_BYTES,
                        &store_turn, corner);
        else
            FOR_UNROLLED (int i = 0; i < OUT_N / 2; i += 2) {
                const int2 at = corner + place_in_warp(i);
                store_run(&layout, &p, &m, at.x, at.y, &sums[i], 2);
            }
    }
    __asm__ volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}
