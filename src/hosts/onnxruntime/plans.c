#include "plans.h"

#include "base/byte_buffer.h"
#include "engine.h"
#include "halves.h"
#include "ops/tensors.h"
#include "transfer.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_PLANS = 32,
    VARIES = -1,
};

/* All that a graph depends on: what a recording fixes, and then the lengths that vary. */
struct key {
    char *bytes;
    size_t size, length_count;
};

static void release_plan(void *held)
{
    struct plan *plan = held;
    clatch_graph_release(plan->graph);
    if (plan->origin && --plan->origin->holders == 0) {
        clatch_tensor_release(plan->origin->alarms.readings);
        free(plan->origin->alarms.items);
        free(plan->origin);
    }
    free(plan);
}

OrtStatus *plans_load(struct plans *plans, const OrtGraph *graph, const OrtNode *fused_node,
                      clatch_device *device)
{
    ORT_TRY(model_load(&plans->model, graph));
    ORT_TRY(model_load_ends(&plans->model, fused_node, &plans->inputs, &plans->outputs));
    plans->seen = model_allocate(&plans->model, (size_t)plans->inputs.count, sizeof *plans->seen);
    ORT_REQUIRE_MEMORY(plans->seen);
    ORT_TRY(place_constants(&plans->model, device));
    choose_halves(&plans->model);
    return host_status(clatch_graph_cache_create(MOST_PLANS, release_plan, &plans->cache));
}

void plans_free(struct plans *plans)
{
    clatch_graph_cache_release(plans->cache);
    model_free(&plans->model);
}

/* Lengths of 0 and 1 have recordings of their own. */
static bool varies(const struct plans *plans, const struct host_tensor *inputs, int index, int axis)
{
    return plans->seen[index].shape[axis] == VARIES && inputs[index].shape[axis] > 1 &&
           is_read_by_graph(plans->inputs.items[index]);
}

/* Gives the input a tensor of the CPU's. */
static void write_elements(struct recorder *recorder, struct byte_buffer *key, struct value *value,
                           const struct host_tensor *input)
{
    clatch_stream *stream = engine_stream(engine_cpu());
    clatch_tensor *tensor = value->on_host =
        new_on_host(recorder, input->dtype, input->rank, input->shape);
    void *data;
    if (recorder->failure || !input->bytes ||
        (recorder->failure = transfer(stream, tensor, FROM_HOST, input)) ||
        !check(recorder, clatch_tensor_map(stream, tensor, CLATCH_ACCESS_READ, &data)))
        return;
    bytes_add(key, data, input->bytes);
    check(recorder, clatch_tensor_unmap(stream, tensor));
}

static void write_fixed_part(struct recorder *recorder, struct byte_buffer *key,
                             struct plans *plans, const struct host_tensor *inputs, int index)
{
    struct host_tensor *seen = &plans->seen[index], input = inputs[index];
    if (seen->rank != input.rank)
        *seen = input;
    for (int axis = 0; axis < input.rank; axis++) {
        if (seen->shape[axis] != input.shape[axis])
            seen->shape[axis] = VARIES;
        if (varies(plans, inputs, index, axis))
            input.shape[axis] = VARIES;
    }
    bytes_add_one(key, input.rank);
    bytes_add(key, input.shape, (size_t)input.rank * sizeof *input.shape);
    struct value *value = plans->inputs.items[index];
    if (value->is_needed_on_host && !value->is_constant)
        write_elements(recorder, key, value, &input);
}

static void write_key(struct recorder *recorder, struct plans *plans,
                      const struct host_tensor *inputs, struct key *key)
{
    struct byte_buffer written = {0};
    bytes_add_one(&written, recorder->widens_all);
    for (int index = 0; index < plans->inputs.count; index++)
        write_fixed_part(recorder, &written, plans, inputs, index);
    /* This aligns the lengths. */
    bytes_add(&written, &(int64_t){0}, sizeof(int64_t) - written.size % sizeof(int64_t));
    const size_t fixed_size = written.size;
    for (int index = 0; index < plans->inputs.count; index++)
        for (int axis = 0; axis < inputs[index].rank; axis++)
            if (varies(plans, inputs, index, axis))
                bytes_add(&written, &inputs[index].shape[axis], sizeof(int64_t));
    *key = (struct key){allocated(recorder, bytes_finish(&written)), written.size,
                        (written.size - fixed_size) / sizeof(int64_t)};
}

