#include "recorder.h"

#include "engine.h"
#include "ops/tensors.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct kept_tensor {
    clatch_tensor *tensor;
    struct kept_tensor *next;
};

struct answer {
    struct question question;
    clatch_tensor *tensor;
    struct answer *next;
};

void *refuse_for(struct recorder *recorder, const char *cause)
{
    const struct node *node = recorder->node;
    if (!recorder->failure)
        recorder->failure =
            node ? host_error(ORT_FAIL, "Clatch: the %s \"%s\": %s", node->type, node->name, cause)
                 : host_error(ORT_FAIL, "Clatch: %s", cause);
    return NULL;
}

void *allocated(struct recorder *recorder, void *memory)
{
    return memory ? memory : refuse_for(recorder, "the host is out of memory");
}

bool check(struct recorder *recorder, clatch_status status)
{
    if (status != CLATCH_OK)
        refuse_for(recorder, clatch_last_error());
    return !recorder->failure;
}

clatch_tensor *keep(struct recorder *recorder, clatch_status status)
{
    struct kept_tensor *kept =
        check(recorder, status) ? allocated(recorder, malloc(sizeof *kept)) : NULL;
    if (!kept) {
        if (status == CLATCH_OK)
            clatch_tensor_release(recorder->made);
        return NULL;
    }
    *kept = (struct kept_tensor){recorder->made, recorder->kept};
    recorder->kept = kept;
    return kept->tensor;
}

clatch_tensor *new_on_host(struct recorder *recorder, clatch_dtype dtype, int rank,
                           const int64_t *shape)
{
    return keep(recorder, clatch_tensor_create(engine_cpu(), dtype, rank, shape, &recorder->made));
}

void *host_elements(struct recorder *recorder, const clatch_tensor *tensor, clatch_dtype dtype)
{
    clatch_stream *stream = engine_stream(engine_cpu());
    clatch_tensor *packed =
        new_on_host(recorder, dtype, clatch_tensor_rank(tensor), clatch_tensor_shape(tensor));
    void *data = NULL;
    if (check(recorder, clatch_copy(stream, packed, tensor)))
        check(recorder, clatch_tensor_map(stream, packed, CLATCH_ACCESS_READ_WRITE, &data));
    return data;
}

static bool is_on_device(const struct recorder *recorder)
{
    return recorder->stream == recorder->device_stream;
}

clatch_tensor *literal(struct recorder *recorder, clatch_dtype dtype, int rank,
                       const int64_t *shape, const void *data)
{
    if (is_on_device(recorder) && recorder->alarms)
        return keep(recorder, clatch_graph_constant(recorder->stream, dtype, rank, shape, data,
                                                    &recorder->made));
    clatch_tensor *tensor =
        keep(recorder, clatch_tensor_create(clatch_stream_device(recorder->stream), dtype, rank,
                                            shape, &recorder->made));
    return result(
        recorder,
        clatch_tensor_write(recorder->stream, tensor, data, clatch_tensor_byte_count(tensor)),
        tensor);
}

clatch_tensor **remembered(struct recorder *recorder, struct question question)
{
    for (struct answer *answer = recorder->answers; answer; answer = answer->next)
        if (memcmp(&answer->question, &question, sizeof question) == 0)
            return &answer->tensor;
    struct answer *answer = allocated(recorder, malloc(sizeof *answer));
    if (!answer)
        return NULL;
    *answer = (struct answer){question, .next = recorder->answers};
    recorder->answers = answer;
    return &answer->tensor;
}

clatch_tensor *lasting(struct recorder *recorder, clatch_dtype dtype, int64_t count,
                       const void *data)
{
    clatch_tensor **kept = &recorder->node->outputs.items[0]->lasting;
    if (*kept)
        return *kept;
    clatch_device *device = clatch_stream_device(recorder->device_stream);
    clatch_stream *stream = engine_stream(device);
    clatch_tensor *tensor =
        keep(recorder, clatch_tensor_create(device, dtype, 1, &count, &recorder->made));
    if (check(recorder,
              clatch_tensor_write(stream, tensor, data, clatch_tensor_byte_count(tensor))) &&
        check(recorder, clatch_stream_synchronize(stream)))
        check(recorder, clatch_tensor_reshape(tensor, 1, &count, kept));
    return *kept;
}

/* Each graph writes the values that it has for them. */
static clatch_tensor *lengths_on_device(struct recorder *recorder, const clatch_tensor *source)
{
    const int64_t count = clatch_tensor_element_count(source),
                  *lengths = host_elements(recorder, source, CLATCH_I64);
    clatch_tensor *row = new_like(recorder, CLATCH_I64, (struct shape){1, {count}}, NULL);
    for (int64_t at = 0; at < count && !recorder->failure; at++)
        check(recorder,
              clatch_length_fill(recorder->stream, slice(recorder, row, 0, at, 1, 1), lengths[at]));
    return reshape(recorder, row, shape_of(source));
}

clatch_tensor *device_tensor(struct recorder *recorder, struct value *value)
{
    if (value->on_device || recorder->failure)
        return value->on_device;
    const clatch_tensor *source = value->on_host;
    if (value->has_symbols)
        return value->on_device = lengths_on_device(recorder, source);
    const clatch_dtype dtype = clatch_tensor_dtype(source);
    clatch_tensor *tensor =
        literal(recorder, dtype, clatch_tensor_rank(source), clatch_tensor_shape(source),
                host_elements(recorder, source, dtype));
    if (!value->is_constant)
        value->on_device = tensor;
    else if (!recorder->failure)
        check(recorder, clatch_tensor_reshape(tensor, clatch_tensor_rank(tensor),
                                              clatch_tensor_shape(tensor), &value->on_device));
    return tensor;
}

