/* Cuts a group into its legs, each with values of its own for what it takes from outside. */
#include "route.h"

#include "caches.h"
#include "halves.h"
#include "ops/operations.h"
#include "plans.h"

struct end *route_add_end(struct route *route, enum end_kind kind)
{
    struct end *end = model_allocate(&route->model, 1, sizeof *end);
    if (end) {
        *end = (struct end){.kind = kind, .next = route->ends};
        route->ends = end;
    }
    return end;
}

static struct port *add_port(struct route *route, struct leg *leg, struct port **list,
                             struct value *value, struct end *end)
{
    struct port *port = value && end ? model_allocate(&route->model, 1, sizeof *port) : NULL;
    if (port) {
        *port = (struct port){value, end, .next = *list};
        *list = port;
        leg->port_count++;
    }
    return port;
}

struct port *route_add_output(struct route *route, struct leg *leg, struct value *value,
                              struct end *end)
{
    return add_port(route, leg, &leg->outputs, value, end);
}

struct end *route_end_of(struct route *route, struct value *value)
{
    if (value->end || !value->producer)
        return value->end;
    value->end = route_add_end(route, value->producer->runs_on_host ? KNOWN : PASSED);
    return route_add_output(route, &route->legs[value->producer->leg], value, value->end)
               ? value->end
               : NULL;
}

/* Legs are cut in their order, so the last alias is the only one that may be of this leg. */
static OrtStatus *take_from_outside(struct route *route, const struct node *node, int place)
{
    struct value *value = node->inputs.items[place];
    struct leg *leg = &route->legs[node->leg];
    if (!value->alias || value->alias_leg != node->leg) {
        value->alias = model_add_value(&route->model, value);
        value->alias_leg = node->leg;
        struct end *end = route_end_of(route, value);
        ORT_REQUIRE_MEMORY(add_port(route, leg, &leg->inputs, value->alias, end));
        value->alias->is_needed_on_host = end->kind == KNOWN;
    }
    node->inputs.items[place] = value->alias;
    value->alias->is_needed_on_host |= reads_on_host(node, place);
    value->alias->reader_count += !node->operation->reads_only_shape;
    return NULL;
}

static OrtStatus *cut(struct route *route)
{
    const struct model *model = &route->model;
    for (const struct node *node = model->nodes; node < model->nodes + model->node_count; node++)
        for (int place = 0; place < node->inputs.count; place++) {
            const struct value *value = node->inputs.items[place];
            if (value && !value->is_constant &&
                (!value->producer || value->producer->leg != node->leg))
                ORT_TRY(take_from_outside(route, node, place));
        }
    return NULL;
}

static OrtStatus *list_legs(struct route *route)
{
    struct model *model = &route->model;
    route->legs = model_allocate(model, model->node_count, sizeof *route->legs);
    ORT_REQUIRE_MEMORY(route->legs);
    for (const struct node *node = model->nodes; node < model->nodes + model->node_count; node++) {
        struct leg *leg = &route->legs[node->leg];
        if (!leg->node_count++)
            leg->nodes = node;
        route->leg_count = node->leg + 1;
    }
    return NULL;
}

static OrtStatus *add_inputs(struct route *route, const struct value_list *inputs)
{
    for (int place = 0; place < inputs->count; place++) {
        struct value *value = inputs->items[place];
        value->end = route_add_end(route, GROUP_INPUT);
        ORT_REQUIRE_MEMORY(value->end);
        value->end->place = place;
    }
    return NULL;
}

/* A cache has taken its outputs from their node. */
static OrtStatus *add_outputs(struct route *route, const struct value_list *outputs)
{
    for (int place = 0; place < outputs->count; place++) {
        struct value *value = outputs->items[place];
        if (!value->producer)
            continue;
        struct end *end = route_add_end(route, GROUP_OUTPUT);
        ORT_REQUIRE_MEMORY(route_add_output(route, &route->legs[value->producer->leg], value, end));
        end->place = place;
    }
    return NULL;
}

OrtStatus *route_load(struct route *route, const OrtGraph *graph, const OrtNode *fused_node,
                      clatch_device *device)
{
    struct model *model = &route->model;
    struct value_list inputs, outputs;
    ORT_TRY(model_load(model, graph));
    ORT_TRY(model_load_ends(model, fused_node, &inputs, &outputs));
    ORT_TRY(add_trimming_nodes(model));
    model_count_readers(model, &outputs);
    ORT_TRY(pack_constants(model, device));
    ORT_TRY(assign_legs(model));
    ORT_TRY(list_legs(route));
    ORT_TRY(add_inputs(route, &inputs));
    ORT_TRY(caches_find(route, &outputs));
    ORT_TRY(add_outputs(route, &outputs));
    ORT_TRY(cut(route));
    ORT_TRY(place_constants(model, device));
    choose_halves(model);
    for (struct leg *leg = route->legs; leg < route->legs + route->leg_count; leg++) {
        leg->model = model;
        ORT_TRY(caches_measure_queries(route, leg));
        ORT_TRY(plans_open(leg));
    }
    return NULL;
}

void route_free(struct route *route)
{
    for (int index = 0; index < route->leg_count; index++)
        clatch_graph_cache_release(route->legs[index].plans);
    FOR_EACH (end, route->ends)
        clatch_tensor_release(end->staging);
    model_free(&route->model);
}
