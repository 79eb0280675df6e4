/* What the attention kernels share. OUT_TYPE, MASK_TYPE; CLEARS_NANS, SOFT_CAP, SINKS, SLOPES. */

/* Places in the layout. */
enum {
    OUT,
    Q,
    K,
    V,
    MASK,
    KEY_ROWS,
    SINK
};

/* Of a row, which is a head and a query. */
INLINE long row_offset(const kernel_layout *layout, int place, long2 row)
{
    return row.x * layout->step[place][2] + row.y * layout->step[place][1];
}

/* The built-in tanh would take longer than the products. Near 0, where the exponential loses
 * digits, the series takes over. */
INLINE float capped(const attention_params *p, float score)
{
    if (!SOFT_CAP)
        return score;
    const float x = score * p->inverse_cap, square = x * x;
    const float series = 1 + square * (-1 / 3.0f + square * (2 / 15.0f - square * (17 / 315.0f)));
    const float far = p->soft_cap * (1 - 2 / (1 + exp_of_score(2 * x)));
    return square < 0.05f ? score * series : far;
}

INLINE float slope_of(const attention_params *p, input slopes, long head)
{
    return SLOPES ? load(TYPE_F32, slopes + p->slopes_offset + head * p->slope_step) : 1;
}

/* Relative to a finite peak. If it overflows, the outputs rightly become zeros. */
INLINE float sink_weight(const kernel_layout *layout, const offsets *at, input sinks, long head,
                         float peak)
{
    if (!SINKS)
        return 0;
    return exp(load(TYPE_F32, sinks + at->of[SINK] + head * layout->step[SINK][0]) - peak);
}

/* Whether a query whose weights have that total gives zeros. */
INLINE bool gives_zeros(float total)
{
    return total == 0 || (CLEARS_NANS && isnan(total));
}
