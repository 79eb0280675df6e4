#include "partition.h"

#include "ops/operations.h"

#include <string.h>

struct verdict {
    bool is_claimed;
    /* Its outputs come from shapes, constants and short lists alone, so the CPU can have them
     * before the device runs. */
    bool is_known_early;
    /* How often the longest path to it leaves Clatch. No node of the host's lies between two
     * claimed nodes of one stage, so those can be one group. */
    int stage;
};

struct partition {
    struct model model;
    struct verdict *verdicts;
    bool has_f64;
};

static const struct verdict *producer_verdict(const struct partition *partition,
                                              const struct value *value)
{
    return value && value->producer ? &partition->verdicts[value->producer - partition->model.nodes]
                                    : NULL;
}

static bool is_known_early(const struct partition *partition, const struct value *value)
{
    const struct verdict *producer = producer_verdict(partition, value);
    if (producer && producer->is_claimed)
        return producer->is_known_early;
    return !value || value->is_constant || value->rank <= 1;
}

static const char *unsuitable_values(const struct partition *partition,
                                     const struct value_list *values)
{
    for (int index = 0; index < values->count; index++) {
        const struct value *value = values->items[index];
        if (value && (!value->dtype || (value->dtype == CLATCH_F64 && !partition->has_f64)))
            return "the device lacks one of its types";
        if (value && value->rank > CLATCH_MAX_RANK)
            return "a tensor has too many axes";
    }
    return NULL;
}

/* Why the node is left to the host, or NULL. */
static const char *objection(const struct partition *partition, const struct node *node)
{
    const struct operation *operation = node->operation;
    if (!operation)
        return "Clatch has no such operation";
    if (node->version < operation->oldest_version || node->version > NEWEST_OPSET)
        return "Clatch does not know this version of it";
    const char *reason = unsuitable_values(partition, &node->inputs);
    if (reason || (reason = unsuitable_values(partition, &node->outputs)))
        return reason;
    if (!has_type(value_at(&node->inputs, 0), operation->types))
        return "Clatch does not have it for this type";
    if (operation->accepts && !operation->accepts(node))
        return "Clatch does not have it with these attributes, inputs or outputs";
    for (int index = 0; index < node->inputs.count; index++)
        if (reads_on_host(operation, index) &&
            !is_known_early(partition, node->inputs.items[index]))
            return "its shape depends on what the device computes";
    return NULL;
}

static void follow(const struct partition *partition, const struct value_list *inputs,
                   struct verdict *verdict)
{
    for (int index = 0; index < inputs->count; index++) {
        const struct verdict *producer = producer_verdict(partition, inputs->items[index]);
        const int stage =
            producer ? producer->stage + (producer->is_claimed && !verdict->is_claimed) : 0;
        if (stage > verdict->stage)
            verdict->stage = stage;
        verdict->is_known_early &= is_known_early(partition, inputs->items[index]);
    }
}

static OrtStatus *judge(struct partition *partition, size_t index, const OrtLogger *logger)
{
    const struct node *node = &partition->model.nodes[index];
    const char *owner;
    ORT_TRY(ort->Node_GetEpName(partition->model.sources[index], &owner));
    const char *reason =
        owner && *owner ? "an earlier provider took it" : objection(partition, node);
    if (reason)
        host_log(logger, ORT_LOGGING_LEVEL_INFO, "Clatch leaves the %s \"%s\": %s", node->type,
                 node->name, reason);
    struct verdict *verdict = &partition->verdicts[index];
    *verdict = (struct verdict){.is_claimed = !reason, .is_known_early = true};
    follow(partition, &node->inputs, verdict);
    follow(partition, &node->captures, verdict);
    verdict->is_known_early |= !reason && node->operation->reads_only_shape;
    return NULL;
}

static OrtStatus *claim_stages(struct partition *partition, const OrtLogger *logger,
                               OrtEpGraphSupportInfo *claims)
{
    struct model *model = &partition->model;
    const OrtNode **group = model_allocate(model, model->node_count, sizeof(OrtNode *));
    partition->verdicts = model_allocate(model, model->node_count, sizeof *partition->verdicts);
    if (!group || !partition->verdicts)
        return host_out_of_memory();
    size_t left = 0;
    for (size_t index = 0; index < model->node_count; index++) {
        ORT_TRY(judge(partition, index, logger));
        left += partition->verdicts[index].is_claimed;
    }
    /* The subgraph keeps its own copy of each constant, in the layout that suits it. */
    const OrtNodeFusionOptions options = {HOST_API_VERSION, .drop_constant_initializers = true};
    for (int stage = 0; left; stage++) {
        size_t count = 0;
        for (size_t index = 0; index < model->node_count; index++)
            if (partition->verdicts[index].is_claimed && partition->verdicts[index].stage == stage)
                group[count++] = model->sources[index];
        if (count)
            ORT_TRY(ort_ep->EpGraphSupportInfo_AddNodesToFuse(claims, group, count, &options));
        left -= count;
    }
    return NULL;
}

OrtStatus *partition_graph(const OrtGraph *graph, const clatch_device *device,
                           const OrtLogger *logger, OrtEpGraphSupportInfo *claims)
{
    const clatch_device_info *info = clatch_device_get_info(device);
    struct partition partition = {.has_f64 = strcmp(info->backend, "cpu") == 0 ||
                                             strstr(info->capabilities, "fp64")};
    OrtStatus *status = model_load(&partition.model, graph);
    if (!status)
        status = claim_stages(&partition, logger, claims);
    model_free(&partition.model);
    return status;
}
