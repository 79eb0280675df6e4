/* Which nodes a device takes from ggml's scheduler.
 *
 * The scheduler copies a node's sources to the backend that runs it, but never its result. A node
 * that works in place writes to its root's memory, whoever owns that. So such a node should go
 * where its root goes, even if Clatch has no op for it. The scheduler has the last word: detour.h
 * and loans.h serve the nodes that it parts from their roots. */
#include "buffer.h"
#include "engine.h"
#include "translate.h"

#include <stdlib.h>

/* As in ggml's own backends, which also read the variable. */
#define LEAST_OFFLOADED_TOKENS 32

static int64_t token_count(const struct ggml_tensor *node)
{
    if (is_op(node, "MUL_MAT"))
        return node->ne[1];
    if (is_op(node, "MUL_MAT_ID") || is_op(node, "ROPE"))
        return node->ne[2];
    return node->ne[1] * node->ne[2] * node->ne[3];
}

/* A look-up reads too little of its table to pay for a copy of it. */
bool is_worth_offloading(const struct ggml_tensor *node)
{
    const char *least = getenv("GGML_OP_OFFLOAD_MIN_BATCH");
    return !is_op(node, "GET_ROWS") &&
           token_count(node) >= (least ? strtoll(least, NULL, 10) : LEAST_OFFLOADED_TOKENS);
}

/* A view's readers stay with its root, unless they work in place and so must stay with their own.
 */
static bool operands_fit(const struct engine *engine, const struct ggml_tensor *node)
{
    for (int place = 0; place < GGML_MAX_SRC; place++) {
        const struct ggml_tensor *source = node->src[place];
        if (source &&
            !buffer_can_hold(engine->buffer_type, node->view_src ? source : root_of(source)))
            return false;
    }
    return buffer_can_hold(engine->buffer_type, root_of(node));
}

/* With --split-mode tensor, ggml's meta device asks on behalf of the devices under its buffers. */
static bool owns(const struct engine *engine, const struct ggml_tensor *tensor)
{
    ggml_backend_buffer_type_t type = buffer_type_under(tensor);
    return type == engine->buffer_type || host.ggml_backend_buft_is_meta(type);
}

/* The scheduler runs a node beside the first weights that it reads, but for these two ops and
 * those that it offloads. */
static bool follows_foreign_weights(const struct engine *engine, const struct ggml_tensor *node)
{
    if (is_op(node, "ROPE") || is_op(node, "FLASH_ATTN_EXT"))
        return false;
    for (int place = 0; place < GGML_MAX_SRC; place++) {
        const struct ggml_tensor *source = node->src[place];
        if (source && source->buffer && buffer_has_usage(source, GGML_BACKEND_BUFFER_USAGE_WEIGHTS))
            return !owns(engine, source) &&
                   !(host.ggml_backend_buffer_is_host(source->buffer) && is_worth_offloading(node));
    }
    return false;
}

static bool claims_in_place(const struct engine *engine, const struct ggml_tensor *node)
{
    const struct ggml_tensor *root = node->view_src;
    if (root->buffer)
        return owns(engine, root);
    /* Inputs go to the CPU, and other leaves to the first node that uses them. */
    if (root->flags & GGML_TENSOR_FLAG_INPUT)
        return false;
    if (root->op == GGML_OP_NONE)
        return translate_knows(node);
    return claims_node(engine, root) && !follows_foreign_weights(engine, root);
}

bool claims_node(const struct engine *engine, const struct ggml_tensor *node)
{
    if (translate_is_view(node))
        return true;
    return operands_fit(engine, node) &&
           (node->view_src ? claims_in_place(engine, node) : translate_knows(node));
}
