#include "model.h"

#include "base/os/trees.h"
#include "ops/operations.h"

#include <stdlib.h>
#include <string.h>

struct allocation {
    struct allocation *next;
    max_align_t data[];
};

void *model_allocate(struct model *model, size_t count, size_t item_bytes)
{
    struct allocation *allocation = calloc(1, sizeof *allocation + count * item_bytes);
    if (!allocation)
        return NULL;
    allocation->next = model->allocations;
    model->allocations = allocation;
    return allocation->data;
}

/* Replaces the host's string by a copy. */
static OrtStatus *keep_text(struct model *model, const char **text)
{
    const size_t bytes = strlen(*text) + 1;
    char *copy = model_allocate(model, bytes, 1);
    ORT_REQUIRE_MEMORY(copy);
    *text = memcpy(copy, *text, bytes);
    return NULL;
}

static OrtStatus *load_type(const OrtValueInfo *info, struct value *value)
{
    const OrtTypeInfo *type = NULL;
    const OrtTensorTypeAndShapeInfo *tensor = NULL;
    ONNXType kind = ONNX_TYPE_UNKNOWN;
    /* A value without a type is no error: nodes that use it are left to the host. */
    ort->ReleaseStatus(ort->GetValueInfoTypeInfo(info, &type));
    if (type)
        ORT_TRY(ort->GetOnnxTypeFromTypeInfo(type, &kind));
    if (kind != ONNX_TYPE_TENSOR)
        return NULL;
    ONNXTensorElementDataType element;
    size_t rank;
    ORT_TRY(ort->CastTypeInfoToTensorInfo(type, &tensor));
    ORT_TRY(ort->GetTensorElementType(tensor, &element));
    ORT_TRY(ort->GetDimensionsCount(tensor, &rank));
    value->dtype = host_dtype(element);
    value->has_nibbles = host_has_nibbles(element);
    value->rank = ort->TensorTypeAndShape_HasShape(tensor) ? (int)rank : UNKNOWN_RANK;
    return rank <= CLATCH_MAX_RANK ? ort->GetDimensions(tensor, value->shape, rank) : NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct value *)a)->name, ((const struct value *)b)->name);
}

static OrtStatus *load_value(struct model *model, const OrtValueInfo *info, struct value **loaded)
{
    struct value key = {.rank = UNKNOWN_RANK, .next = model->values};
    ORT_TRY(ort->GetValueInfoName(info, &key.name));
    if ((*loaded = tree_find(&model->values_by_name, &key, compare_names)))
        return NULL;
    ORT_TRY(keep_text(model, &key.name));
    ORT_TRY(load_type(info, &key));
    ORT_TRY(ort->ValueInfo_IsConstantInitializer(info, &key.is_constant));
    ORT_TRY(ort->ValueInfo_IsGraphOutput(info, &key.is_graph_output));
    if (key.is_constant)
        ORT_TRY(ort->ValueInfo_GetInitializerValue(info, &key.initializer));
    if (!(*loaded = model_allocate(model, 1, sizeof key)))
        return host_out_of_memory();
    **loaded = key;
    model->values = *loaded;
    return tree_add(&model->values_by_name, *loaded, compare_names) ? NULL : host_out_of_memory();
}

typedef OrtStatus *count_fn(const OrtNode *node, size_t *count);
typedef OrtStatus *list_fn(const OrtNode *node, const OrtValueInfo **infos, size_t count);

static OrtStatus *load_values(struct model *model, const OrtNode *node, count_fn *get_count,
                              list_fn *get_list, struct value_list *list)
{
    size_t count;
    ORT_TRY(get_count(node, &count));
    const OrtValueInfo **infos = model_allocate(model, count, sizeof(OrtValueInfo *));
    list->items = model_allocate(model, count, sizeof(struct value *));
    ORT_REQUIRE_MEMORY(infos && list->items);
    list->count = (int)count;
    ORT_TRY(get_list(node, infos, count));
    for (size_t index = 0; index < count; index++)
        if (infos[index])
            ORT_TRY(load_value(model, infos[index], &list->items[index]));
    return NULL;
}

