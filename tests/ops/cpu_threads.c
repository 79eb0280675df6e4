/* The CPU device's thread pool, as a host sees it. */
#include "base/numbers.h"
#include "support/device.h"
#include "support/random.h"
#include "support/suite.h"

#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIDE = 400,
    CALLERS = 4,
    /* A hang in the forked child ends as a failure. */
    CHILD_SECONDS = 120,
};

struct result {
    float square[SIDE * SIDE];
    float sum;
};

static clatch_context *open_cpu(int threads)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = "cpu";
    options.cpu_threads = threads;
    clatch_context *context = NULL;
    ck_assert_ok(clatch_context_create(&options, &context));
    return context;
}

static clatch_status create_filters(clatch_stream *stream, int64_t count, int64_t channels,
                                    clatch_tensor **filters)
{
    const size_t length = count * channels * 9;
    float *values = malloc(length * sizeof *values);
    struct random random = {2};
    for (size_t i = 0; values && i < length; i++)
        values[i] = (float)random_between(&random, -0.1, 0.1);
    clatch_status status = clatch_tensor_create(clatch_stream_device(stream), CLATCH_F32, 4,
                                                (int64_t[]){count, channels, 3, 3}, filters);
    if (status == CLATCH_OK)
        status = clatch_tensor_write(stream, *filters, values, length * sizeof *values);
    free(values);
    return status;
}

/* Sees x and y as images with their channels last. */
static bool run_windows(clatch_stream *stream, clatch_tensor *x, clatch_tensor *y)
{
    const int64_t channels = 100, side = 20, images = SIDE * SIDE / (side * side * channels);
    const int64_t shape[] = {images, side, side, channels};
    clatch_tensor *views[2][2] = {0}, *filters = NULL, *own_filters = NULL;
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.window = (clatch_window){{1, 1}, {1, 1}, {1, 1}, {1, 1}};
    clatch_conv2d_options depthwise = options;
    depthwise.groups = channels;
    bool failed = false;
    for (int i = 0; i < 2; i++)
        failed = failed || clatch_tensor_reshape(i ? y : x, 4, shape, &views[i][0]) ||
                 clatch_tensor_permute(views[i][0], (int[]){0, 3, 1, 2}, &views[i][1]);
    failed = failed || create_filters(stream, channels, channels, &filters) ||
             create_filters(stream, channels, 1, &own_filters) ||
             clatch_conv2d(stream, views[1][1], views[0][1], filters, &options) ||
             clatch_conv2d(stream, views[0][1], views[1][1], own_filters, &depthwise);
    for (int i = 0; i < 4; i++)
        clatch_tensor_release(views[i / 2][i % 2]);
    clatch_tensor_release(filters);
    clatch_tensor_release(own_filters);
    return !failed;
}

/* Ops that are each large enough to be shared, and whose bits depend on the order of their sums. */
static bool run_ops(clatch_stream *stream, clatch_tensor *x, clatch_tensor *y, clatch_tensor *sum)
{
    clatch_tensor *q = NULL, *out = NULL;
    const int64_t heads[] = {4, SIDE, SIDE / 4};
    const bool failed =
        clatch_gemm(stream, y, x, x, NULL) || clatch_rms_norm(stream, x, y, NULL, 0) ||
        clatch_tensor_reshape(x, 3, heads, &q) || clatch_tensor_reshape(y, 3, heads, &out) ||
        clatch_attention(stream, out, q, q, q, NULL) || clatch_softmax(stream, x, y, NULL, 1) ||
        clatch_binary(stream, CLATCH_OP_SWIGLU, x, y, x) ||
        clatch_reduce(stream, CLATCH_REDUCE_SUM, sum, x, 2, (int[]){0, 1});
    clatch_tensor_release(q);
    clatch_tensor_release(out);
    return !failed;
}

/* Returns a result to free, or NULL. It asserts nothing, so that threads and children can use it.
 */
