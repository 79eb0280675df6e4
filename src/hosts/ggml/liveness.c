#include "liveness.h"

#include "buffer.h"

#include <stdlib.h>

struct tensor_life {
    clatch_tensor *temporary;
    /* Uses inside the run, counted as ggml does: a cast is among its own sources. */
    int32_t uses;
    bool feeds_another;
    bool is_private;
};

static size_t slot_of(const struct ggml_cgraph *cgraph, const struct ggml_tensor *tensor)
{
    const struct ggml_hash_set *set = &cgraph->visited_hash_set;
    if (set->size == 0 || !cgraph->use_counts)
        return GGML_HASHSET_FULL;
    const size_t slot = ggml_hash_find(set, tensor);
    return slot != GGML_HASHSET_FULL && ggml_bitset_get(set->used, slot) ? slot : GGML_HASHSET_FULL;
}

int32_t liveness_use_count(const struct ggml_cgraph *cgraph, const struct ggml_tensor *tensor)
{
    const size_t slot = slot_of(cgraph, tensor);
    return slot == GGML_HASHSET_FULL ? 0 : cgraph->use_counts[slot];
}

static struct tensor_life *life_of(const struct liveness *liveness,
                                   const struct ggml_tensor *tensor)
{
    const size_t slot = tensor ? slot_of(liveness->cgraph, tensor) : GGML_HASHSET_FULL;
    return slot == GGML_HASHSET_FULL ? NULL : &liveness->lives[slot];
}

static void count_uses(const struct liveness *liveness, const struct ggml_tensor *node)
{
    for (int place = 0; place < GGML_MAX_SRC; place++) {
        struct tensor_life *life = life_of(liveness, node->src[place]);
        if (life) {
            life->uses++;
            life->feeds_another |= node->src[place] != node;
        }
    }
}

static void keep_in_buffer(const struct liveness *liveness, const struct ggml_tensor *tensor)
{
    struct tensor_life *life = tensor ? life_of(liveness, root_of(tensor)) : NULL;
    if (life)
        life->is_private = false;
}

/* Only ggml's graph allocator reuses the place of a result that is not marked as an output. In any
 * other buffer a result has memory of its own, which the caller may read.
 *
 * A node comes before its views, any of which can show its memory to the outside. */
static void judge(const struct liveness *liveness, const struct ggml_tensor *node)
{
    struct tensor_life *life = life_of(liveness, node);
    if (life && !node->view_src && (node->flags & GGML_TENSOR_FLAG_COMPUTE) &&
        buffer_has_usage(node, GGML_BACKEND_BUFFER_USAGE_COMPUTE))
        life->is_private = true;
    if (!life || !life->feeds_another || life->uses != liveness_use_count(liveness->cgraph, node) ||
        (node->flags & ~GGML_TENSOR_FLAG_COMPUTE))
        keep_in_buffer(liveness, node);
}

bool liveness_analyse(struct liveness *liveness, const struct ggml_cgraph *cgraph, int first,
                      int end)
{
    liveness->cgraph = cgraph;
    liveness->lives = calloc(cgraph->visited_hash_set.size + 1, sizeof *liveness->lives);
    if (!liveness->lives)
        return false;
    for (int index = first; index < end; index++)
        count_uses(liveness, cgraph->nodes[index]);
    for (int index = first; index < end; index++)
        judge(liveness, cgraph->nodes[index]);

    if (liveness_is_inspected(cgraph)) {
        const struct ggml_tensor *last = cgraph->nodes[cgraph->n_nodes - 1];
        keep_in_buffer(liveness, last);
        for (int place = 0; place < GGML_MAX_SRC; place++)
            keep_in_buffer(liveness, last->src[place]);
    }
    return true;
}

void liveness_release(struct liveness *liveness)
{
    for (size_t slot = 0; slot < liveness->cgraph->visited_hash_set.size; slot++)
        if (liveness->lives[slot].temporary)
            clatch_tensor_release(liveness->lives[slot].temporary);
    free(liveness->lives);
}

clatch_tensor **liveness_temporary(const struct liveness *liveness,
                                   const struct ggml_tensor *tensor)
{
    struct tensor_life *life = life_of(liveness, root_of(tensor));
    return life && life->is_private ? &life->temporary : NULL;
}
