/* GEMM for CPU drivers, with no local memory. One work-item keeps WORK_M x PANEL sums in vector
 * registers. `a` is f32, and `b` is in the panels of gemm_pack.cl. */

#define VECTORS (PANEL / 16)

KERNEL gemm_simd(MATMUL_ARGUMENTS)
{
    const matrices m = OPEN_MATRICES(group_index());
    /* Neighbouring work-items share a panel, which then stays in the cache. */
    const int tiles_m = (p.m + WORK_M - 1) / WORK_M;
    const long top = (long)(m.group % tiles_m) * WORK_M, left = (long)(m.group / tiles_m) * PANEL;
    const __global float16 *panel = (const __global float16 *)m.b + left / 16 * p.k;

    input rows[WORK_M];
    float16 sums[WORK_M][VECTORS];
    FOR_UNROLLED (int i = 0; i < WORK_M; i++) {
        rows[i] = m.a + min(top + i, p.m - 1) * layout.step[1][1];
        FOR_UNROLLED (int v = 0; v < VECTORS; v++)
            sums[i][v] = 0;
    }
    for (long k = 0; k < p.k; k++)
        FOR_UNROLLED (int i = 0; i < WORK_M; i++) {
            const float value = *(const __global float *)(rows[i] + k * layout.step[1][0]);
            FOR_UNROLLED (int v = 0; v < VECTORS; v++)
                sums[i][v] += value * panel[k * VECTORS + v];
        }

    float tile[WORK_M][PANEL];
    FOR_UNROLLED (int i = 0; i < WORK_M; i++)
        FOR_UNROLLED (int v = 0; v < VECTORS; v++)
            vstore16(sums[i][v], v, tile[i]);
    FOR_ROLLED (int run = 0; run < WORK_M * PANEL; run += 4)
        finish_run(&layout, &p, &m, top + run / PANEL, left + run % PANEL,
                   &tile[run / PANEL][run % PANEL], 4);
}
