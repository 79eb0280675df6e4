/* Kinds of memory, and mapping. */
#include "interop/host.h"

#define FOR_EACH_KIND(kind)                                                                     \
    for (clatch_memory_kind kind = CLATCH_MEMORY_BUFFER; (kind) < CLATCH_MEMORY_HOST; (kind)++) \
        if (can_test(kind))

static void add_across(clatch_memory_kind first, clatch_memory_kind second)
{
    clatch_stream *stream = test_stream();
    clatch_tensor *a = ramp(stream, first, 1, 2), *b = ramp(stream, second, 10, 1);
    ck_assert_int_eq(clatch_tensor_memory_kind(a), first);
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, b, a, b));
    expect_ramp(stream, b, 11, 3);
    expect_ramp(stream, a, 1, 2);
    clatch_tensor_release(a);
    clatch_tensor_release(b);
}

START_TEST(ops_take_any_mix_of_kinds)
{
    FOR_EACH_KIND (first)
        FOR_EACH_KIND (second)
            add_across(first, second);
}
END_TEST

static void write_run_and_read(clatch_stream *stream, clatch_memory_kind kind)
{
    clatch_tensor *tensor = ramp(stream, kind, -1, 0), *reversed;
    float *values;
    ck_assert_ok(clatch_tensor_map(stream, tensor, CLATCH_ACCESS_WRITE, (void **)&values));
    for (int i = 1; i < LENGTH; i++)
        values[i] = (float)i - 1;
    ck_assert_ok(clatch_tensor_unmap(stream, tensor));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, tensor, tensor, tensor));

    ck_assert_ok(clatch_tensor_slice(tensor, 0, LENGTH - 1, 100, -3, &reversed));
    ck_assert_ok(clatch_tensor_map(stream, reversed, CLATCH_ACCESS_READ, (void **)&values));
    for (int64_t i = 0; i < 100; i++)
        ck_assert_double_eq(values[-3 * i], 2.0 * (double)(LENGTH - 2 - 3 * i));
    ck_assert_ok(clatch_tensor_unmap(stream, tensor));
    expect_ramp(stream, tensor, -2, 2);
    clatch_tensor_release(reversed);
    clatch_tensor_release(tensor);
}

START_TEST(a_mapping_sees_ops_and_ops_see_it)
{
    FOR_EACH_KIND (kind)
        write_run_and_read(test_stream(), kind);
    clatch_context *context = test_context_open("cpu");
    clatch_stream *stream;
    ck_assert_ok(clatch_stream_create(clatch_context_default_device(context), &stream));
    write_run_and_read(stream, CLATCH_MEMORY_HOST);
    clatch_stream_release(stream);
    clatch_context_release(context);
}
END_TEST

static void expect_no_copy(clatch_memory_kind kind)
{
    clatch_tensor *tensor = ramp(test_stream(), kind, 0, 1);
    void *pointer, *mapped;
    ck_assert_ok(clatch_opencl_get_memory(tensor, NULL, &pointer, NULL));
    ck_assert_ok(clatch_tensor_map(test_stream(), tensor, CLATCH_ACCESS_READ_WRITE, &mapped));
    ck_assert_ptr_eq(pointer, kind == CLATCH_MEMORY_BUFFER ? NULL : mapped);
    expect_values(mapped, 0, 1);
    /* While mapped, so that the next tensor would show a mapping that outlived it. */
    clatch_tensor_release(tensor);
    add_across(kind, kind);
}

START_TEST(shared_memory_is_mapped_where_the_kernels_work)
{
    FOR_EACH_KIND (kind)
        expect_no_copy(kind);
}
END_TEST

START_TEST(mapped_memory_is_refused_everywhere)
{
    clatch_stream *stream = test_stream();
    clatch_tensor *x = ramp(stream, CLATCH_MEMORY_AUTO, 0, 1),
                  *out = ramp(stream, CLATCH_MEMORY_AUTO, 7, 0), *view;
    clatch_graph *graph;
    float values[LENGTH];
    void *data;
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, out, x, x));
    ck_assert_invalid(clatch_tensor_map(stream, x, CLATCH_ACCESS_READ, &data), "recording");
    ck_assert_ok(clatch_graph_end(stream, &graph));
    ck_assert_invalid(clatch_tensor_unmap(stream, x), "not mapped");
    ck_assert_invalid(clatch_tensor_map(stream, x, 0, &data), "access is 0");

    ck_assert_ok(clatch_tensor_slice(x, 0, 5, 0, 1, &view));
    ck_assert_ok(clatch_tensor_map(stream, view, CLATCH_ACCESS_READ, &data));
    ck_assert_invalid(clatch_binary(stream, CLATCH_OP_ADD, out, out, x), "b is mapped");
    ck_assert_invalid(clatch_fill(stream, x, 1), "out is mapped");
    ck_assert_invalid(clatch_tensor_read(stream, x, values, sizeof values), "mapped");
    ck_assert_invalid(clatch_tensor_map(stream, x, CLATCH_ACCESS_READ, &data), "mapped");
    ck_assert_invalid(clatch_graph_launch(graph), "mapped");
    expect_ramp(stream, out, 7, 0);

    ck_assert_ok(clatch_tensor_unmap(stream, view));
    ck_assert_ok(clatch_graph_launch(graph));
    expect_ramp(stream, out, 0, 2);
    clatch_graph_release(graph);
    clatch_tensor_release(view);
    clatch_tensor_release(out);
    clatch_tensor_release(x);
}
END_TEST

