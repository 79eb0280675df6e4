/* Threads that run the same kernel at once on the real driver, each on a stream of its own and with
 * sizes of its own. */
#include "faults/rig.h"
#include "support/suite.h"

#include <pthread.h>
#include <stdio.h>

enum {
    THREADS = 3,
    ROUNDS = 60,
    STEPS = 20,
};

enum way {
    OPS,
    GRAPH,
    CUSTOM_KERNEL,
    WAY_COUNT
};

struct worker {
    pthread_t thread;
    int index;
    enum way way;
    struct rig rig;
    clatch_kernel *kernel;
    char failure[512];
};

static clatch_status double_often(struct worker *worker, clatch_tensor *x)
{
    clatch_stream *stream = worker->rig.stream;
    const size_t count = (size_t)clatch_tensor_element_count(x);
    const clatch_argument argument = clatch_argument_tensor(x);
    if (worker->way == GRAPH) {
        TRY(clatch_graph_begin(stream));
        TRY(clatch_binary(stream, CLATCH_OP_ADD, x, x, x));
        TRY(clatch_graph_end(stream, KEPT(&worker->rig, graph)));
        /* Another thread may then take what the graph was made with. */
        TRY(clatch_stream_synchronize(stream));
    }
    for (int step = 0; step < STEPS; step++)
        if (worker->way == GRAPH)
            TRY(clatch_graph_launch(rig_last(&worker->rig)));
        else if (worker->way == OPS)
            TRY(clatch_binary(stream, CLATCH_OP_ADD, x, x, x));
        else
            TRY(clatch_kernel_launch(stream, worker->kernel, 1, &count, (size_t[]){64}, 1,
                                     &argument));
    return CLATCH_OK;
}

static clatch_status run_rounds(struct worker *worker)
{
    struct rig *rig = &worker->rig;
    for (int64_t round = 0; round < ROUNDS; round++) {
        clatch_tensor *x;
        TRY(rig_input(rig, rig->stream, 1 + round * THREADS + worker->index, 1024, &x));
        TRY(double_often(worker, x));
        TRY(rig_check(rig, rig->stream, x, 1 << STEPS));
        rig_release_kept(rig);
    }
    return CLATCH_OK;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    if (run_rounds(worker) != CLATCH_OK)
        snprintf(worker->failure, sizeof worker->failure, "%s", clatch_last_error());
    return NULL;
}

static void make_kernel(struct worker *worker)
{
    static const char source[] = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }";
    clatch_program *program;
    ck_assert_works(clatch_program_create(worker->rig.device, CLATCH_CODE_OPENCL_C, source,
                                          sizeof source, NULL, NULL, &program));
    ck_assert_works(clatch_kernel_create(program, "twice", &worker->kernel));
    clatch_program_release(program);
}

/* The first two share a context, and the third has its own. */
START_TEST(each_thread_may_have_its_own_stream)
{
    static struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        struct worker *worker = &workers[i];
        *worker = (struct worker){.index = i, .way = (enum way)_i};
        if (i == 1) {
            worker->rig.device = workers[0].rig.device;
            ck_assert_works(clatch_stream_create(worker->rig.device, &worker->rig.stream));
        } else {
            ck_assert_works(rig_open(&worker->rig, rig_options("opencl")));
        }
        if (worker->way == CUSTOM_KERNEL)
            make_kernel(worker);
    }
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        ck_assert_str_eq(workers[i].failure, "");
        clatch_kernel_release(workers[i].kernel);
        rig_close(&workers[i].rig);
    }
}
END_TEST

START_TEST(streams_that_take_turns_share_their_kernels)
{
    struct rig rig;
    ck_assert_works(rig_open(&rig, rig_options("opencl")));
    uint64_t built[THREADS];
    for (int i = 0; i < THREADS; i++) {
        clatch_tensor *x;
        ck_assert_works(clatch_stream_create(rig.device, KEPT(&rig, stream)));
        clatch_stream *stream = rig_last(&rig);
        ck_assert_works(rig_input(&rig, stream, 1, 1024, &x));
        ck_assert_works(clatch_binary(stream, CLATCH_OP_ADD, x, x, x));
        ck_assert_works(rig_check(&rig, stream, x, 2));
        built[i] = clatch_device_counter(rig.device, CLATCH_COUNTER_PROGRAMS_BUILT);
        ck_assert_uint_eq(built[i], built[0]);
    }
    rig_close(&rig);
}
END_TEST

int main(void)
{
    require_pocl();
    Suite *suite = suite_create("threads");
    TCase *tests = suite_add_case(suite, "threads");
    tcase_add_checked_fixture(tests, scratch_create, scratch_remove);
    tcase_add_loop_test(tests, each_thread_may_have_its_own_stream, 0, WAY_COUNT);
    tcase_add_test(tests, streams_that_take_turns_share_their_kernels);
    return suite_run(suite);
}
