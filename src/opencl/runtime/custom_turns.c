#include "opencl/runtime/custom_turns.h"

#include "base/hash.h"
#include "opencl/runtime/fence.h"
#include "opencl/runtime/queue.h"

#include <stdlib.h>
#include <string.h>

/* The latest launch of a kernel with certain sizes on a queue. */
struct turn {
    struct turn *next;
    clatch_queue *queue;
    uint64_t name_hash;
    size_t sizes[2][3];
    clatch_fence *end;
};

/* Held from turn_begin to turn_end. */
static struct mutex lock;
static struct turn *turns;

static void remove_turn(struct turn **link)
{
    struct turn *turn = *link;
    *link = turn->next;
    fence_release(turn->end);
    free(turn);
}

static bool has_same_sizes(const struct turn *a, const struct turn *b)
{
    return memcmp(a->sizes, b->sizes, sizeof a->sizes) == 0;
}

static clatch_status wait_for_others(const struct turn *turn)
{
    for (const struct turn *other = turns; other; other = other->next) {
        if (other->queue == turn->queue || other->name_hash != turn->name_hash ||
            has_same_sizes(other, turn))
            continue;
        if (other->queue->device->context == turn->queue->device->context)
            TRY(queue_wait(turn->queue, other->end));
        else /* A failure is for the other context to report. */
            fence_wait(other->end);
    }
    return CLATCH_OK;
}

static void remove_ended_turns(void)
{
    for (struct turn **link = &turns; *link;)
        if (has_ended((*link)->queue->device, fence_handle((*link)->end)))
            remove_turn(link);
        else
            link = &(*link)->next;
}

clatch_status turn_begin(clatch_queue *queue, const char *kernel, int dimensions,
                         const size_t *global_size, const size_t *local_size, struct turn **turn)
{
    *turn = NULL;
    if (!needs_lanes(queue->device))
        return CLATCH_OK;
    struct turn *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_HOST_MEMORY();
    *made = (struct turn){.queue = queue, .name_hash = hash_bytes(kernel, strlen(kernel))};
    for (int i = 0; i < dimensions; i++) {
        made->sizes[0][i] = global_size[i];
        made->sizes[1][i] = local_size ? local_size[i] : 0;
    }
    mutex_lock(&lock);
    remove_ended_turns();
    const clatch_status status = wait_for_others(made);
    if (status != CLATCH_OK)
        return turn_end(made, status);
    *turn = made;
    return CLATCH_OK;
}

static void add_turn(struct turn *turn)
{
    struct turn **link = &turns;
    while (*link && !((*link)->queue == turn->queue && (*link)->name_hash == turn->name_hash &&
                      has_same_sizes(*link, turn)))
        link = &(*link)->next;
    if (*link)
        remove_turn(link);
    turn->next = turns;
    turns = turn;
}

clatch_status turn_end(struct turn *turn, clatch_status status)
{
    if (!turn)
        return status;
    if (status == CLATCH_OK)
        status = fence_create(turn->queue, &turn->end);
    if (status == CLATCH_OK)
        add_turn(turn);
    else
        free(turn);
    mutex_unlock(&lock);
    return status;
}

void turns_release(const clatch_queue *queue)
{
    if (!needs_lanes(queue->device))
        return;
    mutex_lock(&lock);
    for (struct turn **link = &turns; *link;)
        if ((*link)->queue == queue)
            remove_turn(link);
        else
            link = &(*link)->next;
    mutex_unlock(&lock);
}
