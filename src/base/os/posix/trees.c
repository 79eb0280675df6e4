#include "base/os/trees.h"

#include <search.h>
#include <stddef.h>

void *tree_find(void *const *tree, const void *key, tree_order *order)
{
    void **node = tfind(key, tree, order);
    return node ? *node : NULL;
}

void *tree_add(void **tree, void *item, tree_order *order)
{
    void **node = tsearch(item, tree, order);
    return node ? *node : NULL;
}

void tree_remove(void **tree, const void *item, tree_order *order)
{
    tdelete(item, tree, order);
}

static _Thread_local void (*current_visit)(void *item);

static void visit_node(const void *node, VISIT turn, int depth)
{
    (void)depth;
    if (turn == postorder || turn == leaf)
        current_visit(*(void *const *)node);
}

void tree_visit(const void *tree, void (*visit)(void *item))
{
    current_visit = visit;
    twalk(tree, visit_node);
}
