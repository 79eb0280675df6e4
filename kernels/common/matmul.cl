/* What the matrix kernels share: out[M, N] = a[M, K] b[N, K]^T and its epilogue.
 * OUT_TYPE, A_TYPE, B_TYPE, BIAS_TYPE, ADDEND_TYPE; GATED: there is an `up` matrix;
 * FACTORS: whether `gain` holds what undoes the scaling of an input;
 * BATCHED, SPLIT: there are several batch entries, or splits of K;
 * OUT_VECTOR: aligned runs of 4 outputs lie together and never straddle the edge. */

#define MATMUL_ARGUMENTS                                                                   \
    kernel_layout layout, matmul_params p, output out, input restrict a, input restrict b, \
        input bias, input addend, input restrict up, input restrict gain, output scratch

/* One work-group's share of a launch. */
typedef struct UNPADDED {
    output out;
    input a, b, bias, addend, up, factors;
    long k_begin, k_end;
    /* Among the groups of one split of one batch entry. */
    int group;
} matrices;

#define OPEN_MATRICES(index) open_matrices(&layout, &p, index, out, a, b, bias, addend, up, gain)

INLINE matrices open_matrices(const kernel_layout *layout, const matmul_params *p, long index,
                              output out, input a, input b, input bias, input addend, input up,
                              input factors)
{
    const int group = BATCHED || SPLIT ? take(&index, p->groups) : index;
    const long split = SPLIT ? take(&index, p->splits) : 0, k_begin = split * p->split_length;
    const offsets at = locate(layout, BATCHED ? index : 0);
    const matrices result = {out + at.of[0] + split * p->split_stride,
                             a + at.of[1],
                             b + at.of[2],
                             bias + at.of[3],
                             addend + at.of[4],
                             up + at.of[5],
                             factors + at.of[6],
                             k_begin,
                             min(p->k, k_begin + p->split_length),
                             group};
    return result;
}

/* The tile row and column of a tile's number. It walks 8 tile rows at a time, so that the tiles in
 * flight share their operands in the cache. */
INLINE int2 tile_place(int tile, int tiles_m, int tiles_n)
{
    const int top = tile / tiles_n / 8 * 8, within = tile - top * tiles_n;
    const int height = min(8, tiles_m - top);
    return (int2)(top + within % height, within / height);
}

INLINE long cell(const kernel_layout *layout, int place, long row, long column)
{
    return row * layout->step[place][1] + column * layout->step[place][0];
}

INLINE float addend_at(const kernel_layout *layout, const matrices *m, long row, long column)
{
    return ADDEND_TYPE ? load(ADDEND_TYPE, m->addend + cell(layout, 4, row, column)) : 0;
}

INLINE float bias_at(const kernel_layout *layout, const matrices *m, long row, long column)
{
    return BIAS_TYPE ? load(BIAS_TYPE, m->bias + cell(layout, 3, row, column)) : 0;
}

INLINE float factor_at(const matrices *m, long row, long column)
{
    return FACTORS ? load(TYPE_F32, m->factors + 4 * (FACTORS == ROW_FACTORS ? row : column)) : 1;
}

/* `up_sum` is the sum with the `up` matrix. */
INLINE float output_value(const matmul_params *p, float sum, float up_sum, float addend, float bias)
{
    float value = p->alpha * sum;
    if (ADDEND_TYPE)
        value += p->beta * addend;
    if (BIAS_TYPE)
        value += bias;
    value = activate(value);
    return GATED ? value * (p->alpha * up_sum) : value;
}

INLINE float epilogue(const kernel_layout *layout, const matmul_params *p, const matrices *m,
                      long row, long column, float sum, float up_sum)
{
    const float factor = factor_at(m, row, column);
    return output_value(p, factor * sum, factor * up_sum, addend_at(layout, m, row, column),
                        bias_at(layout, m, row, column));
}

/* Stores those of 1, 2 or 4 adjacent values that lie inside the output. */
INLINE void store_run(const kernel_layout *layout, const matmul_params *p, const matrices *m,
                      long row, long column, const float *values, int count)
{
    if (row >= p->m || column >= p->n)
        return;
    if (OUT_VECTOR)
        store_vector(values, count, OUT_TYPE, m->out + cell(layout, 0, row, column));
    else
        FOR_UNROLLED (int i = 0; i < 4; i++)
            if (i < count && column + i < p->n)
                store(values[i], OUT_TYPE, m->out + cell(layout, 0, row, column + i));
}

/* The epilogue and the store of 1, 2 or 4 adjacent sums. */
INLINE void finish_run(const kernel_layout *layout, const matmul_params *p, const matrices *m,
                       long row, long column, const float *sums, int count)
{
#ifdef POCL_DEVICE_ADDRESS_BITS
    /* PoCL 6.0 aborts the process if one round of LLVM's instcombine leaves work for another, as
     * with sums that only branches use. This is a use that cannot move. */
    volatile float pinned;
    FOR_UNROLLED (int i = 0; i < 4; i++)
        if (i < count)
            pinned = sums[i];
#endif
    float values[4];
    FOR_UNROLLED (int i = 0; i < 4; i++)
        if (i < count && row < p->m && column + i < p->n)
            values[i] = epilogue(layout, p, m, row, column + i, sums[i], 0);
    store_run(layout, p, m, row, column, values, count);
}
