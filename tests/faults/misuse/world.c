#include "faults/misuse/world.h"

#include <math.h>

struct world world;

static void *result;

int pick(int count)
{
    return (int)random_below(&world.random, count);
}

bool rarely(void)
{
    return pick(24) == 0;
}

#define ONE_OF(list) ((list)[pick(COUNT_OF(list))])

int64_t any_number(int64_t below)
{
    static const int64_t absurd[] = {
        -1, -5, INT32_MIN, INT64_MIN, INT64_MIN + 1, INT64_MAX, INT64_MAX / 2, INT64_C(1) << 50};
    return rarely() ? ONE_OF(absurd) : random_below(&world.random, below);
}

int any_int(int below)
{
    static const int absurd[] = {-1, -9, 99, INT32_MIN, INT32_MAX};
    return rarely() ? ONE_OF(absurd) : pick(below);
}

double any_real(void)
{
    static const double absurd[] = {NAN, INFINITY, -INFINITY, -1, 1e300, 5e-324};
    return rarely() ? ONE_OF(absurd) : pick(3);
}

clatch_dtype any_dtype(void)
{
    if (world.is_frugal || pick(3))
        return CLATCH_F32;
    return pick(2) ? CLATCH_I32 : (clatch_dtype)any_int(CLATCH_Q8_W + 2);
}

clatch_op any_op(void)
{
    return world.is_frugal || pick(2) ? CLATCH_OP_ADD : (clatch_op)any_int(80);
}

static int64_t *next_array(void)
{
    static int64_t arrays[4][CLATCH_MAX_RANK];
    static unsigned turn;
    return arrays[turn++ % COUNT_OF(arrays)];
}

const int64_t *any_shape(void)
{
    int64_t *shape = next_array();
    const bool is_usual = pick(3);
    for (int axis = 0; axis < CLATCH_MAX_RANK; axis++)
        shape[axis] = is_usual ? world.side : pick(20) ? any_number(world.side + 1) : 32;
    return rarely() ? NULL : shape;
}

const int64_t *any_strides(void)
{
    int64_t *strides = next_array();
    for (int axis = 0; axis < CLATCH_MAX_RANK; axis++)
        strides[axis] = pick(8) ? any_number(5) : -pick(3);
    return pick(2) ? NULL : strides;
}

const int *any_axes(void)
{
    static int axes[CLATCH_MAX_RANK];
    const int first = pick(CLATCH_MAX_RANK);
    for (int i = 0; i < CLATCH_MAX_RANK; i++)
        axes[i] = rarely() ? any_int(9) : (first + i) % (int)max_i64(1, world.rank);
    return rarely() ? NULL : axes;
}

int any_rank(void)
{
    return pick(3) ? world.rank : any_int(5);
}

clatch_device *any_device(void)
{
    return rarely() ? NULL : world.devices[rarely()];
}

clatch_stream *any_stream(void)
{
    return rarely() ? NULL : ONE_OF(world.streams);
}

clatch_tensor *any_tensor(void)
{
    return rarely() ? NULL : ONE_OF(world.tensors);
}

clatch_tensor *optional_tensor(void)
{
    return pick(3) ? NULL : any_tensor();
}

clatch_event *any_event(void)
{
    return rarely() ? NULL : ONE_OF(world.events);
}

const void *any_options(void *options)
{
    static const size_t sizes[] = {0, 3, sizeof(size_t), SIZE_MAX};
    if (rarely())
        *(size_t *)options = ONE_OF(sizes);
    return rarely() ? NULL : options;
}

void *any_result(void)
{
    return rarely() ? NULL : (void *)&result;
}

#define REPLACE(type, places)                    \
    do {                                         \
        clatch_##type **place = &ONE_OF(places); \
        clatch_##type##_release(*place);         \
        *place = result;                         \
    } while (0)

void world_settle(enum result_kind kind, clatch_status status)
{
    if (result && status != CLATCH_OK)
        ck_abort_msg("a call gave a result as it failed: %s", clatch_last_error());
    /* A view may repeat one element more often than any op could get through. */
    if (kind == MAKES_TENSOR && clatch_tensor_element_count(result) > 1 << 12)
        clatch_tensor_release(result);
    else if (result && kind == MAKES_TENSOR)
        REPLACE(tensor, world.tensors);
    else if (result && kind == MAKES_STREAM)
        REPLACE(stream, world.streams);
    else if (result && kind == MAKES_EVENT)
        REPLACE(event, world.events);
    else if (result && kind == MAKES_GRAPH)
        REPLACE(graph, world.graphs);
    result = NULL;
}
