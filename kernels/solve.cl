/* Substitution, one column for each work-item. IN_TYPE, B_TYPE. */

/* The rows that are solved together, so that they share the loads of the earlier ones. */
#define BAND 8

KERNEL solve(kernel_layout layout, solve_params p, output out, input a, input b)
{
    long matrix = global_index();
    if (matrix >= p.items)
        return;
    const long column = take(&matrix, p.columns);
    const offsets at = locate(&layout, matrix);
    /* An upper triangle is a lower one, seen from the far corner. */
    const long corner = p.upper ? p.rows - 1 : 0, way = p.upper ? -1 : 1;
    out += at.of[0] + column * layout.step[0][0] + corner * layout.step[0][1];
    a += at.of[1] + corner * (layout.step[1][0] + layout.step[1][1]);
    b += at.of[2] + column * layout.step[2][0] + corner * layout.step[2][1];
    const long out_down = way * layout.step[0][1], b_down = way * layout.step[2][1];
    const long a_down = way * layout.step[1][1], a_across = way * layout.step[1][0];

    FOR_ROLLED (long first = 0; first < p.rows; first += BAND) {
        /* Rows past the end repeat the last, and are not stored. */
        float rest[BAND];
        long a_row[BAND];
        FOR_UNROLLED (int i = 0; i < BAND; i++) {
            const long row = min(first + i, p.rows - 1);
            rest[i] = load(B_TYPE, b + row * b_down);
            a_row[i] = row * a_down;
        }
        FOR_ROLLED (long known = 0; known < first; known++) {
            const float solved = load(TYPE_F32, out + known * out_down);
            FOR_UNROLLED (int i = 0; i < BAND; i++)
                rest[i] -= load(IN_TYPE, a + a_row[i] + known * a_across) * solved;
        }
        FOR_UNROLLED (int i = 0; i < BAND; i++)
            if (first + i < p.rows) {
                const input factors = a + (first + i) * a_across;
                const float solved =
                    p.unit_diagonal ? rest[i] : rest[i] / load(IN_TYPE, factors + a_row[i]);
                store(solved, TYPE_F32, out + (first + i) * out_down);
                FOR_UNROLLED (int later = 0; later < BAND; later++)
                    if (later > i)
                        rest[later] -= load(IN_TYPE, factors + a_row[later]) * solved;
            }
    }
}
