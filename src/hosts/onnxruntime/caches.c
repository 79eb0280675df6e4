#include "caches.h"

#include "memory.h"
#include "ops/grouped_attention.h"
#include "transfer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The number of keys that a graph sees is a multiple of this, or else the capacity. */
    KEY_STEP = 256,
    KEYS_AND_VALUES = 2,
};

/* No key or value is that large, and no score of smaller ones overflows. */
#define LARGEST_SPARE_ELEMENT 1e12

/* The keys, or the values. */
struct half {
    struct end *past, *room;
    int present_place;
    /* Of one run. `lent` is NULL where the past's own memory is the room. */
    struct host_tensor present;
    struct room *lent;
};

struct cache {
    const struct node *node;
    struct half halves[KEYS_AND_VALUES];
    /* Each row's last key, the most keys of any, that number rounded up, and the queries. */
    struct end *last_keys, *total, *keys, *queries;
    struct cache *next;
};

static int place_among(const struct value_list *values, const struct value *value)
{
    for (int place = 0; place < values->count; place++)
        if (values->items[place] == value)
            return place;
    return -1;
}

static bool is_variable_i32(const struct value *value)
{
    return !value->is_constant && value->dtype == CLATCH_I32;
}

static bool has_its_cache_alone(const struct node *node, const struct value_list *outputs)
{
    for (int side = 0; side < KEYS_AND_VALUES; side++) {
        const struct value *past = value_at(&node->inputs, GROUPED_PAST_KEYS + side),
                           *present = value_at(&node->outputs, GROUPED_PRESENT_KEYS + side);
        if (!past || !present || past->producer || past->is_constant || past->reader_count != 1 ||
            present->reader_count != 1 || present->is_measured || place_among(outputs, present) < 0)
            return false;
    }
    return is_variable_i32(node->inputs.items[GROUPED_LAST_KEYS]) &&
           is_variable_i32(node->inputs.items[GROUPED_TOTAL]);
}

/* Gives the node a new input, which comes from an end of that kind. */
static struct value *stand_in(struct route *route, const struct value *like, enum end_kind kind)
{
    struct value *value = model_add_value(&route->model, like);
    return value && (value->end = route_add_end(route, kind)) ? value : NULL;
}

/* A total is usually a length that is cast to i32, which would fix it in its leg's recording. */
static struct value *take_total(struct value *total)
{
    const struct node *cast = total->producer;
    if (!cast || !cast->runs_on_host || strcmp(cast->type, "Cast") != 0)
        return total;
    struct value *length = cast->inputs.items[0];
    if (length->dtype != CLATCH_I64 || !length->producer)
        return total;
    total->reader_count--;
    return length;
}

static OrtStatus *add_cache(struct route *route, struct node *node,
                            const struct value_list *outputs)
{
    struct leg *leg = &route->legs[node->leg];
    struct value **inputs = node->inputs.items;
    struct cache *cache = model_allocate(&route->model, 1, sizeof *cache);
    ORT_REQUIRE_MEMORY(cache);
    *cache = (struct cache){node, .last_keys = route_end_of(route, inputs[GROUPED_LAST_KEYS]),
                            .total = route_end_of(route, take_total(inputs[GROUPED_TOTAL])),
                            .next = leg->caches};
    /* Layers that share their lengths share their mask. */
    inputs[GROUPED_TOTAL] =
        cache->next && cache->next->total == cache->total
            ? cache->next->node->inputs.items[GROUPED_TOTAL]
            : stand_in(route, &(struct value){.name = node->name, .dtype = CLATCH_I64}, KNOWN);
    ORT_REQUIRE_MEMORY(cache->last_keys && cache->total && inputs[GROUPED_TOTAL]);
    cache->keys = inputs[GROUPED_TOTAL]->end;
    for (int side = 0; side < KEYS_AND_VALUES; side++) {
        struct value **past = &inputs[GROUPED_PAST_KEYS + side],
                     **present = &node->outputs.items[GROUPED_PRESENT_KEYS + side],
                     *room = stand_in(route, *past, ROOM);
        ORT_REQUIRE_MEMORY(room);
        cache->halves[side] =
            (struct half){(*past)->end, room->end, .present_place = place_among(outputs, *present)};
        *past = room;
        (*present)->producer = NULL;
        *present = NULL;
    }
    node->has_rooms = true;
    leg->caches = cache;
    return NULL;
}

OrtStatus *caches_find(struct route *route, const struct value_list *outputs)
{
    const struct model *model = &route->model;
    for (struct node *node = model->nodes; node < model->nodes + model->node_count; node++)
        if (node->operation == grouped_attention_operations && has_its_cache_alone(node, outputs))
            ORT_TRY(add_cache(route, node, outputs));
    return NULL;
}

