/* Recurrent cells. */
#include "ops/groups.h"

#include <stdlib.h>
#include <string.h>

enum {
    DIRECTIONS = 2,
    BATCH = 3,
};

/* The weights are small enough for errors to fade. */
#define CELL_ERROR 1e-5

struct variant {
    struct form out, next_state, state, inputs, weights, terms, steps;
    clatch_cell_options options;
};

struct sequence {
    const clatch_cell_options *options;
    int64_t size;
    const struct bounded *inputs, *weights, *terms;
    double *hidden, *memory;
};

static double activate(const struct sequence *s, int which, double x)
{
    const clatch_op op = s->options->activations[which];
    if (which < 2 && s->options->clip > 0)
        x = fmax(-s->options->clip, fmin(x, s->options->clip));
    if (op == CLATCH_OP_RELU)
        return fmax(x, 0);
    const bool is_sigmoid =
        op ? op == CLATCH_OP_SIGMOID : which == 0 && s->options->cell != CLATCH_CELL_PLAIN;
    return is_sigmoid ? 1 / (1 + exp(-x)) : tanh(x);
}

static double product(const struct sequence *s, int64_t row, const double *vector)
{
    double sum = 0;
    for (int64_t unit = 0; unit < s->size; unit++)
        sum += s->weights[row * s->size + unit].value * vector[unit];
    return sum;
}

static double gate(const struct sequence *s, int which, int64_t row, double more)
{
    return activate(s, which, s->inputs[row].value + product(s, row, s->hidden) + more);
}

static double term(const struct sequence *s, int64_t place)
{
    return s->terms ? s->terms[place].value : 0;
}

static double next_of_gru(const struct sequence *s, int64_t unit)
{
    const int64_t row = 2 * s->size + unit;
    const double kept = gate(s, 0, unit, 0),
                 sum = s->options->cell == CLATCH_CELL_GRU
                           ? product(s, row, s->memory) + term(s, unit)
                           : gate(s, 0, s->size + unit, 0) *
                                 (product(s, row, s->hidden) + term(s, unit));
    return (1 - kept) * activate(s, 1, s->inputs[row].value + sum) + kept * s->hidden[unit];
}

static double next_of_lstm(const struct sequence *s, int64_t unit)
{
    const int64_t size = s->size;
    double *c = &s->memory[unit];
    const double taken = gate(s, 0, unit, term(s, unit) * *c),
                 kept = s->options->cell == CLATCH_CELL_LSTM
                            ? gate(s, 0, 2 * size + unit, term(s, 2 * size + unit) * *c)
                            : 1 - taken;
    *c = kept * *c + taken * gate(s, 1, 3 * size + unit, 0);
    return gate(s, 0, size + unit, term(s, size + unit) * *c) * activate(s, 2, *c);
}

static void take_step(const struct sequence *s)
{
    const clatch_cell cell = s->options->cell;
    double *next = allocate((size_t)s->size, sizeof *next);
    for (int64_t unit = 0; cell == CLATCH_CELL_GRU && unit < s->size; unit++)
        s->memory[unit] = gate(s, 0, s->size + unit, 0) * s->hidden[unit];
    for (int64_t unit = 0; unit < s->size; unit++)
        next[unit] = cell == CLATCH_CELL_PLAIN ? gate(s, 0, unit, 0)
                     : cell < CLATCH_CELL_LSTM ? next_of_gru(s, unit)
                                               : next_of_lstm(s, unit);
    memcpy(s->hidden, next, (size_t)s->size * sizeof *next);
    free(next);
}

static void expect_outputs(struct sequence s, struct test_tensor *out, int64_t number,
                           int64_t asked, int64_t rows)
{
    const int64_t length = tensor_length(out, 1), count = min_i64(llabs(asked), length);
    const struct bounded *inputs = s.inputs;
    for (int64_t done = 0; done < length; done++) {
        const int64_t time = asked < 0 && done < count ? count - 1 - done : done;
        s.inputs = inputs + time * rows;
        if (done < count)
            take_step(&s);
        for (int64_t unit = 0; unit < s.size; unit++)
            tensor_expect(out, (number * length + time) * s.size + unit,
                          done < count ? (struct bounded){s.hidden[unit], CELL_ERROR}
                                       : bounded_exact(0));
    }
}

