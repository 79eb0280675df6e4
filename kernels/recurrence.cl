/* The rows of a state do not meet, so each stays in the registers of LANES work-items for all
 * tokens, which pass through local memory CHUNK at a time. RULE: a clatch_recurrence_rule.
 * TYPES: of the operands. SIZE: of a key, which is padded with zeros to runs of 4 for each lane.
 * ONE_DECAY: all of a row decays alike. STATE_WIDTH: adjacent elements of the states that one
 * access takes, 1 or 4. The next state has the type and the strides of the first. */

enum {
    OUT,
    Q,
    KEY,
    VALUE,
    GATES,
    STATE,
    TERMS
};
enum {
    GATED,
    BONUS,
    LOW_RANK,
    DELTA,
    SELECTIVE
};

#define ROWS (GROUP / LANES)
#define OWN ((SIZE + 4 * LANES - 1) / (4 * LANES) * 4)
#define PADDED (OWN * LANES)
#define HAS_GATE_ROWS (RULE != SELECTIVE && !ONE_DECAY)
#define TERM_ROWS (RULE == LOW_RANK ? 2 : RULE == BONUS)
/* Each token has q, k, the rows of terms, and last the gates. */
#define KEY_ROWS (2 + TERM_ROWS + HAS_GATE_ROWS)

INLINE int type_of(int place)
{
    const int types[] = {TYPES};
    return types[place];
}

typedef struct {
    float4 key_rows[CHUNK][KEY_ROWS][PADDED / 4];
    /* For each row of the state. */
    float values[CHUNK][ROWS], row_gates[RULE == SELECTIVE ? CHUNK : 1][ROWS];
    float decays[CHUNK], strengths[CHUNK];
} token_space;

/* Lanes take runs of 4 in turn, so that together they read adjacent memory. */
INLINE uint position_of(int own)
{
    return (own / 4 * LANES + get_local_id(0) % LANES) * 4 + own % 4;
}

/* Unrolling is what keeps a row in registers, and on a processor it only slows the compiler. */
#if IN_REGISTERS
#define FOR_OWN FOR_UNROLLED
#define FOR_SOME FOR_PARTLY
#else
#define FOR_OWN FOR_ROLLED
#define FOR_SOME FOR_ROLLED
#endif

#define KEY_ROW(r, i) \
    ((__local float *)&space->key_rows[t][(r) % KEY_ROWS][position_of(i) / 4])[(i) % 4]

/* Sums `term` over the row, in which `i` counts the lane's elements. */
#define ROW_SUM(result, term)                                           \
    do {                                                                \
        float ZEROED(sums, 4);                                          \
        FOR_OWN (int run = 0; run < OWN; run += 4)                      \
            FOR_UNROLLED (int e = 0, i = run; e < 4; e++, i++)          \
                sums[e] += (term);                                      \
        result = over_lanes((sums[0] + sums[1]) + (sums[2] + sums[3])); \
    } while (0)

INLINE float over_lanes(float sum)
{
#if LANES > 1
    FOR_UNROLLED (int distance = 1; distance < LANES; distance *= 2)
        sum += shuffle_xor(sum, distance);
#endif
    return sum;
}

/* Takes token `t` of the chunk into the row's state, and gives the output before its scale. */
INLINE float advance(float *state, const float *rates, __local token_space *space, uint t)
{
    const uint row = get_local_id(0) / LANES;
    const float gate = RULE == SELECTIVE ? space->row_gates[t][row] : 1;
    const float row_decay = !ONE_DECAY          ? 1
                            : RULE == SELECTIVE ? exp(gate * rates[0])
                                                : space->decays[t];
    float value = gate * space->values[t][row], old = 0, recalled;
    if (RULE == BONUS)
        ROW_SUM(old, (state[i] + value * (KEY_ROW(1, i) * KEY_ROW(2, i))) * KEY_ROW(0, i));
    if (RULE == LOW_RANK)
        ROW_SUM(old, state[i] * KEY_ROW(2, i));
    FOR_OWN (int i = 0; i < OWN; i++) {
        state[i] *= ONE_DECAY           ? row_decay
                    : RULE == SELECTIVE ? exp(gate * rates[i])
                                        : KEY_ROW(KEY_ROWS - 1, i);
        if (RULE == LOW_RANK)
            state[i] += old * KEY_ROW(3, i);
    }
    if (RULE == DELTA) {
        ROW_SUM(recalled, state[i] * KEY_ROW(1, i));
        value = space->strengths[t] * (value - recalled);
    }
    /* Padding stays zero, even beside an infinite value. */
    FOR_OWN (int i = 0; i < OWN; i++)
        state[i] = PADDED == SIZE || position_of(i) < SIZE ? state[i] + value * KEY_ROW(1, i) : 0;
    if (RULE == BONUS)
        return old;
    ROW_SUM(recalled, state[i] * KEY_ROW(0, i));
    return recalled;
}