OrtStatus *model_load_ends(struct model *model, const OrtNode *node, struct value_list *inputs,
                           struct value_list *outputs)
{
    ORT_TRY(load_values(model, node, ort->Node_GetNumInputs, ort->Node_GetInputs, inputs));
    return load_values(model, node, ort->Node_GetNumOutputs, ort->Node_GetOutputs, outputs);
}

static OrtStatus *keep_elements(struct model *model, const OrtValue *value,
                                struct attribute *attribute)
{
    struct host_tensor tensor;
    ORT_TRY(host_describe(value, &tensor));
    if (!(attribute->data = model_allocate(model, tensor.bytes, 1)))
        return host_out_of_memory();
    attribute->bytes = tensor.bytes;
    memcpy(attribute->data, tensor.data, tensor.bytes);
    return NULL;
}

static OrtStatus *load_attribute(struct model *model, const OrtOpAttr *source,
                                 struct attribute *attribute)
{
    OrtOpAttrType type;
    ORT_TRY(ort->OpAttr_GetName(source, &attribute->name));
    ORT_TRY(keep_text(model, &attribute->name));
    ORT_TRY(ort->OpAttr_GetType(source, &type));
    if (type == ORT_OP_ATTR_TENSOR) {
        OrtValue *value;
        ORT_TRY(ort->OpAttr_GetTensorAttributeAsOrtValue(source, &value));
        OrtStatus *status = keep_elements(model, value, attribute);
        ort->ReleaseValue(value);
        return status;
    }
    if (type == ORT_OP_ATTR_UNDEFINED || type > ORT_OP_ATTR_STRINGS)
        return NULL;
    /* This call gives the size by failing. One more byte ends a string. */
    ort->ReleaseStatus(ort->ReadOpAttr(source, type, NULL, 0, &attribute->bytes));
    if (!(attribute->data = model_allocate(model, attribute->bytes + 1, 1)))
        return host_out_of_memory();
    return ort->ReadOpAttr(source, type, attribute->data, attribute->bytes, &attribute->bytes);
}

static OrtStatus *load_attributes(struct model *model, const OrtNode *source, struct node *node)
{
    size_t count;
    ORT_TRY(ort->Node_GetNumAttributes(source, &count));
    const OrtOpAttr **sources = model_allocate(model, count, sizeof(OrtOpAttr *));
    node->attributes = model_allocate(model, count, sizeof *node->attributes);
    ORT_REQUIRE_MEMORY(sources && node->attributes);
    node->attribute_count = (int)count;
    ORT_TRY(ort->Node_GetAttributes(source, sources, count));
    for (size_t index = 0; index < count; index++)
        ORT_TRY(load_attribute(model, sources[index], &node->attributes[index]));
    return NULL;
}

static OrtStatus *load_node(struct model *model, const OrtNode *source, struct node *node)
{
    const char *domain;
    ORT_TRY(ort->Node_GetName(source, &node->name));
    ORT_TRY(keep_text(model, &node->name));
    ORT_TRY(ort->Node_GetOperatorType(source, &node->type));
    ORT_TRY(keep_text(model, &node->type));
    ORT_TRY(ort->Node_GetDomain(source, &domain));
    ORT_TRY(ort->Node_GetSinceVersion(source, &node->version));
    ORT_TRY(model_load_ends(model, source, &node->inputs, &node->outputs));
    ORT_TRY(load_values(model, source, ort->Node_GetNumImplicitInputs, ort->Node_GetImplicitInputs,
                        &node->captures));
    for (int index = 0; index < node->outputs.count; index++)
        if (node->outputs.items[index])
            node->outputs.items[index]->producer = node;
    node->is_onnx = is_onnx_domain(domain);
    node->operation = find_operation(domain, node->type);
    return node->operation ? load_attributes(model, source, node) : NULL;
}

