#include "fingerprint.h"

#include "liveness.h"

#include <stdlib.h>
#include <string.h>

/* A node, or a source of the node before it. It has no padding, so it compares as bytes. */
struct tensor_print {
    const void *tensor, *root, *buffer, *data;
    int64_t shape[GGML_MAX_DIMS];
    size_t strides[GGML_MAX_DIMS];
    int32_t type, op, flags;
    /* For a node, how often the whole graph uses it. For a source, the complement of its place. */
    int32_t role;
    int32_t parameters[GGML_MAX_OP_PARAMS / sizeof(int32_t)];
};

static void print_tensor(struct tensor_print *print, const struct ggml_tensor *tensor, int32_t role)
{
    print->tensor = tensor;
    print->root = root_of(tensor);
    print->buffer = root_of(tensor)->buffer;
    print->data = tensor->data;
    memcpy(print->shape, tensor->ne, sizeof print->shape);
    memcpy(print->strides, tensor->nb, sizeof print->strides);
    print->type = (int32_t)tensor->type;
    print->op = (int32_t)tensor->op;
    print->flags = tensor->flags;
    print->role = role;
    memcpy(print->parameters, tensor->op_params, sizeof print->parameters);
}

void *fingerprint_take(const struct ggml_cgraph *cgraph, size_t *bytes)
{
    size_t count = (size_t)cgraph->n_nodes;
    for (int index = 0; index < cgraph->n_nodes; index++)
        for (int place = 0; place < GGML_MAX_SRC; place++)
            count += cgraph->nodes[index]->src[place] != NULL;

    /* One more byte says whether the graph is inspected. */
    *bytes = count * sizeof(struct tensor_print) + 1;
    struct tensor_print *const prints = malloc(*bytes), *print = prints;
    if (!prints)
        return NULL;
    for (int index = 0; index < cgraph->n_nodes; index++) {
        const struct ggml_tensor *node = cgraph->nodes[index];
        print_tensor(print++, node, liveness_use_count(cgraph, node));
        for (int place = 0; place < GGML_MAX_SRC; place++)
            if (node->src[place])
                print_tensor(print++, node->src[place], ~place);
    }
    *(char *)print = (char)liveness_is_inspected(cgraph);
    return prints;
}

clatch_cache_verdict fingerprint_drop_user(void *buffer, const void *key, size_t key_bytes,
                                           void *program)
{
    (void)program;
    const struct tensor_print *prints = key;
    for (size_t index = 0; index < key_bytes / sizeof *prints; index++)
        if (prints[index].buffer == buffer)
            return CLATCH_CACHE_DROP;
    return CLATCH_CACHE_KEEP;
}
