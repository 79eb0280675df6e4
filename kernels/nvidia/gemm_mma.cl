/* GEMM on mma.sync. `a` and `b` have one 16-bit type and rows aligned to 16 bytes. A group owns
 * TILE_M x TILE_N outputs and a warp WARP_M x WARP_N. STAGES steps of TILE_K, which is 32, share
 * the 48 KiB of local memory that OpenCL allows. A_ALONG_K, B_ALONG_K: which axis is adjacent.
 * GATHERED: `a` is an image's windows. ADDEND_VECTOR, BIAS_VECTOR: as OUT_VECTOR. */

#define A_BYTES (TILE_M * TILE_K * 2)
#define STAGE_BYTES ((TILE_M + TILE_N) * TILE_K * 2)
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define MOST_CHUNKS (LARGER(TILE_M, TILE_N) * TILE_K / 8 / GROUP)
#define MOST_BLOCKS (LARGER(WARP_M, WARP_N) / 16)

/* One operand's rows of a tile. `pitch` is the stride of whichever axis is not adjacent. */
typedef struct {
    int tile, along_k;
    input start;
    long pitch;
    int rows;
} panel;

/* Where a 16-byte chunk lies in a stage. The XOR spreads ldmatrix's 8 lines over the banks. */
INLINE uint chunk_offset(const panel *of, uint line, uint chunk)
{
    return of->along_k ? line * 64 + (chunk ^ (line >> 1 & 3)) * 16
                       : line * of->tile * 2 + (chunk ^ (line & 7)) * 16;
}

/* Starts the copy of a step that has `depth` places of K left. What lies outside becomes zeros. */
INLINE void fetch(panel *from, uint stage, int depth)
{
    const uint id = get_local_id(0), per_line = (from->along_k ? TILE_K : from->tile) / 8;
    const int lines = from->along_k ? from->rows : depth, chunk = id % per_line;
    const int bytes = clamp(((from->along_k ? depth : from->rows) - chunk * 8) * 2, 0, 16);
    const uint first_line = id / per_line, spacing = GROUP / per_line;
    /* The lines of a work-item are a multiple of 8 apart, so they share their XOR. */
    const uint to = stage + chunk_offset(from, first_line, chunk);
    input source = from->start + first_line * from->pitch + chunk * 16;
    FOR_UNROLLED (int i = 0; i < MOST_CHUNKS; i++, source += spacing * from->pitch)
        if (i < from->tile * TILE_K / 8 / GROUP)
            start_copy(to + chunk_offset(from, i * spacing, 0), source,
                       (int)(first_line + i * spacing) < lines ? bytes : 0);
    from->start += from->along_k ? TILE_K * 2 : TILE_K * from->pitch;
}

/* The same for `a`, which may be gathered. */
INLINE void fetch_a(panel *from, uint stage, const matrices *m, const matmul_params *p,
                    window_corners *corners, int top, int depth)
{
    if (!GATHERED) {
        fetch(from, stage, depth);
        return;
    }
    const uint id = get_local_id(0);
    const uint to = stage + chunk_offset(from, id / ROW_VECTORS, id % ROW_VECTORS);
    const window_place at = place_in_window(p, A_ALONG_K ? m->k_end - depth : top);
    if (!A_ALONG_K)
        find_corners(corners, p, m->k_end - depth);
    FOR_UNROLLED (int i = 0; i < OWN_WINDOWS; i++)
        start_copy(to + chunk_offset(from, i * WINDOW_SPACING, 0), vector_at(m->a, corners, i, at),
                   depth > 0 && is_in_image(corners, i, at) ? 16 : 0);
}

/* Loads 16 x 16 blocks from row `first` on. mma.sync wants the quarters of `a` and of `b` in
 * different orders. */
INLINE void load_blocks(uint4 *blocks, int count, const panel *from, uint stage, uint first,
                        int k_half, bool is_a)
{
    const uint lane = get_local_id(0) % 32;
    const uint row_side = is_a ? lane / 8 % 2 : lane / 16, k_side = is_a ? lane / 16 : lane / 8 % 2;
    FOR_UNROLLED (int i = 0; i < MOST_BLOCKS; i++) {
        if (i >= count)
            continue;
        /* Whole groups of 8 lines further on are a constant distance away. */
        const uint address =
            stage +
            (from->along_k
                 ? chunk_offset(from, first + 8 * row_side + lane % 8, 2 * k_half + k_side) +
                       chunk_offset(from, 16 * i, 0)
                 : chunk_offset(from, 8 * k_side + lane % 8, first / 8 + 2 * i + row_side) +
                       chunk_offset(from, 16 * k_half, 0));
        blocks[i] = load_quarters(address, !from->along_k);
    }
}

INLINE void multiply(float sums[WARP_M / 16][WARP_N / 8][4], const uint4 *a, const uint4 *b)
{
    FOR_UNROLLED (int i = 0; i < WARP_M / 16; i++)
        FOR_UNROLLED (int j = 0; j < WARP_N / 8; j++)
            mma(A_TYPE, sums[i][j], a[i], j % 2 ? b[j / 2].zw : b[j / 2].xy);
}

/* A lane has pairs, 8 columns apart. Neighbours trade them, so that each has a run of 4. */
INLINE void join_pairs(float *run, const float *first, const float *second)
{
    const bool is_odd = get_local_id(0) % 2;
    FOR_UNROLLED (int e = 0; e < 2; e++) {
        const float traded = shuffle_xor(is_odd ? first[e] : second[e], 1);
        run[e] = is_odd ? traded : first[e];
        run[2 + e] = is_odd ? second[e] : traded;
    }
}

