/* Custom kernels. The tests of the MLIR runtime cover SPIR-V that builds. */
#include "interop/host.h"

#include <pthread.h>
#include <stdlib.h>

static const char source[] =
    "kernel void shift(global float *x, float by) { x[get_global_id(0)] += by * FACTOR; }\n"
    "kernel void add(global float *sum, global const float *x) {\n"
    "    sum[get_global_id(0)] += x[get_global_id(0)];\n"
    "}\n"
    "kernel __attribute__((reqd_work_group_size(10, 1, 1)))\n"
    "void mirror(global float *x, local float *tile, char sign, long3 terms, global int *none) {\n"
    "    const size_t i = get_local_id(0), at = get_global_id(0) + 100 * get_global_id(1);\n"
    "    tile[i] = x[at];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    x[at] = sign * (tile[9 - i] + 2 * i) + terms.z + (none != 0);\n"
    "}\n";
static const char options[] = "-D FACTOR=2";
static const size_t all[] = {LENGTH};

static clatch_program *built(clatch_device *device, const char *with)
{
    clatch_program *program;
    ck_assert_ok(clatch_program_create(device, CLATCH_CODE_OPENCL_C, source, sizeof source, with,
                                       NULL, &program));
    return program;
}

/* Releases the program. */
static clatch_kernel *kernel_of(clatch_program *program, const char *name)
{
    clatch_kernel *kernel;
    ck_assert_ok(clatch_kernel_create(program, name, &kernel));
    clatch_program_release(program);
    return kernel;
}

static clatch_status shift(clatch_stream *stream, clatch_kernel *kernel, clatch_tensor *x, float by)
{
    const clatch_argument arguments[] = {clatch_argument_tensor(x),
                                         clatch_argument_value(&by, sizeof by)};
    return clatch_kernel_launch(
        stream, kernel, 1, (size_t[]){(size_t)clatch_tensor_element_count(x)}, NULL, 2, arguments);
}

/* Releases the program. */
static void expect_factor(clatch_device *device, clatch_program *program, double factor)
{
    clatch_stream *stream;
    ck_assert_ok(clatch_stream_create(device, &stream));
    clatch_kernel *kernel = kernel_of(program, "shift");
    clatch_tensor *x = ramp(stream, CLATCH_MEMORY_AUTO, 0, 1);
    ck_assert_ok(shift(stream, kernel, x, 5));
    clatch_kernel_release(kernel);
    expect_ramp(stream, x, 5 * factor, 1);
    clatch_tensor_release(x);
    clatch_stream_release(stream);
}

START_TEST(a_kernel_takes_tensors_values_and_local_memory)
{
    clatch_kernel *kernel = kernel_of(built(test_device(), options), "mirror");
    for (clatch_memory_kind kind = CLATCH_MEMORY_BUFFER; kind < CLATCH_MEMORY_HOST; kind++) {
        if (!can_test(kind))
            continue;
        clatch_tensor *x = ramp(test_stream(), kind, 0, 1);
        const int8_t sign = -1;
        const int64_t terms[4] = {1, 2, 30};
        const clatch_argument arguments[] = {
            clatch_argument_tensor(x), clatch_argument_local(10 * sizeof(float)),
            clatch_argument_value(&sign, 1), clatch_argument_value(terms, sizeof terms),
            clatch_argument_tensor(NULL)};
        ck_assert_ok(
            clatch_kernel_launch(test_stream(), kernel, 2, (size_t[]){100, 0}, NULL, 5, arguments));
        ck_assert_ok(clatch_kernel_launch(test_stream(), kernel, 2, (size_t[]){100, 10}, NULL, 5,
                                          arguments));
        expect_ramp(test_stream(), x, 30 - 9, -1);
        clatch_tensor_release(x);
    }
    clatch_kernel_release(kernel);
}
END_TEST

