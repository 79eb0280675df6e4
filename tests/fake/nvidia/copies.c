/* Loads, stores, the copy engine, and the barriers that it signals. */
#include "fake/nvidia/instructions.h"

enum {
    MAP_BYTES = 128,
    MOST_BOX_LINES = 256,
};

struct counting_barrier {
    uint32_t phase : 1, expected : 15, pending : 16;
    int32_t pending_bytes;
};

struct tensor_map {
    uint64_t start, lengths[3], pitches[2];
    uint32_t box_columns, box_lines, box_planes, element_bytes, line_bytes;
};

static struct counting_barrier *barrier_at(uint64_t address)
{
    return shared_at(address, 8, 8);
}

static void signal_barrier(uint64_t address, unsigned arrivals, int32_t bytes)
{
    struct counting_barrier *barrier = barrier_at(address);
    if (barrier->pending < arrivals)
        fault("a barrier has too many arrivals", "");
    barrier->pending -= arrivals;
    barrier->pending_bytes += bytes;
    if (!barrier->pending && !barrier->pending_bytes) {
        barrier->phase ^= 1;
        barrier->pending = barrier->expected;
    }
    note_change();
}

BEHAVIOUR(open_barriers)
{
    for (int i = 0; i < 2; i++)
        *barrier_at(OPERAND(0) + 8 * i) =
            (struct counting_barrier){0, WORD(1 + 2 * i), WORD(1 + 2 * i), 0};
}

BEHAVIOUR(wait_for_phase)
{
    while (barrier_at(OPERAND(0))->phase == WORD(1))
        give_way();
    note_change();
}

/* With the bytes to expect, if it names any. */
BEHAVIOUR(arrive)
{
    signal_barrier(OPERAND(0) + (strstr(statement->text, "+ 8]") ? 8 : 0), 1,
                   statement->mention_count > 1 ? (int32_t)WORD(1) : 0);
}

BEHAVIOUR(copy_run)
{
    if (WORD(2) % 16)
        fault("a bulk copy has a ragged length", "");
    memcpy(shared_at(OPERAND(0), WORD(2), 16), global_at(OPERAND(1), 16), WORD(2));
    signal_barrier(OPERAND(3), 0, -(int32_t)WORD(2));
}

/* The third operand counts the bytes to copy, or with a predicate says whether to copy all. The
 * rest become zeros. */
BEHAVIOUR(copy_vector)
{
    const size_t bytes = strstr(statement->text, ".pred") && operands[2] ? 16 : operands[2];
    void *to = memset(shared_at(operands[0], 16, 16), 0, 16);
    if (bytes)
        memcpy(to, global_at(operands[1], 16), bytes);
}

static struct tensor_map *draft_at(uint64_t address)
{
    return shared_at(address, MAP_BYTES, MAP_BYTES);
}

/* These follow make_map in kernels/nvidia/tma.cl. */
BEHAVIOUR(draft_map)
{
    (void)statement;
    *draft_at(operands[0]) = (struct tensor_map){operands[1],
                                                 {operands[2], operands[3], operands[4]},
                                                 {operands[5], operands[6]},
                                                 (uint32_t)operands[7],
                                                 (uint32_t)operands[8],
                                                 (uint32_t)operands[9],
                                                 2,
                                                 128};
}

BEHAVIOUR(draft_wide_elements)
{
    draft_at(OPERAND(0))->element_bytes = 4;
}

BEHAVIOUR(draft_short_lines)
{
    draft_at(OPERAND(0))->line_bytes = 64;
}

BEHAVIOUR(publish_map)
{
    const struct tensor_map *map = draft_at(OPERAND(1));
    if ((map->start | map->pitches[0] | map->pitches[1]) % 16 || map->box_lines > MOST_BOX_LINES ||
        map->box_columns * map->element_bytes != map->line_bytes || !map->lengths[0] ||
        !map->lengths[1] || !map->lengths[2])
        fault("a tensor map is not valid", "");
    memcpy(global_at(OPERAND(0), MAP_BYTES), map, MAP_BYTES);
    meet_warp(statement, NULL, 0);
}

/* `source` is the map and the box's column, line and plane. Returns the box's bytes. */
static int32_t copy_box(uint64_t box, const uint64_t *source, bool loads)
{
    const struct tensor_map *map = global_at(source[0], MAP_BYTES);
    const uint32_t size = map->element_bytes, area = map->box_columns * map->box_lines;
    const uint32_t count = area * map->box_planes;
    shared_at(box, count * size, 128);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t column = (uint32_t)source[1] + i % map->box_columns;
        const uint32_t line = (uint32_t)source[2] + i % area / map->box_columns;
        const uint64_t plane = source[3] + i / area;
        void *near = shared_at(swizzled((uint32_t)box + i * size, map->line_bytes), size, size);
        void *far = global_at(
            map->start + column * size + line * map->pitches[0] + plane * map->pitches[1], size);
        if (column < map->lengths[0] && line < map->lengths[1] && plane < map->lengths[2])
            memcpy(loads ? near : far, loads ? far : near, size);
        else if (loads)
            memset(near, 0, size);
    }
    return (int32_t)(count * size);
}

BEHAVIOUR(load_box)
{
    signal_barrier(OPERAND(5), 0, -copy_box(OPERAND(0), &OPERAND(1), true));
}

BEHAVIOUR(store_box)
{
    copy_box(OPERAND(4), &OPERAND(0), false);
}

BEHAVIOUR(declare)
{
    OPERAND(1) = declare_shared(WORD(0));
}

BEHAVIOUR(load_entry)
{
    OPERAND(0) = *(const uint16_t *)global_at(OPERAND(1), 2);
}

BEHAVIOUR(load_words)
{
    const int count = statement->mention_count - 1;
    const uint32_t *words = strstr(statement->text, ".shared")
                                ? shared_at(OPERAND(count), 4 * count, 4 * count)
                                : global_at(OPERAND(count), 4 * count);
    for (int i = 0; i < count; i++)
        OPERAND(i) = words[i];
}

BEHAVIOUR(store_zero)
{
    *(uint32_t *)shared_at(OPERAND(0), 4, 4) = 0;
}

BEHAVIOUR(store_words)
{
    const int count = statement->mention_count - 1;
    uint32_t *words = shared_at(OPERAND(0), 4 * count, 4 * count);
    for (int i = 0; i < count; i++)
        words[i] = WORD(1 + i);
}

const struct instruction copy_instructions[] = {
    {"mbarrier.init", open_barriers},
    {"mbarrier.try_wait.parity", wait_for_phase},
    {"mbarrier.arrive", arrive},
    {"cp.async.bulk.shared", copy_run},
    {"cp.async.cg", copy_vector},
    {"cp.async.ca", copy_vector},
    {"tile.global_address", draft_map},
    {"tile.elemtype", draft_wide_elements},
    {"tile.swizzle_mode", draft_short_lines},
    {"tensormap.cp_fenceproxy", publish_map},
    {"tensor.3d.shared", load_box},
    {"tensor.3d.global", store_box},
    {".shared .align", declare},
    {"ld.u16", load_entry},
    {"ld.global", load_words},
    {"ld.volatile.global", load_words},
    {"ld.shared", load_words},
    {"st.shared.b32 [$0], 0;", store_zero},
    {"st.shared", store_words},
    {0},
};
