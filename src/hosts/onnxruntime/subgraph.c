/* A group of claimed nodes, which the host runs as one. */
#include "memory.h"
#include "plans.h"
#include "provider.h"
#include "transfer.h"

#include <stdlib.h>

enum {
    LEAST_STAGING_BYTES = 256
};

struct subgraph {
    OrtNodeComputeInfo table;
    struct provider *provider;
    /* The provider's lock guards the rest. */
    struct plans plans;
    /* The inputs and then the outputs of the run: the host's, and what the graph is bound to. */
    int end_count;
    struct host_tensor *ends;
    clatch_tensor **bound;
    /* Memory for each end that is not on the device. All plans share it. */
    clatch_tensor **staging;
    /* An input and an output of the run share memory, so none is used where it lies. */
    bool stages_all;
};

static bool is_staged(const struct subgraph *subgraph, int end)
{
    const struct host_tensor *tensor = &subgraph->ends[end];
    return subgraph->stages_all || !tensor->bytes ||
           memory_device(tensor->data) != subgraph->provider->device;
}

/* Staging memory at least doubles, since older plans keep what they were last bound to. */
static clatch_status stage(struct subgraph *subgraph, int end)
{
    clatch_device *device = subgraph->provider->device;
    const struct host_tensor *like = &subgraph->ends[end];
    clatch_tensor **staging = &subgraph->staging[end];
    const int64_t room = clatch_tensor_element_count(*staging);
    if (!room || (int64_t)like->bytes > room) {
        const int64_t limit = (int64_t)clatch_device_get_info(device)->max_allocation_bytes;
        int64_t bytes = room ? 2 * room : LEAST_STAGING_BYTES;
        if (bytes < (int64_t)like->bytes || bytes > limit)
            bytes = (int64_t)like->bytes;
        clatch_tensor_release(*staging);
        *staging = NULL;
        const clatch_status status = clatch_tensor_create(device, CLATCH_U8, 1, &bytes, staging);
        if (status != CLATCH_OK)
            return status;
    }
    return clatch_tensor_view(*staging, like->dtype, like->rank, like->shape, NULL, 0,
                              &subgraph->bound[end]);
}

static void release_bound(struct subgraph *subgraph, bool keeps_staged)
{
    for (int end = 0; end < subgraph->end_count; end++)
        if (!keeps_staged || !is_staged(subgraph, end)) {
            clatch_tensor_release(subgraph->bound[end]);
            subgraph->bound[end] = NULL;
        }
}

static OrtStatus *bind(struct subgraph *subgraph, clatch_graph *graph)
{
    release_bound(subgraph, false);
    for (int end = 0; end < subgraph->end_count; end++) {
        const struct value *input = value_at(&subgraph->plans.inputs, end);
        if (!input || is_read_by_graph(input))
            ORT_TRY(is_staged(subgraph, end)
                        ? host_status(stage(subgraph, end))
                        : memory_view(&subgraph->ends[end], &subgraph->bound[end]));
    }
    const clatch_status status =
        clatch_graph_bind(graph, (size_t)subgraph->end_count, subgraph->bound);
    if (status == CLATCH_OK || subgraph->stages_all)
        return host_status(status);
    subgraph->stages_all = true;
    return bind(subgraph, graph);
}

static OrtStatus *get_output(OrtKernelContext *call, const struct plan *plan, int index,
                             struct host_tensor *output)
{
    *output = plan->origin->outputs[index];
    for (int axis = 0; axis < output->rank; axis++)
        output->shape[axis] = clatch_graph_length_value(plan->graph, output->shape[axis]);
    OrtValue *value;
    ORT_TRY(ort->KernelContext_GetOutput(call, (size_t)index, output->shape, (size_t)output->rank,
                                         &value));
    return host_describe(value, output);
}

static OrtStatus *upload_and_launch(const struct subgraph *subgraph, clatch_graph *graph)
{
    for (int end = 0; end < subgraph->plans.inputs.count; end++)
        if (subgraph->bound[end] && is_staged(subgraph, end))
            ORT_TRY(transfer(subgraph->provider->stream, subgraph->bound[end], FROM_HOST,
                             &subgraph->ends[end]));
    return host_status(clatch_graph_launch(graph));
}

