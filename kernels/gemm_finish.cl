/* Adds up the splits of K, in order, and applies the epilogue. Here `a` holds the f32 partial sums
 * of all batch entries, packed, and the splits are `split_stride` bytes apart. */

#define WIDTH (OUT_VECTOR ? 4 : 1)

INLINE void add_splits(float *sums, input partial, const matmul_params *p)
{
    FOR_PARTLY (int split = 0; split < p->splits; split++) {
        float part[WIDTH];
        load_vector(part, WIDTH, TYPE_F32, partial + split * p->split_stride);
        FOR_UNROLLED (int i = 0; i < WIDTH; i++)
            sums[i] += part[i];
    }
}

KERNEL gemm_finish(MATMUL_ARGUMENTS)
{
    long batch = global_index();
    if (batch >= p.items)
        return;
    const input partial = a + layout.offset[1] + batch * WIDTH * 4;
    const long column = take(&batch, p.n / WIDTH) * WIDTH, row = take(&batch, p.m);
    const matrices m = OPEN_MATRICES(batch * p.splits);
    float ZEROED(sums, WIDTH);
    add_splits(sums, partial, &p);
#if GATED
    float ZEROED(up_sums, WIDTH);
    add_splits(up_sums, partial + p.splits * p.split_stride, &p);
    FOR_UNROLLED (int i = 0; i < WIDTH; i++)
        sums[i] = epilogue(&layout, &p, &m, row, column + i, sums[i], up_sums[i]);
    store_run(&layout, &p, &m, row, column, sums, WIDTH);
#else
    finish_run(&layout, &p, &m, row, column, sums, WIDTH);
#endif
}
