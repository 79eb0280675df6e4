/* Ordered sets of pointers, in the C library's balanced trees. NULL is an empty one. */
#pragma once

typedef int tree_order(const void *first, const void *second);

/* The item that is equal to `key`, or NULL. */
void *tree_find(void *const *tree, const void *key, tree_order *order);

/* Returns `item`, or the equal one that keeps it out, or NULL for lack of memory. */
void *tree_add(void **tree, void *item, tree_order *order);
void tree_remove(void **tree, const void *item, tree_order *order);
void tree_visit(const void *tree, void (*visit)(void *item));
