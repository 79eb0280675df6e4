#include "plans.h"

#include "base/byte_buffer.h"
#include "engine.h"
#include "ops/tensors.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_PLANS = 32,
    VARIES = -1,
};

/* No tensor is that long, and larger numbers could be taken for symbols. */
#define LONGEST_LENGTH ((int64_t)1 << 48)

/* All that a graph depends on: what a recording fixes, and then the lengths that vary. */
struct key {
    char *bytes;
    size_t size, length_count;
};

static void release_plan(void *held)
{
    struct plan *plan = held;
    struct origin *origin = plan->origin;
    clatch_graph_release(plan->graph);
    if (origin && --origin->holders == 0) {
        for (int index = 0; index < origin->output_count; index++)
            free((void *)origin->outputs[index].tensor.data);
        clatch_tensor_release(origin->alarms.readings);
        free(origin->alarms.items);
        free(origin);
    }
    free(plan);
}

OrtStatus *plans_open(struct leg *leg)
{
    leg->bound = model_allocate(leg->model, (size_t)leg->port_count, sizeof(clatch_tensor *));
    ORT_REQUIRE_MEMORY(leg->bound);
    return host_status(clatch_graph_cache_create(MOST_PLANS, release_plan, &leg->plans));
}

static struct integers shape_at(const struct port *port)
{
    return (struct integers){port->end->tensor.rank, port->end->tensor.shape};
}

/* The input's elements, if the CPU needs them and they could be a shape. */
static struct integers lengths_in(const struct port *port)
{
    const struct host_tensor *tensor = &port->end->tensor;
    const size_t count = tensor->bytes / sizeof(int64_t);
    if (!port->value->is_needed_on_host || tensor->dtype != CLATCH_I64 || count > CLATCH_MAX_RANK)
        return (struct integers){0};
    const int64_t *items = port->end->elements;
    for (size_t at = 0; at < count; at++)
        if (items[at] > LONGEST_LENGTH && items[at] != INT64_MAX)
            return (struct integers){0};
    return (struct integers){(int)count, items};
}

/* Lengths of 0 and 1 have recordings of their own. */
static bool varies(const struct integer_list *seen, struct integers now, int at)
{
    return seen->items[at] == VARIES && now.items[at] > 1 && now.items[at] <= LONGEST_LENGTH;
}

static void write_list(struct byte_buffer *fixed, struct byte_buffer *varying,
                       struct integer_list *seen, struct integers now)
{
    const bool is_first = seen->count != now.count;
    seen->count = now.count;
    bytes_add_one(fixed, now.count);
    for (int at = 0; at < now.count; at++) {
        seen->items[at] = is_first || seen->items[at] == now.items[at] ? now.items[at] : VARIES;
        bytes_add_one(fixed, varies(seen, now, at));
        bytes_add(varies(seen, now, at) ? varying : fixed, &now.items[at], sizeof(int64_t));
    }
}

static void write_input(struct byte_buffer *fixed, struct byte_buffer *varying, struct port *port)
{
    const struct host_tensor *tensor = &port->end->tensor;
    /* Elements are recorded at one shape. */
    if (port->value->is_needed_on_host)
        port->seen_shape.count = VARIES;
    bytes_add_one(fixed, tensor->dtype);
    write_list(fixed, varying, &port->seen_shape, shape_at(port));
    const struct integers lengths = lengths_in(port);
    if (lengths.count)
        write_list(fixed, varying, &port->seen_elements, lengths);
    else if (port->value->is_needed_on_host)
        bytes_add(fixed, port->end->elements, tensor->bytes);
}

static struct key write_key(const struct leg *leg, bool widens_all)
{
    struct byte_buffer fixed = {0}, varying = {0};
    bytes_add_one(&fixed, widens_all);
    FOR_EACH (port, leg->inputs)
        write_input(&fixed, &varying, port);
    /* This aligns the lengths. */
    bytes_add(&fixed, &(int64_t){0}, sizeof(int64_t) - fixed.size % sizeof(int64_t));
    fixed.has_failed |= varying.has_failed;
    if (varying.size)
        bytes_add(&fixed, varying.bytes, varying.size);
    free(varying.bytes);
    return (struct key){bytes_finish(&fixed), fixed.size, varying.size / sizeof(int64_t)};
}

/* Gives whether there is a symbol among them. */
static bool declare_lengths(struct recorder *recorder, const struct integer_list *seen,
                            struct integers now, int64_t *lengths)
{
    bool has_symbols = false;
    for (int at = 0; at < now.count; at++) {
        lengths[at] = now.items[at];
        if (varies(seen, now, at))
            has_symbols =
                check(recorder, clatch_graph_length(recorder->stream, now.items[at], &lengths[at]));
    }
    return has_symbols;
}

static void add_parameter(struct recorder *recorder, clatch_tensor *tensor)
{
    check(recorder, clatch_graph_parameter(recorder->stream, tensor));
}

