/* Attention in training, on mma.sync. A group owns MASK_TILE rows, which stay in its registers, and
 * meets the other side KEYS rows at a time. PASS says which and what for:
 *   PASS_FORWARD  owns queries, and gives the result
 *   PASS_QUERIES  owns queries, and gives their gradients and the rest of their records
 *   PASS_KEYS     owns keys, and gives their gradients and those of the values
 * Each side has two matrices: queries and the gradient by the result, or keys and values. They are
 * all padded to KEY_SIZE. OUT_TYPE, SECOND_TYPE, MASK_TYPE; DROPS. */

#define OWNS_KEYS (PASS == PASS_KEYS)
#define SCORES (KEYS / 2)
#define RECORDS_START (2 * SLOT_BYTES)
#define STAGE_BYTES (RECORDS_START + OWNS_KEYS * KEYS * 16)

/* Places in the layout. The mask's rows are the owned ones. */
enum {
    OUT,
    OWN,
    MET,
    MET_SECOND,
    MASK,
    OWN_SECOND,
    SECOND_OUT
};

/* A lane's two rows, 8 apart. Its scores come in pairs, which alternate between them. */
typedef struct {
    int number[2];
    /* They see the rows from `first` up to `end`, and all of the group's do within the common. */
    int first[2], end[2], common_first, common_end;
    input mask[2];
    query_record query[2];
    float total[2];
} own_rows;

/* The rows that a group meets in one head. */
typedef struct {
    cache first, second;
    input records, tiles;
    int count, end_step, tile_pitch;
} met_rows;

INLINE int met_row_of(int score)
{
    return score / 4 * 8 + get_local_id(0) % 4 * 2 + score % 2;
}

INLINE int tile_at(const met_rows *met, int step)
{
    return MASK_TYPE ? met->tiles[step * KEYS / MASK_TILE * met->tile_pitch] : TILE_CLEAR;
}

INLINE int next_step(const met_rows *met, int step)
{
    while (step < met->end_step && tile_at(met, step) == TILE_HIDDEN)
        step++;
    return step;
}

INLINE void fetch_step(uint stage, const met_rows *met, int step)
{
    const int id = get_local_id(0), row = step * KEYS + id;
    if (step >= met->end_step)
        return;
    if (OWNS_KEYS && id < KEYS)
        start_copy(stage + RECORDS_START + 16 * id, met->records + 16L * row,
                   row < met->count ? 16 : 0);
    fetch_rows(stage, met->first, step, met->count);
    fetch_rows(stage + SLOT_BYTES, met->second, step, met->count);
}

INLINE void finish_scores(float *scores, const own_rows *own, const met_rows *met, int step,
                          long mask_step, float scale)
{
    FOR_UNROLLED (int i = 0; i < SCORES; i++)
        scores[i] *= scale;
    if (tile_at(met, step) == TILE_MIXED)
        FOR_UNROLLED (int i = 0; i < SCORES; i++)
            scores[i] +=
                load(MASK_TYPE, own->mask[i / 2 % 2] +
                                    min(step * KEYS + met_row_of(i), met->count - 1) * mask_step);
    if (step * KEYS < own->common_first || (step + 1) * KEYS > own->common_end)
        FOR_UNROLLED (int i = 0; i < SCORES; i++) {
            const int row = step * KEYS + met_row_of(i);
            if (row < own->first[i / 2 % 2] || row >= own->end[i / 2 % 2])
                scores[i] = -INFINITY;
        }
}

/* Where a step raises a query's peak, what it has summed decays. */
INLINE void raise_peaks(const float *scores, own_rows *own, float *sums)
{
    float decay[2];
    FOR_UNROLLED (int r = 0; r < 2; r++) {
        float peak = own->query[r].peak;
        FOR_UNROLLED (int i = 2 * r; i < SCORES; i += 4)
            peak = fmax(peak, fmax(scores[i], scores[i + 1]));
        peak = fmax(peak, shuffle_xor(peak, 1));
        peak = fmax(peak, shuffle_xor(peak, 2));
        decay[r] = exp_of_score(own->query[r].peak - peak);
        own->query[r].peak = peak;
        own->total[r] *= decay[r];
    }
    if (decay[0] != 1 || decay[1] != 1)
        FOR_UNROLLED (int i = 0; i < COLUMNS / 2; i++)
            sums[i] *= decay[i / 2 % 2];
}

