/* A host write, an add and a host read of 3072 x 3072 floats, in each kind of memory that the
 * device has, beside the same through a buffer's write and read. Meant for devices that share the
 * host's. */
#include "rivals.h"

#include <stdio.h>
#include <stdlib.h>

#define SIDE 3072
#define COUNT ((size_t)SIDE * SIDE)

struct state {
    clatch_tensor *mapped, *buffer;
    float *source, *staged;
};

static void produce(float *values, const float *source)
{
    for (size_t i = 0; i < COUNT; i++)
        values[i] = source[i] + 1;
}

static void consume(const float *values, const float *source)
{
    int wrong = 0;
    for (size_t i = 0; i < COUNT; i++)
        wrong |= values[i] != 2 * (source[i] + 1);
    require(!wrong, "the result is right");
}

static void by_mapping(const struct rivals *rivals, void *argument)
{
    const struct state *state = argument;
    clatch_tensor *x = state->mapped;
    void *values;
    require_ok(clatch_tensor_map(rivals->stream, x, CLATCH_ACCESS_WRITE, &values));
    produce(values, state->source);
    require_ok(clatch_tensor_unmap(rivals->stream, x));
    require_ok(clatch_binary(rivals->stream, CLATCH_OP_ADD, x, x, x));
    require_ok(clatch_tensor_map(rivals->stream, x, CLATCH_ACCESS_READ, &values));
    consume(values, state->source);
    require_ok(clatch_tensor_unmap(rivals->stream, x));
}

static void by_copying(const struct rivals *rivals, void *argument)
{
    const struct state *state = argument;
    clatch_tensor *x = state->buffer;
    produce(state->staged, state->source);
    require_ok(clatch_tensor_write(rivals->stream, x, state->staged, COUNT * sizeof(float)));
    require_ok(clatch_binary(rivals->stream, CLATCH_OP_ADD, x, x, x));
    require_ok(clatch_tensor_read(rivals->stream, x, state->staged, COUNT * sizeof(float)));
    consume(state->staged, state->source);
}

int main(void)
{
    const struct rivals rivals = rivals_open();
    const int64_t shape[] = {SIDE, SIDE};
    struct state state = {.source = random_floats(COUNT), .staged = random_floats(COUNT)};
    require_ok(clatch_tensor_create_in(rivals.device, CLATCH_MEMORY_BUFFER, CLATCH_F32, 2, shape,
                                       &state.buffer));
    for (clatch_memory_kind kind = CLATCH_MEMORY_BUFFER; kind < CLATCH_MEMORY_HOST; kind++) {
        if (!(clatch_device_get_info(rivals.device)->memory_kinds >> kind & 1))
            continue;
        require_ok(
            clatch_tensor_create_in(rivals.device, kind, CLATCH_F32, 2, shape, &state.mapped));
        double seconds[2];
        race(&rivals, by_mapping, by_copying, &state, 3, false, seconds);
        printf("%-10s mapped %.1f ms, buffer written and read %.1f ms, speed %.2f\n",
               clatch_memory_kind_name(kind), seconds[0] * 1e3, seconds[1] * 1e3,
               seconds[1] / seconds[0]);
        clatch_tensor_release(state.mapped);
    }
    clatch_tensor_release(state.buffer);
    free(state.source);
    free(state.staged);
    return 0;
}