static void add_input(struct recorder *recorder, const struct port *port)
{
    const struct host_tensor *tensor = &port->end->tensor;
    struct value *value = port->value;
    struct shape shape = {tensor->rank, {0}};
    declare_lengths(recorder, &port->seen_shape, shape_at(port), shape.lengths);
    clatch_tensor *parameter = new_like(recorder, tensor->dtype, shape, NULL);
    add_parameter(recorder, parameter);
    if (!value->is_needed_on_host) {
        value->on_device = parameter;
        return;
    }
    int64_t lengths[CLATCH_MAX_RANK];
    value->has_symbols = declare_lengths(recorder, &port->seen_elements, lengths_in(port), lengths);
    value->on_host = new_on_host(recorder, tensor->dtype, tensor->rank, tensor->shape);
    check(recorder,
          clatch_tensor_write(engine_stream(engine_cpu()), value->on_host,
                              value->has_symbols ? lengths : port->end->elements, tensor->bytes));
}

static void describe(const clatch_tensor *result, clatch_dtype dtype, struct host_tensor *output)
{
    *output = (struct host_tensor){.dtype = dtype, .rank = clatch_tensor_rank(result)};
    clatch_tensor_lengths(result, output->shape);
}

static void keep_elements(struct recorder *recorder, const struct value *value,
                          struct planned_output *output)
{
    const size_t bytes = clatch_tensor_byte_count(value->on_host);
    void *data = allocated(recorder, malloc(bytes + 1));
    check(recorder, clatch_tensor_read(engine_stream(engine_cpu()), value->on_host, data, bytes));
    output->tensor.data = data;
    output->has_symbols = value->has_symbols;
}

/* The op that gives an output writes the bound tensor itself, if it has that type and layout. Later
 * legs get a value in the type that it is held in. */
static void add_output(struct recorder *recorder, const struct port *port,
                       struct planned_output *output)
{
    struct value *value = port->value;
    const enum end_kind kind = port->end->kind;
    if (kind == KNOWN || kind == MEASURED) {
        const clatch_tensor *result = value->on_host ? value->on_host : value->on_device;
        describe(result, clatch_tensor_dtype(result), &output->tensor);
        if (kind == KNOWN)
            keep_elements(recorder, value, output);
        add_parameter(recorder, new_like(recorder, CLATCH_U8, (struct shape){0}, NULL));
        return;
    }
    const clatch_tensor *result = device_tensor(recorder, value);
    const clatch_dtype dtype =
        kind == PASSED || value->has_nibbles ? clatch_tensor_dtype(result) : value->dtype;
    describe(result, dtype, &output->tensor);
    if (clatch_tensor_dtype(result) == dtype &&
        clatch_graph_parameter(recorder->stream, result) == CLATCH_OK)
        return;
    clatch_tensor *packed = new_result(recorder, dtype, CLATCH_ORDER_ROW_MAJOR);
    if (check(recorder, clatch_copy(recorder->stream, packed, result)))
        add_parameter(recorder, packed);
}

static void record(struct recorder *recorder, const struct leg *leg, struct plan *plan)
{
    struct origin *origin = plan->origin = allocated(
        recorder, calloc(1, sizeof *origin + (size_t)leg->port_count * sizeof *origin->outputs));
    if (!origin)
        return;
    origin->holders = 1;
    recorder->alarms = &origin->alarms;
    if (!check(recorder, clatch_graph_begin(recorder->stream)))
        return;
    FOR_EACH (port, leg->inputs)
        add_input(recorder, port);
    recorder_add_nodes(recorder, leg->nodes, leg->node_count);
    for (const struct port *port = leg->outputs; port && !recorder->failure; port = port->next)
        add_output(recorder, port, &origin->outputs[origin->output_count++]);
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

static const struct plan *add_plan(struct recorder *recorder, const struct leg *leg,
                                   const struct key *key)
{
    struct plan *plan = allocated(recorder, calloc(1, sizeof *plan));
    if (!plan)
        return NULL;
    if (!clatch_graph_cache_visit(leg->plans, try_to_resize, &(struct resizing){key, plan, NULL}))
        record(recorder, leg, plan);
    if (!recorder->failure &&
        check(recorder, clatch_graph_cache_add(leg->plans, key->bytes, key->size, plan)))
        return plan;
    release_plan(plan);
    return NULL;
}

/* Only the last plan keeps memory alive. */
static void leave_plan(struct leg *leg)
{
    memset((void *)leg->bound, 0, (size_t)leg->port_count * sizeof(clatch_tensor *));
    if (leg->plan)
        clatch_graph_bind(leg->plan->graph, (size_t)leg->port_count, leg->bound);
    leg->plan = NULL;
}

OrtStatus *plans_find(struct leg *leg, clatch_stream *stream, bool widens_all)
{
    struct recorder recorder = {
        .model = leg->model, .widens_all = widens_all, .device_stream = stream, .stream = stream};
    const struct key key = write_key(leg, widens_all);
    ORT_REQUIRE_MEMORY(key.bytes);
    const struct plan *plan = clatch_graph_cache_find(leg->plans, key.bytes, key.size);
    if (plan != leg->plan || !plan)
        leave_plan(leg);
    leg->plan = plan ? plan : add_plan(&recorder, leg, &key);
    free(key.bytes);
    return recorder_finish(&recorder);
}
