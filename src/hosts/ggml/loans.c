#include "loans.h"

#include "base/os/machine.h"
#include "buffer.h"
#include "engine.h"
#include "liveness.h"
#include "translate.h"

#include <stdlib.h>

struct loan {
    struct loan *next;
    ggml_backend_t lender;
    ggml_backend_buffer_t buffer;
    clatch_tensor *bytes;
    char *address;
};

static size_t size_of(const struct loan *loan)
{
    return clatch_tensor_byte_count(loan->bytes);
}

void loan_collect(struct engine *engine, const struct loan *loan)
{
    engine_check(engine, "take memory back from the CPU",
                 clatch_tensor_write(engine->stream, loan->bytes, loan->address, size_of(loan)));
}

void loan_refresh(struct engine *engine, const struct loan *loan)
{
    engine_check(engine, "lend memory to the CPU",
                 clatch_tensor_read(engine->stream, loan->bytes, loan->address, size_of(loan)));
}

void loans_apply(struct engine *engine, const void *holder, loan_action *action)
{
    for (const struct loan *loan = engine->loans; loan; loan = loan->next)
        if (loan->lender == holder || loan->buffer == holder)
            action(engine, loan);
}

/* Loans can share a page, so none is closed before all are read. */
void loans_end(struct engine *engine, const void *holder)
{
    loans_apply(engine, holder, loan_collect);
    for (struct loan **link = &engine->loans, *loan; (loan = *link);) {
        if (loan->lender != holder && loan->buffer != holder) {
            link = &loan->next;
            continue;
        }
        *link = loan->next;
        addresses_set_usable(loan->address, size_of(loan), false);
        clatch_tensor_release(loan->bytes);
        free(loan);
    }
}

static bool lend(struct engine *engine, ggml_backend_t lender, const struct ggml_tensor *root)
{
    struct loan *loan = malloc(sizeof *loan);
    if (!loan)
        return false;
    *loan = (struct loan){engine->loans, lender, root->buffer, NULL, root->data};
    if (buffer_view_bytes(root, 0, host.ggml_nbytes(root), &loan->bytes) != CLATCH_OK ||
        !addresses_set_usable(loan->address, size_of(loan), true)) {
        clatch_tensor_release(loan->bytes);
        free(loan);
        return false;
    }
    loan_refresh(engine, loan);
    engine->loans = loan;
    return true;
}

/* The tensor in a slot of the whole graph's set, or NULL. */
static const struct ggml_tensor *member(const struct ggml_cgraph *split, size_t slot)
{
    const struct ggml_hash_set *set = &split->visited_hash_set;
    return ggml_bitset_get(set->used, slot) ? set->keys[slot] : NULL;
}

/* A node that works in place has its target among its sources. Where it runs on another backend,
 * the scheduler has put a copy there instead. A Clatch device then takes the detour. */
static bool is_foreign_writer(const struct engine *engine, const struct ggml_tensor *node)
{
    if (!node->view_src || !node->src[0] || !(node->flags & GGML_TENSOR_FLAG_COMPUTE))
        return false;
    for (int place = 0; place < GGML_MAX_SRC; place++)
        if (node->src[place] && root_of(node->src[place]) == node->view_src)
            return false;
    return buffer_type_under(node) == engine->buffer_type && !buffer_holds(node->src[0]) &&
           !host.ggml_is_empty(node);
}

static int32_t count_direct_uses(const struct ggml_cgraph *split, const struct ggml_tensor *tensor)
{
    int32_t uses = 0;
    for (size_t slot = 0; slot < split->visited_hash_set.size; slot++)
        for (int place = 0; member(split, slot) && place < GGML_MAX_SRC; place++)
            uses += member(split, slot)->src[place] == tensor;
    return uses;
}

/* The scheduler takes a view for the device's, and so copies it for a reader on the CPU. It does
 * that when their split begins, which can be before the writer has run. */
static bool has_copied_view(const struct ggml_cgraph *split, const struct ggml_tensor *root)
{
    for (size_t slot = 0; slot < split->visited_hash_set.size; slot++) {
        const struct ggml_tensor *view = member(split, slot);
        if (!view || view->view_src != root || !translate_is_view(view))
            continue;
        const struct ggml_tensor *writer = translate_look_through_views(view);
        if (writer->view_src && count_direct_uses(split, view) < liveness_use_count(split, view))
            return true;
    }
    return false;
}

/* Returns why the writer's memory cannot be lent, or NULL. */
static const char *lend_to(struct engine *engine, ggml_backend_t lender,
                           const struct ggml_cgraph *split, const struct ggml_tensor *writer)
{
    ggml_backend_buffer_t place = root_of(writer->src[0])->buffer;
    if (!place || !host.ggml_backend_buffer_is_host(place) ||
        has_copied_view(split, writer->view_src))
        return "it works in place on Clatch's memory, but the scheduler gave it to another "
               "backend; assign it to Clatch, or use the op that does not work in place";
    return lend(engine, lender, writer->view_src) ? NULL : "out of host memory";
}

clatch_status loans_lend(struct engine *engine, ggml_backend_t lender,
                         const struct ggml_cgraph *split, bool *lent)
{
    *lent = false;
    for (size_t slot = 0; slot < split->visited_hash_set.size; slot++) {
        const struct ggml_tensor *node = member(split, slot);
        if (!node || !is_foreign_writer(engine, node))
            continue;
        *lent = true;
        const char *failure = lend_to(engine, lender, split, node);
        if (failure) {
            host_log_failed_node(node, failure);
            return CLATCH_ERROR_UNSUPPORTED;
        }
    }
    return CLATCH_OK;
}
