/* Decides which values the CPU needs, and gives each constant its place. */
#include "engine.h"
#include "ops/operations.h"
#include "transfer.h"

static void mark_host_values(const struct model *model)
{
    for (size_t index = model->node_count; index-- > 0;) {
        const struct node *node = &model->nodes[index];
        const bool needs_all = runs_on_host(node) && !node->operation->reads_only_shape;
        for (int place = 0; place < node->inputs.count; place++)
            if (node->inputs.items[place] && (needs_all || reads_on_host(node->operation, place)))
                node->inputs.items[place]->is_needed_on_host = true;
    }
}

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
    clatch_status status = clatch_tensor_create(device, like->dtype, like->rank, shape, &stored);
    if (status != CLATCH_OK)
        return status;
    status = clatch_tensor_permute(stored, places, weights);
    clatch_tensor_release(stored);
    return status;
}

/* Single numbers stay with the CPU, since most become scalars of ops. */
static OrtStatus *place(const struct node *reader, int index, clatch_device *device)
{
    struct value *value = reader->inputs.items[index];
    struct host_tensor source;
    ORT_TRY(host_describe(value->initializer, &source));
    const bool stays =
        value->is_needed_on_host || source.bytes == clatch_dtype_block_bytes(source.dtype);
    clatch_tensor **tensor = stays ? &value->on_host : &value->on_device;
    clatch_stream *stream = engine_stream(stays ? engine_cpu() : device);
    const int summed = index == 1 && source.rank >= 2 && !integer_attribute(reader, "transB", 0)
                           ? reader->operation->summed_axis
                           : 0;
    const int innermost = summed > 0 ? summed : source.rank + (summed ? summed : -1);
    ORT_TRY(host_status(create_weights(clatch_stream_device(stream), &source, innermost, tensor)));
    return transfer(stream, *tensor, FROM_HOST, &source);
}

OrtStatus *place_constants(struct model *model, clatch_device *device)
{
    mark_host_values(model);
    for (size_t index = 0; index < model->node_count; index++) {
        const struct node *node = &model->nodes[index];
        for (int input = 0; input < node->inputs.count; input++) {
            const struct value *value = node->inputs.items[input];
            if (value && value->is_constant && !value->on_host && !value->on_device)
                ORT_TRY(place(node, input, device));
        }
    }
    ORT_TRY(host_status(clatch_stream_synchronize(engine_stream(device))));
    /* Weights that changed their layout passed through copies, which the pool would keep. */
    return host_status(clatch_device_trim(device));
}
