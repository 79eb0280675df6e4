#include "ends.h"

#include "memory.h"
#include "transfer.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_STAGING_BYTES = 256
};

static bool is_the_hosts(const struct end *end)
{
    return end->kind == GROUP_INPUT || end->kind == GROUP_OUTPUT;
}

static bool is_on_device(const struct run *run, const struct end *end)
{
    return end->tensor.bytes &&
           memory_device(end->tensor.data) == clatch_stream_device(run->stream);
}

OrtStatus *ends_begin(const struct run *run)
{
    FOR_EACH (end, run->route->ends) {
        const OrtValue *value;
        if (end->kind != GROUP_INPUT)
            continue;
        ORT_TRY(ort->KernelContext_GetInput(run->call, (size_t)end->place, &value));
        ORT_TRY(host_describe(value, &end->tensor));
    }
    return NULL;
}

OrtStatus *end_fetch(const struct run *run, struct end *end)
{
    if (end->elements)
        return NULL;
    end->elements = malloc(end->tensor.bytes + 1);
    ORT_REQUIRE_MEMORY(end->elements);
    return end->kind == GROUP_INPUT
               ? transfer_to_cpu(end->elements, &end->tensor)
               : host_status(
                     clatch_tensor_read(run->stream, end->view, end->elements, end->tensor.bytes));
}

/* Staging memory at least doubles, so that growing shapes seldom allocate. */
static clatch_status stage(clatch_device *device, struct end *end)
{
    const struct host_tensor *like = &end->tensor;
    const int64_t room = clatch_tensor_element_count(end->staging);
    if (!room || (int64_t)like->bytes > room) {
        const int64_t limit = (int64_t)clatch_device_get_info(device)->max_allocation_bytes;
        int64_t bytes = room ? 2 * room : LEAST_STAGING_BYTES;
        if (bytes < (int64_t)like->bytes || bytes > limit)
            bytes = (int64_t)like->bytes;
        clatch_tensor_release(end->staging);
        end->staging = NULL;
        TRY(clatch_tensor_create(device, CLATCH_U8, 1, &bytes, &end->staging));
    }
    return clatch_tensor_view(end->staging, like->dtype, like->rank, like->shape, NULL, 0,
                              &end->view);
}

/* The host may give an output the memory of an input that a later op still reads. */
static bool overlaps_another(const struct run *run, const struct end *end)
{
    const uintptr_t start = (uintptr_t)end->tensor.data;
    FOR_EACH (other, run->route->ends) {
        const uintptr_t other_start = (uintptr_t)other->tensor.data;
        if (other != end && start < other_start + other->tensor.bytes &&
            other_start < start + end->tensor.bytes)
            return true;
    }
    return false;
}

static OrtStatus *give_view(const struct run *run, struct end *end)
{
    if (end->view)
        return NULL;
    end->is_staged = !is_the_hosts(end) || !is_on_device(run, end) ||
                     (end->kind == GROUP_OUTPUT && overlaps_another(run, end));
    if (!end->is_staged)
        return memory_view(&end->tensor, &end->view);
    ORT_TRY(host_status(stage(clatch_stream_device(run->stream), end)));
    return end->kind == GROUP_INPUT ? transfer(run->stream, end->view, FROM_HOST, &end->tensor)
                                    : NULL;
}

static void clear(struct end *end)
{
    clatch_tensor_release(end->view);
    free(end->elements);
    end->view = NULL;
    end->elements = NULL;
    end->tensor = (struct host_tensor){0};
    end->is_staged = false;
}

OrtStatus *host_output(const struct run *run, int place, int rank, const int64_t *shape,
                       struct host_tensor *tensor)
{
    OrtValue *value;
    ORT_TRY(ort->KernelContext_GetOutput(run->call, (size_t)place, shape, (size_t)rank, &value));
    return host_describe(value, tensor);
}

static OrtStatus *evaluate(const clatch_graph *graph, const struct planned_output *output,
                           struct end *end)
{
    const size_t bytes = end->tensor.bytes;
    end->elements = malloc(bytes + 1);
    ORT_REQUIRE_MEMORY(end->elements);
    int64_t *items = memcpy(end->elements, output->tensor.data, bytes);
    for (size_t at = 0; output->has_symbols && at < bytes / sizeof *items; at++)
        items[at] = clatch_graph_length_value(graph, items[at]);
    return NULL;
}

static OrtStatus *describe_output(const struct run *run, const struct port *port,
                                  const clatch_graph *graph, const struct planned_output *output)
{
    struct end *end = port->end;
    struct host_tensor *tensor = &end->tensor;
    clear(end);
    *tensor = (struct host_tensor){output->tensor.dtype, output->tensor.rank,
                                   .bytes = clatch_dtype_block_bytes(output->tensor.dtype)};
    for (int axis = 0; axis < tensor->rank; axis++) {
        tensor->shape[axis] = clatch_graph_length_value(graph, output->tensor.shape[axis]);
        tensor->bytes *= (size_t)tensor->shape[axis];
    }
    if (end->kind == KNOWN)
        return evaluate(graph, output, end);
    if (end->kind != GROUP_OUTPUT)
        return NULL;
    return port->value->has_nibbles
               ? host_output(run, end->place, port->value->rank, port->value->shape, tensor)
               : host_output(run, end->place, tensor->rank, tensor->shape, tensor);
}

OrtStatus *ends_describe_outputs(const struct run *run, const struct leg *leg)
{
    const struct planned_output *output = leg->plan->origin->outputs;
    FOR_EACH (port, leg->outputs)
        ORT_TRY(describe_output(run, port, leg->plan->graph, output++));
    return NULL;
}

/* The host's memory is freed when the host says so, not when a plan leaves the cache. */
static OrtStatus *bind(const struct run *run, const struct leg *leg, bool with_the_hosts)
{
    clatch_tensor **bound = leg->bound;
    for (int side = 0; side < 2; side++)
        FOR_EACH (port, side ? leg->outputs : leg->inputs) {
            struct end *end = port->end;
            const bool is_used =
                side ? end->kind != KNOWN && end->kind != MEASURED : is_read_by_graph(port->value);
            if (is_used)
                ORT_TRY(give_view(run, end));
            const bool stays = with_the_hosts || end->is_staged || !is_the_hosts(end);
            *bound++ = is_used && stays ? end->view : NULL;
        }
    return host_status(clatch_graph_bind(leg->plan->graph, (size_t)leg->port_count, leg->bound));
}

OrtStatus *ends_launch(const struct run *run, const struct leg *leg)
{
    ORT_TRY(bind(run, leg, true));
    OrtStatus *status = host_status(clatch_graph_launch(leg->plan->graph));
    ort->ReleaseStatus(bind(run, leg, false));
    return status;
}

OrtStatus *ends_deliver(const struct run *run, bool *has_enqueued)
{
    FOR_EACH (end, run->route->ends)
        if (end->kind == GROUP_OUTPUT && end->is_staged) {
            ORT_TRY(transfer(run->stream, end->view, TO_HOST, &end->tensor));
            *has_enqueued |= is_on_device(run, end);
        }
    return NULL;
}

void ends_finish(const struct run *run)
{
    FOR_EACH (end, run->route->ends)
        clear(end);
}
