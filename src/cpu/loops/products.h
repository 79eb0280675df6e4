/* The register tile of matrix products, convolutions and pools. It reads `a` where that lies, one
 * pointer for each row. */
#pragma once

#include "cpu/loops/vector.h"

#include <math.h>

enum {
    /* Rows a multiple of 4 KiB apart share a set of the L1 cache, which has 8 ways. */
    TILE_ROWS = 6,
    /* This leaves registers for a row of b and an element of a. */
    TILE_VECTORS = VECTOR_REGISTERS == 32 ? 4 : 2,
    TILE_COLUMNS = TILE_VECTORS * LANES,
    /* Steps along the depth from one round of prefetching to the next. */
    FETCH_STEPS = 32,
};

_Static_assert(MAX_TILE_ROWS % TILE_ROWS == 0 && MAX_TILE_COLUMNS % TILE_COLUMNS == 0,
               "blocks must hold whole tiles");

/* Spreads its prefetches over a sweep, since a burst of them would stall it. */
struct fetcher {
    struct stretches rest;
    int64_t done_bytes, lines_a_round;
};

INLINE void fetch_round(struct fetcher *fetcher)
{
    struct stretches *rest = &fetcher->rest;
    for (int64_t line = 0; rest->count > 0 && line < fetcher->lines_a_round; line++) {
        __builtin_prefetch(rest->start + fetcher->done_bytes, 0, INTO_L2);
        fetcher->done_bytes += CACHE_LINE;
        if (fetcher->done_bytes >= rest->bytes) {
            fetcher->done_bytes = 0;
            rest->start += --rest->count ? rest->stride : 0;
        }
    }
}

/* Runs the statement for each `row` and vector `v` of a tile. */
/* clang-format off */
#define EACH_OF_TILE(...)                          \
    do {                                           \
        UNROLLED                                   \
        for (int row = 0; row < rows; row++) {     \
            UNROLLED                               \
            for (int v = 0; v < vectors; v++) {    \
                __VA_ARGS__;                       \
            }                                      \
        }                                          \
    } while (0)
/* clang-format on */

INLINE float *place_in(struct float_rows matrix, int64_t row, int64_t column)
{
    return matrix.values + row * matrix.stride + column;
}

INLINE void fetch_tile(struct float_rows matrix, int64_t m, int64_t n, int rows, int vectors)
{
    if (matrix.values && matrix.stride)
        EACH_OF_TILE(if (v * sizeof(vector) % CACHE_LINE == 0)
                         __builtin_prefetch(place_in(matrix, m + row, n + v * LANES)));
}

INLINE vector meet(enum meeting meeting, vector total, const float *a, vector b, int v)
{
    if (meeting == MEET_ALL_COLUMNS)
        return total + b * *a;
    const vector own = vector_load(a + v * LANES);
    if (meeting == MEET_OWN_COLUMN)
        return total + b * own;
    return (vector)((int_vector)vector_max(own, total) | vector_nans(own));
}

INLINE void end_tile(const struct sweep *sweep, vector totals[][TILE_VECTORS], int64_t m, int64_t n,
                     int rows, int vectors)
{
    const int64_t last_lanes = sweep->columns - n - (vectors - 1) * LANES;
#define IS_WHOLE(v) ((v) < vectors - 1 || last_lanes >= LANES)
    for (size_t i = 0; i < COUNT_OF(sweep->terms); i++) {
        const struct float_rows term = sweep->terms[i];
        if (term.values)
            EACH_OF_TILE(const float *at = place_in(term, m + row, n + v * LANES);
                         totals[row][v] +=
                         IS_WHOLE(v) ? vector_load(at) : vector_load_first(at, last_lanes, 0));
    }
    if (sweep->rectifies)
        EACH_OF_TILE(totals[row][v] = vector_max((vector){0}, totals[row][v]));
    const struct float_rows out = sweep->out;
    EACH_OF_TILE(float *at = place_in(out, m + row, n + v * LANES);
                 IS_WHOLE(v) ? vector_store(at, totals[row][v])
                             : vector_store_first(at, last_lanes, totals[row][v]));
#undef IS_WHOLE
}

