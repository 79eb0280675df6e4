/* Threads that run the same kernel at once on the real driver, each on a stream of its own and with
 * sizes of its own. */
#include "faults/rig.h"
#include "support/suite.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    THREADS = 4,
    ROUNDS = 2,
    /* The period of the rig's values, so that all rows are alike. */
    ROW_LENGTH = 23,
    /* Keeps a work-item busy for long. */
    KEYS = 500000,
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
};

/* PoCL 3.1 aborts if two launches end while a larger one that began after them runs. */
static pthread_barrier_t turns;

static clatch_status launch(struct worker *worker, clatch_tensor *out, const clatch_tensor *x,
                            const clatch_tensor *cache, size_t rows)
{
    struct rig *rig = &worker->rig;
    const clatch_argument arguments[] = {clatch_argument_tensor(out), clatch_argument_tensor(x)};
    if (worker->way == GRAPH)
        return clatch_graph_launch(rig_last(rig));
    if (worker->way == OPS)
        return clatch_attention(rig->stream, out, x, cache, cache, NULL);
    return clatch_kernel_launch(rig->stream, worker->kernel, 1, &rows, (size_t[]){1}, 2, arguments);
}

static clatch_status view_as_head(struct rig *rig, int64_t rows, int64_t step, clatch_tensor **x)
{
    TRY(clatch_tensor_view(*x, CLATCH_F32, 3, (int64_t[]){1, rows, ROW_LENGTH},
                           (int64_t[]){0, step, 1}, 0, KEPT(rig, tensor)));
    *x = rig_last(rig);
    return CLATCH_OK;
}

/* Attention over one row, repeated, gives that row. */
static clatch_status run_round(struct worker *worker, int64_t rows)
{
    struct rig *rig = &worker->rig;
    clatch_tensor *x, *out;
    TRY(rig_input(rig, rig->stream, rows, ROW_LENGTH, &x));
    TRY(rig_output(rig, rig->stream, rows, ROW_LENGTH, &out));
    clatch_tensor *cache = x;
    TRY(view_as_head(rig, rows, ROW_LENGTH, &x));
    TRY(view_as_head(rig, rows, ROW_LENGTH, &out));
    TRY(view_as_head(rig, KEYS, 0, &cache));
    if (worker->way == GRAPH) {
        TRY(clatch_graph_begin(rig->stream));
        TRY(clatch_attention(rig->stream, out, x, cache, cache, NULL));
        TRY(clatch_graph_end(rig->stream, KEPT(rig, graph)));
    }
    TRY(clatch_stream_synchronize(rig->stream));
    for (int turn = 0; turn < THREADS; turn++) {
        pthread_barrier_wait(&turns);
        if (turn == worker->index)
            TRY(launch(worker, out, x, cache, (size_t)rows));
    }
    return rig_check(rig, rig->stream, out, 1);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    for (int round = 0; round < ROUNDS; round++) {
        if (run_round(worker, 1 + round * THREADS + worker->index) != CLATCH_OK)
            ck_abort_msg("%s", clatch_last_error());
        rig_release_kept(&worker->rig);
    }
    return NULL;
}

static void make_kernel(struct worker *worker)
{
    static const char source[] = "kernel void dawdle(global volatile float *out, global float *x) {"
                                 "    for (int i = 0; i < 10000000; i++)"
                                 "        out[get_global_id(0) * 23 + i % 23] = x[i % 23];"
                                 "}";
    clatch_program *program;
    ck_assert_works(clatch_program_create(worker->rig.device, CLATCH_CODE_OPENCL_C, source,
                                          sizeof source, NULL, NULL, &program));
    ck_assert_works(clatch_kernel_create(program, "dawdle", &worker->kernel));
    clatch_program_release(program);
}

/* Each two share a context. */
START_TEST(each_thread_may_have_its_own_stream)
{
    static struct worker workers[THREADS];
    /* With a thread for each row, kernels overlap on any number of cores. */
    setenv("POCL_MAX_PTHREAD_COUNT", "32", true);
    pthread_barrier_init(&turns, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        struct worker *worker = &workers[i];
        *worker = (struct worker){.index = i, .way = (enum way)_i};
        if (i % 2) {
            worker->rig.device = workers[i - 1].rig.device;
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
