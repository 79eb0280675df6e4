/* A cast in a graph rounds, whatever comes before and after it. */
#include "core/groups.h"
#include "core/scene.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SQUARE SHAPE(8, 8)

static clatch_tensor *rows(void)
{
    return real(SQUARE);
}

static clatch_tensor *softmax(clatch_tensor *out, const clatch_tensor *x)
{
    ck_assert_ok(clatch_softmax(stream, out, x, NULL, 1));
    return out;
}

static clatch_tensor *batched_product(clatch_tensor *out, const clatch_tensor *a,
                                      const clatch_tensor *b)
{
    ck_assert_ok(clatch_gemm(stream, reshaped(out, SHAPE(1, 8, 8)), reshaped(a, SHAPE(1, 8, 8)),
                             reshaped(b, SHAPE(1, 8, 8)), NULL));
    return out;
}

static clatch_tensor *scores(clatch_tensor *out)
{
    const clatch_tensor *q = rows();
    return batched_product(out, q, swapped(rows(), 0, 1));
}

static clatch_tensor *positions(void)
{
    return holding(CLATCH_I32, SHAPE(8), (const double[]){7, 6, 5, 4, 3, 2, 1, 0});
}

enum producer {
    A_COPY,
    A_COPY_OF_F64,
    A_COPY_OF_INTEGERS,
    A_FACTOR,
    A_SUM,
    A_PRODUCT,
    A_CONVOLUTION,
    AN_RMS_NORM,
    A_LAYER_NORM,
    A_SOFTMAX_OF_SCORES,
    A_ROTATION,
    A_GATHER,
    PRODUCERS
};

static clatch_tensor *produce(enum producer producer, clatch_tensor *out)
{
    const clatch_tensor *x = rows();
    switch (producer) {
    case A_COPY:
        return copy(out, x);
    case A_COPY_OF_F64:
        return copy(out, real_of(CLATCH_F64, SQUARE));
    case A_COPY_OF_INTEGERS:
        return copy(out, copy(inner_of(CLATCH_I32, SQUARE), scale(NULL, x, 5000, 0)));
    case A_FACTOR:
        return scale(out, x, 3, 0);
    case A_SUM:
        return add(out, x, rows());
    case A_PRODUCT:
        return scores(out);
    case A_CONVOLUTION:
        ck_assert_ok(clatch_conv2d(stream, reshaped(out, SHAPE(1, 8, 2, 4)),
                                   reshaped(x, SHAPE(1, 8, 2, 4)), real(SHAPE(8, 8, 1, 1)), NULL));
        return out;
    case AN_RMS_NORM:
        return norm(out, x);
    case A_LAYER_NORM:
        return layer_norm(out, x);
    case A_SOFTMAX_OF_SCORES:
        return softmax(out, scores(inner(SQUARE)));
    case A_ROTATION:
        return rotate(out, x, positions());
    default:
        ck_assert_ok(clatch_gather_rows(stream, out, x, positions()));
        return out;
    }
}

enum consumer {
    TO_A_COPY,
    TO_A_COPY_OF_F64,
    TO_TWO_COPIES,
    TO_AN_ADD,
    TO_A_MULTIPLY,
    TO_AN_ACTIVATION,
    TO_A_NORM,
    TO_ATTENTION,
    TO_A_PRODUCT,
    TO_A_SCATTER,
    CONSUMERS
};

static void consume(enum consumer consumer, const clatch_tensor *x)
{
    clatch_tensor *out = rows();
    const clatch_tensor *other = rows();
    switch (consumer) {
    case TO_A_COPY:
        copy(out, x);
        break;
    case TO_A_COPY_OF_F64:
        copy(real_of(CLATCH_F64, SQUARE), x);
        break;
    case TO_TWO_COPIES:
        copy(out, copy(inner_of(clatch_tensor_dtype(x), SQUARE), x));
        break;
    case TO_AN_ADD:
        add(out, x, other);
        break;
    case TO_A_MULTIPLY:
        multiply(out, x, other);
        break;
    case TO_AN_ACTIVATION:
        apply(CLATCH_OP_RELU, out, x, NULL);
        break;
    case TO_A_NORM:
        norm(out, x);
        break;
    case TO_ATTENTION:
        batched_product(out, softmax(inner(SQUARE), x), other);
        break;
    case TO_A_PRODUCT:
        batched_product(out, x, other);
        break;
    default:
        ck_assert_ok(clatch_scatter_rows(stream, out, x, positions()));
    }
}

