/* Products with experts, and what a graph joins to them. */
#include "ops/recording.h"
#include "ops/reference_dots.h"

struct variant {
    struct form out, x, weights, choices, bias, shares;
    clatch_precision precision;
    /* A row's slots all have one input. */
    bool shares_x;
};

struct size {
    int64_t rows, slots, experts, n, k;
};

struct inputs {
    struct test_tensor *x, *choices;
    clatch_precision precision;
};

static struct bounded result_of(const struct inputs *inputs, const struct slack slacks[2],
                                const struct test_tensor *weights, const struct test_tensor *bias,
                                int64_t choice, int64_t column)
{
    const int64_t expert = (int64_t)tensor_get(inputs->choices, choice);
    const int64_t n = tensor_length(weights, 1), k = tensor_length(weights, 0);
    if (expert < 0 || expert >= tensor_length(weights, 2))
        return bounded_exact(0);
    const struct factors row = {tensor_part(inputs->x, 1, &inputs->choices->shape, choice), 1,
                                slacks[0]};
    const struct factors weight_row = {weights->values + (expert * n + column) * k, 1, slacks[1]};
    const struct bounded sum = dot(row, weight_row, k);
    return bias ? bounded_add(sum, bias->values[expert * n + column]) : sum;
}

static void expect_experts(struct test_tensor *out, const struct inputs *inputs,
                           const struct test_tensor *weights, const struct test_tensor *bias,
                           const struct test_tensor *shares)
{
    const int64_t n = tensor_length(out, 0), slots = shares ? tensor_length(shares, 0) : 1;
    const struct slack slacks[] = {slack_beside(inputs->x, weights, inputs->precision),
                                   slack_beside(weights, inputs->x, inputs->precision)};
    struct sample sample = sample_of(out->count, slots * tensor_length(weights, 0) + 16);
    for (int64_t i = 0; i < out->count; i++) {
        struct bounded_sum sum = {0};
        const bool is_sampled = sample_includes(&sample, i);
        for (int64_t choice = i / n * slots; is_sampled && choice < (i / n + 1) * slots; choice++) {
            const struct bounded result = result_of(inputs, slacks, weights, bias, choice, i % n);
            bounded_sum_add(&sum,
                            shares ? bounded_multiply(result, shares->values[choice]) : result, 0);
        }
        tensor_expect(out, i, is_sampled ? bounded_sum_total(&sum) : ANY_NUMBER);
    }
}

static bool begin_case(const char *what, const struct variant *variant, struct size size,
                       struct inputs *inputs)
{
    if (!case_begin((size.rows * size.slots + size.experts) * size.n * (size.k + 1),
                    "%s: %" PRId64 " rows of %s choose %" PRId64 " of %" PRId64
                    " %s experts of %" PRId64 "x%" PRId64,
                    what, size.rows, clatch_dtype_name(variant->x.dtype), size.slots, size.experts,
                    clatch_dtype_name(variant->weights.dtype), size.n, size.k))
        return false;
    inputs->precision = variant->precision;
    inputs->x = case_input("x", variant->x,
                           SHAPE(size.rows, variant->shares_x ? 1 : size.slots, size.k), 1);
    inputs->choices = case_whole_numbers("choices", variant->choices, SHAPE(size.rows, size.slots),
                                         -1, size.experts);
    return true;
}

static struct test_tensor *case_weights(const struct variant *variant, struct size size)
{
    return case_input("weights", variant->weights, SHAPE(size.experts, size.n, size.k), 1);
}

static void check_experts(const struct variant *variant, struct size size)
{
    struct inputs inputs;
    if (!begin_case(variant->shares.dtype ? "mixed" : "plain", variant, size, &inputs))
        return;
    struct test_tensor *weights = case_weights(variant, size);
    struct test_tensor *bias = case_input("bias", variant->bias, SHAPE(size.experts, size.n), 4);
    struct test_tensor *shares = case_input("shares", variant->shares, inputs.choices->shape, 1);
    struct test_tensor *out =
        case_output("out", variant->out, SHAPE(size.rows, shares ? 1 : size.slots, size.n));
    const clatch_experts_options options = {sizeof options, view_of(bias), view_of(shares),
                                            variant->precision};
    expect_experts(out, &inputs, weights, bias, shares);
    CASE_RUN(clatch_experts(test_stream(), out->view, inputs.x->view, weights->view,
                            inputs.choices->view, &options));
}

