/* Adds up the splits of K, in order, and applies the epilogue. Here `a` holds the f32 partial sums
 * of all batch entries, packed, and the splits are `split_stride` bytes apart. */

#define WIDTH (OUT_VECTOR ? 4 : 1)

KERNEL gemm_finish(MATMUL_ARGUMENTS)
{
    long batch = global_index();
    if (batch >= p.items)
        return;
    const input partial = a + layout.offset[1] + batch * WIDTH * 4;
    const long column = take(&batch, p.n / WIDTH) * WIDTH, row = take(&batch, p.m);
    const matrices m = OPEN_MATRICES(batch * p.splits);
    float sums[WIDTH] = {0};
#pragma unroll 4
    for (int split = 0; split < p.splits; split++) {
        float part[WIDTH];
        load_vector(part, WIDTH, TYPE_F32, partial + split * p.split_stride);
        FOR_UNROLLED (int i = 0; i < WIDTH; i++)
            sums[i] += part[i];
    }
    finish_run(&layout, &p, &m, row, column, sums, WIDTH);
}
