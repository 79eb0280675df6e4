#include "halves.h"

#include "ops/operations.h"

static enum magnitude magnitude_of(const struct value *value)
{
    if (!value || value->is_constant)
        return FIXED;
    if (value->producer)
        return value->magnitude;
    return has_type(value, REAL_TYPES) ? LINEAR : BOUNDED;
}

static enum magnitude at_most(enum magnitude magnitude, enum magnitude limit)
{
    return magnitude < limit ? magnitude : limit;
}

/* Other domains hold whole layers. */
static enum growth growth_of(const struct node *node)
{
    if (node->operation)
        return node->operation->growth;
    return node->is_onnx ? KEEPS_SIZE : NORMALISES;
}

static enum magnitude magnitude_of_results(const struct node *node)
{
    enum magnitude largest = FIXED;
    for (int index = 0; index < node->inputs.count; index++)
        if (magnitude_of(node->inputs.items[index]) > largest)
            largest = magnitude_of(node->inputs.items[index]);
    if (largest == FIXED || (node->operation && node->operation->reads_only_shape))
        return FIXED;
    const enum magnitude second = magnitude_of(value_at(&node->inputs, 1)),
                         lesser = at_most(magnitude_of(value_at(&node->inputs, 0)), second);
    switch (growth_of(node)) {
    case KEEPS_SIZE:
        return largest;
    case CASTS:
        return at_most(largest, LINEAR);
    case SATURATES:
    case STAYS_BOUNDED:
        return BOUNDED;
    case NORMALISES:
    case ATTENDS:
        return LINEAR;
    case SUMS_PRODUCTS:
        return lesser == FIXED ? LINEAR : lesser == BOUNDED ? largest : UNBOUNDED;
    case MULTIPLIES:
        return lesser <= BOUNDED ? largest : UNBOUNDED;
    case DIVIDES:
        return second == FIXED ? largest : UNBOUNDED;
    default:
        return UNBOUNDED;
    }
}

static bool may_stay_half(const struct value *value)
{
    return value->dtype == CLATCH_F16 && value->producer && value->magnitude == LINEAR &&
           value->producer->operation->growth != CASTS && !value->producer->runs_on_host;
}

/* The node's outputs are decided. */
static void choose_inputs(const struct node *node)
{
    const enum growth growth = node->operation->growth;
    bool gives_halves = false, passes_infinities_on = false;
    for (int index = 0; index < node->outputs.count; index++) {
        const struct value *value = node->outputs.items[index];
        if (has_type(value, REAL_TYPES) && growth != SATURATES) {
            gives_halves |= value->stays_half;
            passes_infinities_on |= value->stays_half || value->reaches_a_half;
        }
    }
    for (int index = 0; index < node->inputs.count; index++) {
        struct value *value = node->inputs.items[index];
        if (!value)
            continue;
        const bool is_factor = index < (growth == ATTENDS ? 3 : growth == SUMS_PRODUCTS ? 2 : 0);
        value->stays_half |= (gives_halves || is_factor) && may_stay_half(value);
        value->reaches_a_half |= passes_infinities_on && !(growth == DIVIDES && index == 1);
    }
}

void estimate_magnitudes(struct model *model)
{
    for (const struct node *node = model->nodes; node < model->nodes + model->node_count; node++) {
        const enum magnitude magnitude = magnitude_of_results(node);
        for (int index = 0; index < node->outputs.count; index++) {
            struct value *value = node->outputs.items[index];
            if (value)
                value->magnitude =
                    has_type(value, REAL_TYPES) ? magnitude : at_most(magnitude, BOUNDED);
        }
    }
}

void choose_halves(struct model *model)
{
    estimate_magnitudes(model);
    for (size_t index = model->node_count; index-- > 0;)
        choose_inputs(&model->nodes[index]);
}
