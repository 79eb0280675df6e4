/* Each work-item takes one element of the table, and then those of its rows in turn.
 * OUT_TYPE, IN_TYPE, ROW_TYPE, KEY_TYPE; OP. IS_SORTED: `keys` rise, and `order` has the row of
 * each. Otherwise they are the indices as they came. */

enum {
    OUT,
    TABLE,
    ROWS,
    KEYS,
    ORDER
};

INLINE T element_of(int type, input from)
{
    T element;
    unpack_terms(&element, 1, type, ARITHMETIC, load_bits(1, type, from));
    return element;
}

/* Integers wrap. */
INLINE T combined(T a, T b)
{
    if (!OP)
        return b;
    if (OP != OP_ADD && OP != OP_MULTIPLY)
        return (OP == OP_MAXIMUM ? a > b : a < b) || a != a ? a : b;
    return OP == OP_ADD ? a + b : a * b;
}

KERNEL combine(kernel_layout layout, combine_params p, output out, input table, input rows,
               input keys, input order)
{
    long batch = global_index();
    if (batch >= p.items)
        return;
    const long column = take(&batch, p.columns), row = take(&batch, p.rows);
    const offsets at = locate(&layout, batch);
    const long key_step = layout.step[KEYS][0];
    keys += at.of[KEYS];
    long first = 0, end = p.updates;
    if (IS_SORTED) {
        end = count_below(KEY_TYPE, keys, key_step, p.updates, row + 1);
        first = max(end - 1, 0L);
        if (OP && load_index(KEY_TYPE, keys + first * key_step) == row)
            first = count_below(KEY_TYPE, keys, key_step, end, row);
    }
    T value = element_of(IN_TYPE, table + at.of[TABLE] + row * layout.step[TABLE][1] +
                                      column * layout.step[TABLE][0]);
    rows += at.of[ROWS] + column * layout.step[ROWS][0];
    FOR_PARTLY (long n = first; n < end; n++) {
        if (load_index(KEY_TYPE, keys + n * key_step) != row)
            continue;
        const long source =
            IS_SORTED ? load_index(TYPE_I32, order + at.of[ORDER] + n * layout.step[ORDER][0]) : n;
        value = combined(value, element_of(ROW_TYPE, rows + source * layout.step[ROWS][1]));
    }
    const ulong result = carry(value);
    store_carried(&result, 1, ARITHMETIC, OUT_TYPE,
                  out + at.of[OUT] + row * layout.step[OUT][1] + column * layout.step[OUT][0]);
}