OrtStatus *caches_measure_queries(struct route *route, struct leg *leg)
{
    FOR_EACH (cache, leg->caches) {
        cache->queries = route_add_end(route, MEASURED);
        ORT_REQUIRE_MEMORY(
            route_add_output(route, leg, cache->node->inputs.items[GROUPED_QUERY], cache->queries));
    }
    return NULL;
}

#define REFUSAL(cache, format, ...)                                                         \
    host_error(ORT_INVALID_ARGUMENT, "Clatch: the %s \"%s\": " format, (cache)->node->type, \
               (cache)->node->name, __VA_ARGS__)

/* The fewest keys that a row has after the run. */
static int64_t least_keys(const struct cache *cache)
{
    const int32_t *last_keys = cache->last_keys->elements;
    int64_t least = INT32_MAX;
    for (size_t row = 0; row < cache->last_keys->tensor.bytes / sizeof *last_keys; row++)
        least = min_i64(least, (int64_t)last_keys[row] + 1);
    return least;
}

static OrtStatus *read_total(const struct run *run, const struct cache *cache, int64_t *total)
{
    ORT_TRY(end_fetch(run, cache->total));
    ORT_TRY(end_fetch(run, cache->last_keys));
    const struct host_tensor *given = &cache->total->tensor;
    *total = given->bytes != clatch_dtype_block_bytes(given->dtype) ? 0
             : given->dtype == CLATCH_I64 ? *(const int64_t *)cache->total->elements
                                          : *(const int32_t *)cache->total->elements;
    if (*total < 1 || *total > INT32_MAX)
        return REFUSAL(cache, "%s must be one positive i32", "total_sequence_length");
    const int32_t *last_keys = cache->last_keys->elements;
    for (size_t row = 0; row < cache->last_keys->tensor.bytes / sizeof *last_keys; row++)
        if (last_keys[row] < 0 || last_keys[row] >= *total)
            return REFUSAL(cache, "seqlens_k has %d, which is out of range for %" PRId64 " keys",
                           last_keys[row], *total);
    return NULL;
}

static bool is_shared(const struct run *run, const struct half *half)
{
    return half->present.data == half->past->tensor.data && half->present.bytes &&
           memory_device(half->present.data) == clatch_stream_device(run->stream);
}

/* A new room is at most twice as long as its keys, so that a growing cache seldom moves. */
static OrtStatus *describe_room(const struct run *run, const struct cache *cache, struct half *half,
                                int64_t total)
{
    const struct host_tensor *past = &half->past->tensor;
    struct host_tensor *room = &half->room->tensor;
    if (past->rank != CACHE_RANK)
        return REFUSAL(cache, "its past has %d axes, and not %d", past->rank, CACHE_RANK);
    *room =
        (struct host_tensor){past->dtype, CACHE_RANK,
                             .shape = {past->shape[0], past->shape[1],
                                       max_i64(past->shape[CACHE_KEYS], total), past->shape[3]}};
    ORT_TRY(host_output(run, half->present_place, CACHE_RANK, room->shape, &half->present));
    if (!is_shared(run, half)) {
        int64_t capacity = KEY_STEP;
        while (capacity < room->shape[CACHE_KEYS])
            capacity *= 2;
        room->shape[CACHE_KEYS] = capacity;
    }
    return NULL;
}

OrtStatus *caches_describe(const struct run *run, const struct leg *leg)
{
    FOR_EACH (cache, leg->caches) {
        int64_t total;
        ORT_TRY(read_total(run, cache, &total));
        for (int side = 0; side < KEYS_AND_VALUES; side++)
            ORT_TRY(describe_room(run, cache, &cache->halves[side], total));
        struct end *keys = cache->keys;
        if (keys->elements)
            continue;
        keys->tensor = (struct host_tensor){CLATCH_I64, .bytes = sizeof total};
        ORT_REQUIRE_MEMORY(keys->elements = malloc(sizeof total));
        *(int64_t *)keys->elements = round_up(total, KEY_STEP);
    }
    return NULL;
}

/* A mask hides the spare keys that a graph sees, but not a NaN among them. The user may still want
 * the others, so only what cannot be a key is cleared. */
static clatch_status clear_garbage(clatch_stream *stream, const clatch_tensor *room, int64_t start,
                                   int64_t end)
{
    if (start >= end)
        return CLATCH_OK;
    clatch_device *device = clatch_stream_device(stream);
    clatch_tensor *spare = NULL, *sizes = NULL, *is_number = NULL;
    clatch_tensor_slice(room, CACHE_KEYS, start, end - start, 1, &spare);
    clatch_tensor_create_result(device, CLATCH_F32, CLATCH_ORDER_ROW_MAJOR, &sizes);
    clatch_tensor_create_result(device, CLATCH_BOOL, CLATCH_ORDER_ROW_MAJOR, &is_number);
    const clatch_input test[] = {clatch_input_tensor(sizes),
                                 clatch_input_real(LARGEST_SPARE_ELEMENT)},
                       choice[] = {clatch_input_tensor(is_number), clatch_input_tensor(spare),
                                   clatch_input_real(0)};
    clatch_status status = clatch_unary(stream, CLATCH_OP_ABS, sizes, spare);
    if (status == CLATCH_OK)
        status = clatch_elementwise(stream, CLATCH_OP_LESS, is_number, COUNT_OF(test), test);
    if (status == CLATCH_OK)
        status = clatch_elementwise(stream, CLATCH_OP_WHERE, spare, COUNT_OF(choice), choice);
    clatch_tensor_release(spare);
    clatch_tensor_release(sizes);
    clatch_tensor_release(is_number);
    return status;
}

