#include "translate.h"

#include "ops/ops.h"

#include <string.h>

struct translation {
    /* As ggml_op_desc gives it. Op numbers differ from one release to the next. */
    const char *name;
    /* Both NULL for a node that only describes memory. */
    bool (*claims)(const struct ggml_tensor *node);
    void (*record)(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);
    clatch_op op;
};

/* The first entry that claims a node translates it. */
static const struct translation translations[] = {
    {"NONE", NULL, NULL, CLATCH_OP_NONE},
    {"VIEW", NULL, NULL, CLATCH_OP_NONE},
    {"RESHAPE", NULL, NULL, CLATCH_OP_NONE},
    {"PERMUTE", NULL, NULL, CLATCH_OP_NONE},
    {"TRANSPOSE", NULL, NULL, CLATCH_OP_NONE},
    {"MUL_MAT", claims_mul_mat, record_mul_mat, CLATCH_OP_NONE},
    {"ADD", claims_floats, record_binary, CLATCH_OP_ADD},
    {"SUB", claims_floats, record_binary, CLATCH_OP_SUBTRACT},
    {"MUL", claims_floats, record_binary, CLATCH_OP_MULTIPLY},
    {"SCALE", claims_floats, record_scale, CLATCH_OP_NONE},
    {"SILU", claims_floats, record_unary, CLATCH_OP_SILU},
    {"RELU", claims_floats, record_unary, CLATCH_OP_RELU},
    {"GELU", claims_floats, record_unary, CLATCH_OP_GELU_TANH},
    {"SWIGLU", claims_floats, record_gated, CLATCH_OP_SWIGLU},
    {"REGLU", claims_floats, record_gated, CLATCH_OP_RELU},
    {"GEGLU", claims_floats, record_gated, CLATCH_OP_GELU_TANH},
    {"RMS_NORM", claims_floats, record_rms_norm, CLATCH_OP_NONE},
    {"SOFT_MAX", claims_softmax, record_softmax, CLATCH_OP_NONE},
    {"ROPE", claims_rope, record_rope, CLATCH_OP_NONE},
    {"FLASH_ATTN_EXT", claims_attention, record_attention, CLATCH_OP_NONE},
    {"CONT", claims_copy, record_copy, CLATCH_OP_NONE},
    {"DUP", claims_copy, record_copy, CLATCH_OP_NONE},
    {"CPY", claims_copy, record_copy, CLATCH_OP_NONE},
    {"CPY", claims_quantising, run_quantising_copy, CLATCH_OP_NONE},
    {"GET_ROWS", claims_get_rows, record_get_rows, CLATCH_OP_NONE},
    {"SET_ROWS", claims_set_rows, record_set_rows, CLATCH_OP_NONE},
    {"SET_ROWS", claims_quantising, run_quantising_set_rows, CLATCH_OP_NONE},
};

static const struct translation *find_translation(const struct ggml_tensor *node)
{
    const char *name = host.ggml_op_desc(node);
    for (size_t index = 0; index < sizeof translations / sizeof *translations; index++) {
        const struct translation *entry = &translations[index];
        if (entry->name[0] == name[0] && strcmp(entry->name, name) == 0 &&
            (!entry->claims || entry->claims(node)))
            return entry;
    }
    return NULL;
}

bool translate_claims(const struct ggml_tensor *node)
{
    return find_translation(node) != NULL;
}

/* A graph may hold branches that were not selected, and nodes with no elements. */
static bool is_idle(const struct ggml_tensor *node)
{
    return !(node->flags & GGML_TENSOR_FLAG_COMPUTE) || host.ggml_is_empty(node);
}

bool translate_needs_host(const struct ggml_tensor *node)
{
    if (is_idle(node) || host.ggml_blck_size(node->type) == 1)
        return false;
    const struct translation *translation = find_translation(node);
    return translation && translation->claims == claims_quantising;
}

void translate_node(struct recorder *recorder, const struct ggml_tensor *node)
{
    if (is_idle(node))
        return;
    recorder->node = node;
    const struct translation *translation = find_translation(node);
    if (!translation)
        recorder_fail(recorder, CLATCH_ERROR_UNSUPPORTED, "the backend does not claim this node");
    else if (translation->record)
        translation->record(recorder, node, translation->op);
    recorder_end_node(recorder);
}
