/* Seeded programs on matrices whose lengths vary. A resized graph must give what a new recording
 * gives, and what the ops give one by one on the CPU. Lengths are small, so many are equal by
 * chance.
 */
#include "core/groups.h"
#include "core/scene.h"
#include "support/random.h"

#include <math.h>
#include <stdlib.h>

enum {
    LENGTH_COUNT = 2,
    STEP_COUNT = 10,
    TABLE_LENGTH = 256,
    PLAIN_LENGTH = 4,
};

/* A program's choices depend on its seed alone, and never on its lengths. */
struct program {
    struct random random;
    int64_t lengths[LENGTH_COUNT];
    clatch_tensor *table;
    /* How often it has made something rely on a length. */
    int fixings;
};

static int64_t length_of(const clatch_tensor *x, int axis)
{
    int64_t lengths[CLATCH_MAX_RANK];
    clatch_tensor_lengths(x, lengths);
    return lengths[axis];
}

static int64_t any_length(struct program *program)
{
    const int64_t choice = random_below(&program->random, LENGTH_COUNT + 1);
    return choice < LENGTH_COUNT ? program->lengths[choice] : PLAIN_LENGTH;
}

/* A part of the table, at an offset that may vary too. */
static clatch_tensor *weights(struct program *program, int64_t rows, int64_t columns)
{
    return sliced(sliced(program->table, 0, any_length(program), rows, 1), 1, 0, columns, 1);
}

static clatch_tensor *product(clatch_tensor *a, clatch_tensor *b)
{
    clatch_tensor *out = new_result(CLATCH_ORDER_ROW_MAJOR);
    ck_assert_ok(clatch_gemm(stream, out, a, b, NULL));
    return out;
}

static clatch_tensor *combined(clatch_op op, clatch_tensor *a, clatch_tensor *b)
{
    clatch_tensor *out = new_result(CLATCH_ORDER_OF_INPUT);
    ck_assert_ok(clatch_binary(stream, op, out, a, b));
    return out;
}

static clatch_tensor *take_step(struct program *program, clatch_tensor *x)
{
    const int64_t rows = length_of(x, 0), columns = length_of(x, 1);
    clatch_tensor *out = new_result(CLATCH_ORDER_OF_INPUT), *other;
    switch (random_below(&program->random, 13)) {
    case 0:
        return swapped(x, 0, 1);
    case 1:
        return product(x, weights(program, columns, any_length(program)));
    case 2:
        return combined(CLATCH_OP_ADD, x, weights(program, 1, columns));
    case 3:
        ck_assert_ok(clatch_softmax(stream, out, product(x, swapped(x, 0, 1)), NULL, 0.1));
        return product(out, x);
    case 4:
        ck_assert_ok(clatch_rms_norm(stream, out, x, NULL, 0.1));
        return combined(CLATCH_OP_MULTIPLY, out, weights(program, rows, columns));
    case 5:
        other = weights(program, any_length(program), columns);
        ck_assert_ok(clatch_concat(stream, out, 2, (const clatch_tensor *[]){x, other}, 0));
        return out;
    case 6:
        ck_assert_ok(clatch_reduce(stream, CLATCH_REDUCE_MEAN, out, x, 1, (const int[]){0}));
        return combined(CLATCH_OP_SUBTRACT, x, out);
    case 7:
        return sliced(x, 1, computed(CLATCH_OP_SUBTRACT, columns, 1), columns, -1);
    case 8:
        out = new_result(CLATCH_ORDER_ROW_MAJOR);
        ck_assert_ok(clatch_copy(stream, out, x));
        return reshaped(out, SHAPE(columns, rows));
    case 9:
        ck_assert_ok(clatch_tensor_create_like(stream, CLATCH_I64, 0, NULL, NULL, &other));
        ck_assert_ok(clatch_length_fill(stream, kept(other), rows));
        ck_assert_ok(clatch_copy(stream, out, other));
        return combined(CLATCH_OP_DIVIDE, x, out);
    case 10:
        ck_assert_ok(clatch_tensor_broadcast(x, SHAPE(any_length(program), 1, 1), &other));
        ck_assert_ok(
            clatch_reduce(stream, CLATCH_REDUCE_SUM, out, kept(other), 1, (const int[]){0}));
        return reshaped(out, SHAPE(rows, columns));
    case 11:
        ck_assert_ok(clatch_cumulative_sum(stream, out, x, 0));
        return out;
    default:
        program->fixings++;
        ck_assert_ok(clatch_scale(stream, out, x, 1 / (double)clatch_length_fix(rows), 0));
        return out;
    }
}