static void free_under_a_queued_kernel(clatch_memory_kind kind)
{
    clatch_stream *stream = test_stream();
    clatch_tensor *large, *part, *out = ramp(stream, kind, 0, 1);
    ck_assert_ok(
        clatch_tensor_create_in(test_device(), kind, CLATCH_F32, 1, (int64_t[]){16 << 20}, &large));
    ck_assert_ok(clatch_tensor_slice(large, 0, 0, LENGTH, 1, &part));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, part, out, out));
    ck_assert_ok(clatch_stream_synchronize(stream));
    void *freed, *next;
    ck_assert_ok(clatch_opencl_get_memory(large, NULL, &freed, NULL));

    cl_event gate = close_gate(stream);
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, out, out, part));
    clatch_tensor_release(part);
    clatch_tensor_release(large);
    ck_assert_ok(clatch_device_trim(test_device()));
    ck_assert_ok(
        clatch_tensor_create_in(test_device(), kind, CLATCH_F32, 1, (int64_t[]){16 << 20}, &large));
    ck_assert_ok(clatch_opencl_get_memory(large, NULL, &next, NULL));
    open_gate(gate);
    ck_assert(kind == CLATCH_MEMORY_BUFFER || next != freed);
    expect_ramp(stream, out, 0, 3);
    clatch_tensor_release(large);
    clatch_tensor_release(out);
}

START_TEST(freeing_waits_for_queued_work)
{
    FOR_EACH_KIND (kind)
        free_under_a_queued_kernel(kind);
}
END_TEST

static clatch_status default_memory_for(const char *typed, clatch_memory_kind *kind)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = clatch_device_get_info(test_device())->id;
    options.memory = typed;
    clatch_context *context;
    TRY(clatch_context_create(&options, &context));
    *kind = clatch_device_get_info(clatch_context_default_device(context))->default_memory;
    clatch_context_release(context);
    return CLATCH_OK;
}

START_TEST(the_host_overrides_the_default)
{
    static const char *const typed[] = {"Auto", " BUFFER ", "coarse_svm", "Fine SVM", "usm"};
    const clatch_device_info *info = clatch_device_get_info(test_device());
    clatch_memory_kind chosen = CLATCH_MEMORY_HOST;
    for (clatch_memory_kind kind = CLATCH_MEMORY_BUFFER; kind < CLATCH_MEMORY_HOST; kind++)
        if (info->memory_kinds >> kind & 1) {
            ck_assert_ok(default_memory_for(typed[kind], &chosen));
            ck_assert_int_eq(chosen, kind);
        } else {
            ck_assert_refused(default_memory_for(typed[kind], &chosen), CLATCH_ERROR_UNSUPPORTED,
                              clatch_memory_kind_name(kind));
        }
    ck_assert_ok(default_memory_for(typed[0], &chosen));
    const bool shares = info->type == CLATCH_DEVICE_CPU && can_test(CLATCH_MEMORY_FINE_SVM);
    ck_assert(!shares || chosen == CLATCH_MEMORY_FINE_SVM);
    ck_assert(info->type != CLATCH_DEVICE_DISCRETE_GPU || chosen == CLATCH_MEMORY_BUFFER);
    ck_assert_invalid(default_memory_for("floppy", &chosen), "\"floppy\"");

    clatch_tensor *tensor;
    ck_assert_refused(
        clatch_tensor_create_in(test_device(), CLATCH_MEMORY_HOST, CLATCH_F32, 0, NULL, &tensor),
        CLATCH_ERROR_UNSUPPORTED, "no host memory");
    ck_assert_invalid(clatch_tensor_create_in(test_device(), 99, CLATCH_F32, 0, NULL, &tensor),
                      "99");
}
END_TEST

void add_memory_tests(Suite *suite)
{
    ADD_TEST(suite, ops_take_any_mix_of_kinds);
    ADD_TEST(suite, a_mapping_sees_ops_and_ops_see_it);
    ADD_TEST(suite, shared_memory_is_mapped_where_the_kernels_work);
    ADD_TEST(suite, mapped_memory_is_refused_everywhere);
    ADD_TEST(suite, freeing_waits_for_queued_work);
    ADD_TEST(suite, the_host_overrides_the_default);
}
