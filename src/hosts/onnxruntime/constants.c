/* Gives each constant its form and its place. */
#include "engine.h"
#include "ops/tensors.h"
#include "transfer.h"

/* A tensor whose elements are adjacent along `innermost`, and otherwise in row-major order. */
static clatch_status create_weights(clatch_device *device, const struct host_tensor *like,
                                    int innermost, clatch_tensor **weights)
{
    int64_t shape[CLATCH_MAX_RANK];
    int places[CLATCH_MAX_RANK];
    for (int axis = 0; axis < like->rank; axis++) {
        places[axis] = axis == innermost ? like->rank - 1 : axis - (axis > innermost);
        shape[places[axis]] = like->shape[axis];
    }
    clatch_tensor *stored = NULL;
    TRY(clatch_tensor_create(device, like->dtype, like->rank, shape, &stored));
    const clatch_status status = clatch_tensor_permute(stored, places, weights);
    clatch_tensor_release(stored);
    return status;
}

/* Single numbers stay with the CPU, since most become scalars of ops. */
static OrtStatus *place(struct value *value, int summed_axis, clatch_device *device)
{
    struct host_tensor source;
    ORT_TRY(host_describe(value->initializer, &source));
    const bool stays =
        value->is_needed_on_host || source.bytes == clatch_dtype_block_bytes(source.dtype);
    clatch_tensor **tensor = stays ? &value->on_host : &value->on_device;
    clatch_stream *stream = engine_stream(stays ? engine_cpu() : device);
    const int summed = source.rank >= 2 ? summed_axis : 0;
    const int innermost = summed > 0 ? summed : source.rank + (summed ? summed : -1);
    ORT_TRY(host_status(create_weights(clatch_stream_device(stream), &source, innermost, tensor)));
    return transfer(stream, *tensor, FROM_HOST, &source);
}

static bool is_placed(const struct value *value)
{
    return value->on_host || value->on_device;
}

static bool can_pack(const struct node *node)
{
    for (int index = 0; index < node->inputs.count; index++) {
        const struct value *value = node->inputs.items[index];
        if (value && has_input(node->operation->packed_inputs, index) &&
            !(value->is_constant && value->initializer))
            return false;
    }
    return node->operation->pack && (!node->operation->packs || node->operation->packs(node));
}

/* The node's inputs are on the device only while it is packed, so no two copies of all are. */
static OrtStatus *run_packing(struct model *model, const struct node *node, clatch_device *device,
                              clatch_tensor **packed)
{
    clatch_stream *stream = engine_stream(device);
    struct recorder recorder = {
        .model = model, .device_stream = stream, .stream = stream, .node = node};
    for (int index = 0; index < node->inputs.count && !recorder.failure; index++) {
        struct value *value = node->inputs.items[index];
        if (value && has_input(node->operation->packed_inputs, index) && !is_placed(value))
            recorder.failure = place(value, 0, device);
    }
    const clatch_tensor *result = recorder.failure ? NULL : node->operation->pack(&recorder);
    if (!recorder.failure)
        check(&recorder, clatch_tensor_broadcast(result, 0, NULL, packed));
    for (int index = 0; index < node->inputs.count; index++) {
        struct value *value = node->inputs.items[index];
        if (value && has_input(node->operation->packed_inputs, index)) {
            clatch_tensor_release(value->on_host);
            clatch_tensor_release(value->on_device);
            value->on_host = value->on_device = NULL;
        }
    }
    return recorder_finish(&recorder);
}

static OrtStatus *pack_inputs(struct model *model, struct node *node, clatch_device *device)
{
    const unsigned inputs = node->operation->packed_inputs;
    struct value *packed = model_add_value(model, node->inputs.items[__builtin_ctz(inputs)]);
    ORT_REQUIRE_MEMORY(packed);
    packed->has_nibbles = false;
    packed->is_constant = node->is_packed = true;
    ORT_TRY(run_packing(model, node, device, &packed->on_device));
    for (int index = 0; index < node->inputs.count; index++)
        if (has_input(inputs, index))
            node->inputs.items[index] = index == __builtin_ctz(inputs) ? packed : NULL;
    return NULL;
}

OrtStatus *pack_constants(struct model *model, clatch_device *device)
{
    size_t kept = 0;
    for (size_t index = 0; index < model->node_count; index++) {
        struct node *node = &model->nodes[index];
        struct value *output = value_at(&node->outputs, 0);
        if (can_pack(node) && node->operation->packed_inputs == ALL_INPUTS) {
            output->is_constant = true;
            output->producer = NULL;
            ORT_TRY(run_packing(model, node, device, &output->on_device));
            continue;
        }
        if (can_pack(node))
            ORT_TRY(pack_inputs(model, node, device));
        kept++;
    }
    struct node *nodes = model_allocate(model, kept, sizeof *nodes), *next = nodes;
    ORT_REQUIRE_MEMORY(nodes);
    for (const struct node *node = model->nodes; node < model->nodes + model->node_count; node++)
        if (!value_at(&node->outputs, 0) || !node->outputs.items[0]->is_constant)
            *next++ = *node;
    model_replace_nodes(model, nodes, kept);
    return NULL;
}

/* For a constant that packing has made on the device. */
static OrtStatus *download(struct value *value)
{
    const clatch_tensor *source = value->on_device;
    clatch_stream *cpu = engine_stream(engine_cpu());
    void *data;
    ORT_TRY(host_status(clatch_tensor_create(engine_cpu(), clatch_tensor_dtype(source),
                                             clatch_tensor_rank(source),
                                             clatch_tensor_shape(source), &value->on_host)));
    ORT_TRY(host_status(clatch_tensor_map(cpu, value->on_host, CLATCH_ACCESS_READ_WRITE, &data)));
    ORT_TRY(host_status(clatch_tensor_read(engine_stream(clatch_tensor_device(source)), source,
                                           data, clatch_tensor_byte_count(source))));
    return host_status(clatch_tensor_unmap(cpu, value->on_host));
}

static OrtStatus *place_input(const struct node *node, int index, clatch_device *device)
{
    struct value *value = node->inputs.items[index];
    if (!value || !value->is_constant)
        return NULL;
    if (is_placed(value))
        return value->is_needed_on_host && !value->on_host ? download(value) : NULL;
    const bool is_summed = index == 1 && !integer_attribute(node, "transB", 0);
    return place(value, is_summed ? node->operation->summed_axis : 0, device);
}

OrtStatus *place_constants(struct model *model, clatch_device *device)
{
    for (const struct node *node = model->nodes; node < model->nodes + model->node_count; node++)
        for (int index = 0; index < node->inputs.count; index++)
            ORT_TRY(place_input(node, index, device));
    return NULL;
}