static struct variant narrow_variant(clatch_dtype weights)
{
    return (struct variant){F32(DENSE),
                            F32(DENSE),
                            {weights, DENSE},
                            I32(PADDED),
                            .precision = CLATCH_PRECISION_NARROW};
}

/* Rows for one launch, and for tiles that are empty, part full and several for an expert. */
static const struct size sizes[] = {
    {1, 3, 5, 37, 512}, {2, 2, 7, 9, 256}, {9, 2, 11, 131, 256}, {150, 3, 3, 20, 512}};

START_TEST(experts_of_every_type)
{
    static const clatch_dtype common[] = {CLATCH_Q4_K, CLATCH_F16};
    for (size_t t = 0; t < COUNT_OF(common); t++)
        for (size_t s = 0; s < COUNT_OF(sizes); s++) {
            struct variant variant = narrow_variant(common[t]);
            variant.shares_x = true;
            check_experts(&variant, sizes[s]);
        }
    for (int t = 0; cases_sweep() && t < QUANTISED_TYPE_COUNT; t++)
        for (size_t s = 0; s < COUNT_OF(sizes); s += 3) {
            const struct variant variant = narrow_variant(quantised_type(t));
            check_experts(&variant, sizes[s]);
        }
    const struct variant variant = narrow_variant(CLATCH_Q4_0);
    if (cases_include_large())
        check_experts(&variant, (struct size){700, 4, 32, 264, 2880});
}
END_TEST

START_TEST(experts_in_any_layout)
{
    static const struct variant mixed = {F16(STEPPED),
                                         BF16(UNALIGNED),
                                         {CLATCH_Q8_0, UNALIGNED},
                                         I64(TRANSPOSED),
                                         F16(REVERSED),
                                         F32(STEPPED),
                                         .precision = CLATCH_PRECISION_NARROW};
    check_experts(&mixed, (struct size){1, 3, 4, 13, 96});
    check_experts(&mixed, (struct size){21, 3, 4, 13, 96});
    check_experts(&mixed, (struct size){5, 2, 4, 13, 32});
    static const struct variant floats = {F32(REVERSED), F32(TRANSPOSED), F32(TRANSPOSED),
                                          I32(DENSE), .bias = F32(DENSE)};
    for (int64_t k = 0; k < 80; k += 37)
        check_experts(&floats, (struct size){5, 2, 3, 70, k});
}
END_TEST

START_TEST(experts_at_random)
{
    struct random random = {17};
    for (int i = 0; i < cases_random_count() / 3; i++) {
        struct variant variant = {
            .out = random_float_form(&random), .shares_x = i % 2, .precision = i / 2 % 2};
        variant.x = random_float_form(&random);
        variant.weights = i % 3 ? random_float_form(&random) : random_quantised_form(&random);
        variant.choices = random_index_form(&random);
        variant.bias = random_optional_form(&random);
        variant.shares = random_optional_form(&random);
        const struct shape small = random_shape(&random, 2, 5),
                           large = random_shape(&random, 3, 70);
        check_experts(&variant, (struct size){i % 5 ? large.lengths[0] : 1, small.lengths[0],
                                              small.lengths[1], large.lengths[1],
                                              i % 3 ? large.lengths[2] * (i % 2 ? 8 : 1) : 256});
    }
}
END_TEST

static struct test_tensor *record_experts(const struct inputs *inputs,
                                          const struct test_tensor *weights)
{
    struct test_tensor *out = case_temporary(
        "results", CLATCH_F32, shape_with(inputs->choices->shape, tensor_length(weights, 1)));
    const clatch_experts_options options = {sizeof options, .precision = inputs->precision};
    expect_experts(out, inputs, weights, NULL, NULL);
    ck_assert_ok(clatch_experts(test_stream(), out->view, inputs->x->view, weights->view,
                                inputs->choices->view, &options));
    return out;
}