static bool moves_symbols(const struct node *node, int index)
{
    return has_input(node->operation->moved_inputs, index) && node->inputs.items[index] &&
           node->inputs.items[index]->has_symbols &&
           has_type(node->outputs.items[0], 1 << CLATCH_I64);
}

clatch_tensor *input(struct recorder *recorder, int index)
{
    struct value *value = value_at(&recorder->node->inputs, index);
    if (!value)
        return NULL;
    if (is_on_device(recorder))
        return device_tensor(recorder, value);
    if (!value->has_symbols || moves_symbols(recorder->node, index))
        return value->on_host;
    const struct shape shape = shape_of(value->on_host);
    return literal(recorder, CLATCH_I64, shape.rank, shape.lengths,
                   host_integers(recorder, index).items);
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
    const struct node *node = recorder->node;
    struct value *value = value_at(&node->outputs, index);
    if (!value)
        return;
    *(is_on_device(recorder) ? &value->on_device : &value->on_host) = tensor;
    bool may_have_symbols = node->operation->reads_only_shape;
    for (int source = 0; source < node->inputs.count; source++)
        may_have_symbols |= node->inputs.items[source] && node->inputs.items[source]->has_symbols;
    if (is_on_device(recorder) || !may_have_symbols || value->dtype != CLATCH_I64)
        return;
    const int64_t *items = host_elements(recorder, tensor, CLATCH_I64);
    for (int64_t at = 0; items && at < clatch_tensor_element_count(tensor); at++)
        value->has_symbols |= clatch_length_is_symbol(items[at]);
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

static struct integers read_integers(struct recorder *recorder, int index, bool fixes)
{
    const struct value *value = value_at(&recorder->node->inputs, index);
    const int64_t count = value ? clatch_tensor_element_count(value->on_host) : 0;
    if (count > INT_MAX)
        refuse(recorder, "input %d is too long", index);
    int64_t *items = count ? host_elements(recorder, value->on_host, CLATCH_I64) : NULL;
    for (int at = 0; items && fixes && value->has_symbols && at < count; at++)
        items[at] = clatch_length_fix(items[at]);
    return (struct integers){items ? (int)count : 0, items};
}

struct integers host_integers(struct recorder *recorder, int index)
{
    return read_integers(recorder, index, true);
}

struct integers host_lengths(struct recorder *recorder, int index)
{
    return read_integers(recorder, index, !is_on_device(recorder));
}

struct integers listed_integers(struct recorder *recorder, const char *attribute, int index)
{
    return find_attribute(recorder->node, attribute) ? integers_attribute(recorder->node, attribute)
                                                     : host_integers(recorder, index);
}

clatch_input host_length(struct recorder *recorder, int index)
{
    const struct value *value = recorder->node->inputs.items[index];
    clatch_input scalar = {.type = has_type(value, REAL_TYPES)  ? CLATCH_F64
                                   : value->dtype == CLATCH_U64 ? CLATCH_U64
                                                                : CLATCH_I64};
    if (clatch_tensor_element_count(value->on_host) != 1)
        refuse(recorder, "input %d must have one element", index);
    const uint64_t *bits = host_elements(recorder, value->on_host, scalar.type);
    scalar.value.u64 = bits ? *bits : 0;
    if (value->dtype == CLATCH_BOOL)
        scalar.type = CLATCH_BOOL;
    if (value->has_symbols && !is_on_device(recorder))
        scalar.value.i64 = clatch_length_fix(scalar.value.i64);
    return scalar;
}

clatch_input host_scalar(struct recorder *recorder, int index)
{
    const clatch_input scalar = host_length(recorder, index);
    return recorder->node->inputs.items[index]->has_symbols
               ? INTEGER(clatch_length_fix(scalar.value.i64))
               : scalar;
}

/* Each symbol costs the device a launch, so the CPU picks those that are wanted from a shape. */
static bool picks_lengths(const struct node *node)
{
    bool picks = strcmp(node->type, "Gather") == 0 || strcmp(node->type, "Slice") == 0;
    for (int index = 0; picks && index < node->inputs.count; index++)
        picks = !node->inputs.items[index] || node->inputs.items[index]->on_host;
    return picks && moves_symbols(node, 0);
}

/* Arithmetic on shapes that nothing reads could only fix lengths. */
static bool is_idle(const struct node *node)
{
    const struct value *output = value_at(&node->outputs, 0);
    return node->runs_on_host && node->outputs.count == 1 && !output->reader_count &&
           !output->is_measured;
}

void recorder_add_nodes(struct recorder *recorder, const struct node *nodes, size_t count)
{
    for (size_t index = 0; index < count && !recorder->failure; index++) {
        if (is_idle(&nodes[index]))
            continue;
        recorder->node = &nodes[index];
        recorder->stream = recorder->node->runs_on_host || picks_lengths(recorder->node)
                               ? engine_stream(engine_cpu())
                               : recorder->device_stream;
        set_output(recorder, 0, recorder->node->operation->record(recorder));
    }
    recorder->node = NULL;
    recorder->stream = recorder->device_stream;
}

OrtStatus *recorder_finish(struct recorder *recorder)
{
    for (struct value *value = recorder->model->values; recorder->alarms && value;
         value = value->next)
        if (!value->is_constant) {
            value->on_host = value->on_device = NULL;
            value->has_symbols = false;
        }
    while (recorder->kept) {
        struct kept_tensor *kept = recorder->kept;
        recorder->kept = kept->next;
        clatch_tensor_release(kept->tensor);
        free(kept);
    }
    while (recorder->answers) {
        struct answer *answer = recorder->answers;
        recorder->answers = answer->next;
        free(answer);
    }
    return recorder->failure;
}
