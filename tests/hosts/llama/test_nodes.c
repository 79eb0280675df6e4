/* Single nodes: which are declined, and values that test-backend-ops does not reach. */
#include "fixture.h"

#include <math.h>
#include <stdlib.h>

#define LARGE 1e5F
#define PRECISION_F32 10

static struct ggml_tensor *new_tensor(enum ggml_type type, int64_t columns, int64_t rows)
{
    return ggml_new_tensor_2d(context, type, columns, rows);
}

/* With ggml's graph allocator, so that Clatch may fuse and narrow what lies between. */
static struct ggml_cgraph *allocate(ggml_gallocr_t allocator, struct ggml_tensor *result)
{
    ggml_set_output(result);
    struct ggml_cgraph *graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, result);
    ck_assert(ggml_gallocr_alloc_graph(allocator, graph));
    return graph;
}

static ggml_gallocr_t new_allocator(void)
{
    return ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend));
}

/* Stores the values in the tensor's type, and leaves in `values` what they have become. */
static void store(struct ggml_tensor *tensor, float *values)
{
    void *bytes = malloc(ggml_nbytes(tensor));
    ggml_quantize_chunk(tensor->type, values, bytes, 0, ggml_nrows(tensor), tensor->ne[0], NULL);
    ggml_backend_tensor_set(tensor, bytes, 0, ggml_nbytes(tensor));
    if (tensor->type != GGML_TYPE_F32)
        ggml_get_type_traits(tensor->type)->to_float(bytes, values, ggml_nelements(tensor));
    free(bytes);
}

static void compute(struct ggml_cgraph *graph, const struct ggml_tensor *result, float *values)
{
    ck_assert_int_eq(ggml_backend_graph_compute(backend, graph), GGML_STATUS_SUCCESS);
    ggml_backend_tensor_get(result, values, 0, ggml_nbytes(result));
}

START_TEST(an_unknown_source_or_parameter_is_declined)
{
    struct ggml_tensor *x = new_tensor(GGML_TYPE_F32, 32, 4);
    struct ggml_tensor *half = new_tensor(GGML_TYPE_F16, 32, 4);
    struct ggml_tensor *index = new_tensor(GGML_TYPE_I32, 1, 1);
    struct ggml_tensor *row = new_tensor(GGML_TYPE_F32, 32, 1);
    /* Each with the first source and the first word past those that ggml uses for it. */
    const struct {
        struct ggml_tensor *node;
        int first_source, first_word;
    } cases[] = {
        {ggml_add(context, x, x), 2, 0},
        {ggml_scale(context, x, 2), 1, 2},
        {ggml_silu(context, x), 1, 1},
        {ggml_swiglu(context, x), 2, 2},
        {ggml_rms_norm(context, x, 1e-5F), 1, 1},
        {ggml_soft_max(context, x), 3, 2},
        {ggml_rope(context, x, index, 32, 0), 3, 16},
        {ggml_mul_mat(context, half, x), 2, 4},
        {ggml_flash_attn_ext(context, x, half, half, NULL, 1, 0, 0), 6, 5},
        {ggml_cont(context, x), 1, 0},
        {ggml_cpy(context, x, half), 2, 0},
        {ggml_get_rows(context, x, index), 2, 0},
        {ggml_set_rows(context, half, row, index), 3, 0},
        {ggml_fill(context, x, 1), 1, 1},
        {ggml_acc(context, x, row, x->nb[1], x->nb[2], x->nb[3], 0), 2, 5},
    };
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        struct ggml_tensor *node = cases[at].node;
        const char *name = ggml_op_desc(node);
        ck_assert_msg(ggml_backend_supports_op(backend, node), "%s", name);
        for (int place = cases[at].first_source; place < GGML_MAX_SRC; place++) {
            node->src[place] = index;
            ck_assert_msg(!ggml_backend_supports_op(backend, node), "%s, source %d", name, place);
            node->src[place] = NULL;
        }
        for (int word = cases[at].first_word; word < GGML_MAX_OP_PARAMS / 4; word++) {
            node->op_params[word] = 1;
            ck_assert_msg(!ggml_backend_supports_op(backend, node), "%s, word %d", name, word);
            node->op_params[word] = 0;
        }
    }
}
END_TEST