/* Scores become the weights that dropout leaves, without its gain. Changes, the gradients by those
 * weights, become the ones by the scores. Only PASS_KEYS can divide by the totals yet. */
INLINE void weigh(float *scores, float *changes, own_rows *own, const __local uint4 *records,
                  int step, const attention_passes_params *p)
{
    FOR_UNROLLED (int i = 0; i < SCORES; i++) {
        const int r = i / 2 % 2;
        query_record query = own->query[r];
        if (OWNS_KEYS) {
            const uint4 bits = records[met_row_of(i)];
            query = (query_record){as_float(bits.x), as_float(bits.y), as_float(bits.z), bits.w};
        }
        const int key = OWNS_KEYS ? own->number[r] : step * KEYS + met_row_of(i);
        const bool stays = !DROPS || is_kept(query.noise, key, p->least_kept);
        const float weight =
            exp_of_score(scores[i] - query.peak) * (OWNS_KEYS ? query.inverse_total : 1);
        own->total[r] += weight;
        scores[i] = stays ? weight : 0;
        changes[i] = weight * fma(stays ? changes[i] : 0, DROPS ? p->kept_gain : 1, -query.mean);
    }
}

INLINE void add_weighted(float sums[1][COLUMNS / 2], const float *factors, uint slot)
{
    uint narrow[1][KEYS / 4];
    FOR_UNROLLED (int i = 0; i < KEYS / 4; i++)
        narrow[0][i] = pack_pair(MMA_TYPE, factors[2 * i], factors[2 * i + 1]);
    add_values(sums, narrow, slot);
}

INLINE void store_row(const float *sums, float factor, int type, output to, int size)
{
    to += get_local_id(0) % 4 * 2 * size_of(type);
    FOR_UNROLLED (int j = 0; j < COLUMNS / 8; j++) {
        const float pair[2] = {sums[4 * j] * factor, sums[4 * j + 1] * factor};
        if (8 * j < size)
            store_vector(pair, 2, type, to + 8 * j * size_of(type));
    }
}

INLINE void open_own_rows(own_rows *own, const attention_passes_params *p, int top, input records)
{
    const int count = OWNS_KEYS ? p->keys : p->queries;
    own->common_first = OWNS_KEYS ? top + MASK_TILE - 1 - p->lead : 0;
    own->common_end = OWNS_KEYS ? p->queries : min(p->keys, top + p->lead + 1);
    FOR_UNROLLED (int r = 0; r < 2; r++) {
        own->number[r] = top + get_local_id(0) / 32 * 16 + get_local_id(0) % 32 / 4 + 8 * r;
        own->first[r] = OWNS_KEYS ? own->number[r] - p->lead : 0;
        own->end[r] = OWNS_KEYS ? p->queries : min(p->keys, own->number[r] + p->lead + 1);
        const __global query_record *record =
            (const __global query_record *)records + min(own->number[r], count - 1);
        /* A finite start gives hidden keys the weight 0 rather than NaN. */
        own->query[r] = (query_record){-FLT_MAX, 1, PASS == PASS_QUERIES ? record->mean : 0,
                                       DROPS && !OWNS_KEYS ? record->noise : 0};
        own->total[r] = 0;
    }
}

#define HEAD_OF(memory, place, head) (memory + at.of[place] + (head)*layout.step[place][2])

