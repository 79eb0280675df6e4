/* Up to TOKENS rows of `a` against ROWS rows of `b` for each team, which may be quantised. A
 * work-item takes units of K in turn, and keeps their part of `a` in registers for all the rows. K
 * is a multiple of 8, and rows are adjacent along K and aligned to 16 bytes. With a GAIN_TYPE there
 * is one token. */

KERNEL gemv(MATMUL_ARGUMENTS)
{
    __local float exchanges[TEAMS][SUMS][EXCHANGE_WIDTH];
    const uint team = get_local_id(0) / LANES, lane = get_local_id(0) % LANES;
    const matrices m = OPEN_MATRICES(group_index());
    const uint token_tiles = (uint)(p.m + TOKENS - 1) / TOKENS;
    const long first_token = m.group % token_tiles * TOKENS;
    const long own_row = ((long)(m.group / token_tiles) * TEAMS + team) * ROWS;
    /* Rows past the edge repeat the last one, so that no load needs a branch. */
    const long first_row = TEAMS > 1 ? min(own_row, p.n - 1) : own_row;
    const int last_row = min(p.n - 1 - first_row, (long)ROWS - 1);
    const input weights = m.b + first_row * layout.step[2][1];
    const input up_weights = m.up + first_row * layout.step[2][1];

    float ZEROED(sums, SUMS), squares = 0;
    FOR_ROLLED (uint unit = lane; unit < (uint)p.k / (8 * PIECES); unit += LANES) {
        unit_of_a x[TOKENS];
        FOR_UNROLLED (int t = 0; t < TOKENS; t++)
            squares +=
                load_unit_of_a(&x[t], m.a + min(first_token + t, p.m - 1) * layout.step[1][1],
                               gain + layout.offset[6], unit);
        FOR_UNROLLED (place_index r = 0; r < WEIGHT_ROWS; r++) {
            const input row = (r < ROWS ? weights : up_weights) +
                              min((int)r % ROWS, last_row) * layout.step[2][1];
            FOR_UNROLLED (int t = 0; t < TOKENS; t++)
                sums[r * TOKENS + t] = add_unit(sums[r * TOKENS + t], &x[t], row, unit);
        }
    }

    float factor = 1;
#if GAIN_TYPE
    __local float square_exchange[GROUP];
    factor = norm_factor(reduce_lanes(REDUCE_SUM, squares, LANES, square_exchange), m.a, p.k,
                         p.norm_epsilon);
#endif
    share_sums(sums, exchanges[team]);
    FOR_UNROLLED (int first = 0; first < ROWS * TOKENS; first += LANES) {
        const uint i = first + lane;
        const long token = first_token + i % TOKENS, row = own_row + i / TOKENS;
        if (i < ROWS * TOKENS && token < p.m && row < p.n)
            store(epilogue(&layout, &p, &m, token, row, factor * total(exchanges[team][i]),
                           GATED ? factor * total(exchanges[team][SUMS - ROWS * TOKENS + i]) : 0),
                  OUT_TYPE, m.out + cell(&layout, 0, token, row));
    }
}
