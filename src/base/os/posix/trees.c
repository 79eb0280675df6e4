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

static void visit_node(const void *node, VISIT turn, void *visit)
{
    if (turn == postorder || turn == leaf)
        ((void (*)(void *))visit)(*(void *const *)node);
}

void tree_visit(const void *tree, void (*visit)(void *item))
{
    twalk_r(tree, visit_node, (void *)visit);
}