/* Places past the edge repeat the last, so that the loads need no branch. */
INLINE void load_run(float *run, int type, bool is_vector, input start, const kernel_layout *layout,
                     int place, const matmul_params *p, int2 at)
{
    const int row = min(at.x, (int)p->m - 1);
    if (is_vector)
        load_vector(run, 4, type, start + cell(layout, place, row, min(at.y, (int)p->n - 4)));
    else
        FOR_UNROLLED (int e = 0; e < 4; e++)
            run[e] = load(type, start + cell(layout, place, row, min(at.y + e, (int)p->n - 1)));
}

/* The epilogue of a warp's 16 rows. The output may be the addend, so no load passes a store, and
 * all of them come first. */
INLINE void finish_band(float sums[WARP_N / 8][4], const kernel_layout *layout,
                        const matmul_params *p, const matrices *m, int top, int left)
{
    const int lane = get_local_id(0) % 32;
    const int2 corner = {top + lane / 4, left + lane % 2 * 8 + lane / 2 % 2 * 4};
    float values[WARP_N / 8][4];
    FOR_UNROLLED (int r = 0; r < WARP_N / 8; r++) {
        const int2 at = corner + (int2)(r % 2 * 8, r / 2 * 16);
        float addends[4] = {0}, biases[4] = {0};
        if (ADDEND_TYPE)
            load_run(addends, ADDEND_TYPE, ADDEND_VECTOR, m->addend, layout, 4, p, at);
        if (BIAS_TYPE)
            load_run(biases, BIAS_TYPE, BIAS_VECTOR, m->bias, layout, 3, p, at);
        join_pairs(values[r], &sums[r / 2 * 2][r % 2 * 2], &sums[r / 2 * 2 + 1][r % 2 * 2]);
        FOR_UNROLLED (int e = 0; e < 4; e++) {
            const float factor =
                factor_at(m, min(at.x, (int)p->m - 1), min(at.y + e, (int)p->n - 1));
            values[r][e] = output_value(p, factor * values[r][e], 0, addends[e], biases[e]);
        }
    }
    FOR_UNROLLED (int r = 0; r < WARP_N / 8; r++)
        store_run(layout, p, m, corner.x + r % 2 * 8, corner.y + r / 2 * 16, values[r], 4);
}

KERNEL gemm_mma(MATMUL_ARGUMENTS)
{
    uint ring;
    __asm__ volatile(".shared .align 128 .b8 ring[%1]; mov.u32 %0, ring;"
                     : "=r"(ring)
                     : "n"(STAGES * STAGE_BYTES));
    const matrices m = OPEN_MATRICES(group_index());
    const int2 tile = tile_place(m.group, (p.m + TILE_M - 1) / TILE_M, (p.n + TILE_N - 1) / TILE_N);
    const long top = (long)tile.x * TILE_M, left = (long)tile.y * TILE_N;
    panel a_panel = {TILE_M, A_ALONG_K, m.a + cell(&layout, 1, top, m.k_begin),
                     layout.step[1][A_ALONG_K], min(p.m - top, (long)TILE_M)};
    panel b_panel = {TILE_N, B_ALONG_K, m.b + cell(&layout, 2, left, m.k_begin),
                     layout.step[2][B_ALONG_K], min(p.n - left, (long)TILE_N)};
    const uint warp = get_local_id(0) / 32;
    const uint own_row = warp / (TILE_N / WARP_N) * WARP_M;
    const uint own_column = warp % (TILE_N / WARP_N) * WARP_N;
    int depth = m.k_end - m.k_begin;
    window_corners corners;
    if (GATHERED && A_ALONG_K)
        find_corners(&corners, &p, top);

    FOR_UNROLLED (int s = 0; s < STAGES; s++) {
        fetch_a(&a_panel, ring + s * STAGE_BYTES, &m, &p, &corners, top, depth - s * TILE_K);
        fetch(&b_panel, ring + s * STAGE_BYTES + A_BYTES, depth - s * TILE_K);
        close_batch();
    }
    AWAIT_COPIES(STAGES - 1);

    /* Each half of a step is multiplied while the next half is loaded into registers. */
    float sums[WARP_M / 16][WARP_N / 8][4] = {{{0}}};
    uint4 a_blocks[2][MOST_BLOCKS], b_blocks[2][MOST_BLOCKS];
    uint stage = ring;
    load_blocks(a_blocks[0], WARP_M / 16, &a_panel, stage, own_row, 0, true);
    load_blocks(b_blocks[0], WARP_N / 16, &b_panel, stage + A_BYTES, own_column, 0, false);
    FOR_ROLLED (; depth > 0; depth -= TILE_K) {
        load_blocks(a_blocks[1], WARP_M / 16, &a_panel, stage, own_row, 1, true);
        load_blocks(b_blocks[1], WARP_N / 16, &b_panel, stage + A_BYTES, own_column, 1, false);
        multiply(sums, a_blocks[0], b_blocks[0]);

        AWAIT_COPIES(STAGES - 2);
        const uint spent = stage;
        stage = stage == ring + (STAGES - 1) * STAGE_BYTES ? ring : stage + STAGE_BYTES;
        load_blocks(a_blocks[0], WARP_M / 16, &a_panel, stage, own_row, 0, true);
        load_blocks(b_blocks[0], WARP_N / 16, &b_panel, stage + A_BYTES, own_column, 0, false);
        fetch_a(&a_panel, spent, &m, &p, &corners, top, depth - STAGES * TILE_K);
        fetch(&b_panel, spent + A_BYTES, depth - STAGES * TILE_K);
        close_batch();
        multiply(sums, a_blocks[1], b_blocks[1]);
    }
    AWAIT_COPIES(0);

    FOR_UNROLLED (int i = 0; i < WARP_M / 16; i++)
        finish_band(sums[i], &layout, &p, &m, top + own_row + 16 * i, left + own_column);
}
