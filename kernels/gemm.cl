/* The portable GEMM, for any types and strides. A group owns TILE_M x TILE_N outputs and steps
 * through K by TILE_K, in BUFFERS local buffers; a work-item owns WORK_M x WORK_N, in runs of 4.
 * SLICES teams share each step of K, which gives small tiles enough work-items.
 * A_ALONG_K, B_ALONG_K: that operand is best read along K. A_VECTOR, B_VECTOR: in whole vectors. */

#define TEAM_M (TILE_M / WORK_M)
#define TEAM_N (TILE_N / WORK_N)
#define TEAM (TEAM_M * TEAM_N)
#define SLICE_K (TILE_K / SLICES)
#define RUN_K (TILE_K < 32 ? TILE_K : 32)
#define PITCH_A (TILE_M + 4)
#define PITCH_B (TILE_N + 4)
#define BUFFER (TILE_K * (PITCH_A + PITCH_B))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define LOCAL_FLOATS LARGER(BUFFERS *BUFFER, SLICES > 1 ? SLICES * TILE_M * TILE_N : 0)

/* A chunk is what one work-item fetches at once. */
#define CHUNK(type) (IS_QUANTISED(type) ? 8 : 4)
#define CHUNKS(type, tile) (((tile)*TILE_K / CHUNK(type) + GROUP - 1) / GROUP)
#define MOST_CHUNKS LARGER(CHUNKS(A_TYPE, TILE_M), CHUNKS(B_TYPE, TILE_N))

/* One operand's rows of a tile. */
typedef struct UNPADDED {
    int type, tile, along_k, vector;
    input first_row;
    long row_step, k_step;
    int rows;
} panel;

/* The row and the place in K, within a tile, of a work-item's chunk. */
INLINE int2 chunk_place(const panel *from, int chunk)
{
    const uint index = (uint)get_local_id(0) + chunk * GROUP, width = CHUNK(from->type);
    if (!from->along_k)
        return (int2)(index % (from->tile / width) * width, index / (from->tile / width));
    /* Neighbours take as much of a cache line as the step has, and then the next row. */
    const uint across = RUN_K / width;
    return (int2)(index / across % from->tile,
                  index / across / from->tile * RUN_K + index % across * width);
}

/* The line of a local tile that holds a place of K. In this order, which both operands share, the
 * stores of neighbours along K fall into different banks. */
INLINE uint line_of(uint k)
{
    const uint spacing = 32 / RUN_K, chunk = k % RUN_K / 4, e = k % 4;
    return k / RUN_K * RUN_K + chunk * spacing + e % spacing + e / spacing * 8;
}

INLINE bool has_chunk(const panel *from, int chunk)
{
    const int count = from->tile * TILE_K / CHUNK(from->type);
    return (chunk + 1) * GROUP <= count ||
           (chunk * GROUP < count && chunk * GROUP + (int)get_local_id(0) < count);
}

/* Where a work-item's chunk starts at `k`. Rows past the edge repeat the last ones. A quantised
 * chunk is found from the start of its row. */
INLINE input chunk_start(const panel *from, int chunk, long k)
{
    const int2 at = chunk_place(from, chunk);
    const int row = min(at.x, (from->rows - 1) & (from->vector && !from->along_k ? -4 : -1));
    return from->first_row + row * from->row_step +
           (IS_QUANTISED(from->type) ? 0 : (k + at.y) * from->k_step);
}

/* Reads the step at `k`, of which `depth` places lie inside, and moves `starts` to the next. */
INLINE void fetch(uint8 *bits, input *starts, const panel *from, long k, int depth)
{
    FOR_UNROLLED (int chunk = 0; chunk < MOST_CHUNKS; chunk++) {
        if (!has_chunk(from, chunk))
            continue;
        const int2 at = chunk_place(from, chunk);
        float ZEROED(values, 8);
        if (IS_QUANTISED(from->type) && at.y < depth)
            dequantise(values, starts[chunk], k + at.y);
        FOR_UNROLLED (int e = 0; e < 4; e++)
            if (!from->vector &&
                (from->along_k ? at.y + e < depth : at.y < depth && at.x + e < from->rows))
                values[e] = as_float(
                    load_bits(1, from->type,
                              starts[chunk] + e * (from->along_k ? from->k_step : from->row_step))
                        .s0);
        bits[chunk] = as_uint8((float8)(values[0], values[1], values[2], values[3], values[4],
                                        values[5], values[6], values[7]));
        if (IS_QUANTISED(from->type))
            continue;
        if (from->vector && at.y < depth)
            bits[chunk] = load_bits(4, from->type, starts[chunk]);
        starts[chunk] +=
            TILE_K * (from->vector && from->along_k ? size_of(from->type) : from->k_step);
    }
}

/* What fetch leaves: a vector's bits, one element in each word, or the f32 values of a block. */
INLINE void unpack_chunk(float *values, const panel *from, uint8 bits)
{
    uint FOUR_OF(words, bits.s0, bits.s1, bits.s2, bits.s3);
    if (IS_QUANTISED(from->type))
        unpack_vector(values, 8, TYPE_F32, bits);
    else if (from->vector)
        unpack_vector(values, 4, from->type, bits);
    else
        FOR_UNROLLED (int e = 0; e < 4; e++)
            values[e] = unpack(from->type, words[e], 0);
}

