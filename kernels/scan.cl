/* Running sums. Each round, every lane of a row takes RUN adjacent elements, in vectors of WIDTH.
 * OUT_TYPE, IN_TYPE. MULTIPLIES: products take the place of sums.
 * STARTS: rows are split, and `starts` holds the sum up to each split's end. */

#define RUN 8
#define JOINED(a, b) (MULTIPLIES ? (a) * (b) : (a) + (b))
/* Joining it changes nothing, not even the sign of a zero. */
#define NOTHING (MULTIPLIES ? (T)1 : -(T)0)

/* Returns the sum of the earlier lanes' values, and gives that of all. The whole group calls this.
 */
INLINE T scan_lanes(T value, int lanes, T *total, __local T *exchange)
{
    const int id = get_local_id(0), lane = id & (lanes - 1);
    T before = NOTHING;
    *total = value;
#if GROUP > 1
    /* After each step, `total` is the sum of an aligned block of twice as many lanes. */
    FOR_ROLLED (int distance = 1; distance < lanes; distance *= 2) {
        exchange[id] = *total;
        barrier(CLK_LOCAL_MEM_FENCE);
        const T other = exchange[id ^ distance];
        barrier(CLK_LOCAL_MEM_FENCE);
        before = JOINED(before, lane & distance ? other : NOTHING);
        *total = JOINED(*total, other);
    }
#endif
    return before;
}

KERNEL scan(kernel_layout layout, scan_params p, output out, input x, input starts)
{
    __local T exchange[GROUP];
    const int shift = 31 - clz(p.lanes), lane = get_local_id(0) & (p.lanes - 1);
    long split = global_index() >> shift;
    const offsets at = locate(&layout, take(&split, p.rows));
    const long begin = split * p.split_length, end = min(p.length, begin + p.split_length);

    /* `lost` is what the additions to `sum` rounded away. */
    T sum = NOTHING, lost = NOTHING;
    if (STARTS && begin > 0 && begin < end)
        sum = *(const __global T *)(starts + at.of[2] + (split - 1) * layout.step[2][0]);
    FOR_ROLLED (long done = 0; done < p.split_length; done += RUN * p.lanes) {
        const long first = begin + done + RUN * lane;
        uint8 ZEROED(bits, RUN);
        T values[RUN], total;
        FOR_UNROLLED (int e = 0; e < RUN; e += WIDTH)
            if (first + e < end)
                bits[e] = load_bits(WIDTH, IN_TYPE, x + at.of[1] + (first + e) * layout.step[1][0]);
        FOR_UNROLLED (int e = 0; e < RUN; e += WIDTH)
            unpack_terms(values + e, WIDTH, IN_TYPE, ARITHMETIC, bits[e]);
        FOR_UNROLLED (int e = 1; e < RUN; e++)
            values[e] = JOINED(values[e], values[e - 1]);
        const T earlier = scan_lanes(values[RUN - 1], p.lanes, &total, exchange);
        const T before = JOINED(lost, earlier);

        ulong results[RUN];
        FOR_UNROLLED (int e = 0; e < RUN; e++)
            results[e] = carry(JOINED(sum, JOINED(before, values[e])));
        FOR_UNROLLED (int e = 0; e < RUN; e += WIDTH)
            if (first + e < end)
                store_carried(results + e, WIDTH, ARITHMETIC, OUT_TYPE,
                              out + at.of[0] + (first + e) * layout.step[0][0]);
        const T added = JOINED(total, lost), next = JOINED(sum, added);
#if IS_REAL && !MULTIPLIES
        lost = isfinite(next) ? -((next - sum) - added) : NOTHING;
#endif
        sum = next;
    }
}