START_TEST(a_view_is_passed_from_its_first_element)
{
    clatch_kernel *kernel = kernel_of(built(test_device(), options), "shift");
    const int64_t cut = clatch_device_get_info(test_device())->buffer_alignment / 4;
    for (clatch_memory_kind kind = CLATCH_MEMORY_BUFFER; kind < CLATCH_MEMORY_HOST; kind++) {
        if (!can_test(kind))
            continue;
        clatch_tensor *x = ramp(test_stream(), kind, 0, 1), *head, *tail, *odd;
        ck_assert_ok(clatch_tensor_slice(x, 0, 0, cut, 1, &head));
        ck_assert_ok(clatch_tensor_slice(x, 0, cut, LENGTH - cut, 1, &tail));
        ck_assert_ok(clatch_tensor_slice(x, 0, 1, 1, 1, &odd));
        ck_assert_ok(shift(test_stream(), kernel, tail, 1));
        ck_assert_ok(shift(test_stream(), kernel, head, 1));
        if (kind == CLATCH_MEMORY_BUFFER)
            ck_assert_invalid(shift(test_stream(), kernel, odd, 1), "starts 4 bytes into");
        expect_ramp(test_stream(), x, 2, 1);
        clatch_tensor_release(odd);
        clatch_tensor_release(tail);
        clatch_tensor_release(head);
        clatch_tensor_release(x);
    }
    clatch_kernel_release(kernel);
}
END_TEST

START_TEST(programs_go_through_the_cache_or_as_binaries)
{
    scratch_create();
    clatch_context_options settings = CLATCH_CONTEXT_OPTIONS_INIT;
    settings.device = clatch_device_get_info(test_device())->id;
    settings.cache_dir = scratch_path("cache");
    clatch_context *context;
    ck_assert_ok(clatch_context_create(&settings, &context));
    clatch_device *device = clatch_context_default_device(context);
    expect_factor(device, built(device, options), 2);
    expect_factor(device, built(device, "-D FACTOR=3"), 3);
    clatch_program *program = built(device, options);
    ck_assert_uint_eq(clatch_device_counter(device, CLATCH_COUNTER_PROGRAMS_BUILT), 2);
    ck_assert_uint_eq(clatch_device_counter(device, CLATCH_COUNTER_PROGRAMS_LOADED), 1);

    void *binary;
    size_t bytes;
    ck_assert_ok(clatch_program_binary(program, &binary, &bytes));
    expect_factor(device, program, 2);
    ck_assert_ok(clatch_program_create(test_device(), CLATCH_CODE_BINARY, binary, bytes, NULL, NULL,
                                       &program));
    free(binary);
    expect_factor(test_device(), program, 2);
    clatch_context_release(context);
    scratch_remove();
}
END_TEST

START_TEST(code_that_does_not_build_says_why)
{
    clatch_device *device = test_device();
    clatch_program *program = NULL;
    char *log;
    ck_assert_refused(clatch_program_create(device, CLATCH_CODE_OPENCL_C, source, sizeof source,
                                            NULL, &log, &program),
                      CLATCH_ERROR_BUILD, "FACTOR");
    ck_assert_contains(log, "FACTOR");
    free(log);
    ck_assert_invalid(
        clatch_program_create(device, CLATCH_CODE_OPENCL_C, "a\0b", 3, NULL, &log, &program),
        "0 byte");
    ck_assert_ptr_null(log);
    ck_assert_invalid(
        clatch_program_create(device, CLATCH_CODE_OPENCL_C, source, SIZE_MAX, NULL, NULL, &program),
        "bytes is");
    ck_assert_int_eq(clatch_program_create(device, CLATCH_CODE_BINARY, source, sizeof source, NULL,
                                           NULL, &program),
                     CLATCH_ERROR_BUILD);
    const bool takes_spirv = strstr(clatch_device_get_info(device)->capabilities, "spirv");
    ck_assert_refused(
        clatch_program_create(device, CLATCH_CODE_SPIRV, source, 64, NULL, NULL, &program),
        takes_spirv ? CLATCH_ERROR_INVALID_ARGUMENT : CLATCH_ERROR_UNSUPPORTED, "SPIR-V");
    ck_assert_ptr_null(program);

    clatch_kernel *kernel;
    program = built(device, options);
    ck_assert_invalid(clatch_kernel_create(program, "shfit", &kernel), "shift");
    clatch_program_release(program);
}
END_TEST

