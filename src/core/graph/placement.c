/* Gives temporaries places in an arena, where those that are never live together share bytes. */
#include "base/numbers.h"
#include "core/context/device.h"
#include "core/graph/graph.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ALIGNMENT = 256,
    /* A GPU may run small ops side by side, unless one takes over the other's bytes. So there a
     * small temporary keeps its place for some ops more. */
    SMALL_BYTES = 4 << 20,
    RESTING_OPS = 16,
};

/* More than any device allocates, and little enough that addresses cannot overflow. */
#define LARGEST_CHUNK ((uint64_t)1 << 56)

struct hole {
    int64_t start, end;
};

/* The free addresses, in order. No hole reaches from one chunk into the next. */
struct holes {
    struct hole *items;
    int count;
    int64_t max_chunk_bytes;
    struct placement *placement;
};

static int64_t padded_bytes(const struct temporary *temporary)
{
    return round_up(max_i64(temporary->bytes, 1), ALIGNMENT);
}

static void remove_hole(struct holes *holes, int at)
{
    memmove(&holes->items[at], &holes->items[at + 1],
            (size_t)(--holes->count - at) * sizeof *holes->items);
}

static bool fits(const struct holes *holes, const struct hole *hole, const struct temporary *item)
{
    return hole->end - hole->start >= padded_bytes(item) &&
           hole->start % holes->placement->chunk_span + item->bytes <= holes->max_chunk_bytes;
}

/* The smallest hole that fits, or -1. */
static int best_hole(const struct holes *holes, const struct temporary *temporary)
{
    int best = -1;
    int64_t best_size = INT64_MAX;
    for (int at = 0; at < holes->count; at++) {
        const struct hole *hole = &holes->items[at];
        if (hole->end - hole->start < best_size && fits(holes, hole, temporary)) {
            best = at;
            best_size = hole->end - hole->start;
        }
    }
    return best;
}

static clatch_status add_chunk(struct holes *holes)
{
    struct placement *placement = holes->placement;
    if (placement->chunk_count == ARENA_MAX_CHUNKS)
        return FAIL(CLATCH_ERROR_OUT_OF_MEMORY,
                    "the temporaries need more than %d allocations of %" PRId64 " bytes",
                    ARENA_MAX_CHUNKS, holes->max_chunk_bytes);
    const int64_t start = placement->chunk_count++ * placement->chunk_span;
    holes->items[holes->count++] = (struct hole){start, start + placement->chunk_span};
    return CLATCH_OK;
}

static clatch_status occupy(struct holes *holes, struct temporary *temporary)
{
    int at = best_hole(holes, temporary);
    if (at < 0) {
        at = holes->count;
        TRY(add_chunk(holes));
    }
    struct hole *hole = &holes->items[at];
    temporary->address = hole->start;
    temporary->is_live = true;
    hole->start += padded_bytes(temporary);
    if (hole->start == hole->end)
        remove_hole(holes, at);
    const int64_t span = holes->placement->chunk_span;
    int64_t *bytes = &holes->placement->bytes[temporary->address / span];
    *bytes = max_i64(*bytes, temporary->address % span + temporary->bytes);
    return CLATCH_OK;
}

static void join_with_next(struct holes *holes, int at)
{
    struct hole *items = holes->items;
    if (at >= 0 && at + 1 < holes->count && items[at].end == items[at + 1].start &&
        items[at].end % holes->placement->chunk_span) {
        items[at].end = items[at + 1].end;
        remove_hole(holes, at + 1);
    }
}

static void vacate(struct holes *holes, struct temporary *temporary)
{
    int at = holes->count++;
    for (; at > 0 && holes->items[at - 1].start > temporary->address; at--)
        holes->items[at] = holes->items[at - 1];
    holes->items[at] =
        (struct hole){temporary->address, temporary->address + padded_bytes(temporary)};
    temporary->is_live = false;
    join_with_next(holes, at);
    join_with_next(holes, at - 1);
}

static void find_last_uses(struct recording *recording)
{
    for (int index = 0; index < recording->op_count; index++) {
        const struct op *op = &recording->ops[index];
        for (int place = 0; place < op->task.operand_count; place++)
            if (temporary_at(recording, op, place))
                temporary_at(recording, op, place)->last_use = index;
    }
}

static int resting_ops(const struct recording *recording, const struct temporary *temporary)
{
    const clatch_device_info *device = recording->device->info;
    /* It must not cost further allocations. */
    const int64_t small =
        min_i64(SMALL_BYTES, (int64_t)(device->max_allocation_bytes / RESTING_OPS / RESTING_OPS));
    return device->type == CLATCH_DEVICE_DISCRETE_GPU && temporary->bytes < small ? RESTING_OPS : 0;
}

/* Of the temporaries that were last used at `index`, frees those that rest for that many ops. */
static void vacate_after(struct recording *recording, struct holes *holes, int index, int ops)
{
    const struct op *op = &recording->ops[index];
    for (int place = 0; place < op->task.operand_count; place++) {
        struct temporary *temporary = temporary_at(recording, op, place);
        if (temporary && temporary->is_live && temporary->last_use == index &&
            resting_ops(recording, temporary) == ops)
            vacate(holes, temporary);
    }
}

/* Outputs get their places before inputs give theirs up, so that the two never overlap. */
static clatch_status place_op(struct recording *recording, struct holes *holes, int index)
{
    const struct op *op = &recording->ops[index];
    for (int place = 0; place < op->task.operand_count; place++) {
        struct temporary *temporary = temporary_at(recording, op, place);
        if (temporary && !temporary->is_live)
            TRY(occupy(holes, temporary));
    }
    vacate_after(recording, holes, index, 0);
    if (index >= RESTING_OPS)
        vacate_after(recording, holes, index - RESTING_OPS, RESTING_OPS);
    return CLATCH_OK;
}

clatch_status place_temporaries(struct recording *recording, uint64_t max_chunk_bytes,
                                struct placement *placement)
{
    struct holes holes = {
        .items = calloc((size_t)recording->temporary_count + ARENA_MAX_CHUNKS, sizeof(struct hole)),
        .max_chunk_bytes =
            (int64_t)(max_chunk_bytes < LARGEST_CHUNK ? max_chunk_bytes : LARGEST_CHUNK),
        .placement = placement,
    };
    REQUIRE_MEMORY(holes.items);
    *placement = (struct placement){.chunk_span = round_up(holes.max_chunk_bytes, ALIGNMENT)};
    find_last_uses(recording);
    clatch_status status = CLATCH_OK;
    for (int index = 0; index < recording->op_count && status == CLATCH_OK; index++)
        status = place_op(recording, &holes, index);
    free(holes.items);
    return status;
}