/* Local tiles run along the rows, one line for each place in K. */
INLINE void stash(const uint8 *bits, const panel *from, __local float *tile)
{
    const int pitch = from->tile + 4;
    FOR_UNROLLED (int chunk = 0; chunk < MOST_CHUNKS; chunk++) {
        if (!has_chunk(from, chunk))
            continue;
        const int2 at = chunk_place(from, chunk);
        __local float *to = tile + line_of(at.y) * pitch + at.x;
        float values[8];
        unpack_chunk(values, from, bits[chunk]);
        if (!from->along_k)
            *(__local float4 *)to = (float4)(values[0], values[1], values[2], values[3]);
        FOR_UNROLLED (int e = 0; e < 8; e++)
            if (from->along_k && e < CHUNK(from->type))
                to[line_of(e) * pitch] = values[e];
    }
}

INLINE void read_runs(float *values, int runs, int spacing, const __local float *from)
{
    FOR_UNROLLED (int run = 0; run < LARGER(WORK_M, WORK_N) / 4; run++)
        if (run < runs) {
            const float4 four = *(const __local float4 *)(from + run * spacing * 4);
            values[4 * run] = four.x;
            values[4 * run + 1] = four.y;
            values[4 * run + 2] = four.z;
            values[4 * run + 3] = four.w;
        }
}

INLINE void multiply(float sums[WORK_M][WORK_N], const __local float *a, const __local float *b)
{
    FOR_UNROLLED (int k = 0; k < SLICE_K; k++) {
        float column[WORK_M], row[WORK_N];
        read_runs(column, WORK_M / 4, TEAM_M, a + k * PITCH_A);
        read_runs(row, WORK_N / 4, TEAM_N, b + k * PITCH_B);
        FOR_UNROLLED (int i = 0; i < WORK_M; i++)
            FOR_UNROLLED (int j = 0; j < WORK_N; j++)
                sums[i][j] += column[i] * row[j];
    }
}

KERNEL gemm(MATMUL_ARGUMENTS)
{
    __local float4 memory[LOCAL_FLOATS / 4];
    __local float *const tiles = (__local float *)memory;
    const matrices m = OPEN_MATRICES(group_index());
    const int2 tile = tile_place(m.group, (p.m + TILE_M - 1) / TILE_M, (p.n + TILE_N - 1) / TILE_N);
    const long top = (long)tile.x * TILE_M, left = (long)tile.y * TILE_N;
    const panel a_panel = {A_TYPE,
                           TILE_M,
                           A_ALONG_K,
                           A_VECTOR,
                           m.a + top * layout.step[1][1],
                           layout.step[1][1],
                           layout.step[1][0],
                           min(p.m - top, (long)TILE_M)};
    const panel b_panel = {B_TYPE,
                           TILE_N,
                           B_ALONG_K,
                           B_VECTOR,
                           m.b + left * layout.step[2][1],
                           layout.step[2][1],
                           layout.step[2][0],
                           min(p.n - left, (long)TILE_N)};
    const uint id = get_local_id(0), slice = SLICES > 1 ? id / TEAM : 0;
    const int own_row = id % TEAM / TEAM_N * 4, own_column = id % TEAM_N * 4;

    float ZEROED_2D(sums, WORK_M, WORK_N);
    uint8 next_a[MOST_CHUNKS], next_b[MOST_CHUNKS];
    input a_starts[MOST_CHUNKS], b_starts[MOST_CHUNKS];
    FOR_UNROLLED (int chunk = 0; chunk < MOST_CHUNKS; chunk++) {
        a_starts[chunk] = chunk_start(&a_panel, chunk, m.k_begin);
        b_starts[chunk] = chunk_start(&b_panel, chunk, m.k_begin);
    }
    int depth = m.k_end - m.k_begin, buffer = 0;
    fetch(next_a, a_starts, &a_panel, m.k_begin, depth);
    fetch(next_b, b_starts, &b_panel, m.k_begin, depth);
    FOR_ROLLED (long k = m.k_begin + TILE_K; depth > 0; k += TILE_K) {
        __local float *const a_tile = tiles + buffer, *const b_tile = a_tile + TILE_K * PITCH_A;
        stash(next_a, &a_panel, a_tile);
        stash(next_b, &b_panel, b_tile);
        /* The next step travels from global memory while this one is multiplied. Behind the
         * barrier, compilers would sink these loads to the end of the multiplication. */
        depth -= TILE_K;
        fetch(next_a, a_starts, &a_panel, k, depth);
        fetch(next_b, b_starts, &b_panel, k, depth);
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply(sums, a_tile + slice * SLICE_K * PITCH_A + own_row,
                 b_tile + slice * SLICE_K * PITCH_B + own_column);
        if (BUFFERS == 1)
            barrier(CLK_LOCAL_MEM_FENCE);
        else
            buffer = BUFFER - buffer;
    }

    if (SLICES > 1)
        barrier(CLK_LOCAL_MEM_FENCE);
    FOR_UNROLLED (int i = 0; i < WORK_M; i++)
        FOR_UNROLLED (int j = 0; j < WORK_N; j += 4) {
            const int row = own_row + i / 4 * TEAM_M * 4 + i % 4, column = own_column + j * TEAM_N;
            if (SLICES > 1)
                memory[((slice * TILE_M + row) * TILE_N + column) / 4] =
                    (float4)(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]);
            else
                finish_run(&layout, &p, &m, top + row, left + column, &sums[i][j], 4);
        }
#if SLICES > 1
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_ROLLED (int run = id; run < TILE_M * TILE_N / 4; run += GROUP) {
        float4 sum = 0;
        FOR_UNROLLED (int other = 0; other < SLICES; other++)
            sum += memory[other * TILE_M * TILE_N / 4 + run];
        float FOUR_OF(four, sum.x, sum.y, sum.z, sum.w);
        finish_run(&layout, &p, &m, top + run * 4 / TILE_N, left + run * 4 % TILE_N, four, 4);
    }
#endif
}
