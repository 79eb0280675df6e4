/* For few choices, as gemv.cl does it: a group takes ROWS rows of the weights that one choice
 * names. With a SHARE_TYPE it takes those of all the row's choices, as one longer sum, and there
 * may be an ADDEND_TYPE. */

KERNEL experts_gemv(EXPERTS_ARGUMENTS)
{
    __local float exchange[SUMS][EXCHANGE_WIDTH];
    const uint column_tiles = (p.n + ROWS - 1) / ROWS, units = p.k / (8 * PIECES);
    const uint result = (uint)group_index() / column_tiles;
    const uint first_column = (uint)group_index() % column_tiles * ROWS;
    const uint row = SHARE_TYPE ? result : result / p.slots;
    const uint own_slot = SHARE_TYPE ? 0 : result % p.slots, slots = SHARE_TYPE ? p.slots : 1;
    /* Rows past the edge repeat the last one, so that no load needs a branch. */
    const int last_row = min(p.n - 1 - first_column, (uint)ROWS - 1);

    float ZEROED(sums, SUMS);
    FOR_ROLLED (uint at = get_local_id(0); at < slots * units; at += GROUP) {
        const uint slot = SHARE_TYPE ? at / units : own_slot, unit = SHARE_TYPE ? at % units : at;
        const uint expert = EXPERT_AT(row, slot);
        const float share = SHARE_TYPE ? load(SHARE_TYPE, scales + AT_2(SCALES, row, slot)) : 1;
        unit_of_a values;
        load_unit_of_a(&values, x + AT_3(X, row, slot, 0), 0, unit);
        if (expert == p.experts)
            continue;
        input TWO_OF(starts, weights + AT_3(WEIGHTS, expert, first_column, 0),
                     second + AT_3(SECOND, expert, first_column, 0));
        FOR_UNROLLED (int r = 0; r < SUMS; r++) {
            const input start =
                starts[r / ROWS] + min(r % ROWS, last_row) * layout.step[WEIGHTS][1];
            sums[r] += share * add_unit(0, &values, start, unit);
        }
    }

    share_sums(sums, exchange);
    FOR_ROLLED (int r = get_local_id(0); r <= last_row; r += GROUP)
        FINISH_COLUMN(first_column + r, total(exchange[r]), total(exchange[SUMS - ROWS + r]));
}
