#include "translate.h"

#include "base/numbers.h"
#include "buffer.h"
#include "ops/ops.h"

#define VIEW_OF_MEMORY GGML_MAX_SRC, UINT32_MAX, NULL, NULL, CLATCH_OP_NONE

static const struct translation view_translations[] = {
    {"NONE", VIEW_OF_MEMORY},    {"VIEW", VIEW_OF_MEMORY},      {"RESHAPE", VIEW_OF_MEMORY},
    {"PERMUTE", VIEW_OF_MEMORY}, {"TRANSPOSE", VIEW_OF_MEMORY}, {0},
};

/* The first entry that claims a node translates it. */
static const struct translation *const tables[] = {
    view_translations,        product_translations,   elementwise_translations,
    normalise_translations,   rope_translations,      attention_translations,
    move_translations,        window_translations,    activation_translations,
    arrangement_translations, gradient_translations,  matrix_translations,
    reduction_translations,   selection_translations, hyperconnection_translations,
    image_translations,       sequence_translations,  upscale_translations,
    recurrent_translations,
};

static bool knows_all_of(const struct translation *entry, const struct ggml_tensor *node)
{
    for (int place = entry->source_count; place < GGML_MAX_SRC; place++)
        if (node->src[place])
            return false;
    for (size_t word = 0; word < GGML_MAX_OP_PARAMS / sizeof *node->op_params; word++)
        if (node->op_params[word] != 0 && !(entry->parameters & WORD(word)))
            return false;
    return true;
}

static const struct translation *find_translation(const struct ggml_tensor *node)
{
    const char *name = host.ggml_op_desc(node);
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (const struct translation *entry = tables[table]; entry->name; entry++)
            if (entry->name[0] == name[0] && strcmp(entry->name, name) == 0 &&
                knows_all_of(entry, node) && (!entry->claims || entry->claims(node)))
                return entry;
    return NULL;
}

bool translate_knows(const struct ggml_tensor *node)
{
    return find_translation(node) != NULL;
}

bool translate_is_view(const struct ggml_tensor *node)
{
    if (!node->view_src)
        return node->op == GGML_OP_NONE;
    const struct translation *translation = find_translation(node);
    return translation && !translation->record;
}

const struct ggml_tensor *translate_look_through_views(const struct ggml_tensor *tensor)
{
    while (tensor->view_src && translate_is_view(tensor))
        tensor = tensor->src[0] ? tensor->src[0] : tensor->view_src;
    return tensor;
}

/* A graph may hold branches that were not selected, and nodes with no elements. */
static bool is_idle(const struct ggml_tensor *node)
{
    return !(node->flags & GGML_TENSOR_FLAG_COMPUTE) || host.ggml_is_empty(node);
}

/* The scheduler leaves a view in another backend's memory if the node that wrote it ran here. */
static bool is_foreign_view(const struct ggml_tensor *tensor, ggml_backend_buffer_type_t own_type)
{
    return tensor && tensor->view_src && tensor->view_src->buffer &&
           buffer_type_under(tensor) != own_type;
}

/* Clatch's ops may read what they write only through the very same view. */
static bool overlaps_result(const struct ggml_tensor *source, const struct ggml_tensor *node)
{
    if (!source || root_of(source) != node->view_src)
        return false;
    const bool is_same_view = source->data == node->data &&
                              memcmp(source->ne, node->ne, sizeof node->ne) == 0 &&
                              memcmp(source->nb, node->nb, sizeof node->nb) == 0;
    return !is_same_view && (char *)source->data < (char *)node->data + host.ggml_nbytes(node) &&
           (char *)node->data < (char *)source->data + host.ggml_nbytes(source);
}

enum route translate_route(const struct ggml_tensor *node, ggml_backend_buffer_type_t own_type)
{
    if (is_idle(node))
        return ROUTE_GRAPH;
    const struct translation *translation = find_translation(node);
    if (!translation)
        return node->view_src && node->view_src->buffer ? ROUTE_DETOUR : ROUTE_GRAPH;
    if (!translation->record)
        return ROUTE_GRAPH;
    for (int place = 0; place < GGML_MAX_SRC; place++)
        if (is_foreign_view(node->src[place], own_type) ||
            (translation->record != record_copy && overlaps_result(node->src[place], node)))
            return ROUTE_DETOUR;
    return is_foreign_view(node, own_type) ? ROUTE_DETOUR : ROUTE_GRAPH;
}

void translate_node(struct recorder *recorder, const struct ggml_tensor *node)
{
    if (is_idle(node))
        return;
    recorder->node = node;
    const struct translation *translation = find_translation(node);
    recorder->op = translation ? translation->op : CLATCH_OP_NONE;
    if (!translation)
        recorder_fail(recorder, CLATCH_ERROR_UNSUPPORTED, "the backend does not claim this node");
    else if (translation->record)
        recorder_check(recorder, translation->record(recorder, node));
    recorder_end_node(recorder);
}
