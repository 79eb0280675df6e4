/* What a whole model does not show: which results stay visible, when a recording is reused, and
 * what happens to memory and to failures. */
#include "fixture.h"

#include <math.h>
#include <string.h>

#define LENGTH 64
#define POISON 12345.0F

static struct ggml_tensor *new_vector(void)
{
    return ggml_new_tensor_1d(context, GGML_TYPE_F32, LENGTH);
}

static void set_ramp(struct ggml_tensor *tensor, float slope)
{
    float values[LENGTH];
    for (int index = 0; index < LENGTH; index++)
        values[index] = slope * (float)(index + 1);
    ggml_backend_tensor_set(tensor, values, 0, sizeof values);
}

static void expect_ramp(const struct ggml_tensor *tensor, float slope)
{
    float values[LENGTH];
    ggml_backend_tensor_get(tensor, values, 0, sizeof values);
    for (int index = 0; index < LENGTH; index++)
        ck_assert_float_eq(values[index], slope * (float)(index + 1));
}

/* Gives every tensor of the context a place of its own, with poison in it. */
static struct ggml_cgraph *build(struct ggml_tensor *result)
{
    struct ggml_cgraph *graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, result);
    buffer = ggml_backend_alloc_ctx_tensors(context, backend);
    ck_assert_ptr_nonnull(buffer);
    for (struct ggml_tensor *tensor = ggml_get_first_tensor(context); tensor;
         tensor = ggml_get_next_tensor(context, tensor))
        set_ramp(tensor, POISON);
    return graph;
}

static void compute(struct ggml_cgraph *graph)
{
    ck_assert_int_eq(ggml_backend_graph_compute(backend, graph), GGML_STATUS_SUCCESS);
}

START_TEST(only_private_results_skip_their_buffer)
{
    struct ggml_tensor *x = new_vector();
    struct ggml_tensor *hidden = ggml_scale(context, x, 2);
    struct ggml_tensor *output = ggml_scale(context, hidden, 2);
    struct ggml_tensor *viewed = ggml_scale(context, output, 2);
    struct ggml_tensor *view = ggml_reshape_1d(context, viewed, LENGTH);
    struct ggml_tensor *last = ggml_cast(context, view, GGML_TYPE_F32);
    ggml_set_output(output);
    ggml_set_output(view);
    struct ggml_cgraph *graph = build(last);
    /* As ggml's graph allocator marks its buffers. */
    ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_COMPUTE);
    set_ramp(x, 1);
    compute(graph);
    expect_ramp(hidden, POISON);
    expect_ramp(output, 4);
    expect_ramp(view, 8);
    expect_ramp(last, 8);
}
END_TEST

START_TEST(a_result_with_memory_of_its_own_is_written)
{
    struct ggml_tensor *x = new_vector();
    struct ggml_tensor *first = ggml_scale(context, x, 2);
    struct ggml_tensor *second = ggml_add(context, first, x);
    struct ggml_tensor *last = ggml_add(context, second, second);
    struct ggml_cgraph *graph = build(last);
    set_ramp(x, 1);
    compute(graph);
    expect_ramp(first, 2);
    expect_ramp(second, 3);
    expect_ramp(last, 6);
}
END_TEST

START_TEST(a_graph_is_recorded_again_only_when_it_changes)
{
    struct ggml_tensor *x = new_vector();
    struct ggml_tensor *other = new_vector();
    struct ggml_tensor *y = ggml_scale(context, x, 2);
    struct ggml_cgraph *graph = build(y);
    for (int slope = 1; slope <= 3; slope++) {
        set_ramp(x, (float)slope);
        compute(graph);
        expect_ramp(y, 2.0F * (float)slope);
    }
    ck_assert_int_eq(recordings, 1);

    const float factor = 5;
    memcpy(y->op_params, &factor, sizeof factor);
    compute(graph);
    expect_ramp(y, 15);

    set_ramp(other, 7);
    void *own_place = x->data;
    x->data = other->data;
    compute(graph);
    expect_ramp(y, 35);
    x->data = own_place;
    compute(graph);
    expect_ramp(y, 15);
    ck_assert_int_eq(recordings, 3);
}
END_TEST

START_TEST(more_graphs_than_the_cache_holds)
{
    struct ggml_tensor *x = new_vector();
    struct ggml_tensor *y = ggml_scale(context, x, 0);
    struct ggml_cgraph *graph = build(y);
    set_ramp(x, 1);
    for (int round = 0; round < 600; round++) {
        const float factor = (float)(round % 300);
        memcpy(y->op_params, &factor, sizeof factor);
        compute(graph);
        expect_ramp(y, factor);
    }
}
END_TEST

START_TEST(a_freed_buffer_takes_its_graphs_along)
{
    size_t before, during, after, total;
    ggml_backend_dev_memory(device, &before, &total);
    struct ggml_tensor *x = new_vector();
    compute(build(ggml_scale(context, x, 2)));
    ggml_backend_dev_memory(device, &during, &total);
    ggml_backend_buffer_free(buffer);
    buffer = NULL;
    ggml_backend_dev_memory(device, &after, &total);
    ck_assert_uint_lt(during, before);
    ck_assert_uint_eq(after, before);
}
END_TEST

