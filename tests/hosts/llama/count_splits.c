/* Preloaded into test-llama-archs, this computes no graph but prints a line for each on standard
 * error: "splits", the architecture, the context's number, the graph's splits and the declined ops.
 * With STAND_IN_OPS, a list of op names with a space around each, Clatch claims just those. */
#include <ggml-backend-impl.h>
#include <llama.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ORIGINAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static char architecture[64];
static int context_count;

static bool lists(const char *list, const char *name)
{
    char word[64];
    (void)snprintf(word, sizeof word, " %s ", name);
    return strstr(list, word) != NULL;
}

static bool stand_in_claims(ggml_backend_dev_t device, const struct ggml_tensor *node)
{
    (void)device;
    const char *ops = getenv("STAND_IN_OPS");
    return ops && lists(ops, ggml_op_name(node->op));
}

#pragma GCC visibility push(default)

ggml_backend_dev_t ggml_backend_dev_get(size_t index)
{
    ggml_backend_dev_t device = ORIGINAL(ggml_backend_dev_get)(index);
    if (getenv("STAND_IN_OPS") && strstr(ggml_backend_dev_name(device), "Clatch"))
        device->iface.supports_op = stand_in_claims;
    return device;
}

struct llama_context *llama_init_from_model(struct llama_model *model,
                                            struct llama_context_params params)
{
    llama_model_meta_val_str(model, "general.architecture", architecture, sizeof architecture);
    context_count++;
    return ORIGINAL(llama_init_from_model)(model, params);
}

enum ggml_status ggml_backend_sched_graph_compute_async(ggml_backend_sched_t sched,
                                                        struct ggml_cgraph *graph)
{
    ggml_backend_t backend = ggml_backend_sched_get_backend(sched, 0);
    if (!strstr(ggml_backend_name(backend), "Clatch"))
        return GGML_STATUS_SUCCESS;
    char ops[4096] = " ";
    for (int index = 0; index < ggml_graph_n_nodes(graph); index++) {
        struct ggml_tensor *node = ggml_graph_node(graph, index);
        const size_t used = strlen(ops);
        if (!ggml_backend_supports_op(backend, node) && !lists(ops, ggml_op_desc(node)))
            (void)snprintf(ops + used, sizeof ops - used, "%s ", ggml_op_desc(node));
    }
    (void)fprintf(stderr, "\nsplits %s %d %d%s\n", architecture, context_count,
                  ggml_backend_sched_get_n_splits(sched), ops);
    return GGML_STATUS_SUCCESS;
}
