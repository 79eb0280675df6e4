/* Ops on 8 threads leave nothing behind. CLATCH_SOAK_OPS says how many. */
#include "faults/rig.h"
#include "support/suite.h"

#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    THREADS = 8,
    PHASES = 5,
    OPS_PER_ROUND = 50,
    /* In a million ops, a leak of 16 bytes a round would take 250 KiB. */
    ALLOWED_GROWTH = 64 << 10,
};

static int64_t rounds_per_phase;

static clatch_status record_additions(struct rig *rig, clatch_tensor *sum, const clatch_tensor *x)
{
    TRY(clatch_graph_begin(rig->stream));
    TRY(clatch_binary(rig->stream, CLATCH_OP_ADD, sum, sum, x));
    return clatch_graph_end(rig->stream, KEPT(rig, graph));
}

/* Each round makes and releases tensors, a graph, an event and sometimes a stream. */
static clatch_status run_round(struct rig *rig, int64_t round)
{
    clatch_tensor *x, *sum;
    const int64_t columns = 4 * (1 + round % 61);
    TRY(rig_input(rig, rig->stream, 2, columns, &x));
    TRY(rig_input(rig, rig->stream, 2, columns, &sum));
    TRY(record_additions(rig, sum, x));
    for (int op = 0; op < OPS_PER_ROUND; op++)
        TRY(op % 5 ? clatch_binary(rig->stream, CLATCH_OP_ADD, sum, sum, x)
                   : clatch_graph_launch(rig_last(rig)));
    TRY(clatch_stream_record_event(rig->stream, KEPT(rig, event)));
    clatch_event *added = rig_last(rig);
    clatch_stream *reader = rig->stream;
    if (round % 16 == 0) {
        TRY(clatch_stream_create(rig->device, KEPT(rig, stream)));
        reader = rig_last(rig);
        TRY(clatch_device_trim(rig->device));
    }
    TRY(clatch_stream_wait_event(reader, added));
    return rig_check(rig, reader, sum, OPS_PER_ROUND + 1);
}

static void *work(void *shared)
{
    struct rig rig = *(const struct rig *)shared;
    clatch_status status = clatch_stream_create(rig.device, &rig.stream);
    for (int64_t round = 0; round < rounds_per_phase && status == CLATCH_OK; round++) {
        status = run_round(&rig, round);
        rig_release_kept(&rig);
    }
    if (status != CLATCH_OK)
        ck_abort_msg("%s", clatch_last_error());
    clatch_stream_release(rig.stream);
    return NULL;
}

static void run_phase(struct rig *rig)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, rig), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_works(clatch_device_trim(rig->device));
    ck_assert_works(clatch_stream_synchronize(rig->stream));
    ck_assert_uint_eq(clatch_device_counter(rig->device, CLATCH_COUNTER_BYTES_IN_USE), 0);
}

START_TEST(memory_and_objects_stay_flat)
{
    static const char *const poses[] = {"", "svm=1", "svm=0"};
    struct rig rig;
    driver_load(poses[_i]);
    ck_assert_works(rig_open(&rig, rig_options(_i ? "opencl" : "cpu")));
    int64_t first_bytes = 0, first_objects = 0;
    for (int phase = 0; phase < PHASES; phase++) {
        run_phase(&rig);
        const struct mallinfo2 heap = mallinfo2();
        const int64_t bytes = (int64_t)(heap.uordblks + heap.hblkhd);
        printf("%s %s, phase %d: %" PRId64 " bytes, %" PRId64 " objects\n", rig.options.device,
               poses[_i], phase, bytes, driver->live_objects);
        if (phase == 0) {
            first_bytes = bytes;
            first_objects = driver->live_objects;
        }
        ck_assert_int_le(bytes, first_bytes + ALLOWED_GROWTH);
        ck_assert_int_eq(driver->live_objects, first_objects);
    }
    rig_close(&rig);
    ck_assert_int_eq(driver->live_objects, 0);
}
END_TEST

int main(void)
{
    require_pocl();
    const char *ops = getenv("CLATCH_SOAK_OPS");
    rounds_per_phase =
        ceil_div(ops ? strtoll(ops, NULL, 10) : 20000, THREADS * PHASES * OPS_PER_ROUND);
    Suite *suite = suite_create("soak");
    TCase *tests = suite_add_case(suite, "soak");
    tcase_add_checked_fixture(tests, scratch_create, scratch_remove);
    tcase_add_loop_test(tests, memory_and_objects_stay_flat, 0, 3);
    return suite_run(suite);
}
