/* For sorted choices, and operands in any layout. A group takes one tile of up to TILE choices,
 * whose rows of x pass through local memory, and each work-item one row of the expert's weights.
 * WEIGHT_VECTORS: float weights come in aligned runs of 8. */

#define DEPTH 32

/* The 8 weights from `k` on, with zeros past the row's `length`. */
INLINE void load_weights(float *values, input row, long step, uint k, uint length)
{
    if (IS_QUANTISED(B_TYPE)) {
        dequantise(values, row, k);
    } else if (WEIGHT_VECTORS) {
        load_vector(values, 8, B_TYPE, row + k * step);
    } else {
        FOR_UNROLLED (int e = 0; e < 8; e++)
            values[e] = k + e < length ? load(B_TYPE, row + (k + e) * step) : 0;
    }
}

KERNEL experts_tiles(EXPERTS_ARGUMENTS)
{
    __local float staged[TILE][DEPTH];
    const uint column_tiles = (p.n + GROUP - 1) / GROUP, id = get_local_id(0);
    const expert_tile tile = TILE_AT((uint)group_index() / column_tiles);
    const uint column = (uint)group_index() % column_tiles * GROUP + id;
    const bool has_weights = tile.count > 0 && tile.expert < p.experts;
    input TWO_OF(rows, weights + AT_3(WEIGHTS, tile.expert, min(column, p.n - 1), 0),
                 second + AT_3(SECOND, tile.expert, min(column, p.n - 1), 0));

    float ZEROED_2D(sums, GATED + 1, TILE);
    FOR_ROLLED (uint first = 0; first < (has_weights ? p.k : 0); first += DEPTH) {
        FOR_ROLLED (uint at = id; at < TILE * DEPTH; at += GROUP) {
            const uint choice = SORTED_CHOICE(tile.first + min(at / DEPTH, tile.count - 1));
            const uint k = first + at % DEPTH;
            staged[at / DEPTH][at % DEPTH] =
                k < p.k ? load(A_TYPE, x + ROW_OF_CHOICE(X, choice) + k * layout.step[X][0]) : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        FOR_ROLLED (uint k = 0; k < min(p.k - first, (uint)DEPTH); k += 8)
            FOR_UNROLLED (int side = 0; side <= GATED; side++) {
                float values[8];
                load_weights(values, rows[side], layout.step[WEIGHTS][0], first + k, p.k);
                FOR_UNROLLED (int t = 0; t < TILE; t++)
                    FOR_UNROLLED (int e = 0; e < 8; e++)
                        sums[side][t] += values[e] * staged[t][k + e];
            }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const float term = has_weights && column < p.n ? BIAS_AT(tile.expert, column) : 0;
    FOR_UNROLLED (int t = 0; t < TILE; t++)
        if (t < tile.count && column < p.n)
            store(has_weights ? expert_value(sums[0][t], sums[GATED][t], term) : 0, OUT_TYPE,
                  out + ROW_OF_CHOICE(OUT, SORTED_CHOICE(tile.first + t)) +
                      column * layout.step[OUT][0]);
}