/* With `is_joined`, the gate and `up` are the halves of one matrix. */
static void check_gate(clatch_dtype type, struct size size, clatch_op activation, bool is_joined)
{
    struct variant variant = narrow_variant(type);
    variant.shares_x = true;
    struct inputs inputs;
    if (!begin_case(is_joined ? "halves" : clatch_op_name(activation), &variant, size, &inputs))
        return;
    struct test_tensor *out = case_output("out", variant.out, SHAPE(size.rows, size.slots, size.n));
    struct test_tensor *up_weights = case_weights(&variant, size);
    size.n *= is_joined ? 2 : 1;
    struct test_tensor *weights = case_weights(&variant, size);
    begin_recording();
    struct test_tensor *gate = record_experts(&inputs, weights);
    struct test_tensor *up = is_joined ? record_part(gate, 2, size.n / 2, size.n / 2)
                                       : record_experts(&inputs, up_weights);
    if (is_joined)
        gate = record_part(gate, 2, 0, size.n / 2);
    if (activation == CLATCH_OP_SWIGLU)
        record_op(activation, out, gate, up);
    else
        record_op(CLATCH_OP_MULTIPLY, out, record_step(activation, gate, NULL), up);
    run_recording();
}

/* As llama.cpp spells it: a gathered bias, a factor for each slot, a chain of adds, a residual. */
static void check_mix(clatch_dtype type, struct size size)
{
    const struct variant variant = narrow_variant(type);
    struct inputs inputs;
    if (!begin_case("spelled out", &variant, size, &inputs))
        return;
    struct test_tensor *weights = case_weights(&variant, size);
    struct test_tensor *bias = case_input("bias", variant.out, SHAPE(size.experts, size.n), 4);
    struct test_tensor *shares =
        case_input("shares", variant.out, SHAPE(size.rows, size.slots, 1), 1);
    struct test_tensor *out = case_input("out", variant.out, SHAPE(size.rows, 1, size.n), 4);
    begin_recording();
    struct test_tensor *results = record_experts(&inputs, weights);
    struct test_tensor *rows = case_temporary("rows", CLATCH_F32, results->shape);
    for (int64_t i = 0; i < rows->count; i++) {
        const int64_t expert = (int64_t)tensor_get(inputs.choices, i / size.n);
        rows->values[i] = expert >= 0 && expert < size.experts
                              ? bias->values[expert * size.n + i % size.n]
                              : bounded_exact(0);
    }
    ck_assert_ok(clatch_gather_rows(test_stream(), rows->view, bias->view, inputs.choices->view));
    struct test_tensor *terms =
        record_step(CLATCH_OP_MULTIPLY, record_step(CLATCH_OP_ADD, results, rows), shares);
    struct test_tensor *sum = record_part(terms, 1, 0, 1);
    for (int64_t slot = 1; slot < size.slots; slot++)
        sum = record_step(CLATCH_OP_ADD, sum, record_part(terms, 1, slot, 1));
    record_op(CLATCH_OP_ADD, out, sum, out);
    run_recording();
}

START_TEST(experts_in_graphs)
{
    for (int64_t rows = 1; rows < 30; rows += 20) {
        const struct size size = {rows, 3, 4, 20, 256};
        check_gate(CLATCH_Q4_K, size, CLATCH_OP_SWIGLU, false);
        check_gate(CLATCH_Q4_K, size, CLATCH_OP_SWIGLU, true);
        check_gate(CLATCH_F16, size, CLATCH_OP_GELU_TANH, false);
        check_mix(CLATCH_Q6_K, size);
        check_mix(CLATCH_Q6_K, (struct size){rows, 1, 4, 20, 256});
    }
}
END_TEST

void add_experts_tests(Suite *suite)
{
    ADD_TEST(suite, experts_of_every_type);
    ADD_TEST(suite, experts_in_any_layout);
    ADD_TEST(suite, experts_at_random);
    ADD_TEST(suite, experts_in_graphs);
}
