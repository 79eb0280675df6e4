/* Weighs what a group saves the host's CPU against the trip to the device. The times are rough, in
 * nanoseconds, for a desktop's cores and a card on PCIe. */
#include "ops/operations.h"
#include "partition.h"

#include <math.h>
#include <stdlib.h>

#define TRIP_TIME 40000.0
#define COPY_TIME_PER_BYTE 0.2
#define NODE_TIME 500.0
#define ELEMENT_TIME 0.25
#define PRODUCT_TIME 0.02

enum {
    /* For what the model does not state. */
    GUESSED_LENGTH = 64,
    GUESSED_COUNT = 1 << 16,
    /* The host's time to make a session grows with the groups times the nodes. */
    MOST_GROUPS = 128,
};

static double guess_count(const struct value *value)
{
    if (!value)
        return 0;
    if (value->rank == UNKNOWN_RANK || value->rank > CLATCH_MAX_RANK)
        return GUESSED_COUNT;
    double count = 1;
    for (int axis = 0; axis < value->rank; axis++)
        count *= value->shape[axis] < 0 ? GUESSED_LENGTH : (double)value->shape[axis];
    return count;
}

/* The three matrices of a product have M K, K N and M N elements. */
static double time_on_host(const struct node *node)
{
    const struct operation *operation = node->operation;
    if (operation->reads_only_shape || operation->moved_inputs == INPUT(0))
        return NODE_TIME;
    double largest = 0, second = 0;
    for (int index = 0; index < node->inputs.count; index++) {
        const double count = guess_count(node->inputs.items[index]);
        second = fmax(second, fmin(largest, count));
        largest = fmax(largest, count);
    }
    const double results = guess_count(value_at(&node->outputs, 0));
    const bool is_heavy =
        operation->is_heavy || operation->growth == SUMS_PRODUCTS || operation->growth == ATTENDS;
    return NODE_TIME + ELEMENT_TIME * fmax(largest, results) +
           (is_heavy ? PRODUCT_TIME * sqrt(largest * second * results) : 0);
}

static double copy_time(const struct value *value)
{
    return COPY_TIME_PER_BYTE * guess_count(value) * (double)clatch_dtype_block_bytes(value->dtype);
}

/* What passes from group to group stays on the device. */
static double gain_of(const struct model *model, const struct verdict *verdicts, size_t index)
{
    const struct node *node = &model->nodes[index];
    double gain = time_on_host(node);
    for (int place = 0; place < node->inputs.count; place++) {
        struct value *value = node->inputs.items[place];
        const struct verdict *producer = producer_verdict(model, verdicts, value);
        if (value && !value->is_constant && !(producer && producer->is_claimed) && !value->reader) {
            gain -= copy_time(value);
            value->reader = node;
        }
    }
    for (int place = 0; place < node->outputs.count; place++) {
        const struct value *value = node->outputs.items[place];
        if (value && (value->is_read_by_host || value->is_graph_output))
            gain -= copy_time(value);
    }
    return gain;
}

OrtStatus *strand_islands(const struct model *model, struct verdict *verdicts)
{
    /* The gain of each stage, and then those again in order. */
    const size_t count = model->node_count;
    double *gains = calloc(2 * count + 1, sizeof *gains), *sorted = gains + count;
    ORT_REQUIRE_MEMORY(gains);
    for (struct value *value = model->values; value; value = value->next)
        value->reader = NULL;
    for (size_t index = 0; index < count; index++)
        if (verdicts[index].is_claimed)
            gains[verdicts[index].stage] += gain_of(model, verdicts, index);
    for (size_t stage = 0; stage < count; stage++)
        sorted[stage] = gains[stage];
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    const double least = fmax(TRIP_TIME, count > MOST_GROUPS ? sorted[count - MOST_GROUPS] : 0);
    /* Of the groups that gain just that much, the first are kept. */
    size_t ties = MOST_GROUPS;
    for (size_t stage = 0; stage < count; stage++)
        ties -= gains[stage] > least;
    for (size_t stage = 0; stage < count; stage++)
        if (gains[stage] == least && ties) {
            gains[stage] = INFINITY;
            ties--;
        }
    for (size_t index = 0; index < count; index++)
        if (verdicts[index].is_claimed && !(gains[verdicts[index].stage] > least))
            verdicts[index].objection = gains[verdicts[index].stage] > TRIP_TIME
                                            ? "the model has too many groups that gain more"
                                            : "its group would cost more in copies than it saves";
    free(gains);
    return NULL;
}