static void *compute(void *context)
{
    struct result *result = malloc(sizeof *result);
    if (!result)
        return NULL;
    struct random random = {1};
    for (size_t i = 0; i < COUNT_OF(result->square); i++)
        result->square[i] = (float)random_between(&random, -1, 1);
    clatch_device *device = clatch_context_default_device(context);
    const int64_t shape[] = {SIDE, SIDE};
    clatch_stream *stream = NULL;
    clatch_tensor *x = NULL, *y = NULL, *sum = NULL;
    if (clatch_stream_create(device, &stream) ||
        clatch_tensor_create(device, CLATCH_F32, 2, shape, &x) ||
        clatch_tensor_create(device, CLATCH_F32, 2, shape, &y) ||
        clatch_tensor_create(device, CLATCH_F32, 0, NULL, &sum) ||
        clatch_tensor_write(stream, x, result->square, sizeof result->square) ||
        !run_windows(stream, x, y) || !run_ops(stream, x, y, sum) ||
        clatch_tensor_read(stream, x, result->square, sizeof result->square) ||
        clatch_tensor_read(stream, sum, &result->sum, sizeof result->sum)) {
        free(result);
        result = NULL;
    }
    clatch_tensor_release(x);
    clatch_tensor_release(y);
    clatch_tensor_release(sum);
    clatch_stream_release(stream);
    return result;
}

/* Frees the result. */
static bool is_as_on_one_thread(void *result)
{
    static void *expected;
    if (!expected) {
        clatch_context *context = open_cpu(1);
        expected = compute(context);
        clatch_context_release(context);
    }
    const bool same = result && expected && memcmp(result, expected, sizeof(struct result)) == 0;
    free(result);
    return same;
}

static size_t thread_count(void)
{
    glob_t found;
    ck_assert_int_eq(glob("/proc/self/task/*", 0, NULL, &found), 0);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

START_TEST(the_thread_count_changes_no_bit)
{
    clatch_context *context = open_cpu(_i);
    ck_assert(is_as_on_one_thread(compute(context)));
    clatch_context_release(context);
}
END_TEST

START_TEST(threads_start_with_the_first_large_op)
{
    /* ThreadSanitizer starts a thread of its own along with the program's first. */
    clatch_context *earlier = open_cpu(2);
    free(compute(earlier));
    const size_t before = thread_count();
    clatch_context *context = open_cpu(3);
    ck_assert_uint_eq(thread_count(), before);
    free(compute(context));
    ck_assert_uint_eq(thread_count(), before + 2);
    clatch_context_release(context);
    clatch_context_release(earlier);
}
END_TEST

START_TEST(several_streams_share_the_pool)
{
    clatch_context *context = open_cpu(3);
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        ck_assert_int_eq(pthread_create(&callers[i], NULL, compute, context), 0);
    for (int i = 0; i < CALLERS; i++) {
        void *result = NULL;
        pthread_join(callers[i], &result);
        ck_assert(is_as_on_one_thread(result));
    }
    clatch_context_release(context);
}
END_TEST

START_TEST(a_forked_child_gets_threads_of_its_own)
{
    clatch_context *context = open_cpu(3);
    ck_assert(is_as_on_one_thread(compute(context)));
    const pid_t child = fork();
    if (child == 0) {
        (void)signal(SIGALRM, SIG_DFL);
        alarm(CHILD_SECONDS);
        const bool right = is_as_on_one_thread(compute(context)) && thread_count() == 3;
        clatch_context_release(context);
        _exit(right ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    clatch_context_release(context);
}
END_TEST

/* A worker that took this signal would end the process. */
START_TEST(workers_take_no_signals)
{
    clatch_context *context = open_cpu(3);
    free(compute(context));
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    kill(getpid(), SIGUSR1);
    free(compute(context));
    ck_assert_int_eq(sigtimedwait(&signals, NULL, &(struct timespec){0}), SIGUSR1);
    clatch_context_release(context);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("cpu threads");
    TCase *pool = suite_add_case(suite, "pool");
    tcase_add_loop_test(pool, the_thread_count_changes_no_bit, 2, 6);
    tcase_add_test(pool, threads_start_with_the_first_large_op);
    tcase_add_test(pool, several_streams_share_the_pool);
    tcase_add_test(pool, workers_take_no_signals);
    TCase *forks = suite_add_case(suite, "fork");
    tcase_set_tags(forks, "fork");
    tcase_add_test(forks, a_forked_child_gets_threads_of_its_own);
    return suite_run(suite);
}