OrtStatus *model_load(struct model *model, const OrtGraph *graph)
{
    ORT_TRY(ort->Graph_GetNumNodes(graph, &model->node_count));
    model->sources = model_allocate(model, model->node_count, sizeof(OrtNode *));
    model->nodes = model_allocate(model, model->node_count, sizeof *model->nodes);
    ORT_REQUIRE_MEMORY(model->sources && model->nodes);
    ORT_TRY(ort->Graph_GetNodes(graph, model->sources, model->node_count));
    for (size_t index = 0; index < model->node_count; index++)
        ORT_TRY(load_node(model, model->sources[index], &model->nodes[index]));
    return NULL;
}

struct value *model_add_value(struct model *model, const struct value *like)
{
    struct value *value = model_allocate(model, 1, sizeof *value);
    if (!value)
        return NULL;
    *value = (struct value){like->name, like->dtype, like->has_nibbles, like->rank,
                            .next = model->values};
    memcpy(value->shape, like->shape, sizeof value->shape);
    return model->values = value;
}

void model_replace_nodes(struct model *model, struct node *nodes, size_t count)
{
    model->nodes = nodes;
    model->node_count = count;
    for (struct node *node = nodes; node < nodes + count; node++) {
        for (int index = 0; index < node->outputs.count; index++)
            if (node->outputs.items[index])
                node->outputs.items[index]->producer = node;
        for (int index = 0; index < node->inputs.count; index++)
            if (node->inputs.items[index] && !node->operation->reads_only_shape)
                node->inputs.items[index]->reader = node;
    }
}

void model_count_readers(const struct model *model, const struct value_list *outputs)
{
    for (const struct node *node = model->nodes; node < model->nodes + model->node_count; node++)
        for (int index = 0; index < node->inputs.count; index++) {
            struct value *value = node->inputs.items[index];
            if (value) {
                value->is_measured |= node->operation->reads_only_shape;
                value->reader_count += !node->operation->reads_only_shape;
            }
        }
    for (int index = 0; index < outputs->count; index++)
        outputs->items[index]->reader_count++;
}

int64_t stated_count(const struct value *value)
{
    if (value->rank == UNKNOWN_RANK || value->rank > CLATCH_MAX_RANK)
        return UNKNOWN_LENGTH;
    int64_t count = 1;
    for (int axis = 0; axis < value->rank; axis++)
        if (value->shape[axis] < 0 || __builtin_mul_overflow(count, value->shape[axis], &count))
            return UNKNOWN_LENGTH;
    return count;
}

void model_free(struct model *model)
{
    for (struct value *value = model->values; value; value = value->next) {
        tree_remove(&model->values_by_name, value, compare_names);
        clatch_tensor_release(value->on_host);
        clatch_tensor_release(value->on_device);
        clatch_tensor_release(value->lasting);
    }
    while (model->allocations) {
        struct allocation *allocation = model->allocations;
        model->allocations = allocation->next;
        free(allocation);
    }
}

const struct attribute *find_attribute(const struct node *node, const char *name)
{
    for (int index = 0; index < node->attribute_count; index++)
        if (node->attributes[index].data && strcmp(node->attributes[index].name, name) == 0)
            return &node->attributes[index];
    return NULL;
}

int64_t integer_attribute(const struct node *node, const char *name, int64_t absent)
{
    const struct attribute *attribute = find_attribute(node, name);
    return attribute ? *(const int64_t *)attribute->data : absent;
}

double real_attribute(const struct node *node, const char *name, double absent)
{
    const struct attribute *attribute = find_attribute(node, name);
    return attribute ? *(const float *)attribute->data : absent;
}

const char *text_attribute(const struct node *node, const char *name, const char *absent)
{
    const struct attribute *attribute = find_attribute(node, name);
    return attribute ? attribute->data : absent;
}

int choice_attribute(const struct node *node, const char *name, const char *const *choices)
{
    for (int place = 0; choices[place]; place++)
        if (strcmp(text_attribute(node, name, choices[0]), choices[place]) == 0)
            return place;
    return -1;
}

struct integers integers_attribute(const struct node *node, const char *name)
{
    const struct attribute *attribute = find_attribute(node, name);
    if (!attribute)
        return (struct integers){0, NULL};
    return (struct integers){(int)(attribute->bytes / sizeof(int64_t)), attribute->data};
}