/* llama.cpp asks about this node to place the frequency factors. */
START_TEST(rope_of_no_dimensions_copies)
{
    struct ggml_tensor *x = new_tensor(GGML_TYPE_F32, 4, 1);
    struct ggml_tensor *position = new_tensor(GGML_TYPE_I32, 1, 1);
    struct ggml_tensor *factors = new_tensor(GGML_TYPE_F32, 2, 1);
    struct ggml_tensor *y = ggml_rope_ext(context, x, position, factors, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    ck_assert(ggml_backend_supports_op(backend, y));
    buffer = ggml_backend_alloc_ctx_tensors(context, backend);
    ggml_backend_buffer_clear(buffer, 1);
    struct ggml_cgraph *graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, y);
    float values[] = {1, 2, 3, 4};
    float actual[4];
    store(x, values);
    compute(graph, y, actual);
    ck_assert_mem_eq(actual, values, sizeof values);
}
END_TEST

enum {
    DEPTH = 256,
    OUTPUTS = 32,
    TOKENS = 9
};

/* The largest error of weights * (2 * half_x), relative to the result. */
static double product_error(enum ggml_type type, float peak, int precision_word)
{
    struct ggml_tensor *weights = new_tensor(type, DEPTH, OUTPUTS);
    struct ggml_tensor *half_x = new_tensor(GGML_TYPE_F32, DEPTH, TOKENS);
    struct ggml_tensor *y = ggml_mul_mat(context, weights, ggml_scale(context, half_x, 2));
    if (precision_word >= 0)
        y->op_params[precision_word] = PRECISION_F32;
    ggml_gallocr_t allocator = new_allocator();
    struct ggml_cgraph *graph = allocate(allocator, y);

    static float w[OUTPUTS * DEPTH], x[TOKENS * DEPTH], actual[TOKENS * OUTPUTS];
    for (int index = 0; index < OUTPUTS * DEPTH; index++)
        w[index] = 0.01F * (float)(1 + index % 7);
    for (int index = 0; index < TOKENS * DEPTH; index++)
        x[index] = index % 97 == 5 ? peak / 2 : 0.5F;
    store(weights, w);
    store(half_x, x);
    compute(graph, y, actual);
    ggml_gallocr_free(allocator);

    double worst = 0;
    for (int index = 0; index < TOKENS * OUTPUTS; index++) {
        double sum = 0;
        for (int at = 0; at < DEPTH; at++)
            sum += 2.0 * w[index % OUTPUTS * DEPTH + at] * x[index / OUTPUTS * DEPTH + at];
        ck_assert_msg(isfinite(actual[index]), "%s gives %g", ggml_type_name(type), actual[index]);
        worst = fmax(worst, fabs(actual[index] / sum - 1));
    }
    return worst;
}

START_TEST(products_keep_the_range_of_large_activations)
{
    const enum ggml_type types[] = {GGML_TYPE_Q8_0, GGML_TYPE_Q4_K, GGML_TYPE_F16};
    /* A narrow product may round to 8 bits. */
    for (size_t index = 0; index < sizeof types / sizeof *types; index++)
        ck_assert_double_le(product_error(types[index], LARGE, -1), 1.0 / 128);
}
END_TEST

/* Word 0 is the precision of the sums, and word 3 that of the activations. 2049 is no f16. */
START_TEST(products_that_ask_for_f32_round_nothing)
{
    ck_assert_double_le(product_error(GGML_TYPE_F16, 2049, 0), 1e-5);
    ck_assert_double_le(product_error(GGML_TYPE_F16, 2049, 3), 1e-5);
}
END_TEST

enum {
    HEAD = 64,
    KEYS = 32
};

/* Each size scales one operand. The scores stay near 1, so that every key counts. */
static void check_attention(enum ggml_type cache_type, float query_size, float value_size)
{
    struct ggml_tensor *half_q = new_tensor(GGML_TYPE_F32, HEAD, TOKENS);
    struct ggml_tensor *k = new_tensor(cache_type, HEAD, KEYS);
    struct ggml_tensor *v = new_tensor(cache_type, HEAD, KEYS);
    const float scale = 0.125F / query_size;
    struct ggml_tensor *y =
        ggml_flash_attn_ext(context, ggml_scale(context, half_q, 2), k, v, NULL, scale, 0, 0);
    y->op_params[3] = PRECISION_F32;
    ggml_gallocr_t allocator = new_allocator();
    struct ggml_cgraph *graph = allocate(allocator, y);

    static float queries[TOKENS * HEAD], keys[KEYS * HEAD], values[KEYS * HEAD];
    static float actual[TOKENS * HEAD];
    for (int index = 0; index < TOKENS * HEAD; index++)
        queries[index] = query_size / 2 * sinf((float)index);
    for (int index = 0; index < KEYS * HEAD; index++) {
        keys[index] = cosf((float)index);
        values[index] = value_size * sinf(0.37F * (float)index);
    }
    store(half_q, queries);
    store(k, keys);
    store(v, values);
    compute(graph, y, actual);
    ggml_gallocr_free(allocator);

    for (int index = 0; index < TOKENS * HEAD; index++) {
        double total = 0;
        double sum = 0;
        for (int key = 0; key < KEYS; key++) {
            double score = 0;
            for (int at = 0; at < HEAD; at++)
                score += 2.0 * queries[index / HEAD * HEAD + at] * keys[key * HEAD + at];
            total += exp(score * scale);
            sum += exp(score * scale) * values[key * HEAD + index % HEAD];
        }
        ck_assert_double_eq_tol(actual[index], sum / total, value_size / 128.0);
    }
}

