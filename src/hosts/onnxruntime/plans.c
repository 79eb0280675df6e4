#include "plans.h"

#include "constants.h"
#include "engine.h"
#include "halves.h"
#include "recorder.h"
#include "transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PLANS = 32,
    LEAST_STAGING_BYTES = 256,
};

static int end_count(const struct plans *plans)
{
    return plans->inputs.count + plans->outputs.count;
}

static struct plan *plan_create(const struct plans *plans)
{
    struct plan *plan =
        calloc(1, sizeof *plan + (size_t)end_count(plans) * sizeof(clatch_tensor *));
    if (plan)
        plan->ends = (clatch_tensor **)(plan + 1);
    return plan;
}

/* Frees the plan at `link` and all older ones. */
static void drop_from(const struct plans *plans, struct plan **link)
{
    while (*link) {
        struct plan *plan = *link;
        *link = plan->older;
        clatch_graph_release(plan->graph);
        for (int end = 0; end < end_count(plans); end++)
            clatch_tensor_release(plan->ends[end]);
        alarms_free(&plan->alarms);
        free(plan->key);
        free(plan);
    }
}

OrtStatus *plans_load(struct plans *plans, const OrtGraph *graph, const OrtNode *fused_node,
                      clatch_device *device)
{
    ORT_TRY(model_load(&plans->model, graph));
    ORT_TRY(model_load_ends(&plans->model, fused_node, &plans->inputs, &plans->outputs));
    plans->staging =
        model_allocate(&plans->model, (size_t)end_count(plans), sizeof(clatch_tensor *));
    if (!plans->staging)
        return host_out_of_memory();
    ORT_TRY(place_constants(&plans->model, device));
    choose_halves(&plans->model);
    return NULL;
}

void plans_free(struct plans *plans)
{
    drop_from(plans, &plans->newest);
    for (int end = 0; plans->staging && end < end_count(plans); end++)
        clatch_tensor_release(plans->staging[end]);
    model_free(&plans->model);
}

/* Staging memory at least doubles, since each growth costs all plans. */
static clatch_status stage(struct plans *plans, clatch_device *device, int end,
                           const struct host_tensor *like, clatch_tensor **view)
{
    const int64_t room = clatch_tensor_element_count(plans->staging[end]);
    if (!room || (int64_t)like->bytes > room) {
        const int64_t limit = (int64_t)clatch_device_get_info(device)->max_allocation_bytes;
        int64_t bytes = room ? 2 * room : LEAST_STAGING_BYTES;
        if (bytes < (int64_t)like->bytes || bytes > limit)
            bytes = (int64_t)like->bytes;
        drop_from(plans, &plans->newest);
        clatch_tensor_release(plans->staging[end]);
        plans->staging[end] = NULL;
        const clatch_status status =
            clatch_tensor_create(device, CLATCH_U8, 1, &bytes, &plans->staging[end]);
        if (status != CLATCH_OK)
            return status;
    }
    return clatch_tensor_view(plans->staging[end], like->dtype, like->rank, like->shape, NULL, 0,
                              view);
}

/* Appends what the graph depends on, and gives the input a tensor of the CPU's if it needs one. */
static void add_to_key(struct recorder *recorder, FILE *key, struct value *value,
                       const struct host_tensor *input)
{
    fputc(input->rank, key);
    fwrite(input->shape, sizeof *input->shape, (size_t)input->rank, key);
    if (!value->is_needed_on_host || value->is_constant)
        return;
    clatch_stream *stream = engine_stream(engine_cpu());
    clatch_tensor *tensor = NULL;
    value->on_host =
        keep(recorder,
             clatch_tensor_create(engine_cpu(), input->dtype, input->rank, input->shape, &tensor),
             &tensor);
    void *data;
    if (recorder->failure || !input->bytes ||
        (recorder->failure = transfer_from_host(stream, tensor, input)) ||
        !check(recorder, clatch_tensor_map(stream, tensor, CLATCH_ACCESS_READ, &data)))
        return;
    fwrite(data, 1, input->bytes, key);
    check(recorder, clatch_tensor_unmap(stream, tensor));
}