KERNEL attention_passes(kernel_layout layout, attention_passes_params p, output out,
                        input restrict own_first, input met_first, input met_second,
                        input restrict mask, input restrict own_second, output second_out,
                        output scratch)
{
    __local uint4 room[2][STAGE_BYTES / 16] __attribute__((aligned(128)));
    const uint stages = (ulong)room[0];
    /* The tiles that a causal mask leaves the most work go first. */
    long batch = group_index();
    const int tile = take(&batch, p.groups),
              top = (OWNS_KEYS ? tile : p.groups - 1 - tile) * MASK_TILE;
    const int own_head = take(&batch, OWNS_KEYS ? p.heads / p.heads_per_kv : p.heads);
    const int own_count = OWNS_KEYS ? p.keys : p.queries;
    const int key_tiles = (p.keys + MASK_TILE - 1) / MASK_TILE;
    const offsets at = locate(&layout, batch);
    const output records = scratch + p.records_offset + 16 * batch * p.heads * p.queries;

    own_rows own;
    open_own_rows(&own, &p, top, records + 16L * own_head * p.queries);
    uint4 firsts[1][KEY_SIZE / 16], seconds[1][KEY_SIZE / 16];
    load_own_rows(firsts[0], HEAD_OF(own_first, OWN, own_head), layout.step[OWN][1], own.number[0],
                  own_count, p.key_size);
    if (PASS != PASS_FORWARD)
        load_own_rows(seconds[0], HEAD_OF(own_second, OWN_SECOND, own_head),
                      layout.step[OWN_SECOND][1], own.number[0], own_count, p.value_size);

    float sums[1][COLUMNS / 2] = {{0}}, second_sums[1][COLUMNS / 2] = {{0}};
    FOR_ROLLED (int sharer = 0; sharer < (OWNS_KEYS ? p.heads_per_kv : 1); sharer++) {
        const int head = OWNS_KEYS ? own_head * p.heads_per_kv + sharer : own_head;
        const int met_head = OWNS_KEYS ? head : head / p.heads_per_kv;
        const int end = OWNS_KEYS ? p.queries : min(p.keys, top + MASK_TILE + p.lead);
        const met_rows met = {
            {HEAD_OF(met_first, MET, met_head), layout.step[MET][1], p.key_size, KEY_SIZE},
            {HEAD_OF(met_second, MET_SECOND, met_head), layout.step[MET_SECOND][1], p.value_size,
             KEY_SIZE},
            records + 16L * head * p.queries,
            scratch + p.tiles_offset + batch * p.tiles_batch_step + head * p.tiles_head_step +
                (long)top / MASK_TILE * (OWNS_KEYS ? 1 : key_tiles),
            OWNS_KEYS ? p.queries : p.keys,
            (end + KEYS - 1) / KEYS,
            OWNS_KEYS ? key_tiles : 1};
        FOR_UNROLLED (int r = 0; r < 2; r++)
            own.mask[r] = HEAD_OF(mask, MASK, head) +
                          min(own.number[r], own_count - 1) * layout.step[MASK][1];

        int step = next_step(&met, OWNS_KEYS ? max(top - p.lead, 0) / KEYS : 0);
        fetch_step(stages, &met, step);
        FOR_ROLLED (int turn = 0; step < met.end_step; turn ^= 1) {
            const uint stage = stages + turn * STAGE_BYTES;
            const int next = next_step(&met, step + 1);
            AWAIT_COPIES(0);
            fetch_step(stages + (turn ^ 1) * STAGE_BYTES, &met, next);

            float scores[1][SCORES] = {{0}}, changes[1][SCORES] = {{0}};
            score_keys(scores, firsts, stage);
            if (PASS != PASS_FORWARD)
                score_keys(changes, seconds, stage + SLOT_BYTES);
            finish_scores(scores[0], &own, &met, step, layout.step[MASK][0], p.scale);
            if (!OWNS_KEYS)
                raise_peaks(scores[0], &own, sums[0]);
            weigh(scores[0], changes[0], &own, room[turn] + RECORDS_START / 16, step, &p);
            if (PASS != PASS_QUERIES)
                add_weighted(OWNS_KEYS ? second_sums : sums, scores[0], stage + SLOT_BYTES);
            if (PASS != PASS_FORWARD)
                add_weighted(sums, changes[0], stage);
            step = next;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    FOR_UNROLLED (int r = 0; r < 2; r++) {
        float total = own.total[r] + shuffle_xor(own.total[r], 1);
        total += shuffle_xor(total, 2);
        const float inverse = OWNS_KEYS ? 1 : total == 0 ? 0 : 1 / total;
        const long row = own.number[r];
        if (row >= own_count)
            continue;
        store_row(sums[0] + 2 * r, inverse * (PASS == PASS_FORWARD ? p.kept_gain : p.scale),
                  OUT_TYPE, HEAD_OF(out, OUT, own_head) + row * layout.step[OUT][1],
                  PASS == PASS_FORWARD ? p.value_size : p.key_size);
        if (OWNS_KEYS)
            store_row(second_sums[0] + 2 * r, p.kept_gain, SECOND_TYPE,
                      HEAD_OF(second_out, SECOND_OUT, own_head) + row * layout.step[SECOND_OUT][1],
                      p.value_size);
        if (PASS == PASS_QUERIES && get_local_id(0) % 4 == 0)
            *(__global float2 *)(records + 16 * ((long)own_head * p.queries + row)) =
                (float2)(own.query[r].peak, inverse);
    }
}