START_TEST(attention_keeps_the_range_of_queries_and_of_a_quantised_cache)
{
    check_attention(GGML_TYPE_F16, LARGE, 1);
    check_attention(GGML_TYPE_Q8_0, LARGE, LARGE);
}
END_TEST

static struct ggml_tensor *new_oversize_matrix(void)
{
    const size_t row_count = ggml_backend_get_max_size(backend) / (DEPTH * sizeof(float)) + 1;
    return new_tensor(GGML_TYPE_F32, DEPTH, (int64_t)row_count);
}

START_TEST(a_tensor_over_the_allocation_limit_is_declined)
{
    struct ggml_tensor *large = new_oversize_matrix();
    struct ggml_tensor *x = new_tensor(GGML_TYPE_F32, DEPTH, 1);
    struct ggml_tensor *indices = new_tensor(GGML_TYPE_I32, large->ne[1], 1);
    ck_assert(!ggml_backend_supports_op(backend, ggml_mul_mat(context, large, x)));
    ck_assert(!ggml_backend_supports_op(backend, ggml_get_rows(context, x, indices)));
    ck_assert(!ggml_backend_supports_op(
        backend, ggml_cpy(context, x, ggml_view_1d(context, large, DEPTH, 0))));
    /* This cache fits, and is read as it is. */
    struct ggml_tensor *cache = new_tensor(GGML_TYPE_Q4_0, DEPTH, 3 * large->ne[1]);
    struct ggml_tensor *attention = ggml_flash_attn_ext(context, x, cache, cache, NULL, 1, 0, 0);
    ck_assert(ggml_backend_supports_op(backend, attention));
    struct ggml_tensor *largest = new_tensor(GGML_TYPE_F32, DEPTH, large->ne[1] - 1);
    ck_assert(ggml_backend_supports_op(backend, ggml_mul_mat(context, largest, x)));
}
END_TEST

#if HOST_IS_GGML_1
/* As a KV cache is allocated. The large tensor's pages are never touched. */
START_TEST(a_set_of_tensors_leaves_the_oversize_with_the_cpu)
{
    struct ggml_tensor *before = new_tensor(GGML_TYPE_F32, DEPTH, 1);
    struct ggml_tensor *large = new_oversize_matrix();
    struct ggml_tensor *view = ggml_view_1d(context, large, DEPTH, sizeof(float));
    struct ggml_tensor *after = new_tensor(GGML_TYPE_F32, DEPTH, 1);
    buffer = ggml_backend_alloc_ctx_tensors(context, backend);
    ck_assert_ptr_nonnull(buffer);
    ck_assert(ggml_backend_buffer_is_host(large->buffer));
    ck_assert_ptr_eq(view->data, (float *)large->data + 1);
    ck_assert_ptr_eq(before->buffer, after->buffer);
    ck_assert(ggml_backend_supports_buft(backend, ggml_backend_buffer_get_type(after->buffer)));
}
END_TEST
#endif

TCase *node_tests(void)
{
    TCase *cases = new_case("nodes");
    tcase_add_test(cases, an_unknown_source_or_parameter_is_declined);
    tcase_add_test(cases, rope_of_no_dimensions_copies);
    tcase_add_test(cases, products_keep_the_range_of_large_activations);
    tcase_add_test(cases, products_that_ask_for_f32_round_nothing);
    tcase_add_test(cases, attention_keeps_the_range_of_queries_and_of_a_quantised_cache);
    tcase_add_test(cases, a_tensor_over_the_allocation_limit_is_declined);
#if HOST_IS_GGML_1
    tcase_add_test(cases, a_set_of_tensors_leaves_the_oversize_with_the_cpu);
#endif
    return cases;
}
