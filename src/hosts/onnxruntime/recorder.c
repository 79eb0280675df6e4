#include "recorder.h"

#include "engine.h"
#include "ops/operations.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CAUSE_BYTES = 1024
};

struct kept_tensor {
    clatch_tensor *tensor;
    struct kept_tensor *next;
};

void refuse(struct recorder *recorder, const char *format, ...)
{
    if (recorder->failure)
        return;
    char cause[CAUSE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const struct node *node = recorder->node;
    recorder->failure =
        node ? host_error(ORT_FAIL, "Clatch: the %s \"%s\": %s", node->type, node->name, cause)
             : host_error(ORT_FAIL, "Clatch: %s", cause);
}

bool check(struct recorder *recorder, clatch_status status)
{
    if (status != CLATCH_OK)
        refuse(recorder, "%s", clatch_last_error());
    return !recorder->failure;
}

clatch_tensor *keep(struct recorder *recorder, clatch_status status, clatch_tensor *const *made)
{
    struct kept_tensor *kept = check(recorder, status) ? malloc(sizeof *kept) : NULL;
    if (!kept) {
        if (status == CLATCH_OK)
            clatch_tensor_release(*made);
        refuse(recorder, "the host is out of memory");
        return NULL;
    }
    *kept = (struct kept_tensor){*made, recorder->kept};
    recorder->kept = kept;
    return *made;
}

/* The elements of a tensor of the CPU's, cast and packed. They last as long as the recorder. */
static const void *elements(struct recorder *recorder, const clatch_tensor *tensor,
                            clatch_dtype dtype)
{
    clatch_stream *stream = engine_stream(engine_cpu());
    clatch_tensor *packed = NULL;
    void *data = NULL;
    if (!keep(recorder,
              clatch_tensor_create(engine_cpu(), dtype, clatch_tensor_rank(tensor),
                                   clatch_tensor_shape(tensor), &packed),
              &packed) ||
        !check(recorder, clatch_copy(stream, packed, tensor)) ||
        !check(recorder, clatch_tensor_map(stream, packed, CLATCH_ACCESS_READ, &data)))
        return NULL;
    return data;
}

static clatch_tensor *device_constant(struct recorder *recorder, clatch_dtype dtype, int rank,
                                      const int64_t *shape, const void *data)
{
    clatch_tensor *tensor = NULL;
    return keep(recorder,
                clatch_graph_constant(recorder->device_stream, dtype, rank, shape, data, &tensor),
                &tensor);
}

static bool is_on_device(const struct recorder *recorder)
{
    return recorder->stream == recorder->device_stream;
}

clatch_tensor *literal(struct recorder *recorder, clatch_dtype dtype, int rank,
                       const int64_t *shape, const void *data)
{
    if (is_on_device(recorder))
        return device_constant(recorder, dtype, rank, shape, data);
    clatch_tensor *tensor = NULL;
    if (keep(recorder, clatch_tensor_create(engine_cpu(), dtype, rank, shape, &tensor), &tensor))
        check(recorder, clatch_tensor_write(recorder->stream, tensor, data,
                                            clatch_tensor_byte_count(tensor)));
    return recorder->failure ? NULL : tensor;
}

clatch_tensor *device_tensor(struct recorder *recorder, struct value *value)
{
    if (value->on_device || recorder->failure)
        return value->on_device;
    const clatch_tensor *source = value->on_host;
    const clatch_dtype dtype = clatch_tensor_dtype(source);
    clatch_tensor *tensor =
        device_constant(recorder, dtype, clatch_tensor_rank(source), clatch_tensor_shape(source),
                        elements(recorder, source, dtype));
    if (!value->is_constant)
        value->on_device = tensor;
    else if (!recorder->failure)
        check(recorder, clatch_tensor_reshape(tensor, clatch_tensor_rank(tensor),
                                              clatch_tensor_shape(tensor), &value->on_device));
    return tensor;
}

clatch_tensor *input(struct recorder *recorder, int index)
{
    struct value *value = value_at(&recorder->node->inputs, index);
    if (!value)
        return NULL;
    return is_on_device(recorder) ? device_tensor(recorder, value) : value->on_host;
}

const clatch_tensor *input_anywhere(const struct recorder *recorder, int index)
{
    const struct value *value = value_at(&recorder->node->inputs, index);
    if (!value)
        return NULL;
    return value->on_device ? value->on_device : value->on_host;
}

void set_output(struct recorder *recorder, int index, clatch_tensor *tensor)
{
    struct value *value = value_at(&recorder->node->outputs, index);
    if (value)
        *(is_on_device(recorder) ? &value->on_device : &value->on_host) = tensor;
}

clatch_dtype held_type(const struct recorder *recorder, clatch_dtype dtype)
{
    const struct value *result = value_at(&recorder->node->outputs, 0);
    const bool stays_half = result && result->stays_half && !recorder->widens_all;
    return dtype == CLATCH_F16 && !stays_half ? CLATCH_F32 : dtype;
}

clatch_dtype output_type(const struct recorder *recorder, int index)
{
    const struct value *value = value_at(&recorder->node->outputs, index);
    return value ? held_type(recorder, value->dtype) : (clatch_dtype)0;
}

struct integers host_integers(struct recorder *recorder, int index)
{
    const struct value *value = value_at(&recorder->node->inputs, index);
    const int64_t count = value ? clatch_tensor_element_count(value->on_host) : 0;
    if (count > INT_MAX)
        refuse(recorder, "input %d is too long", index);
    const int64_t *items = count ? elements(recorder, value->on_host, CLATCH_I64) : NULL;
    return (struct integers){items ? (int)count : 0, items};
}

struct integers listed_integers(struct recorder *recorder, const char *attribute, int index)
{
    return find_attribute(recorder->node, attribute) ? integers_attribute(recorder->node, attribute)
                                                     : host_integers(recorder, index);
}

clatch_input host_scalar(struct recorder *recorder, int index)
{
    const struct value *value = recorder->node->inputs.items[index];
    clatch_input scalar = {.type = has_type(value, REAL_TYPES)  ? CLATCH_F64
                                   : value->dtype == CLATCH_U64 ? CLATCH_U64
                                                                : CLATCH_I64};
    if (clatch_tensor_element_count(value->on_host) != 1)
        refuse(recorder, "input %d must have one element", index);
    const uint64_t *bits = elements(recorder, value->on_host, scalar.type);
    scalar.value.u64 = bits ? *bits : 0;
    if (value->dtype == CLATCH_BOOL)
        scalar.type = CLATCH_BOOL;
    return scalar;
}

void recorder_add_nodes(struct recorder *recorder)
{
    const struct model *model = recorder->model;
    for (size_t index = 0; index < model->node_count && !recorder->failure; index++) {
        recorder->node = &model->nodes[index];
        recorder->stream =
            runs_on_host(recorder->node) ? engine_stream(engine_cpu()) : recorder->device_stream;
        recorder->node->operation->record(recorder);
    }
    recorder->node = NULL;
}

OrtStatus *recorder_finish(struct recorder *recorder)
{
    for (struct value *value = recorder->model->values; value; value = value->next)
        if (!value->is_constant)
            value->on_host = value->on_device = NULL;
    while (recorder->kept) {
        struct kept_tensor *kept = recorder->kept;
        recorder->kept = kept->next;
        clatch_tensor_release(kept->tensor);
        free(kept);
    }
    return recorder->failure;
}
