#include "alarms.h"

#include "ops/tensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct alarm {
    /* NULL for an alarm on halves. */
    const struct node *indexing_node;
    int64_t length;
};

union reading {
    float sum;
    uint64_t furthest_place;
};

static void add_alarm(struct recorder *recorder, struct alarm alarm, clatch_reduction reduction,
                      clatch_dtype dtype, const clatch_tensor *watched)
{
    struct alarms *alarms = recorder->alarms;
    /* No node has more alarms than a tensor has axes. */
    const int64_t room = (int64_t)recorder->model->node_count * CLATCH_MAX_RANK;
    if (!alarms->readings)
        check(recorder, clatch_tensor_create(clatch_stream_device(recorder->stream), CLATCH_U64, 1,
                                             &room, &alarms->readings));
    struct alarm *items =
        allocated(recorder, realloc(alarms->items, (size_t)(alarms->count + 1) * sizeof alarm));
    if (!items)
        return;
    alarms->items = items;
    items[alarms->count] = alarm;

    static const int axes[CLATCH_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    const int64_t offset = alarms->count++ * (int64_t)sizeof(union reading);
    clatch_tensor *reading = keep(recorder, clatch_tensor_view(alarms->readings, dtype, 0, NULL,
                                                               NULL, offset, &recorder->made));
    check(recorder, clatch_reduce(recorder->stream, reduction, reading, watched,
                                  clatch_tensor_rank(watched), axes));
}

/* A view is free, but would fix the lengths. */
static clatch_tensor *without_sign(struct recorder *recorder, clatch_tensor *places)
{
    const struct shape shape = lengths_of(places);
    for (int axis = 0; axis < shape.rank; axis++)
        if (clatch_length_is_symbol(shape.lengths[axis]))
            return cast(recorder, places, CLATCH_U64);
    return keep(recorder, clatch_tensor_view(places, CLATCH_U64, shape.rank, shape.lengths,
                                             clatch_tensor_strides(places), 0, &recorder->made));
}

/* A place before the start is further than any other when it is read without its sign. */
void watch_places(struct recorder *recorder, clatch_tensor *places, int64_t length)
{
    if (is_empty(places))
        return;
    const clatch_tensor *unsigned_places = without_sign(recorder, places);
    if (recorder->stream == recorder->device_stream) {
        add_alarm(recorder, (struct alarm){recorder->node, length}, CLATCH_REDUCE_MAX, CLATCH_U64,
                  unsigned_places);
        return;
    }
    const clatch_tensor *furthest =
        reduce(recorder, CLATCH_REDUCE_MAX, CLATCH_U64, unsigned_places, ~0u);
    uint64_t place;
    if (check(recorder, clatch_tensor_read(recorder->stream, furthest, &place, sizeof place)))
        recorder->failure = judge_place(recorder->node, (int64_t)place, length);
}

/* No sum of finite halves overflows f32. */
void watch_halves(struct recorder *recorder, const clatch_tensor *halves)
{
    add_alarm(recorder, (struct alarm){0}, CLATCH_REDUCE_SUM, CLATCH_F32, halves);
}

OrtStatus *judge_place(const struct node *node, int64_t place, int64_t length)
{
    if (place >= 0 && place < length)
        return NULL;
    return host_error(ORT_INVALID_ARGUMENT,
                      "Clatch: the %s \"%s\": the index %" PRId64
                      " is out of range for an axis of length %" PRId64,
                      node->type, node->name, place < 0 ? place - length : place, length);
}

/* Of several bad places, the earliest may be the cause of the others. */
static OrtStatus *judge(const struct alarms *alarms, const clatch_graph *graph,
                        const union reading *readings, bool *has_overflowed)
{
    for (int64_t index = 0; index < alarms->count; index++)
        *has_overflowed |= !alarms->items[index].indexing_node && !isfinite(readings[index].sum);
    for (int64_t index = 0; index < alarms->count && !*has_overflowed; index++) {
        const struct alarm *alarm = &alarms->items[index];
        if (alarm->indexing_node)
            ORT_TRY(judge_place(alarm->indexing_node, (int64_t)readings[index].furthest_place,
                                clatch_graph_length_value(graph, alarm->length)));
    }
    return NULL;
}

OrtStatus *alarms_check(const struct alarms *alarms, const clatch_graph *graph,
                        clatch_stream *stream, bool *has_overflowed)
{
    *has_overflowed = false;
    if (!alarms->count)
        return NULL;
    const size_t bytes = (size_t)alarms->count * sizeof(union reading);
    union reading *readings = malloc(bytes);
    ORT_REQUIRE_MEMORY(readings);
    clatch_tensor *used = NULL;
    OrtStatus *status =
        host_status(clatch_tensor_slice(alarms->readings, 0, 0, alarms->count, 1, &used));
    if (!status)
        status = host_status(clatch_tensor_read(stream, used, readings, bytes));
    if (!status)
        status = judge(alarms, graph, readings, has_overflowed);
    clatch_tensor_release(used);
    free(readings);
    return status;
}
