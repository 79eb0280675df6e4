/* Which nodes the CPU runs, and in which leg each node lies. */
#include "ops/operations.h"
#include "route.h"

enum {
    /* The most elements of a list that the CPU fetches from the device to go on with. */
    SHORT_LIST = 64
};

/* What the host passes in has no producer to wait for. */
static bool is_early(const struct value *value)
{
    if (!value || value->is_constant)
        return true;
    return value->producer ? value->is_early : value->rank <= 1;
}

static bool is_short_list(const struct value *value)
{
    const int64_t count = stated_count(value);
    return !has_type(value, REAL_TYPES) && count != UNKNOWN_LENGTH && count <= SHORT_LIST;
}

static void mark_early_values(const struct model *model)
{
    for (const struct node *node = model->nodes; node < model->nodes + model->node_count; node++) {
        bool has_early_inputs = suits_the_host(node->operation);
        for (int index = 0; index < node->inputs.count; index++)
            has_early_inputs &= is_early(node->inputs.items[index]);
        for (int index = 0; index < node->outputs.count; index++)
            if (node->outputs.items[index])
                node->outputs.items[index]->is_early =
                    has_early_inputs || node->operation->reads_only_shape;
    }
}

/* A shape is followed back as far as short lists go, so that one read serves all that depend on it.
 */
static bool is_wanted_on_host(const struct node *node)
{
    bool is_wanted = false, is_cheap = suits_the_host(node->operation);
    for (int index = 0; index < node->outputs.count; index++)
        is_wanted |= node->outputs.items[index] && node->outputs.items[index]->is_needed_on_host;
    for (int index = 0; index < node->inputs.count; index++)
        is_cheap &= is_early(node->inputs.items[index]) || is_short_list(node->inputs.items[index]);
    return node->operation->reads_only_shape || (is_wanted && is_cheap);
}

static void mark_host_nodes(struct model *model)
{
    for (size_t index = model->node_count; index-- > 0;) {
        struct node *node = &model->nodes[index];
        node->runs_on_host = is_wanted_on_host(node);
        for (int place = 0; place < node->inputs.count; place++)
            if (node->inputs.items[place] && reads_on_host(node, place))
                node->inputs.items[place]->is_needed_on_host = true;
    }
}

/* Whether an input, which has a producer, must come from an earlier leg. */
static bool is_awaited(const struct node *node, int place)
{
    return (reads_on_host(node, place) && !node->inputs.items[place]->producer->runs_on_host) ||
           has_input(node->operation->settled_inputs, place);
}

/* As early as can be, so that reads which do not depend on each other share one wait. */
static int earliest_leg(const struct node *node)
{
    int leg = 0;
    for (int place = 0; place < node->inputs.count; place++) {
        const struct value *value = node->inputs.items[place];
        if (value && value->producer)
            leg = (int)max_i64(leg, value->producer->leg + is_awaited(node, place));
    }
    return leg;
}

/* Only what a wait is for stays early. The rest then fuses, and less is stored between legs. */
static void delay_nodes(struct model *model)
{
    int last = 0;
    for (size_t index = 0; index < model->node_count; index++)
        last = (int)max_i64(last, model->nodes[index].leg);
    for (size_t index = 0; index < model->node_count; index++)
        model->nodes[index].latest_leg = last;
    for (size_t index = model->node_count; index-- > 0;) {
        struct node *node = &model->nodes[index];
        node->leg = node->latest_leg;
        for (int place = 0; place < node->inputs.count; place++) {
            const struct value *value = node->inputs.items[place];
            struct node *producer = value ? value->producer : NULL;
            if (producer)
                producer->latest_leg = (int)min_i64(
                    producer->latest_leg, is_awaited(node, place) ? producer->leg : node->leg);
        }
    }
}

static OrtStatus *sort_by_leg(struct model *model)
{
    const size_t count = model->node_count;
    size_t *starts = model_allocate(model, count + 1, sizeof *starts);
    struct node *sorted = model_allocate(model, count, sizeof *sorted);
    ORT_REQUIRE_MEMORY(starts && sorted);
    for (size_t index = 0; index < count; index++)
        starts[model->nodes[index].leg + 1]++;
    for (size_t leg = 1; leg < count; leg++)
        starts[leg] += starts[leg - 1];
    for (size_t index = 0; index < count; index++)
        sorted[starts[model->nodes[index].leg]++] = model->nodes[index];
    model_replace_nodes(model, sorted, count);
    return NULL;
}

OrtStatus *assign_legs(struct model *model)
{
    mark_early_values(model);
    mark_host_nodes(model);
    for (size_t index = 0; index < model->node_count; index++)
        model->nodes[index].leg = earliest_leg(&model->nodes[index]);
    delay_nodes(model);
    return sort_by_leg(model);
}