START_TEST(wrong_launches_are_refused)
{
    clatch_stream *stream = test_stream();
    /* Not every driver knows the parameters of a program that it loaded from the cache. */
    const char uncached[] =
        "// include nothing\nkernel void shift(global float *x, float by) { *x = by; }";
    clatch_program *program;
    ck_assert_ok(clatch_program_create(test_device(), CLATCH_CODE_OPENCL_C, uncached,
                                       sizeof uncached, NULL, NULL, &program));
    clatch_kernel *kernel = kernel_of(program, "shift");
    clatch_tensor *x = ramp(stream, CLATCH_MEMORY_AUTO, 0, 1);
    const double wide = 1;
    const clatch_argument tensor = clatch_argument_tensor(x),
                          value = clatch_argument_value(&wide, 4);
#define LAUNCH(local, count, ...) \
    clatch_kernel_launch(stream, kernel, 1, all, local, count, (clatch_argument[]){__VA_ARGS__})
    ck_assert_invalid(LAUNCH(NULL, 1, tensor), "takes 2 arguments");
    ck_assert_invalid(LAUNCH(NULL, 2, tensor, clatch_argument_value(&wide, 8)),
                      "argument 1: 8 bytes");
    ck_assert_invalid(LAUNCH(NULL, 2, clatch_argument_value(&wide, 8), value), "takes a tensor");
    ck_assert_invalid(LAUNCH(NULL, 2, tensor, tensor), "takes a value");
    ck_assert_invalid(LAUNCH(NULL, 2, clatch_argument_local(SIZE_MAX), value), "local memory");
    ck_assert_invalid(LAUNCH(NULL, 2, tensor, {0}), "argument 1: kind is 0");
    ck_assert_invalid(LAUNCH((size_t[]){0}, 2, tensor, value), "local_size[0]");
    ck_assert_invalid(LAUNCH((size_t[]){1 << 20}, 2, tensor, value), "local size");
    ck_assert_invalid(clatch_kernel_launch(stream, kernel, 4, all, NULL, 0, NULL), "dimensions");
    void *data;
    ck_assert_ok(clatch_tensor_map(stream, x, CLATCH_ACCESS_READ, &data));
    ck_assert_invalid(shift(stream, kernel, x, 1), "mapped");
    ck_assert_ok(clatch_tensor_unmap(stream, x));
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_invalid(shift(stream, kernel, x, 1), "recording");
    ck_assert_ok(clatch_graph_end(stream, NULL));
    expect_ramp(stream, x, 0, 1);
    clatch_tensor_release(x);
    clatch_kernel_release(kernel);
}
END_TEST

enum {
    THREADS = 8,
    ROUNDS = 1000,
};

struct launcher {
    pthread_t thread;
    clatch_kernel *kernel;
    clatch_stream *stream;
    clatch_tensor *x, *inputs[2];
    float by;
    clatch_status status;
};

/* Gives each launcher a stream, a ramp `x` and a thread, and waits for them all. */
static void run_launchers(struct launcher launchers[THREADS], void *(*work)(void *))
{
    for (size_t i = 0; i < THREADS; i++) {
        ck_assert_ok(clatch_stream_create(test_device(), &launchers[i].stream));
        launchers[i].x = ramp(launchers[i].stream, CLATCH_MEMORY_AUTO, 0, 1);
    }
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&launchers[i].thread, NULL, work, &launchers[i]), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(launchers[i].thread, NULL);
}

/* Releases the launcher's stream and ramp. */
static void expect_launched(const struct launcher *launcher, double first)
{
    ck_assert_int_eq(launcher->status, CLATCH_OK);
    expect_ramp(launcher->stream, launcher->x, first, 1);
    clatch_tensor_release(launcher->x);
    clatch_stream_release(launcher->stream);
}