static void add_input(struct recorder *recorder, const struct plans *plans,
                      const struct host_tensor *inputs, int index)
{
    struct shape shape =
        shape_from(recorder, (struct integers){inputs[index].rank, inputs[index].shape});
    for (int axis = 0; axis < shape.rank; axis++)
        if (varies(plans, inputs, index, axis))
            check(recorder,
                  clatch_graph_length(recorder->stream, shape.lengths[axis], &shape.lengths[axis]));
    clatch_tensor *tensor = new_like(recorder, inputs[index].dtype, shape, NULL);
    check(recorder, clatch_graph_parameter(recorder->stream, tensor));
    if (is_read_by_graph(plans->inputs.items[index]))
        plans->inputs.items[index]->on_device = tensor;
}

/* The op that gives an output writes the host's tensor itself, if it has that type and layout. */
static void add_output(struct recorder *recorder, struct value *value, struct host_tensor *output)
{
    const clatch_tensor *result = device_tensor(recorder, value);
    *output = (struct host_tensor){.dtype = value->dtype, .rank = clatch_tensor_rank(result)};
    clatch_tensor_lengths(result, output->shape);
    if (clatch_tensor_dtype(result) == value->dtype &&
        clatch_graph_parameter(recorder->stream, result) == CLATCH_OK)
        return;
    clatch_tensor *packed = new_result(recorder, value->dtype, CLATCH_ORDER_ROW_MAJOR);
    if (check(recorder, clatch_copy(recorder->stream, packed, result)))
        check(recorder, clatch_graph_parameter(recorder->stream, packed));
}

static void record(struct recorder *recorder, const struct plans *plans,
                   const struct host_tensor *inputs, struct plan *plan)
{
    plan->origin =
        allocated(recorder, calloc(1, sizeof *plan->origin + (size_t)plans->outputs.count *
                                                                 sizeof(struct host_tensor)));
    if (!plan->origin)
        return;
    plan->origin->holders = 1;
    recorder->alarms = &plan->origin->alarms;
    if (!check(recorder, clatch_graph_begin(recorder->stream)))
        return;
    for (int index = 0; index < plans->inputs.count; index++)
        add_input(recorder, plans, inputs, index);
    recorder_add_nodes(recorder);
    for (int index = 0; index < plans->outputs.count && !recorder->failure; index++)
        add_output(recorder, plans->outputs.items[index], &plan->origin->outputs[index]);
    check(recorder, clatch_graph_end(recorder->stream, recorder->failure ? NULL : &plan->graph));
}

struct resizing {
    const struct key *key;
    struct plan *plan;
    const struct origin *last_tried;
};

static clatch_cache_verdict try_to_resize(void *user_data, const void *key, size_t size,
                                          void *value)
{
    struct resizing *resizing = user_data;
    const struct plan *known = value;
    const struct key *wanted = resizing->key;
    const size_t fixed = wanted->size - wanted->length_count * sizeof(int64_t);
    if (known->origin == resizing->last_tried || size != wanted->size ||
        memcmp(key, wanted->bytes, fixed) != 0)
        return CLATCH_CACHE_KEEP;
    resizing->last_tried = known->origin;
    if (clatch_graph_resize(known->graph, wanted->length_count, (void *)(wanted->bytes + fixed),
                            &resizing->plan->graph) != CLATCH_OK)
        return CLATCH_CACHE_KEEP;
    resizing->plan->origin = known->origin;
    known->origin->holders++;
    return CLATCH_CACHE_CHOOSE;
}

static const struct plan *add_plan(struct recorder *recorder, const struct plans *plans,
                                   const struct host_tensor *inputs, const struct key *key)
{
    struct plan *plan = allocated(recorder, calloc(1, sizeof *plan));
    if (!plan)
        return NULL;
    if (!clatch_graph_cache_visit(plans->cache, try_to_resize, &(struct resizing){key, plan, NULL}))
        record(recorder, plans, inputs, plan);
    if (!recorder->failure &&
        check(recorder, clatch_graph_cache_add(plans->cache, key->bytes, key->size, plan)))
        return plan;
    release_plan(plan);
    return NULL;
}

OrtStatus *plans_find(struct plans *plans, clatch_stream *stream, const struct host_tensor *inputs,
                      bool widens_all, const struct plan **found)
{
    struct recorder recorder = {.model = &plans->model,
                                .widens_all = widens_all,
                                .device_stream = stream,
                                .stream = stream};
    struct key key = {0};
    write_key(&recorder, plans, inputs, &key);
    if (!recorder.failure && !(*found = clatch_graph_cache_find(plans->cache, key.bytes, key.size)))
        *found = add_plan(&recorder, plans, inputs, &key);
    free(key.bytes);
    return recorder_finish(&recorder);
}
