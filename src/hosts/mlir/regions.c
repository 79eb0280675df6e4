#include "regions.h"
#include "base/os/threads.h"
#include "base/os/trees.h"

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
    return tree_find(&tree, &key, compare);
}

bool regions_add(const struct region *region)
{
    struct region *copy = malloc(sizeof *copy);
    if (!copy)
        return FAIL_NO_HOST_MEMORY();
    *copy = *region;
    mutex_lock(&lock);
    const struct region *holder = tree_add(&tree, copy, compare);
    mutex_unlock(&lock);
    if (holder == copy)
        return true;
    free(copy);
    return holder ? FAIL("the memory at %p overlaps some that is registered or allocated",
                         (void *)region->start)
                  : FAIL_NO_HOST_MEMORY();
}

bool regions_find(const void *address, struct region *region)
{
    LOCK_SCOPE(&lock);
    const struct region *found = look_up(address);
    if (found)
        *region = *found;
    return found;
}

bool regions_remove(const void *start, bool is_registered, struct region *region)
{
    LOCK_SCOPE(&lock);
    struct region *found = look_up(start);
    const bool matches =
        found && found->start == start && (found->origin == REGION_REGISTERED) == is_registered;
    if (matches) {
        *region = *found;
        tree_remove(&tree, found, compare);
        free(found);
    }
    return matches;
}

static void poison(void *item)
{
    const struct region *region = item;
    if (region->is_host_shared)
        memset(region->start, POISON, region->bytes);
}

void regions_poison(void)
{
    LOCK_SCOPE(&lock);
    tree_visit(tree, poison);
}
