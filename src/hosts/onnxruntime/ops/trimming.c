/* A node whose outputs have a length that depends on data gives them at their largest, with a
 * count. Nodes of a later leg cut them down. */
#include "tensors.h"

static clatch_tensor *record_trimming(struct recorder *recorder)
{
    return slice(recorder, input(recorder, 0), axis_attribute(recorder, 0), 0,
                 host_length(recorder, 1).value.i64, 1);
}

static const struct operation trimming = {.record = record_trimming, .host_inputs = INPUT(1)};

struct trimming_parts {
    struct value *values[3];
    struct attribute attribute;
    int64_t axis;
};

static OrtStatus *add_trimming(struct model *model, struct node *source, int index, int axis,
                               struct node *node)
{
    struct value **output = &source->outputs.items[index];
    struct value *padded = model_add_value(model, *output);
    struct trimming_parts *parts = model_allocate(model, 1, sizeof *parts);
    ORT_REQUIRE_MEMORY(padded && parts);
    padded->rank = UNKNOWN_RANK;
    *parts = (struct trimming_parts){{padded, source->outputs.items[COUNT_OUTPUT], *output},
                                     {"axis", &parts->axis, sizeof parts->axis},
                                     axis};
    *node = (struct node){.name = source->name,
                          .type = source->type,
                          .operation = &trimming,
                          .inputs = {2, parts->values},
                          .outputs = {1, parts->values + 2},
                          .attribute_count = 1,
                          .attributes = &parts->attribute};
    *output = padded;
    return NULL;
}

static OrtStatus *add_count(struct model *model, struct node *node)
{
    struct value **outputs = model_allocate(model, COUNT_OUTPUT + 1, sizeof(struct value *));
    ORT_REQUIRE_MEMORY(outputs);
    for (int index = 0; index < COUNT_OUTPUT; index++)
        outputs[index] = value_at(&node->outputs, index);
    outputs[COUNT_OUTPUT] =
        model_add_value(model, &(struct value){.name = node->name, .dtype = CLATCH_I64});
    ORT_REQUIRE_MEMORY(outputs[COUNT_OUTPUT]);
    node->outputs = (struct value_list){COUNT_OUTPUT + 1, outputs};
    return NULL;
}

OrtStatus *add_trimming_nodes(struct model *model)
{
    size_t room = model->node_count, count = 0;
    for (size_t index = 0; index < model->node_count; index++)
        room += model->nodes[index].operation->counted_axis ? COUNT_OUTPUT : 0;
    struct node *nodes = model_allocate(model, room, sizeof *nodes);
    ORT_REQUIRE_MEMORY(nodes);
    for (size_t index = 0; index < model->node_count; index++) {
        struct node *node = &nodes[count++];
        *node = model->nodes[index];
        if (!node->operation->counted_axis)
            continue;
        ORT_TRY(add_count(model, node));
        for (int output = 0; output < COUNT_OUTPUT; output++) {
            const int axis = node->operation->counted_axis(node, output);
            if (node->outputs.items[output] && axis != NOT_COUNTED)
                ORT_TRY(add_trimming(model, node, output, axis, &nodes[count++]));
        }
    }
    model_replace_nodes(model, nodes, count);
    return NULL;
}
