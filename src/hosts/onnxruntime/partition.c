/* Which nodes of a graph Clatch takes, and in which groups. */
#include "partition.h"

#include "halves.h"
#include "ops/operations.h"
#include "provider.h"

#include <string.h>

struct partition {
    struct model model;
    struct verdict *verdicts;
    bool has_f64, is_body;
    /* The host adds no copies between providers to a model in its own .ort format. */
    bool lacks_copies;
    /* Why every node is left to the host, or NULL. */
    const char *objection;
};

/* The user may bind a graph's input or output to device memory, which the host cannot read. */
static bool needs_a_copy(const struct value *value)
{
    return value->is_read_by_host &&
           (value->is_graph_output || (!value->producer && !value->is_constant));
}

static const char *unsuitable_values(const struct partition *partition, const struct node *node,
                                     const struct value_list *values)
{
    for (int index = 0; index < values->count; index++) {
        const struct value *value = values->items[index];
        if (value && (!value->dtype || (value->dtype == CLATCH_F64 && !partition->has_f64)))
            return "the device lacks one of its types";
        if (value && value->has_nibbles &&
            (!node->operation->takes_nibbles || stated_count(value) == UNKNOWN_LENGTH))
            return "Clatch takes 4 bits only as quantised values of a stated shape";
        if (value && value->rank > CLATCH_MAX_RANK)
            return "a tensor has too many axes";
        if (value && value->is_overridden)
            return "an initializer was added to the session's options, where Clatch cannot read it";
        if (value && value->overflows_between_groups)
            return "it shares an f16 value that may be out of range with a node of the host's";
        if (value && partition->lacks_copies && needs_a_copy(value))
            return "it shares an input or output of an .ort model with a node of the host's";
    }
    return NULL;
}

static bool has_unknown_values(const struct value_list *values, int known)
{
    for (int index = known; index < values->count; index++)
        if (values->items[index])
            return true;
    return false;
}

static bool has_unknown_parts(const struct node *node)
{
    const struct operation *operation = node->operation;
    if (!operation->attributes)
        return !node->is_onnx;
    for (int index = 0; index < node->attribute_count; index++)
        if (!strstr(operation->attributes, MESSAGE(" %s ", node->attributes[index].name)))
            return true;
    return has_unknown_values(&node->inputs, operation->known_inputs) ||
           has_unknown_values(&node->outputs, operation->known_outputs);
}

/* Why the node is left to the host, or NULL. */
static const char *objection(const struct partition *partition, const struct node *node)
{
    const struct operation *operation = node->operation;
    if (partition->objection)
        return partition->objection;
    if (!operation)
        return "Clatch has no such operation";
    if (node->version < operation->oldest_version || node->version > NEWEST_OPSET)
        return "Clatch does not know this version of it";
    const char *reason = unsuitable_values(partition, node, &node->inputs);
    if (reason || (reason = unsuitable_values(partition, node, &node->outputs)))
        return reason;
    if (node->inputs.count && !has_type(value_at(&node->inputs, 0), operation->types))
        return "Clatch does not have it for this type";
    if (has_unknown_parts(node) || (operation->accepts && !operation->accepts(node)))
        return "Clatch does not have it with these attributes, inputs or outputs";
    return NULL;
}

static void follow(const struct partition *partition, const struct value_list *inputs,
                   struct verdict *verdict)
{
    for (int index = 0; index < inputs->count; index++) {
        struct value *value = inputs->items[index];
        if (!value)
            continue;
        const struct verdict *producer =
            producer_verdict(&partition->model, partition->verdicts, value);
        const int stage =
            producer ? producer->stage + (producer->is_claimed && !verdict->is_claimed) : 0;
        if (stage > verdict->stage)
            verdict->stage = stage;
        value->is_read_by_host |= !verdict->is_claimed;
    }
}

static OrtStatus *judge(struct partition *partition, size_t index)
{
    const struct node *node = &partition->model.nodes[index];
    const char *owner;
    ORT_TRY(ort->Node_GetEpName(partition->model.sources[index], &owner));
    struct verdict *verdict = &partition->verdicts[index];
    const char *reason = verdict->objection ? verdict->objection
                         : owner && *owner  ? "an earlier provider took it"
                                            : objection(partition, node);
    *verdict = (struct verdict){.is_claimed = !reason, .objection = reason};
    follow(partition, &node->inputs, verdict);
    follow(partition, &node->captures, verdict);
    return NULL;
}

/* The host keeps such values in f32 among its own nodes, so it gets all that touch them. */
static void mark_overflows(const struct partition *partition, const struct node *reader,
                           const struct verdict *verdict)
{
    if (reader->operation && reader->operation->reads_only_shape)
        return;
    for (int index = 0; index < reader->inputs.count; index++) {
        struct value *value = reader->inputs.items[index];
        const struct verdict *producer =
            producer_verdict(&partition->model, partition->verdicts, value);
        if (producer && value->dtype == CLATCH_F16 && value->magnitude == UNBOUNDED)
            value->overflows_between_groups |=
                producer->is_claimed != verdict->is_claimed || producer->stage != verdict->stage;
    }
}

