#include "regions.h"
#include "base/os/threads.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static struct mutex lock;
static void *tree;

/* Regions that overlap count as equal. */
static int compare(const void *left, const void *right)
{
    const struct region *a = left, *b = right;
    if ((uintptr_t)a->start + a->bytes <= (uintptr_t)b->start)
        return -1;
    return (uintptr_t)b->start + b->bytes <= (uintptr_t)a->start;
}

static struct region *look_up(const void *address)
{
    const struct region key = {.start = (char *)address, .bytes = 1};
    struct region **node = tfind(&key, &tree, compare);
    return node ? *node : NULL;
}

bool regions_add(const struct region *region)
{
    struct region *copy = malloc(sizeof *copy);
    if (!copy)
        return FAIL_NO_HOST_MEMORY();
    *copy = *region;
    mutex_lock(&lock);
    struct region **node = tsearch(copy, &tree, compare);
    const bool is_added = node && *node == copy;
    mutex_unlock(&lock);
    if (is_added)
        return true;
    free(copy);
    return node ? FAIL("the memory at %p overlaps some that is registered or allocated",
                       (void *)region->start)
                : FAIL_NO_HOST_MEMORY();
}

bool regions_find(const void *address, struct region *region)
{
    mutex_lock(&lock);
    const struct region *found = look_up(address);
    if (found)
        *region = *found;
    mutex_unlock(&lock);
    return found;
}

bool regions_remove(const void *start, bool is_registered, struct region *region)
{
    mutex_lock(&lock);
    struct region *found = look_up(start);
    const bool matches =
        found && found->start == start && (found->origin == REGION_REGISTERED) == is_registered;
    if (matches) {
        *region = *found;
        tdelete(found, &tree, compare);
        free(found);
    }
    mutex_unlock(&lock);
    return matches;
}

static void poison_node(const void *node, VISIT visit, int depth)
{
    (void)depth;
    const struct region *region = *(const struct region *const *)node;
    if ((visit == postorder || visit == leaf) && region->is_host_shared)
        memset(region->start, POISON, region->bytes);
}

void regions_poison(void)
{
    mutex_lock(&lock);
    twalk(tree, poison_node);
    mutex_unlock(&lock);
}
