/* The end of a tile of gemm_wgmma: its epilogue and its way to memory, in boxes of 32 columns.
 * BIAS_IS_ROW: all rows share the bias. OUT_BOXED: the copy engine can store. ADDEND_BOXED: it can
 * also load the addend, which then follows the tile's last step through the ring of STAGE_BYTES. */

#define OUT_N (TILE_N / (GATED + 1))
#define BOXES (OUT_N / 32)
#define LINE_BYTES(type) (type == TYPE_F32 ? 128 : 64)
#define ADDEND_BOX_BYTES (TILE_M * LINE_BYTES(ADDEND_TYPE))
#define STAGE_BOXES (STAGE_BYTES / ADDEND_BOX_BYTES)

/* Each consumer warp stores its 16 lines of a box through staging of its own. */
#define STAGING_BYTES 4096
#define OUT_SLOTS (STAGING_BYTES / 16 / LINE_BYTES(OUT_TYPE))

/* A lane holds the sums of rows lane / 4 and 8 further, in pairs 8 columns apart. */
INLINE int2 place_in_warp(int sum)
{
    const int lane = get_local_id(0) % 32;
    return (int2)(lane / 4 + sum / 2 % 2 * 8, sum / 4 * 8 + lane % 4 * 2 + sum % 2);
}

INLINE uint place_in_box(int type, int sum)
{
    const int2 at = place_in_warp(sum);
    const uint plain = at.x * LINE_BYTES(type) + at.y * size_of(type);
    return plain ^ (plain >> 3 & (LINE_BYTES(type) - 16));
}

/* The producer's part. */
INLINE void load_addend(ring steps, uint *turn, uint stages, input map, int2 corner, int lines)
{
    FOR_UNROLLED (int first = 0; first < BOXES; first += STAGE_BOXES, ++*turn) {
        const int count = min(STAGE_BOXES, BOXES - first);
        const uint full = claim_stage(steps, *turn, count * lines * LINE_BYTES(ADDEND_TYPE));
        FOR_ROLLED (int box = 0; box < count; box++)
            load_box(stages + *turn % STAGES * STAGE_BYTES + box * ADDEND_BOX_BYTES, map,
                     corner.y + 32 * (first + box), corner.x, 0, full);
    }
}

INLINE void read_addend(float *values, uint box)
{
    FOR_UNROLLED (int i = 0; i < 16; i += 2) {
        const uint from = box + place_in_box(ADDEND_TYPE, i);
        uint low, high = 0;
        if (ADDEND_TYPE == TYPE_F32)
            __asm__ volatile("ld.shared.v2.b32 {%0, %1}, [%2];"
                             : "=r"(low), "=r"(high)
                             : "r"(from));
        else
            __asm__ volatile("ld.shared.b32 %0, [%1];" : "=r"(low) : "r"(from));
        unpack_vector(values + i, 2, ADDEND_TYPE, (uint8)(low, high, 0, 0, 0, 0, 0, 0));
    }
}

/* A lane takes one column of each box. Nothing waits for these until the sums are done. */
INLINE void fetch_bias(uint *bits, const kernel_layout *layout, const matmul_params *p,
                       const matrices *m, int first_column)
{
    FOR_UNROLLED (int box = 0; box < BOXES; box++) {
        const int column = min(first_column + 32 * box + (int)get_local_id(0) % 32, (int)p->n - 1);
        bits[box] = load_bits(1, BIAS_TYPE, m->bias + cell(layout, 3, 0, column)).s0;
    }
}

INLINE void spread_bias(float *values, uint bits)
{
    const uint own = as_uint(unpack(BIAS_TYPE, bits, 0));
    FOR_UNROLLED (int i = 0; i < 16; i++)
        values[i] = i & 2 ? values[i - 2] : as_float(word_of_lane(own, place_in_warp(i).y));
}

/* Turns the sums of one box into outputs. `addend` is this warp's part of its box. */
INLINE void finish_box(float *sums, const kernel_layout *layout, const matmul_params *p,
                       const matrices *m, int2 corner, uint addend, uint bias_bits)
{
    float addends[16], biases[16];
    if (ADDEND_BOXED)
        read_addend(addends, addend);
    if (BIAS_IS_ROW)
        spread_bias(biases, bias_bits);
    FOR_UNROLLED (int i = 0; i < 16; i++) {
        /* Places past the edge repeat the last, so that the loads need no branch. */
        const int2 at = min(corner + place_in_warp(i), (int2)(p->m - 1, p->n - 1));
        const float factor = factor_at(m, at.x, at.y);
        sums[i] = output_value(p, factor * sums[i], factor * sums[i + GATED * OUT_N / 2],
                               ADDEND_BOXED ? addends[i] : addend_at(layout, m, at.x, at.y),
                               BIAS_IS_ROW ? biases[i] : bias_at(layout, m, at.x, at.y));
    }
}

INLINE void store_staged(const float *values, input map, uint staging, uint turn, int2 corner)
{
    const uint slot = staging + turn % OUT_SLOTS * 16 * LINE_BYTES(OUT_TYPE);
    __asm__ volatile("cp.async.bulk.wait_group.read %0;" ::"n"(OUT_SLOTS - 1) : "memory");
    sync_warp();
    FOR_UNROLLED (int i = 0; i < 16; i += 2) {
        const uint to = slot + place_in_box(OUT_TYPE, i);
        const float low = values[i], high = values[i + 1];
        if (OUT_TYPE == TYPE_F32)
            __asm__ volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(to), "f"(low), "f"(high));
        else
            __asm__ volatile("st.shared.b32 [%0], %1;" ::"r"(to),
                             "r"(pack_pair(OUT_TYPE, low, high)));
    }
    fence_shared();
    sync_warp();
    if (is_elected())
        store_box(slot, map, corner.y, corner.x);
}

INLINE void store_directly(const float *values, const kernel_layout *layout, const matmul_params *p,
                           const matrices *m, int2 corner)
{
    FOR_UNROLLED (int i = 0; i < 16; i += 2) {
        const int2 at = corner + place_in_warp(i);
        store_run(layout, p, m, at.x, at.y, &values[i], 2);
    }
}
