#include "subgraph.h"

#include "plans.h"
#include "transfer.h"

#include <stdlib.h>

struct subgraph {
    OrtNodeComputeInfo table;
    struct lane *lane;
    /* The lane's lock guards these. */
    struct plans plans;
    struct host_tensor *inputs;
};

static OrtStatus *deliver(clatch_stream *stream, OrtKernelContext *call, int index,
                          const clatch_tensor *result)
{
    OrtValue *value;
    struct host_tensor output;
    ORT_TRY(ort->KernelContext_GetOutput(call, (size_t)index, clatch_tensor_shape(result),
                                         (size_t)clatch_tensor_rank(result), &value));
    ORT_TRY(host_describe(value, &output));
    return transfer_to_host(stream, &output, result);
}

static OrtStatus *launch(struct subgraph *subgraph, bool widens_all, const struct plan **plan,
                         bool *has_overflowed)
{
    clatch_stream *stream = subgraph->lane->stream;
    ORT_TRY(plans_find(&subgraph->plans, stream, subgraph->inputs, widens_all, plan));
    for (int index = 0; index < subgraph->plans.inputs.count; index++)
        if ((*plan)->ends[index])
            ORT_TRY(transfer_from_host(stream, (*plan)->ends[index], &subgraph->inputs[index]));
    ORT_TRY(host_status(clatch_graph_launch((*plan)->graph)));
    return alarms_check(&(*plan)->alarms, stream, has_overflowed);
}

static OrtStatus *enqueue(struct subgraph *subgraph, OrtKernelContext *call, clatch_event **done)
{
    clatch_stream *stream = subgraph->lane->stream;
    const int input_count = subgraph->plans.inputs.count;
    for (int index = 0; index < input_count; index++) {
        const OrtValue *value;
        ORT_TRY(ort->KernelContext_GetInput(call, (size_t)index, &value));
        ORT_TRY(host_describe(value, &subgraph->inputs[index]));
    }
    const struct plan *plan;
    bool has_overflowed = false;
    ORT_TRY(launch(subgraph, false, &plan, &has_overflowed));
    if (has_overflowed)
        ORT_TRY(launch(subgraph, true, &plan, &has_overflowed));
    for (int index = 0; index < subgraph->plans.outputs.count; index++)
        ORT_TRY(deliver(stream, call, index, plan->ends[input_count + index]));
    return host_status(clatch_stream_record_event(stream, done));
}

/* It returns when the device is done, so the host may then use the outputs on any stream. */
static OrtStatus *compute(OrtNodeComputeInfo *table, void *state, OrtKernelContext *call)
{
    (void)state;
    struct subgraph *subgraph = (struct subgraph *)table;
    clatch_event *done = NULL;
    mutex_lock(&subgraph->lane->lock);
    OrtStatus *status = enqueue(subgraph, call, &done);
    if (status)
        clatch_stream_synchronize(subgraph->lane->stream);
    mutex_unlock(&subgraph->lane->lock);
    if (!status)
        status = host_status(clatch_event_synchronize(done));
    clatch_event_release(done);
    return status;
}

static OrtStatus *create_state(OrtNodeComputeInfo *table, OrtNodeComputeContext *context,
                               void **state)
{
    (void)context;
    *state = table;
    return NULL;
}

static void release_state(OrtNodeComputeInfo *table, void *state)
{
    (void)table;
    (void)state;
}

static OrtStatus *load(struct subgraph *subgraph, const OrtGraph *graph, const OrtNode *fused_node)
{
    struct plans *plans = &subgraph->plans;
    ORT_TRY(plans_load(plans, graph, fused_node, clatch_stream_device(subgraph->lane->stream)));
    subgraph->inputs =
        model_allocate(&plans->model, (size_t)plans->inputs.count, sizeof *subgraph->inputs);
    return subgraph->inputs ? NULL : host_out_of_memory();
}

OrtStatus *subgraph_create(struct lane *lane, const OrtGraph *graph, const OrtNode *fused_node,
                           OrtNodeComputeInfo **made)
{
    struct subgraph *subgraph = malloc(sizeof *subgraph);
    if (!subgraph)
        return host_out_of_memory();
    *subgraph = (struct subgraph){.table = {HOST_API_VERSION, create_state, compute, release_state},
                                  .lane = lane};
    OrtStatus *status = load(subgraph, graph, fused_node);
    if (status)
        subgraph_release(&subgraph->table);
    else
        *made = &subgraph->table;
    return status;
}

void subgraph_release(OrtNodeComputeInfo *table)
{
    struct subgraph *subgraph = (struct subgraph *)table;
    if (subgraph)
        plans_free(&subgraph->plans);
    free(subgraph);
}