START_TEST(backends_see_each_others_work)
{
    struct ggml_tensor *x = new_vector();
    struct ggml_tensor *copy = new_vector();
    struct ggml_tensor *y = ggml_scale(context, x, 2);
    struct ggml_cgraph *graph = build(y);
    ggml_backend_t other = ggml_backend_dev_init(device, NULL);
    set_ramp(x, 3);
    ck_assert_int_eq(ggml_backend_graph_compute_async(other, graph), GGML_STATUS_SUCCESS);
    ggml_backend_tensor_memset(x, 0, 0, ggml_nbytes(x));
    ggml_backend_tensor_copy(y, copy);
    expect_ramp(copy, 6);
    expect_ramp(x, 0);
    ggml_backend_free(other);
}
END_TEST

START_TEST(failures_are_statuses)
{
    struct ggml_tensor *x = new_vector();
    struct ggml_tensor *y = ggml_scale(context, x, 2);
    struct ggml_tensor *unclaimed = add_one_on_cpu(context, y, false);
    ck_assert(!ggml_backend_supports_op(backend, unclaimed));
    ck_assert_int_eq(ggml_backend_graph_compute(backend, build(unclaimed)), GGML_STATUS_FAILED);
    ck_assert_int_eq(errors, 1);
    ck_assert_ptr_null(ggml_backend_alloc_buffer(backend, 2 * ggml_backend_get_max_size(backend)));
    ck_assert_int_eq(errors, 2);

    struct ggml_cgraph *graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, y);
    set_ramp(x, 1);
    compute(graph);
    expect_ramp(y, 2);
}
END_TEST

START_TEST(a_lost_upload_never_gives_a_number)
{
    struct ggml_tensor *x = new_vector();
    struct ggml_tensor *y = ggml_scale(context, x, 2);
    struct ggml_cgraph *graph = build(y);
    struct ggml_tensor outside = *x;
    outside.data = (char *)x->data + ggml_backend_buffer_get_size(buffer);
    set_ramp(&outside, 1);
    ck_assert_int_eq(errors, 1);
    ck_assert_int_eq(ggml_backend_graph_compute(backend, graph), GGML_STATUS_FAILED);
    float value = 0;
    ggml_backend_tensor_get(y, &value, 0, sizeof value);
    ck_assert(isnan(value));
}
END_TEST

/* The node that the eval callback asks for, and how often it was shown. */
static struct ggml_tensor *watched;
static int inspections;

static bool inspect(struct ggml_tensor *node, bool asking, void *user_data)
{
    (void)user_data;
    if (asking)
        return node == watched;
    expect_ramp(node->src[0], 4);
    expect_ramp(node, 12);
    inspections++;
    return true;
}

/* `early` is also needed after the place where the scheduler cuts the graph. */
START_TEST(an_eval_callback_sees_a_node_and_its_sources)
{
    ggml_backend_t backends[] = {backend, cpu};
    ggml_backend_sched_t scheduler =
        ggml_backend_sched_new(backends, NULL, 2, GGML_DEFAULT_GRAPH_SIZE, false, false);
    struct ggml_tensor *x = new_vector();
    buffer = ggml_backend_alloc_ctx_tensors(context, backend);
    ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    set_ramp(x, 1);
    struct ggml_tensor *early = ggml_scale(context, x, 2);
    struct ggml_tensor *source = ggml_scale(context, early, 2);
    watched = ggml_mul_mat(context, ggml_reshape_2d(context, source, 1, LENGTH),
                           ggml_view_1d(context, x, 1, 2 * sizeof(float)));
    struct ggml_tensor *result = ggml_add(context, watched, early);
    struct ggml_cgraph *graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, result);

    ggml_backend_sched_set_eval_callback(scheduler, inspect, NULL);
    ck_assert_int_eq(ggml_backend_sched_graph_compute(scheduler, graph), GGML_STATUS_SUCCESS);
    ck_assert_ptr_eq(ggml_backend_sched_get_tensor_backend(scheduler, watched), backend);
    ck_assert_int_eq(inspections, 1);
    expect_ramp(result, 14);
    ggml_backend_sched_free(scheduler);
}
END_TEST

TCase *graph_tests(void)
{
    TCase *cases = new_case("graphs");
    tcase_add_test(cases, only_private_results_skip_their_buffer);
    tcase_add_test(cases, a_result_with_memory_of_its_own_is_written);
    tcase_add_test(cases, a_graph_is_recorded_again_only_when_it_changes);
    tcase_add_test(cases, more_graphs_than_the_cache_holds);
    tcase_add_test(cases, a_freed_buffer_takes_its_graphs_along);
    tcase_add_test(cases, backends_see_each_others_work);
    tcase_add_test(cases, failures_are_statuses);
    tcase_add_test(cases, a_lost_upload_never_gives_a_number);
    tcase_add_test(cases, an_eval_callback_sees_a_node_and_its_sources);
    return cases;
}