static void *shift_often(void *argument)
{
    struct launcher *launcher = argument;
    for (int i = 0; i < ROUNDS && launcher->status == CLATCH_OK; i++)
        launcher->status = shift(launcher->stream, launcher->kernel, launcher->x, launcher->by);
    return NULL;
}

START_TEST(threads_share_one_kernel)
{
    clatch_kernel *kernel = kernel_of(built(test_device(), options), "shift");
    struct launcher launchers[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        launchers[i] = (struct launcher){.kernel = kernel, .by = (float)i + 1};
    run_launchers(launchers, shift_often);
    for (size_t i = 0; i < THREADS; i++)
        expect_launched(&launchers[i], 2.0 * ROUNDS * launchers[i].by);
    clatch_kernel_release(kernel);
}
END_TEST

/* The head goes through an op, the tail through a sub-buffer that lasts for one launch. */
static clatch_status add_head_and_tail(const struct launcher *launcher)
{
    const clatch_argument arguments[] = {clatch_argument_tensor(launcher->x),
                                         clatch_argument_tensor(launcher->inputs[1])};
    TRY(clatch_kernel_launch(launcher->stream, launcher->kernel, 1, all, NULL, 2, arguments));
    TRY(clatch_binary(launcher->stream, CLATCH_OP_ADD, launcher->x, launcher->x,
                      launcher->inputs[0]));
    return clatch_stream_synchronize(launcher->stream);
}

static void *add_often(void *argument)
{
    struct launcher *launcher = argument;
    for (int i = 0; i < ROUNDS && launcher->status == CLATCH_OK; i++)
        launcher->status = add_head_and_tail(launcher);
    return NULL;
}

/* PoCL 7 crashes if a sub-buffer is freed while a command on its buffer is being enqueued. */
START_TEST(a_buffer_is_used_while_its_sub_buffers_come_and_go)
{
    const int64_t cut = round_up(LENGTH, clatch_device_get_info(test_device())->buffer_alignment);
    clatch_tensor *whole, *head, *tail;
    ck_assert_ok(clatch_tensor_create_in(test_device(), CLATCH_MEMORY_BUFFER, CLATCH_F32, 1,
                                         (int64_t[]){cut + LENGTH}, &whole));
    ck_assert_ok(clatch_tensor_slice(whole, 0, 0, LENGTH, 1, &head));
    ck_assert_ok(clatch_tensor_slice(whole, 0, cut, LENGTH, 1, &tail));
    ck_assert_ok(clatch_fill(test_stream(), head, 1));
    ck_assert_ok(clatch_fill(test_stream(), tail, 2));
    ck_assert_ok(clatch_stream_synchronize(test_stream()));
    clatch_kernel *kernel = kernel_of(built(test_device(), options), "add");
    struct launcher launchers[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        launchers[i] = (struct launcher){.kernel = kernel, .inputs = {head, tail}};
    run_launchers(launchers, add_often);
    for (size_t i = 0; i < THREADS; i++)
        expect_launched(&launchers[i], 3.0 * ROUNDS);
    clatch_kernel_release(kernel);
    clatch_tensor_release(tail);
    clatch_tensor_release(head);
    clatch_tensor_release(whole);
}
END_TEST

void add_kernel_tests(Suite *suite)
{
    ADD_TEST(suite, a_kernel_takes_tensors_values_and_local_memory);
    ADD_TEST(suite, a_view_is_passed_from_its_first_element);
    ADD_TEST(suite, programs_go_through_the_cache_or_as_binaries);
    ADD_TEST(suite, code_that_does_not_build_says_why);
    ADD_TEST(suite, wrong_launches_are_refused);
    ADD_TEST(suite, threads_share_one_kernel);
    ADD_TEST(suite, a_buffer_is_used_while_its_sub_buffers_come_and_go);
}
