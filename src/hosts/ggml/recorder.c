#include "recorder.h"

#include "buffer.h"

#include <stdlib.h>

bool recorder_fail(struct recorder *recorder, clatch_status status, const char *cause)
{
    if (recorder->status != CLATCH_OK)
        return false;
    recorder->status = status;
    if (recorder->node)
        host_log_failed_node(recorder->node, cause);
    else
        host_log(GGML_LOG_LEVEL_ERROR, "could not compute a graph: %s", cause);
    return false;
}

bool recorder_check(struct recorder *recorder, clatch_status status)
{
    if (status != CLATCH_OK)
        return recorder_fail(recorder, status, clatch_last_error());
    return recorder->status == CLATCH_OK;
}

/* Takes the tensor that a call has put in `made`. */
static clatch_tensor *keep(struct recorder *recorder, clatch_status status)
{
    recorder_check(recorder, status);
    if (status != CLATCH_OK)
        return NULL;
    if (recorder->node_tensor_count < RECORDER_MAX_NODE_TENSORS)
        return recorder->node_tensors[recorder->node_tensor_count++] = recorder->made;
    clatch_tensor_release(recorder->made);
    recorder_fail(recorder, CLATCH_ERROR_UNSUPPORTED, "it needs too many tensors");
    return NULL;
}

static const clatch_tensor *locate(struct recorder *recorder, const struct ggml_tensor *tensor,
                                   int64_t *byte_offset)
{
    clatch_tensor **temporary =
        recorder->liveness ? liveness_temporary(recorder->liveness, tensor) : NULL;
    if (!temporary) {
        const clatch_tensor *memory = buffer_locate(tensor, byte_offset);
        if (!memory)
            recorder_fail(recorder, CLATCH_ERROR_INVALID_ARGUMENT,
                          "an operand is not in a Clatch buffer");
        return memory;
    }
    if (!*temporary) {
        const struct layout root = layout_of(root_of(tensor));
        recorder_check(recorder, clatch_graph_temporary(recorder->stream, root.dtype, root.rank,
                                                        root.shape, temporary));
    }
    *byte_offset = (int64_t)tensor->view_offs;
    return *temporary;
}

clatch_tensor *recorder_view(struct recorder *recorder, struct layout layout)
{
    int64_t start = 0;
    const clatch_tensor *memory = locate(recorder, layout.tensor, &start);
    layout.byte_offset += start;
    return recorder_view_of(recorder, memory, layout);
}

clatch_tensor *recorder_view_of(struct recorder *recorder, const clatch_tensor *base,
                                struct layout layout)
{
    return keep(recorder, clatch_tensor_view(base, layout.dtype, layout.rank, layout.shape,
                                             layout.strides, layout.byte_offset, &recorder->made));
}

clatch_tensor *recorder_whole(struct recorder *recorder, const struct ggml_tensor *tensor)
{
    return recorder_inner(recorder, tensor, GGML_MAX_DIMS);
}

clatch_tensor *recorder_inner(struct recorder *recorder, const struct ggml_tensor *tensor, int rank)
{
    if (!tensor)
        return NULL;
    struct layout layout = layout_of(tensor);
    while (layout.rank > rank)
        layout_drop_outer(&layout);
    return recorder_view(recorder, layout);
}

clatch_tensor *recorder_scratch(struct recorder *recorder, clatch_dtype dtype,
                                const struct layout *model)
{
    clatch_stream *stream = recorder->stream;
    return keep(recorder, recorder->liveness
                              ? clatch_graph_temporary(stream, dtype, model->rank, model->shape,
                                                       &recorder->made)
                              : clatch_tensor_create(clatch_stream_device(stream), dtype,
                                                     model->rank, model->shape, &recorder->made));
}

clatch_tensor *recorder_result(struct recorder *recorder, clatch_dtype dtype)
{
    return keep(recorder, clatch_tensor_create_result(clatch_stream_device(recorder->stream), dtype,
                                                      CLATCH_ORDER_ROW_MAJOR, &recorder->made));
}

clatch_tensor *recorder_reshape(struct recorder *recorder, const clatch_tensor *tensor,
                                const struct layout *model)
{
    return keep(recorder,
                clatch_tensor_reshape(tensor, model->rank, model->shape, &recorder->made));
}

const clatch_tensor *recorder_constant(struct recorder *recorder, const float *values,
                                       int64_t count)
{
    return keep(recorder, clatch_graph_constant(recorder->stream, CLATCH_F32, 1, &count, values,
                                                &recorder->made));
}

const clatch_tensor *recorder_table(struct recorder *recorder, clatch_dtype dtype, int64_t count,
                                    table_entry_fn *entry)
{
    union {
        float f32;
        int32_t i32;
    } *entries = malloc((size_t)count * sizeof *entries);
    if (!entries) {
        recorder_fail(recorder, CLATCH_ERROR_OUT_OF_MEMORY, "out of host memory");
        return NULL;
    }
    for (int64_t place = 0; place < count; place++)
        if (dtype == CLATCH_F32)
            entries[place].f32 = (float)entry(recorder->node, place);
        else
            entries[place].i32 = (int32_t)entry(recorder->node, place);
    const clatch_status status =
        clatch_graph_constant(recorder->stream, dtype, 1, &count, entries, &recorder->made);
    free(entries);
    return keep(recorder, status);
}

void recorder_release_from(struct recorder *recorder, int kept)
{
    while (recorder->node_tensor_count > kept)
        clatch_tensor_release(recorder->node_tensors[--recorder->node_tensor_count]);
}

void recorder_end_node(struct recorder *recorder)
{
    recorder_release_from(recorder, 0);
    recorder->node = NULL;
}
