/* Random sequences of calls, many of them wrong. A refusal names its call and changes no tensor,
 * nothing crashes, and nothing is left once all is released. CLATCH_TEST_SEED picks others. */
#include "base/hash.h"
#include "faults/misuse/world.h"
#include "support/suite.h"

#include <stdlib.h>

enum {
    CALLS_PER_WORLD = 400,
    MAX_CALL_KINDS = 96,
};

static int accepted[MAX_CALL_KINDS], refused[MAX_CALL_KINDS];

/* Tensors that are mapped, or have no memory, cannot be read, and are left out from then on. */
static uint64_t hash_tensors(clatch_stream *const readers[2], bool *left_out)
{
    static char data[1 << 15];
    uint64_t hash = 0;
    for (int i = 0; i < TENSORS; i++) {
        const clatch_tensor *tensor = world.tensors[i];
        const size_t bytes = clatch_tensor_byte_count(tensor);
        clatch_stream *reader = readers[clatch_tensor_device(tensor) == world.devices[1]];
        left_out[i] = left_out[i] || !tensor || bytes > sizeof data ||
                      clatch_tensor_read(reader, tensor, data, bytes) != CLATCH_OK;
        if (!left_out[i])
            hash = hash_mix(hash, hash_bytes(data, bytes));
    }
    return hash;
}

/* Ordering a mapping against other streams is the host's job. A recording stream cannot wait. */
static void order_streams_around(const struct call *call)
{
    for (int i = 0; i < STREAMS && (strstr(call->name, "map") || strstr(call->name, "begin")); i++)
        clatch_stream_synchronize(world.streams[i]);
}

static void make_call(int kind, clatch_stream *const readers[2])
{
    const struct call *call = &calls[kind];
    bool left_out[TENSORS] = {false};
    /* Reading between all calls would leave a driver no work in flight. */
    const uint64_t before = world.is_frugal ? 0 : hash_tensors(readers, left_out);
    order_streams_around(call);
    const clatch_status status = call->make();
    (status == CLATCH_OK ? accepted : refused)[kind]++;
    const char *message = clatch_last_error();
    const size_t length = strlen(call->name);
    if (status != CLATCH_OK &&
        (strncmp(message, call->name, length) != 0 || message[length] != ':' ||
         strlen(message) < length + 8 || strstr(message, "CL_") || status >= CLATCH_ERROR_BUILD))
        ck_abort_msg("%s gave \"%s\": %s", call->name, clatch_status_name(status), message);
    world_settle(call->result, status);
    order_streams_around(call);
    if (status != CLATCH_OK && !world.is_frugal && hash_tensors(readers, left_out) != before)
        ck_abort_msg("%s changed a tensor as it refused", call->name);
}

static void populate(struct rig rigs[2])
{
    world.rank = world.is_frugal ? 1 : pick(6);
    world.side = 1 + pick(3);
    for (int i = 0; i < 2; i++)
        world.devices[i] = rigs[i].device;
    for (int i = 0; i < STREAMS; i++)
        ck_assert_works(clatch_stream_create(world.devices[0], &world.streams[i]));
    const int64_t shape[] = {world.side, world.side, world.side, world.side, world.side};
    for (int i = 0; i < TENSORS; i++) {
        const bool is_index = i < 2 && !world.is_frugal;
        ck_assert_works(clatch_tensor_create(world.devices[0], is_index ? CLATCH_I32 : CLATCH_F32,
                                             world.rank - (i > 0 && i < 4 && world.rank > 0), shape,
                                             &world.tensors[i]));
    }
    ck_assert_works(clatch_group_create(2, world.devices, &world.group));
}

/* Contexts go first, since any order is allowed. */
static void release_all(struct rig rigs[2])
{
    rig_close(&rigs[0]);
    rig_close(&rigs[1]);
    for (int i = 0; i < STREAMS; i++)
        clatch_stream_release(world.streams[i]);
    for (int i = 0; i < TENSORS; i++)
        clatch_tensor_release(world.tensors[i]);
    for (int i = 0; i < OTHERS; i++) {
        clatch_event_release(world.events[i]);
        clatch_graph_release(world.graphs[i]);
    }
    clatch_group_release(world.group);
    ck_assert_int_eq(driver->live_objects, 0);
}

START_TEST(random_calls_do_no_harm)
{
    static const char *const poses[] = {"", "svm=2", "svm=0"};
    const char *seed = getenv("CLATCH_TEST_SEED");
    ck_assert_int_le(call_count, MAX_CALL_KINDS);
    driver_load(poses[_i]);
    for (uint64_t number = 0; number < (_i ? 100U : 1800U); number++) {
        world = (struct world){{hash_mix(number, seed ? strtoull(seed, NULL, 10) : 1)},
                               .is_frugal = _i > 0};
        struct rig rigs[2];
        ck_assert_works(rig_open(&rigs[0], rig_options(_i ? "opencl" : "cpu")));
        ck_assert_works(rig_open(&rigs[1], rig_options("cpu")));
        populate(rigs);
        for (int step = 0; step < CALLS_PER_WORLD; step++) {
            const int kind = pick(call_count);
            if (!world.is_frugal || !calls[kind].needs_builds)
                make_call(kind, (clatch_stream *[]){rigs[0].stream, rigs[1].stream});
        }
        release_all(rigs);
    }
    for (int kind = 0; kind < call_count; kind++)
        if (!world.is_frugal || !calls[kind].needs_builds)
            ck_assert_msg(accepted[kind] && refused[kind], "%s was accepted %d times, refused %d",
                          calls[kind].name, accepted[kind], refused[kind]);
}
END_TEST

int main(void)
{
    require_pocl();
    Suite *suite = suite_create("misuse");
    TCase *tests = suite_add_case(suite, "misuse");
    tcase_add_checked_fixture(tests, scratch_create, scratch_remove);
    tcase_add_loop_test(tests, random_calls_do_no_harm, 0, 3);
    return suite_run(suite);
}
