#include "opencl/runtime/lane.h"

#include "opencl/runtime/queue.h"

static struct mutex lock;
static struct lane *held;

static bool is_taken(int number)
{
    const struct lane *lane = held;
    while (lane && lane->number != number)
        lane = lane->next_held;
    return lane != NULL;
}

int lane_enter(clatch_queue *queue)
{
    struct lane *lane = &queue->lane;
    if (lane->is_held || !needs_lanes(queue->device))
        return lane->number;
    LOCK_SCOPE(&lock);
    /* The last lane comes first, since it has the queue's kernels. */
    for (int other = 0; is_taken(lane->number); other++)
        lane->number = other;
    lane->is_held = true;
    lane->next_held = held;
    held = lane;
    return lane->number;
}

void lane_leave(clatch_queue *queue)
{
    if (!queue->lane.is_held)
        return;
    LOCK_SCOPE(&lock);
    struct lane **link = &held;
    while (*link != &queue->lane)
        link = &(*link)->next_held;
    *link = queue->lane.next_held;
    queue->lane.is_held = false;
}