static OrtStatus *launch(struct subgraph *subgraph, OrtKernelContext *call, bool widens_all,
                         bool *has_waited, bool *has_overflowed)
{
    clatch_stream *stream = subgraph->provider->stream;
    const int input_count = subgraph->plans.inputs.count;
    const struct plan *plan;
    ORT_TRY(plans_find(&subgraph->plans, stream, subgraph->ends, widens_all, &plan));
    for (int end = input_count; end < subgraph->end_count; end++)
        ORT_TRY(get_output(call, plan, end - input_count, &subgraph->ends[end]));
    ORT_TRY(bind(subgraph, plan->graph));
    OrtStatus *status = upload_and_launch(subgraph, plan->graph);
    /* The host's memory is freed when the host says so, not when a plan leaves the cache. */
    release_bound(subgraph, true);
    clatch_graph_bind(plan->graph, (size_t)subgraph->end_count, subgraph->bound);
    /* After the alarms are read, only a staged output on this device would need another wait. */
    *has_waited = plan->origin->alarms.count > 0 && !subgraph->stages_all;
    return status ? status
                  : alarms_check(&plan->origin->alarms, plan->graph, stream, has_overflowed);
}

static OrtStatus *enqueue(struct subgraph *subgraph, OrtKernelContext *call, clatch_event **done)
{
    clatch_stream *stream = subgraph->provider->stream;
    const int input_count = subgraph->plans.inputs.count;
    for (int index = 0; index < input_count; index++) {
        const OrtValue *value;
        ORT_TRY(ort->KernelContext_GetInput(call, (size_t)index, &value));
        ORT_TRY(host_describe(value, &subgraph->ends[index]));
    }
    bool has_waited = false, has_overflowed = subgraph->stages_all = false;
    ORT_TRY(launch(subgraph, call, false, &has_waited, &has_overflowed));
    if (has_overflowed)
        ORT_TRY(launch(subgraph, call, true, &has_waited, &has_overflowed));
    for (int end = input_count; end < subgraph->end_count; end++)
        if (is_staged(subgraph, end))
            ORT_TRY(transfer(stream, subgraph->bound[end], TO_HOST, &subgraph->ends[end]));
    return has_waited ? NULL : host_status(clatch_stream_record_event(stream, done));
}

/* It returns when the device is done, so the host may then use the outputs on any stream. */
static OrtStatus *compute(OrtNodeComputeInfo *table, void *state, OrtKernelContext *call)
{
    (void)state;
    struct subgraph *subgraph = (struct subgraph *)table;
    clatch_event *done = NULL;
    mutex_lock(&subgraph->provider->lock);
    OrtStatus *status = enqueue(subgraph, call, &done);
    release_bound(subgraph, false);
    if (status)
        clatch_stream_synchronize(subgraph->provider->stream);
    mutex_unlock(&subgraph->provider->lock);
    if (done)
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
    ORT_TRY(plans_load(plans, graph, fused_node, subgraph->provider->device));
    const int count = plans->inputs.count + plans->outputs.count;
    subgraph->ends = model_allocate(&plans->model, (size_t)count, sizeof *subgraph->ends);
    subgraph->bound = model_allocate(&plans->model, (size_t)count, sizeof(clatch_tensor *));
    subgraph->staging = model_allocate(&plans->model, (size_t)count, sizeof(clatch_tensor *));
    ORT_REQUIRE_MEMORY(subgraph->ends && subgraph->bound && subgraph->staging);
    subgraph->end_count = count;
    return NULL;
}

OrtStatus *subgraph_create(struct provider *provider, const OrtGraph *graph,
                           const OrtNode *fused_node, OrtNodeComputeInfo **made)
{
    struct subgraph *subgraph = malloc(sizeof *subgraph);
    ORT_REQUIRE_MEMORY(subgraph);
    *subgraph = (struct subgraph){.table = {HOST_API_VERSION, create_state, compute, release_state},
                                  .provider = provider};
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
    for (int end = 0; subgraph && end < subgraph->end_count; end++)
        clatch_tensor_release(subgraph->staging[end]);
    if (subgraph)
        plans_free(&subgraph->plans);
    free(subgraph);
}