static void check_cells(const struct variant *variant, int64_t length, int64_t size)
{
    clatch_cell_options options = variant->options;
    const bool is_lstm = options.cell >= CLATCH_CELL_LSTM;
    const int64_t rows = size * (is_lstm ? 4 : options.cell ? 3 : 1), states = size * (1 + is_lstm);
    if (!case_begin(30 * length * rows * size, "cell %d, %" PRId64 " steps of size %" PRId64,
                    options.cell, length, size))
        return;
    const struct shape of_state = SHAPE(DIRECTIONS, BATCH, 1 + is_lstm, size);
    struct test_tensor *state = case_input("state", variant->state, of_state, 1);
    struct test_tensor *inputs =
        case_input("inputs", variant->inputs, SHAPE(DIRECTIONS, BATCH, length, rows), 1);
    struct test_tensor *weights = case_input(
        "weights", variant->weights, SHAPE(DIRECTIONS, 1, rows, size), 1 / sqrt((double)size));
    struct test_tensor *terms =
        case_input("terms", variant->terms, SHAPE(is_lstm ? 3 * size : size), 0.5);
    struct test_tensor *steps = case_whole_numbers(
        "steps", variant->steps, SHAPE(DIRECTIONS, BATCH), -length - 1, length + 1);
    struct test_tensor *out =
        case_output("out", variant->out, SHAPE(DIRECTIONS, BATCH, length, size));
    struct test_tensor *next = output_or_in_place(variant->next_state, of_state, state);
    double *now = allocate((size_t)size, 2 * sizeof *now);
    for (int64_t number = 0; number < (int64_t)DIRECTIONS * BATCH; number++) {
        for (int64_t i = 0; i < states; i++)
            now[i] = state->values[number * states + i].value;
        const struct sequence sequence = {&options,
                                          size,
                                          inputs->values + number * length * rows,
                                          weights->values + number / BATCH * rows * size,
                                          terms ? terms->values : NULL,
                                          now,
                                          now + size};
        expect_outputs(sequence, out, number, steps ? (int64_t)tensor_get(steps, number) : length,
                       rows);
        for (int64_t i = 0; i < states; i++)
            tensor_expect(next, number * states + i, (struct bounded){now[i], CELL_ERROR});
    }
    free(now);
    options.size = sizeof options;
    options.terms = view_of(terms);
    options.steps = view_of(steps);
    CASE_RUN(clatch_run_cells(test_stream(), out->view, next->view, state->view, inputs->view,
                              weights->view, &options));
}

START_TEST(every_cell)
{
    /* clang-format off */
    static const struct variant variants[] = {
        {F32(DENSE), F32(DENSE), F32(DENSE), F32(DENSE), F32(DENSE), ABSENT, ABSENT,
         {.cell = CLATCH_CELL_PLAIN, .activations = {CLATCH_OP_RELU}}},
        {F32(DENSE), IN_PLACE, F32(DENSE), F32(DENSE), F32(DENSE), F32(DENSE), I32(DENSE),
         {.cell = CLATCH_CELL_GRU, .clip = 0.75}},
        {F16(INTERLEAVED), F32(DENSE), F32(DENSE), F16(REVERSED), BF16(TRANSPOSED), F16(STEPPED),
         I64(REVERSED), {.cell = CLATCH_CELL_GRU_LATE_RESET}},
        {F32(DENSE), IN_PLACE, F32(DENSE), F32(DENSE), F32(DENSE), ABSENT, I64(DENSE),
         {.cell = CLATCH_CELL_LSTM}},
        {F32(TRANSPOSED), F16(REVERSED), F32(PADDED), F32(STEPPED), F32(UNALIGNED), F32(DENSE),
         ABSENT, {.cell = CLATCH_CELL_LSTM_COUPLED, .clip = 0.5,
                  .activations = {CLATCH_OP_NONE, CLATCH_OP_RELU, CLATCH_OP_SIGMOID}}},
    };
    /* clang-format on */
    static const int64_t sizes[][2] = {{0, 3}, {1, 1}, {5, 7}, {40, 16}, {3, 261}};
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            check_cells(&variants[v], sizes[i][0], sizes[i][1]);
}
END_TEST

void add_cell_tests(Suite *suite)
{
    ADD_TEST(suite, every_cell);
}