INLINE void run_tile(const struct sweep *sweep, struct fetcher *fetcher, int64_t m, int64_t n,
                     enum meeting meeting, int rows, int vectors)
{
    const int64_t depth = sweep->depth, *columns = sweep->a.columns;
    const float *a[TILE_ROWS], *b = sweep->b + n * depth;
    vector totals[TILE_ROWS][TILE_VECTORS];
    EACH_OF_TILE(totals[row][v] = vector_of(meeting == MEET_LARGEST ? -INFINITY : 0));
    UNROLLED
    for (int row = 0; row < rows; row++)
        a[row] = sweep->a.base + sweep->a.rows[m + row] + (meeting == MEET_ALL_COLUMNS ? 0 : n);
    fetch_tile(sweep->out, m, n, rows, vectors);
    fetch_tile(sweep->terms[1], m, n, rows, vectors);
    for (int64_t k = 0; k < depth;) {
        const bool fetches = meeting == MEET_ALL_COLUMNS && fetcher->rest.count > 0;
        const int64_t end = fetches ? min_i64(k + FETCH_STEPS, depth) : depth;
        if (fetches)
            fetch_round(fetcher);
        for (; k < end; k++, b += vectors * LANES) {
            vector b_row[TILE_VECTORS] = {0};
            UNROLLED
            for (int v = 0; v < vectors; v++)
                if (meeting != MEET_LARGEST)
                    b_row[v] = vector_load(b + v * LANES);
            const int64_t at = columns[k];
            EACH_OF_TILE(totals[row][v] = meet(meeting, totals[row][v], a[row] + at, b_row[v], v));
        }
    }
    end_tile(sweep, totals, m, n, rows, vectors);
}

INLINE void run_strip(const struct sweep *sweep, struct fetcher *fetcher, int64_t m,
                      enum meeting meeting, int rows)
{
    for (int64_t n = 0; n < sweep->columns; n += TILE_COLUMNS) {
        const int64_t rest = sweep->columns - n;
        if (rest > TILE_COLUMNS - LANES)
            run_tile(sweep, fetcher, m, n, meeting, rows, TILE_VECTORS);
        else if (rest <= LANES)
            run_tile(sweep, fetcher, m, n, meeting, rows, 1);
        else if (rest <= 2 * LANES)
            run_tile(sweep, fetcher, m, n, meeting, rows, TILE_VECTORS / 2);
        else
            run_tile(sweep, fetcher, m, n, meeting, rows, TILE_VECTORS - 1);
    }
}

INLINE void run_strips(const struct sweep *sweep, enum meeting meeting)
{
    const int64_t count = sweep->a.row_count;
    const int64_t rounds = ceil_div(count, TILE_ROWS) * ceil_div(sweep->columns, TILE_COLUMNS) *
                           ceil_div(sweep->depth, FETCH_STEPS);
    const int64_t lines = sweep->next.count * ceil_div(sweep->next.bytes, CACHE_LINE);
    struct fetcher fetcher = {sweep->next, 0, ceil_div(lines, max_i64(rounds, 1))};
    int64_t m = 0;
    for (; m + TILE_ROWS <= count; m += TILE_ROWS)
        run_strip(sweep, &fetcher, m, meeting, TILE_ROWS);
    for (; m + 2 <= count; m += 2)
        run_strip(sweep, &fetcher, m, meeting, 2);
    if (m < count)
        run_strip(sweep, &fetcher, m, meeting, 1);
}

static void sweep_tiles(const struct sweep *sweep)
{
    if (sweep->meeting == MEET_ALL_COLUMNS)
        run_strips(sweep, MEET_ALL_COLUMNS);
    else if (sweep->meeting == MEET_OWN_COLUMN)
        run_strips(sweep, MEET_OWN_COLUMN);
    else
        run_strips(sweep, MEET_LARGEST);
}
