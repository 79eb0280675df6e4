/* Rows in the blocks of byte_blocks.cl against quantised weights, in the primitives' dots of bytes.
 * A group owns TILE_M x TILE_N outputs and steps through K by TILE_K, which is whole spans. A
 * work-item owns WORK_M x WORK_N. */

#define TEAM_M (TILE_M / WORK_M)
#define TEAM_N (TILE_N / WORK_N)
#define STEP_BLOCKS (TILE_K / BYTE_BLOCK)
#define STEP_VECTORS (STEP_BLOCKS * BLOCK_VECTORS)
#define STEP_UNITS (TILE_K / UNIT_LENGTH)
/* The parts of a block whose weights have one scale. */
#define RUNS (GROUP_LENGTH < BYTE_BLOCK ? 2 : 1)

/* Rows are adjacent, and a spare one spreads the stores over the banks. */
typedef struct {
    uint4 x[STEP_VECTORS][TILE_M + 1], codes[2 * STEP_BLOCKS][TILE_N + 1];
    /* A scale, and then the minimum if there is one. */
    float scales[STEP_BLOCKS * RUNS][TILE_N][1 + HAS_MINIMUMS];
} staging;

/* A group's rows of one input. What lies past the `last_row` or past K repeats the last. */
typedef struct UNPADDED {
    input start;
    long pitch;
    uint last_row;
} panel;

INLINE void stage_rows(__local staging *space, panel from, uint k, uint length)
{
    FOR_UNROLLED (uint first = 0; first < TILE_M * STEP_VECTORS; first += GROUP) {
        const uint index = first + (uint)get_local_id(0);
        const uint row = index / STEP_VECTORS, own = index % STEP_VECTORS;
        if (first + GROUP > TILE_M * STEP_VECTORS && row >= TILE_M)
            break;
        const uint vector =
            min(k / BYTE_BLOCK * BLOCK_VECTORS + own, length / BYTE_BLOCK * BLOCK_VECTORS - 1);
        space->x[own][row] =
            ((const __global uint4 *)(from.start + min(row, from.last_row) * from.pitch))[vector];
    }
}

INLINE void stage_weights(__local staging *space, panel from, uint k, uint length)
{
    const uint own = get_local_id(0) % STEP_UNITS;
    const uint unit = min(k / UNIT_LENGTH + own, length / UNIT_LENGTH - 1);
    FOR_UNROLLED (uint first = 0; first < TILE_N; first += GROUP / STEP_UNITS) {
        const uint row = first + (uint)get_local_id(0) / STEP_UNITS;
        if (GROUP / STEP_UNITS > TILE_N && row >= TILE_N)
            break;
        FOR_UNROLLED (int i = 0; i < PIECES; i++) {
            const piece part = decode(from.start + min(row, from.last_row) * from.pitch, unit, i);
            const uint position = piece_position(own, i);
            ((__local uint2 *)&space->codes[position / 16][row])[position / 8 % 2] = part.codes;
            __local float *scale = space->scales[position / (BYTE_BLOCK / RUNS)][row];
            if (position % (BYTE_BLOCK / RUNS))
                continue;
            scale[HAS_MINIMUMS] = part.minimum;
            scale[0] = part.scale;
        }
    }
}

INLINE int add_sixteen(int sum, uint4 codes, uint4 x)
{
    sum = add_byte_products(sum, codes.x, x.x, true);
    sum = add_byte_products(sum, codes.y, x.y, true);
    sum = add_byte_products(sum, codes.z, x.z, true);
    return add_byte_products(sum, codes.w, x.w, true);
}

/* One block of a row of each input. A run has a scale and a minimum. */
INLINE float add_block(float sum, const uint4 x[BLOCK_VECTORS], const uint4 codes[2],
                       const float2 scales[RUNS])
{
    const int2 totals = as_int2(x[BLOCK_FACTS].yz);
    float value = -0.0f;
    FOR_UNROLLED (int run = 0; run < RUNS; run++) {
        const int total = RUNS == 1 ? totals.x + totals.y : run ? totals.y : totals.x;
        int dot = -ZERO_CODE * total;
        FOR_UNROLLED (int side = run; side <= run + 2 - RUNS; side++)
            dot = add_sixteen(dot, codes[side], x[side]);
        value += scales[run].x * dot;
        if (HAS_MINIMUMS)
            value -= scales[run].y * total;
    }
    return sum + as_float(x[BLOCK_FACTS].x) * value;
}

INLINE void multiply(float sums[WORK_M][WORK_N], const __local staging *space, uint block, uint row,
                     uint column)
{
    uint4 x[WORK_M][BLOCK_VECTORS];
    FOR_UNROLLED (int i = 0; i < WORK_M; i++)
        FOR_UNROLLED (int own = 0; own < BLOCK_VECTORS; own++)
            x[i][own] = space->x[block * BLOCK_VECTORS + own][row + i * TEAM_M];
    FOR_UNROLLED (int j = 0; j < WORK_N; j++) {
        const uint own = column + j * TEAM_N;
        uint4 TWO_OF(codes, space->codes[2 * block][own], space->codes[2 * block + 1][own]);
        float2 scales[RUNS];
        FOR_UNROLLED (int run = 0; run < RUNS; run++) {
            const __local float *staged = space->scales[block * RUNS + run][own];
            scales[run] = (float2)(staged[0], staged[HAS_MINIMUMS]);
        }
        FOR_UNROLLED (int i = 0; i < WORK_M; i++)
            sums[i][j] = add_block(sums[i][j], x[i], codes, scales);
    }
}

KERNEL gemm_dots(MATMUL_ARGUMENTS)
{
    __local staging space;
    const matrices m = OPEN_MATRICES(group_index());
    const int2 corner =
        tile_place(m.group, (p.m + TILE_M - 1) / TILE_M, (p.n + TILE_N - 1) / TILE_N) *
        (int2)(TILE_M, TILE_N);
    const panel rows = {m.a + corner.x * layout.step[1][1], layout.step[1][1], p.m - 1 - corner.x};
    const panel weights = {m.b + corner.y * layout.step[2][1], layout.step[2][1],
                           p.n - 1 - corner.y};
    const uint row = get_local_id(0) / TEAM_N, column = get_local_id(0) % TEAM_N;

    float ZEROED_2D(sums, WORK_M, WORK_N);
    FOR_ROLLED (uint k = m.k_begin; k < (uint)m.k_end; k += TILE_K) {
        stage_weights(&space, weights, k, p.k);
        stage_rows(&space, rows, k, p.k);
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint blocks = min((uint)m.k_end - k, (uint)TILE_K) / BYTE_BLOCK;
        FOR_ROLLED (uint block = 0; block < blocks; block++)
            multiply(sums, &space, block, row, column);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    FOR_UNROLLED (int i = 0; i < WORK_M; i++)
        FOR_UNROLLED (int j = 0; j < WORK_N; j++) {
            const int2 at = corner + (int2)(row + i * TEAM_M, column + j * TEAM_N);
            if (at.x < (int)p.m && at.y < (int)p.n)
                store(epilogue(&layout, &p, &m, at.x, at.y, sums[i][j], 0), OUT_TYPE,
                      m.out + cell(&layout, 0, at.x, at.y));
        }
}
