/* What the kernels share that read the cache as it lies, a split of the keys for each group.
 * Q_TYPE, K_TYPE, V_TYPE, KEY_ROWS_TYPE; KEY_SIZE, VALUE_SIZE; ROWS of a group.
 * SPLIT: `out` is scratch memory, and attention_merge does the end.
 * A kernel has one decoder, so two quantised types take two passes. The first has no V_TYPE and
 * writes the scores, and the second has no K_TYPE and takes them as its mask. */

#if FORMAT_TYPE
#define bytes_of(type, count) \
    (IS_QUANTISED(type) ? (count) / BLOCK_LENGTH * BLOCK_BYTES : (count)*size_of(type))
#else
#define bytes_of(type, count) ((count)*size_of(type))
#endif

/* The head and the query of one of a key head's rows. Rows past the end repeat the last. */
INLINE long2 row_place(const attention_params *p, long kv_head, long row)
{
    long query = min(row, p->queries * p->heads_per_kv - 1);
    const long head = take(&query, p->heads_per_kv);
    return (long2)(kv_head * p->heads_per_kv + head, query);
}

/* Where a key lies in the cache, or -1 for nowhere. */
INLINE long row_of_key(const attention_params *p, const kernel_layout *layout, input key_rows,
                       long key)
{
    if (!KEY_ROWS_TYPE)
        return key;
    const long row = load_index(KEY_ROWS_TYPE, key_rows + key * layout->step[KEY_ROWS][0]);
    return (ulong)row < (ulong)p->cache_rows ? row : -1;
}

INLINE void store_score(float score, output out, const kernel_layout *layout, const offsets *at,
                        long2 row, long key)
{
    store(score, TYPE_F32, out + at->of[OUT] + row_offset(layout, OUT, row) + key * sizeof(float));
}

/* Where the sums of a row go. */
typedef struct {
    output start;
    float peak, total;
} destination;

INLINE destination destination_of(const attention_params *p, const kernel_layout *layout,
                                  const offsets *at, output out, input sinks, long batch,
                                  long split, long2 row, float peak, float total)
{
    if (!SPLIT)
        return (destination){out + at->of[OUT] + row_offset(layout, OUT, row), peak,
                             total + sink_weight(layout, at, sinks, row.x, peak)};
    const long index = ((batch * p->heads + row.x) * p->queries + row.y) * p->splits + split;
    return (destination){out + p->scratch_offset + index * (VALUE_SIZE + 2) * sizeof(float), peak,
                         total};
}

INLINE void store_sum(float sum, const destination *to, const kernel_layout *layout, int column)
{
    __global float *partial = (__global float *)to->start;
    if (!SPLIT)
        store(gives_zeros(to->total) ? 0 : sum / to->total, OUT_TYPE,
              to->start + column * layout->step[OUT][0]);
    else
        partial[2 + column] = sum;
    if (SPLIT && column == 0)
        vstore2((float2)(to->peak, to->total), 0, partial);
}
