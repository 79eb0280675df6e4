/* Recurrences, against their formulas in float64. */
#include "ops/groups.h"

#include <stdlib.h>

/* The inputs keep states near 1 in size, and make them forget, so errors do not add up. */
#define TOLERANCE 1e-5

struct layer {
    clatch_recurrence_rule rule;
    struct form tokens, state, next_state;
    /* The gates, or Mamba's rates, have one value for a whole key. */
    bool has_one_decay;
};

struct tensors {
    struct test_tensor *out, *next_state, *state, *q, *k, *v, *gates, *terms;
};

/* The element of a tensor that broadcasts to [heads, first, last]. */
static double element(const struct test_tensor *tensor, int64_t head, int64_t first, int64_t last)
{
    const int64_t rows = tensor_length(tensor, 1), columns = tensor_length(tensor, 0);
    const int64_t heads = tensor->count / (rows * columns);
    return tensor->values[(head % heads * rows + first % rows) * columns + last % columns].value;
}

/* Takes a token into one row of a head's state, and gives its output. */
static double advance(const struct tensors *of, clatch_recurrence_rule rule, double *state,
                      int64_t head, int64_t row, int64_t t)
{
    const int64_t size = tensor_length(of->k, 0);
    double value = element(of->v, head, t, row), old = 0, recalled = 0, result = 0;
    for (int64_t i = 0; i < size; i++) {
        const double key = element(of->k, head, t, i), gate = element(of->gates, head, t, i);
        if (rule == CLATCH_RECURRENCE_BONUS)
            old += (state[i] + value * key * element(of->terms, head, t, i)) *
                   element(of->q, head, t, i);
        if (rule == CLATCH_RECURRENCE_LOW_RANK)
            old += state[i] * element(of->terms, 2 * head, t, i);
        if (rule == CLATCH_RECURRENCE_SELECTIVE)
            state[i] *= exp(element(of->gates, head, t, row) * element(of->terms, head, row, i));
        else
            state[i] *= rule == CLATCH_RECURRENCE_DELTA ? exp(gate) : gate;
        recalled += state[i] * key;
    }
    if (rule == CLATCH_RECURRENCE_DELTA)
        value = element(of->terms, 0, head, t) * (value - recalled);
    if (rule == CLATCH_RECURRENCE_SELECTIVE)
        value *= element(of->gates, head, t, row);
    for (int64_t i = 0; i < size; i++) {
        state[i] += value * element(of->k, head, t, i);
        if (rule == CLATCH_RECURRENCE_LOW_RANK)
            state[i] += old * element(of->terms, 2 * head + 1, t, i);
        result += state[i] * element(of->q, head, t, i);
    }
    return rule == CLATCH_RECURRENCE_BONUS ? old : result;
}

static void expect_layer(const struct tensors *of, const clatch_recurrence_options *options)
{
    const int64_t tokens = tensor_length(of->v, 1), rows = tensor_length(of->v, 0);
    const int64_t size = tensor_length(of->k, 0);
    double *state = allocate((size_t)size, sizeof *state);
    for (int64_t line = 0; line < of->next_state->count / size; line++) {
        const int64_t head = line / rows, row = line % rows;
        for (int64_t i = 0; i < size; i++)
            state[i] = element(of->state, head, row, i);
        for (int64_t t = 0; t < tokens; t++) {
            const double result = options->scale * advance(of, options->rule, state, head, row, t);
            tensor_expect(of->out, (head * tokens + t) * rows + row,
                          (struct bounded){result, TOLERANCE});
        }
        for (int64_t i = 0; i < size; i++)
            tensor_expect(of->next_state, line * size + i, (struct bounded){state[i], TOLERANCE});
    }
    free(state);
}

static struct test_tensor *between(const char *name, struct form form, struct shape shape,
                                   double low, double high)
{
    struct test_tensor *tensor = case_input(name, form, shape, 1);
    for (int64_t i = 0; i < tensor->count; i++)
        tensor_set(tensor, i, low + (high - low) * (tensor->values[i].value + 1) / 2);
    return tensor;
}