#define ELEMENT(place, from, first, last) \
    ((from) + at.of[place] + (first)*layout.step[place][1] + (last)*layout.step[place][0])
#define LOAD(place, from, first, last) load(type_of(place), ELEMENT(place, from, first, last))
#define DECAY(token, position) \
    (RULE == DELTA ? exp(LOAD(GATES, gates, token, position)) : LOAD(GATES, gates, token, position))

KERNEL recurrence(kernel_layout layout, recurrence_params p, output out, input restrict q,
                  input restrict k, input restrict v, input restrict gates, input first_state,
                  input restrict terms, output next_state)
{
    __local token_space space;
    const uint id = get_local_id(0);
    long batch = group_index();
    const long first_row = take(&batch, (p.rows + ROWS - 1) / ROWS) * ROWS;
    const offsets at = locate(&layout, batch);
    /* Rows past the edge repeat the last one's inputs, but leave its state alone. */
    const bool has_row = first_row + id / LANES < p.rows;
    const long row = min(first_row + id / LANES, p.rows - 1);

    float ZEROED(state, OWN), ZEROED(rates, ONE_DECAY ? 1 : OWN);
    FOR_OWN (int i = 0; i < OWN; i += STATE_WIDTH)
        if (position_of(i) < SIZE && has_row)
            load_vector(state + i, STATE_WIDTH, type_of(STATE),
                        ELEMENT(STATE, first_state, row, position_of(i)));
    FOR_OWN (int i = 0; i < (ONE_DECAY ? 1 : OWN); i++)
        if (RULE == SELECTIVE && (ONE_DECAY ? i == 0 : position_of(i) < SIZE))
            rates[i] = LOAD(TERMS, terms, row, position_of(i));

    FOR_ROLLED (long first = 0; first < p.tokens; first += CHUNK) {
        const uint count = min(p.tokens - first, (long)CHUNK);
        FOR_SOME (uint job = id; job < count * PADDED; job += GROUP) {
            const uint t = job / PADDED, place = job % PADDED, position = min(place, SIZE - 1u);
            float loaded[5] = {LOAD(Q, q, first + t, position), LOAD(KEY, k, first + t, position)};
            FOR_UNROLLED (int side = 0; side < TERM_ROWS; side++)
                loaded[2 + side] =
                    LOAD(TERMS, terms + side * layout.step[TERMS][2], first + t, position);
            if (HAS_GATE_ROWS)
                loaded[KEY_ROWS - 1] = DECAY(first + t, position);
            FOR_UNROLLED (int r = 0; r < KEY_ROWS; r++)
                ((__local float *)space.key_rows[t][r])[place] = place < SIZE ? loaded[r] : 0;
        }
        for (uint job = id; job < count * ROWS; job += GROUP) {
            const long of_row = min(first_row + job % ROWS, p.rows - 1);
            space.values[job / ROWS][job % ROWS] = LOAD(VALUE, v, first + job / ROWS, of_row);
            if (RULE == SELECTIVE)
                space.row_gates[job / ROWS][job % ROWS] =
                    LOAD(GATES, gates, first + job / ROWS, of_row);
        }
        for (uint t = id; RULE != SELECTIVE && t < count; t += GROUP) {
            if (ONE_DECAY)
                space.decays[t] = DECAY(first + t, 0);
            if (RULE == DELTA)
                space.strengths[t] = LOAD(TERMS, terms, 0, first + t);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        FOR_SOME (uint t = 0; t < count; t++) {
            const float result = p.scale * advance(state, rates, &space, t);
            if (id % LANES == 0 && has_row)
                store(result, type_of(OUT), ELEMENT(OUT, out, first + t, row));
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    FOR_OWN (int i = 0; i < OWN; i += STATE_WIDTH)
        if (position_of(i) < SIZE && has_row)
            store_vector(state + i, STATE_WIDTH, type_of(STATE),
                         ELEMENT(STATE, next_state + p.next_state_distance, row, position_of(i)));
}