/* A node that is left to the host may take earlier ones with it. */
static OrtStatus *judge_all(struct partition *partition, size_t *claimed)
{
    struct model *model = &partition->model;
    size_t before;
    *claimed = model->node_count;
    do {
        before = *claimed;
        *claimed = 0;
        for (size_t index = 0; index < model->node_count; index++) {
            ORT_TRY(judge(partition, index));
            *claimed += partition->verdicts[index].is_claimed;
            mark_overflows(partition, &model->nodes[index], &partition->verdicts[index]);
        }
    } while (*claimed != before);
    return NULL;
}

static OrtStatus *claim_stages(struct partition *partition, size_t left,
                               OrtEpGraphSupportInfo *claims)
{
    struct model *model = &partition->model;
    const OrtNode **group = model_allocate(model, model->node_count, sizeof(OrtNode *));
    ORT_REQUIRE_MEMORY(group);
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

/* Only branches and loops copy the results of their bodies from a device. GreedySearch and its like
 * read them in place, and SequenceMap is rewritten in a way that loses a group. */
static OrtStatus *judge_graph(struct partition *partition, const OrtGraph *graph)
{
    const char *name, *domain, *type;
    const OrtNode *parent;
    ORT_TRY(ort->Graph_GetName(graph, &name));
    ORT_TRY(ort->Graph_GetParentNode(graph, &parent));
    /* ONNX requires a graph to have a name, and the .ort format has no field for one. */
    partition->lacks_copies = !*name;
    partition->is_body = parent;
    if (!parent)
        return NULL;
    ORT_TRY(ort->Node_GetDomain(parent, &domain));
    ORT_TRY(ort->Node_GetOperatorType(parent, &type));
    if (partition->lacks_copies || !is_onnx_domain(domain) ||
        (strcmp(type, "If") != 0 && strcmp(type, "Loop") != 0 && strcmp(type, "Scan") != 0))
        partition->objection = "the host runs the body that it is part of in its own memory";
    return NULL;
}

static void try_names(struct model *model, OrtSessionOptions *options, const OrtValue *any_tensor)
{
    for (struct value *value = model->values; value; value = value->next) {
        if (value->producer)
            continue;
        OrtStatus *refusal = ort->AddInitializer(options, value->name, any_tensor);
        value->is_overridden = refusal;
        ort->ReleaseStatus(refusal);
    }
}

/* A graph shows the file's initializers, and the host hands those of AddInitializer only to nodes
 * in whose memory they lie. No call lists them, but options refuse a name that they already have.
 */
static OrtStatus *mark_overrides(struct model *model, const OrtSessionOptions *options)
{
    OrtMemoryInfo *memory;
    ORT_TRY(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
    float element = 0;
    OrtValue *any_tensor = NULL;
    OrtSessionOptions *copy = NULL;
    OrtStatus *status =
        ort->CreateTensorWithDataAsOrtValue(memory, &element, sizeof element, NULL, 0,
                                            ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &any_tensor);
    if (!status && !(status = ort->CloneSessionOptions(options, &copy)))
        try_names(model, copy, any_tensor);
    ort->ReleaseSessionOptions(copy);
    ort->ReleaseValue(any_tensor);
    ort->ReleaseMemoryInfo(memory);
    return status;
}

static OrtStatus *claim(struct provider *provider, struct partition *partition,
                        const OrtGraph *graph, OrtEpGraphSupportInfo *claims)
{
    struct model *model = &partition->model;
    size_t claimed = 0;
    ORT_TRY(model_load(model, graph));
    estimate_magnitudes(model);
    ORT_TRY(mark_overrides(model, provider->options));
    ORT_TRY(judge_graph(partition, graph));
    partition->verdicts = model_allocate(model, model->node_count, sizeof *partition->verdicts);
    ORT_REQUIRE_MEMORY(partition->verdicts);
    ORT_TRY(judge_all(partition, &claimed));
    /* A whole model is taken however small, since its tensors may be bound to the device. */
    if (!provider->takes_islands && (claimed < model->node_count || partition->is_body)) {
        ORT_TRY(strand_islands(model, partition->verdicts));
        ORT_TRY(judge_all(partition, &claimed));
    }
    const bool shares_tensors = partition->lacks_copies && claimed && claimed < model->node_count;
    if (shares_tensors && !provider->has_own_allocator) {
        partition->objection =
            "the host would read tensors of the environment's allocator in place";
        ORT_TRY(judge_all(partition, &claimed));
    }
    provider->shares_tensors |= shares_tensors;
    log_objections(provider->logger, model, partition->verdicts);
    return claim_stages(partition, claimed, claims);
}

OrtStatus *partition_graph(OrtEp *table, const OrtGraph *graph, OrtEpGraphSupportInfo *claims)
{
    struct provider *provider = (struct provider *)table;
    if (provider->abstention)
        return NULL;
    const clatch_device_info *info = clatch_device_get_info(provider->device);
    struct partition partition = {.has_f64 = strcmp(info->backend, "cpu") == 0 ||
                                             strstr(info->capabilities, "fp64")};
    OrtStatus *status = claim(provider, &partition, graph, claims);
    model_free(&partition.model);
    return status;
}
