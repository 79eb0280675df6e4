/* Host buffers, events, copies between devices, and ops on weights that stay with the host. */
#include "fixture.h"

enum {
    WIDTH = 64,
    MANY_TOKENS = 32,
    GRAPH_SIZE = 16,
};

static ggml_backend_buffer_t new_host_buffer(size_t size)
{
    ggml_backend_buffer_type_t type = ggml_backend_dev_host_buffer_type(device);
    ggml_backend_buffer_t made = ggml_backend_buft_alloc_buffer(type, size);
    ck_assert(ggml_backend_buffer_get_type(made) == type && ggml_backend_buffer_is_host(made));
    return made;
}

START_TEST(an_event_ends_the_transfers_before_it)
{
    struct ggml_tensor *x = ggml_new_tensor_1d(context, GGML_TYPE_F32, WIDTH);
    buffer = ggml_backend_alloc_ctx_tensors(context, backend);
    ggml_backend_buffer_t pinned = new_host_buffer(sizeof(float[2][WIDTH]));
    float *in = ggml_backend_buffer_get_base(pinned), *out = in + WIDTH;
    ggml_backend_event_t event = ggml_backend_event_new(device);
    ggml_backend_event_synchronize(event);
    for (int round = 0; round < 3; round++) {
        for (int index = 0; index < WIDTH; index++)
            in[index] = (float)(index + round);
        ggml_backend_tensor_set_async(backend, x, in, 0, ggml_nbytes(x));
        for (size_t index = 0; index < WIDTH; index++)
            ggml_backend_tensor_get_async(backend, x, out + index, index * sizeof *out,
                                          sizeof *out);
        ggml_backend_event_record(event, backend);
        ggml_backend_event_synchronize(event);
        ck_assert_mem_eq(in, out, ggml_nbytes(x));
    }
    ggml_backend_event_free(event);
    ggml_backend_buffer_free(pinned);
    ck_assert_int_eq(errors, 0);
}
END_TEST

/* With one device, the copies stay on it. The source changes as soon as each has been started. */
START_TEST(copies_between_devices_keep_their_order)
{
    enum {
        ROUNDS = 40
    };
    ggml_backend_reg_t registry = ggml_backend_dev_backend_reg(device);
    ggml_backend_t other = ggml_backend_dev_init(
        ggml_backend_reg_dev_get(registry, ggml_backend_reg_dev_count(registry) - 1), NULL);
    struct ggml_tensor *x = ggml_new_tensor_1d(context, GGML_TYPE_F32, 1 << 16);
    struct ggml_cgraph *doubling = ggml_new_graph_custom(context, GRAPH_SIZE, false);
    ggml_build_forward_expand(doubling, ggml_scale_inplace(context, x, 2));
    buffer = ggml_backend_alloc_ctx_tensors(context, backend);
    struct ggml_context *theirs = new_context();
    struct ggml_tensor *copies[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        copies[round] = ggml_dup_tensor(theirs, x);
    ggml_backend_buffer_t their_buffer = ggml_backend_alloc_ctx_tensors(theirs, other);

    const size_t last = ggml_nbytes(x) - sizeof(float);
    float expected = 1, found;
    ggml_backend_buffer_clear(buffer, 0);
    ggml_backend_tensor_set(x, &expected, last, sizeof expected);
    for (int round = 0; round < ROUNDS; round++) {
        ck_assert_int_eq(ggml_backend_graph_compute_async(backend, doubling), GGML_STATUS_SUCCESS);
        ggml_backend_tensor_copy_async(backend, other, x, copies[round]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        ggml_backend_tensor_get(copies[round], &found, last, sizeof found);
        expected *= 2;
        ck_assert_float_eq(found, expected);
    }
    ggml_backend_buffer_free(their_buffer);
    ggml_free(theirs);
    ggml_backend_free(other);
    ck_assert_int_eq(errors, 0);
}
END_TEST

/* The loop's bits say whether there are many tokens, and whether the weights are pinned. */
START_TEST(only_many_tokens_bring_the_hosts_weights_to_the_device)
{
    const int tokens = _i & 1 ? MANY_TOKENS : MANY_TOKENS - 1;
    struct ggml_tensor *weights = ggml_new_tensor_2d(context, GGML_TYPE_F32, WIDTH, WIDTH);
    buffer = ggml_backend_alloc_ctx_tensors_from_buft(
        context,
        _i & 2 ? ggml_backend_dev_host_buffer_type(device) : ggml_backend_cpu_buffer_type());
    ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    ggml_backend_buffer_clear(buffer, 0);
    for (size_t row = 0; row < WIDTH; row++)
        ggml_backend_tensor_set(weights, &(float){(float)row}, row * (WIDTH + 1) * sizeof(float),
                                sizeof(float));

    struct ggml_context *nodes = new_context();
    struct ggml_tensor *x = ggml_new_tensor_2d(nodes, GGML_TYPE_F32, WIDTH, tokens);
    ggml_set_input(x);
    struct ggml_tensor *y = ggml_mul_mat(nodes, weights, x);
    struct ggml_cgraph *graph = ggml_new_graph_custom(nodes, GRAPH_SIZE, false);
    ggml_build_forward_expand(graph, y);
    ggml_backend_sched_t scheduler =
        ggml_backend_sched_new((ggml_backend_t[]){backend, cpu}, NULL, 2, GRAPH_SIZE, false, true);
    ck_assert(ggml_backend_sched_alloc_graph(scheduler, graph));
    ck_assert_ptr_eq(ggml_backend_sched_get_tensor_backend(scheduler, y), _i & 1 ? backend : cpu);

    float values[MANY_TOKENS * WIDTH];
    for (int index = 0; index < tokens * WIDTH; index++)
        values[index] = (float)index;
    ggml_backend_tensor_set(x, values, 0, ggml_nbytes(x));
    ck_assert_int_eq(ggml_backend_sched_graph_compute(scheduler, graph), GGML_STATUS_SUCCESS);
    ggml_backend_tensor_get(y, values, 0, ggml_nbytes(y));
    for (int index = 0; index < tokens * WIDTH; index++)
        ck_assert_float_eq(values[index], (float)(index * (index % WIDTH)));
    ggml_backend_sched_free(scheduler);
    ggml_free(nodes);
}
END_TEST

TCase *transfer_tests(void)
{
    TCase *cases = new_case("transfers");
    tcase_add_test(cases, an_event_ends_the_transfers_before_it);
    tcase_add_test(cases, copies_between_devices_keep_their_order);
    tcase_add_loop_test(cases, only_many_tokens_bring_the_hosts_weights_to_the_device, 0, 4);
    return cases;
}