static void write_key(struct recorder *recorder, const struct plans *plans,
                      const struct host_tensor *inputs, struct plan *plan)
{
    FILE *key = open_memstream(&plan->key, &plan->key_bytes);
    if (key)
        fputc(recorder->widens_all, key);
    for (int index = 0; key && index < plans->inputs.count; index++)
        add_to_key(recorder, key, plans->inputs.items[index], &inputs[index]);
    if (!key || (ferror(key) | fclose(key)))
        refuse(recorder, "the host is out of memory");
}

static void add_output(struct recorder *recorder, struct plans *plans, int index, struct plan *plan)
{
    const clatch_tensor *result = device_tensor(recorder, plans->outputs.items[index]);
    struct host_tensor like = {.dtype = plans->outputs.items[index]->dtype,
                               .rank = clatch_tensor_rank(result)};
    like.bytes = (size_t)clatch_tensor_element_count(result) * clatch_dtype_block_bytes(like.dtype);
    for (int axis = 0; axis < like.rank; axis++)
        like.shape[axis] = clatch_tensor_shape(result)[axis];
    clatch_stream *stream = recorder->device_stream;
    const int end = plans->inputs.count + index;
    if (check(recorder, stage(plans, clatch_stream_device(stream), end, &like, &plan->ends[end])))
        check(recorder, clatch_copy(stream, plan->ends[end], result));
}

static void record(struct recorder *recorder, struct plans *plans, const struct host_tensor *inputs,
                   struct plan *plan)
{
    clatch_stream *stream = recorder->device_stream;
    for (int index = 0; index < plans->inputs.count; index++) {
        struct value *value = plans->inputs.items[index];
        if (!value->is_needed_on_host && !value->is_constant &&
            check(recorder, stage(plans, clatch_stream_device(stream), index, &inputs[index],
                                  &plan->ends[index])))
            value->on_device = plan->ends[index];
    }
    if (recorder->failure || !check(recorder, clatch_graph_begin(stream)))
        return;
    recorder_add_nodes(recorder);
    for (int index = 0; index < plans->outputs.count && !recorder->failure; index++)
        add_output(recorder, plans, index, plan);
    check(recorder, clatch_graph_end(stream, recorder->failure ? NULL : &plan->graph));
}

/* Takes the plan with the same key out of the list. If there is none, makes room for one more. */
static struct plan *take_known(struct plans *plans, const struct plan *wanted)
{
    struct plan **link = &plans->newest;
    for (int count = 1; *link; link = &(*link)->older, count++) {
        struct plan *plan = *link;
        if (plan->key_bytes == wanted->key_bytes &&
            memcmp(plan->key, wanted->key, plan->key_bytes) == 0) {
            *link = plan->older;
            return plan;
        }
        if (count == MOST_PLANS)
            break;
    }
    drop_from(plans, link);
    return NULL;
}

OrtStatus *plans_find(struct plans *plans, clatch_stream *stream, const struct host_tensor *inputs,
                      bool widens_all, const struct plan **found)
{
    struct plan *plan = plan_create(plans);
    if (!plan)
        return host_out_of_memory();
    struct recorder recorder = {.model = &plans->model,
                                .alarms = &plan->alarms,
                                .widens_all = widens_all,
                                .device_stream = stream};
    write_key(&recorder, plans, inputs, plan);
    struct plan *known = recorder.failure ? NULL : take_known(plans, plan);
    if (!known)
        record(&recorder, plans, inputs, plan);
    OrtStatus *failure = recorder_finish(&recorder);
    if (known || failure) {
        drop_from(plans, &plan);
        plan = known;
    }
    if (plan) {
        plan->older = plans->newest;
        *found = plans->newest = plan;
    }
    return failure;
}