static clatch_tensor *play(struct program *program, clatch_tensor *x)
{
    for (int step = 0; step < STEP_COUNT; step++)
        x = take_step(program, x);
    clatch_tensor *out = new_result(CLATCH_ORDER_ROW_MAJOR);
    ck_assert_ok(clatch_copy(stream, out, x));
    return out;
}

/* Opens a device, on which the table and the input are then always the same. */
static clatch_tensor *start(struct program *program, const char *selector, int seed,
                            const int64_t *lengths)
{
    fixture_open(selector, true);
    *program = (struct program){{(uint64_t)seed}, {lengths[0], lengths[1]}, NULL, 0};
    program->table = drawn(CLATCH_F32, SHAPE(TABLE_LENGTH, TABLE_LENGTH));
    return drawn(CLATCH_F32, 2, lengths);
}

/* Gives the output's lengths, which are symbols if those of the input are. */
static clatch_graph *record(struct program program, const int64_t *lengths, bool varies,
                            int64_t *shape, int *fixings)
{
    ck_assert_ok(clatch_graph_begin(stream));
    for (int at = 0; at < LENGTH_COUNT; at++)
        program.lengths[at] = varies ? varying(lengths[at]) : lengths[at];
    clatch_tensor *out = play(&program, parameter(CLATCH_F32, 2, program.lengths));
    ck_assert_ok(clatch_graph_parameter(stream, out));
    clatch_tensor_lengths(out, shape);
    *fixings = program.fixings;
    return end_graph();
}

static void assert_gives(clatch_graph *graph, clatch_tensor *x, const int64_t *lengths,
                         const double *expected, int64_t count)
{
    clatch_tensor *out = blank(CLATCH_F32, SHAPE(clatch_graph_length_value(graph, lengths[0]),
                                                 clatch_graph_length_value(graph, lengths[1])));
    ck_assert_int_eq(clatch_tensor_element_count(out), count);
    ck_assert_ok(clatch_fill(stream, out, NAN));
    ck_assert_ok(BIND(graph, x, out));
    ck_assert_ok(clatch_graph_launch(graph));
    double *values = read_values(out), largest = 1;
    for (int64_t at = 0; at < count; at++)
        largest = fmax(largest, fabs(expected[at]));
    for (int64_t at = 0; at < count; at++)
        ck_assert_double_le(fabs(values[at] - expected[at]), STEP_COUNT * F32_TOLERANCE * largest);
    free(values);
}

START_TEST(a_resized_graph_is_like_a_new_recording)
{
    struct random random = {(uint64_t)_i};
    int64_t before[LENGTH_COUNT], after[LENGTH_COUNT], shape[2];
    for (int at = 0; at < LENGTH_COUNT; at++) {
        before[at] = 2 + random_below(&random, 4);
        after[at] = 2 + random_below(&random, 12);
    }
    struct program program;
    const clatch_tensor *eager = play(&program, start(&program, "cpu", _i, after));
    const int64_t count = clatch_tensor_element_count(eager);
    double *expected = read_values(eager);

    clatch_tensor *x = start(&program, selector_under_test(), _i, after);
    int fixings;
    clatch_graph *fresh = record(program, after, false, shape, &fixings), *resized = NULL;
    assert_gives(fresh, x, shape, expected, count);
    const clatch_graph *graph = record(program, before, true, shape, &fixings);
    if (clatch_graph_resize(graph, LENGTH_COUNT, after, &resized) == CLATCH_OK) {
        assert_gives(resized, x, shape, expected, count);
        ck_assert_uint_le(clatch_graph_op_count(resized), clatch_graph_op_count(graph));
    } else {
        ck_assert_contains(clatch_last_error(), "the recording relies on");
        ck_assert_int_gt(fixings, 0);
    }
    clatch_graph_release(resized);
    free(expected);
}
END_TEST

void add_random_length_tests(Suite *suite)
{
    tcase_add_loop_test(add_device_case(suite, "random lengths"),
                        a_resized_graph_is_like_a_new_recording, 0, plays_every_scene() ? 400 : 4);
}