/* The first place that the run writes, the first after a row's keys, and the first not seen. */
struct reach {
    int64_t written, spare, unseen;
};

static OrtStatus *use_the_past(const struct run *run, struct half *half, struct reach reach)
{
    const struct host_tensor *past = &half->past->tensor;
    struct clean_span clean = memory_clean_span(past->data);
    ORT_TRY(memory_view(past, &half->room->view));
    if (reach.written < clean.start)
        clean.end = 0;
    ORT_TRY(host_status(clear_garbage(run->stream, half->room->view,
                                      max_i64(clean.end, reach.spare), reach.unseen)));
    memory_set_clean_span(past->data,
                          (struct clean_span){reach.spare, max_i64(clean.end, reach.unseen)});
    return NULL;
}

static OrtStatus *fill_new_room(const struct run *run, struct half *half, struct reach reach)
{
    const struct host_tensor *past = &half->past->tensor;
    clatch_tensor *room = half->room->view, *start;
    ORT_TRY(host_status(clatch_fill(run->stream, room, 0)));
    if (!past->bytes)
        return NULL;
    ORT_TRY(
        host_status(clatch_tensor_slice(room, CACHE_KEYS, 0, past->shape[CACHE_KEYS], 1, &start)));
    OrtStatus *status = transfer(run->stream, start, FROM_HOST, past);
    clatch_tensor_release(start);
    return status ? status
                  : host_status(
                        clear_garbage(run->stream, room, reach.spare, past->shape[CACHE_KEYS]));
}

/* The past is still the user's, so its room is extended only where no key of it is written. */
static OrtStatus *bind_room(const struct run *run, struct half *half, struct reach reach)
{
    if (half->room->view)
        return NULL;
    const struct host_tensor *past = &half->past->tensor, *like = &half->room->tensor;
    reach.unseen = min_i64(reach.unseen, like->shape[CACHE_KEYS]);
    if (is_shared(run, half))
        return use_the_past(run, half, reach);
    clatch_device *device = clatch_stream_device(run->stream);
    if (reach.written >= past->shape[CACHE_KEYS] && memory_device(past->data) == device)
        half->lent = memory_extend_room(past, like, half->present.shape[CACHE_KEYS]);
    const bool is_new = !half->lent;
    if (is_new)
        ORT_TRY(room_create(device, like, half->present.shape[CACHE_KEYS], &half->lent));
    ORT_TRY(host_status(room_view(half->lent, like->shape[CACHE_KEYS], &half->room->view)));
    return is_new ? fill_new_room(run, half, reach) : NULL;
}

OrtStatus *caches_bind(const struct run *run, const struct leg *leg)
{
    FOR_EACH (cache, leg->caches) {
        const int64_t spare = least_keys(cache);
        const struct reach reach = {spare - cache->queries->tensor.shape[1], spare,
                                    *(int64_t *)cache->keys->elements};
        for (int side = 0; side < KEYS_AND_VALUES; side++)
            ORT_TRY(bind_room(run, &cache->halves[side], reach));
    }
    return NULL;
}

static OrtStatus *deliver(const struct run *run, const struct half *half, bool *has_enqueued)
{
    if (!half->lent || !half->present.bytes || memory_move_into_room(&half->present, half->lent))
        return NULL;
    clatch_tensor *keys;
    ORT_TRY(host_status(room_view(half->lent, half->present.shape[CACHE_KEYS], &keys)));
    OrtStatus *status = transfer(run->stream, keys, TO_HOST, &half->present);
    clatch_tensor_release(keys);
    *has_enqueued = true;
    return status;
}

OrtStatus *caches_deliver(const struct run *run, bool *has_enqueued)
{
    for (int index = 0; index < run->route->leg_count; index++)
        FOR_EACH (cache, run->route->legs[index].caches)
            for (int side = 0; side < KEYS_AND_VALUES; side++)
                ORT_TRY(deliver(run, &cache->halves[side], has_enqueued));
    return NULL;
}

void caches_finish(const struct run *run)
{
    for (int index = 0; index < run->route->leg_count; index++)
        FOR_EACH (cache, run->route->legs[index].caches)
            for (int side = 0; side < KEYS_AND_VALUES; side++) {
                room_release(cache->halves[side].lent);
                cache->halves[side].lent = NULL;
            }
}
