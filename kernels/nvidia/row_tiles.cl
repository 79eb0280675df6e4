/* The two products of attention on mma.sync. A warp keeps TILES tiles of 16 rows in its registers,
 * and meets KEYS rows at a time in a slot of local memory. KEY_SIZE and the values' COLUMNS are
 * padded to 16. */

/* An odd number of vectors spreads 8 rows over the banks. */
#define PITCH (2 * (KEY_SIZE > COLUMNS ? KEY_SIZE : COLUMNS) + 16)
#define SLOT_BYTES (KEYS * PITCH)
#define ROW_COPIERS 8

/* The keys or the values of one head. */
typedef struct {
    input start;
    long pitch;
    int size, padded_size;
} cache;

/* What lies outside becomes zeros. */
INLINE void fetch_rows(uint slot, cache from, int step, int end)
{
    const int line = get_local_id(0) / ROW_COPIERS, part = get_local_id(0) % ROW_COPIERS;
    const input start = from.start + (step * KEYS + line) * from.pitch + 16 * part;
    FOR_UNROLLED (int first = 0; first < KEYS; first += GROUP / ROW_COPIERS)
        FOR_UNROLLED (int left = 0; 2 * left < PITCH - 16; left += 8 * ROW_COPIERS) {
            const bool is_inside = step * KEYS + first + line < end && left + 8 * part < from.size;
            if (left + 8 * ROW_COPIERS <= from.padded_size || left + 8 * part < from.padded_size)
                start_copy(slot + (first + line) * PITCH + 2 * left + 16 * part,
                           start + first * from.pitch + 2 * left, is_inside ? 16 : 0);
        }
    close_batch();
}

/* A lane's part of the warp's 16 rows, among `count` of that size. */
INLINE void load_own_rows(uint4 *blocks, input head, long pitch, int first, int count, int size)
{
    FOR_UNROLLED (int j = 0; j < KEY_SIZE / 16; j++) {
        uint words[4];
        FOR_UNROLLED (int i = 0; i < 4; i++) {
            const int column = 16 * j + i / 2 * 8;
            const input row = head + min(first + i % 2 * 8, count - 1) * pitch;
            words[i] = column + 8 < KEY_SIZE || column < size
                           ? ((const __global uint *)row)[column / 2 + get_local_id(0) % 4]
                           : 0;
        }
        blocks[j] = (uint4)(words[0], words[1], words[2], words[3]);
    }
}

INLINE void score_keys(float scores[TILES][KEYS / 2], uint4 queries[TILES][KEY_SIZE / 16],
                       uint slot)
{
    const uint lane = get_local_id(0) % 32;
    const uint own = slot + (lane / 16 * 8 + lane % 8) * PITCH + lane / 8 % 2 * 16;
    FOR_UNROLLED (int j = 0; j < KEY_SIZE / 16; j++)
        FOR_UNROLLED (int block = 0; block < KEYS / 16; block++) {
            const uint4 keys = load_quarters(own + 16 * block * PITCH + 32 * j, false);
            FOR_UNROLLED (int t = 0; t < TILES; t++) {
                mma(MMA_TYPE, scores[t] + 8 * block, queries[t][j], keys.xy);
                mma(MMA_TYPE, scores[t] + 8 * block + 4, queries[t][j], keys.zw);
            }
        }
}

INLINE void add_values(float sums[TILES][COLUMNS / 2], uint weights[TILES][KEYS / 4], uint slot)
{
    const uint lane = get_local_id(0) % 32, own = slot + lane % 16 * PITCH + lane / 16 * 16;
    FOR_UNROLLED (int block = 0; block < KEYS / 16; block++)
        FOR_UNROLLED (int j = 0; j < COLUMNS / 16; j++) {
            const uint4 values = load_quarters(own + 16 * block * PITCH + 32 * j, true);
            FOR_UNROLLED (int t = 0; t < TILES; t++) {
                const uint *words = weights[t] + 4 * block;
                const uint4 wide = (uint4)(words[0], words[1], words[2], words[3]);
                mma(MMA_TYPE, sums[t] + 8 * j, wide, values.xy);
                mma(MMA_TYPE, sums[t] + 8 * j + 4, wide, values.zw);
            }
        }
}