/* There are two sequences, which share their queries and keys. */
static void check_layer(struct layer layer, int64_t heads, int64_t tokens, int64_t rows,
                        int64_t size)
{
    if (!case_begin(8 * heads * tokens * rows * size,
                    "rule %d on %s, %" PRId64 " heads of %" PRId64 "x%" PRId64 ", %" PRId64
                    " tokens%s",
                    layer.rule, clatch_dtype_name(layer.tokens.dtype), heads, rows, size, tokens,
                    layer.has_one_decay ? ", one decay" : ""))
        return;
    const struct form form = layer.tokens;
    const double unit = 1 / sqrt((double)size);
    const int64_t decays = layer.has_one_decay ? 1 : size;
    struct tensors of = {.out = case_output("out", form, SHAPE(2, heads, tokens, rows))};
    of.state = case_input("state", layer.state, SHAPE(2, heads, rows, size), 1);
    of.next_state = output_or_in_place(layer.next_state, of.state->shape, of.state);
    of.q = case_input("q", form, SHAPE(heads, tokens, size), unit);
    of.k = case_input("k", form, of.q->shape, unit);
    of.v = case_input("v", form, of.out->shape, 1);
    if (layer.rule == CLATCH_RECURRENCE_SELECTIVE) {
        of.gates =
            between("gates", form, SHAPE(2, heads, tokens, layer.has_one_decay ? 1 : rows), 0, 1);
        of.terms = between("terms", form, SHAPE(heads, rows, decays), -1, -0.1);
    } else if (layer.rule == CLATCH_RECURRENCE_DELTA) {
        of.gates = between("gates", form, SHAPE(2, heads, tokens, decays), -0.3, 0);
        of.terms = between("terms", form, SHAPE(heads, tokens), 0, 1);
    } else {
        of.gates = between("gates", form, SHAPE(2, heads, tokens, decays), 0.6, 0.9);
    }
    if (layer.rule == CLATCH_RECURRENCE_BONUS)
        of.terms = case_input("terms", form, SHAPE(heads, 1, size), 1);
    if (layer.rule == CLATCH_RECURRENCE_LOW_RANK)
        of.terms = case_input("terms", form, SHAPE(heads, 2, tokens, size), unit / 2);
    const clatch_recurrence_options options = {sizeof options, 0.7, view_of(of.terms), layer.rule};
    expect_layer(&of, &options);
    CASE_RUN(clatch_recurrence(test_stream(), of.out->view, of.next_state->view, of.state->view,
                               of.q->view, of.k->view, of.v->view, of.gates->view, &options));
}

static struct layer plain_layer(int rule, bool has_one_decay)
{
    return (struct layer){rule, F32(INTERLEAVED), F32(DENSE), F32(DENSE), has_one_decay};
}

START_TEST(every_rule)
{
    for (int rule = 0; rule <= CLATCH_RECURRENCE_SELECTIVE; rule++) {
        check_layer(plain_layer(rule, false), 3, 37, 19, 20);
        check_layer(plain_layer(rule, false), 1, 2, 131, 20);
    }
    check_layer(plain_layer(CLATCH_RECURRENCE_DELTA, true), 2, 1, 64, 64);
    check_layer(plain_layer(CLATCH_RECURRENCE_SELECTIVE, true), 2, 33, 8, 16);
    for (int i = 0; cases_include_large() && i < 10; i++) {
        check_layer(plain_layer(i / 2, i % 2), 2, 300, 128, 128);
        check_layer(plain_layer(i / 2, i % 2), 1, 40, 5, CLATCH_MAX_STATE_SIZE);
    }
}
END_TEST

START_TEST(states_in_any_layout)
{
    check_layer(
        (struct layer){CLATCH_RECURRENCE_DELTA, F16(STEPPED), F32(TRANSPOSED), IN_PLACE, true}, 2,
        5, 9, 7);
    check_layer(
        (struct layer){CLATCH_RECURRENCE_GATED, BF16(DENSE), F16(REVERSED), F32(PADDED), false}, 2,
        5, 9, 7);
}
END_TEST

START_TEST(recurrences_at_random)
{
    struct random random = {18};
    for (int i = 0; i < cases_random_count() / 3; i++) {
        struct layer layer = {.rule = i % 5, .tokens = random_float_form(&random)};
        layer.state = random_float_form(&random);
        layer.next_state = random_optional_form(&random);
        layer.has_one_decay = random_below(&random, 2);
        const struct shape sizes = random_shape(&random, 3, 45);
        check_layer(layer, 1 + i % 2, sizes.lengths[0], sizes.lengths[1], sizes.lengths[2]);
    }
}
END_TEST

void add_recurrence_tests(Suite *suite)
{
    ADD_TEST(suite, every_rule);
    ADD_TEST(suite, states_in_any_layout);
    ADD_TEST(suite, recurrences_at_random);
}
