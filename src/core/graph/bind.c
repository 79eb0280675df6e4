/* Gives a graph's parameters their tensors. Fusion took each for memory of its own, which is
 * checked here. Kernel choice may rely on anything else, so the tasks are planned again. */
#include "backend/footprint.h"
#include "core/graph/graph.h"
#include "core/ops/checks.h"

static bool is_bound_to(const struct parameter *parameter, const clatch_tensor *tensor)
{
    return tensor ? parameter->bound == tensor->storage &&
                        layout_equal(&parameter->view, &tensor->view)
                  : !parameter->bound;
}

static bool overlaps(const clatch_tensor *tensor, const struct storage *storage,
                     struct footprint *other)
{
    struct footprint own;
    footprint_of_view(&tensor->view, &own);
    const int64_t shift = (int64_t)(storage->origin - tensor->storage->origin);
    other->start += shift;
    other->end += shift;
    return footprints_may_overlap(&own, other);
}

static clatch_status check_uses(const clatch_graph *graph, int index, const clatch_tensor *tensor)
{
    const struct parameter *parameter = &graph->parameters[index];
    for (const struct use *use = parameter->first_use; use; use = use->next) {
        clatch_operand view = use->task->operands[use->place];
        view.byte_offset += tensor->view.byte_offset - parameter->view.byte_offset;
        TRY(view_check(&view, tensor->storage->address, tensor->storage->bytes));
    }
    for (const struct use *use = graph->first_held_use; use; use = use->next) {
        if (!storages_may_meet(use->held, tensor->storage) ||
            !(parameter->is_written || operand_has(use->task, use->place, IS_WRITTEN)))
            continue;
        struct footprint other;
        footprint_of_operand(use->task, use->place, &other);
        if (overlaps(tensor, use->held, &other))
            return REFUSE("it overlaps a tensor of the recording, and one of them is written");
    }
    return CLATCH_OK;
}

static clatch_status check_binding(const clatch_graph *graph, clatch_tensor *const *tensors,
                                   int index)
{
    const struct parameter *parameter = &graph->parameters[index];
    const clatch_tensor *tensor = tensors[index];
    TRY(check_tensor(graph->stream, tensor, "it", ANY_TYPE));
    TRY(check_has_memory(tensor));
    if (parameter->is_written)
        TRY(check_writable(tensor, "it"));
    if (tensor->view.dtype != parameter->view.dtype ||
        !layout_same_shape(&tensor->view, &parameter->view))
        return REFUSE("it is %s%s, but the parameter is %s%s",
                      clatch_dtype_name(tensor->view.dtype), SHAPE_TEXT(&tensor->view),
                      clatch_dtype_name(parameter->view.dtype), SHAPE_TEXT(&parameter->view));
    if (!layout_is_empty(&tensor->view) && !layout_is_contiguous(&tensor->view))
        return REFUSE("it is not contiguous");
    for (int other = 0; other < graph->parameter_count; other++) {
        if (other == index || !tensors[other] ||
            !storages_may_meet(tensors[other]->storage, tensor->storage) ||
            !(parameter->is_written || graph->parameters[other].is_written))
            continue;
        struct footprint footprint;
        footprint_of_view(&tensors[other]->view, &footprint);
        if (overlaps(tensor, tensors[other]->storage, &footprint))
            return REFUSE("it overlaps tensors[%d], and one of them is written", other);
    }
    TRY(check_uses(graph, index, tensor));
    return stream_claim(graph->stream, tensor->storage);
}

static void move_parameter(clatch_graph *graph, struct parameter *parameter,
                           const clatch_tensor *tensor)
{
    graph_forget_parameter(graph, parameter);
    const int64_t offset = tensor ? tensor->view.byte_offset : 0;
    for (const struct use *use = parameter->first_use; use; use = use->next)
        use->task->operands[use->place].byte_offset += offset - parameter->view.byte_offset;
    parameter->view.byte_offset = offset;
    storage_release(parameter->bound);
    parameter->bound = tensor ? tensor->storage : NULL;
    if (tensor)
        refcount_take(&tensor->storage->references);
}

clatch_status clatch_graph_bind(clatch_graph *graph, size_t count, clatch_tensor *const *tensors)
{
    API_CALL;
    REQUIRE(graph);
    TRY(device_check(graph->stream->device));
    if (count != (size_t)graph->parameter_count)
        return REFUSE("count is %zu, but the graph has %d parameters", count,
                      graph->parameter_count);
    if (count)
        REQUIRE(tensors);
    LOCK_SCOPE(&graph->stream->arena.lock);
    for (int index = 0; index < graph->parameter_count; index++) {
        const clatch_status status =
            tensors[index] && !is_bound_to(&graph->parameters[index], tensors[index])
                ? check_binding(graph, tensors, index)
                : CLATCH_OK;
        if (status != CLATCH_OK)
            return FAIL(status, "tensors[%d]: %s", index, error_message());
    }
    for (int index = 0; index < graph->parameter_count; index++)
        if (!is_bound_to(&graph->parameters[index], tensors[index]))
            move_parameter(graph, &graph->parameters[index], tensors[index]);
    return CLATCH_OK;
}