static struct {
    enum producer producer;
    enum consumer consumer;
    clatch_dtype dtype;
    /* Otherwise the producer itself writes the type. */
    bool has_a_copy;
} pair;

static void play_pair(void)
{
    clatch_tensor *rounded = inner_of(pair.dtype, SQUARE);
    consume(pair.consumer, pair.has_a_copy ? copy(rounded, produce(pair.producer, inner(SQUARE)))
                                           : produce(pair.producer, rounded));
}

START_TEST(every_pair_of_ops_keeps_a_cast_between_them)
{
    pair.dtype = _i % 2 ? CLATCH_BF16 : CLATCH_F16;
    pair.has_a_copy = _i / 2;
    for (pair.producer = A_COPY; pair.producer < PRODUCERS; pair.producer++)
        for (pair.consumer = TO_A_COPY; pair.consumer < CONSUMERS; pair.consumer++) {
            char name[64];
            (void)snprintf(name, sizeof name, "producer %d, consumer %d", pair.producer,
                           pair.consumer);
            check_scene(&(struct scene){name, play_pair, .exact = true});
        }
}
END_TEST

static void check_two_casts(clatch_dtype from, clatch_dtype through, clatch_dtype to,
                            const double *given, const double *right)
{
    const clatch_tensor *x = holding(from, SHAPE(2), given);
    clatch_tensor *out = drawn(to, SHAPE(2));
    ck_assert_ok(clatch_graph_begin(stream));
    copy(out, copy(temporary_of(through, SHAPE(2)), x));
    ck_assert_ok(clatch_graph_launch(end_graph()));
    double *values = read_values(out);
    ck_assert_msg(values[0] == right[0] && values[1] == right[1], "%g and %g", values[0],
                  values[1]);
    free(values);
}

START_TEST(a_trip_through_f16_rounds_and_overflows)
{
    check_two_casts(CLATCH_F32, CLATCH_F16, CLATCH_F32, (const double[]){2049, 70000},
                    (const double[]){2048, INFINITY});
}
END_TEST

/* f32 drops the last bit, which would have broken the tie upward. */
START_TEST(two_casts_round_twice)
{
    check_two_casts(CLATCH_F64, CLATCH_F32, CLATCH_F16, (const double[]){2049 + 0x1p-20, 1},
                    (const double[]){2048, 1});
    check_two_casts(CLATCH_I32, CLATCH_F32, CLATCH_BF16, (const double[]){0x2020001, 1},
                    (const double[]){0x2000000, 1});
}
END_TEST

static void a_cast_joins_its_producer_and_a_copy(void)
{
    copy(real_of(CLATCH_F16, SQUARE), copy(inner_of(CLATCH_F16, SQUARE), norm(NULL, rows())));
}

START_TEST(a_cast_costs_no_task)
{
    check_scene(
        &(struct scene)SCENE(a_cast_joins_its_producer_and_a_copy, .tasks = 1, .exact = true));
}
END_TEST

void add_kept_cast_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "kept casts");
    tcase_add_test(tests, a_trip_through_f16_rounds_and_overflows);
    /* These compare bits with the CPU's, and no backend has a part in what they show. */
    if (strcmp(selector_under_test(), "cpu") != 0)
        return;
    tcase_add_loop_test(tests, every_pair_of_ops_keeps_a_cast_between_them, 0, 4);
    tcase_add_test(tests, two_casts_round_twice);
    tcase_add_test(tests, a_cast_costs_no_task);
}
