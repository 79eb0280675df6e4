/* Operators that draw random numbers. Each node has a generator of its own, on the device. */
#include "base/os/clocks.h"
#include "tensors.h"

#include <string.h>

/* Dropout's is an integer, and the others' a float, whose bits serve as well. */
static int64_t seed_of(const struct node *node)
{
    const struct attribute *given = find_attribute(node, "seed");
    int64_t seed = 0;
    if (!given)
        return clock_nanoseconds() ^ (int64_t)((uint64_t)(uintptr_t)node << 24);
    memcpy(&seed, given->data, given->bytes < sizeof seed ? given->bytes : sizeof seed);
    return seed;
}

static clatch_tensor *draw(struct recorder *recorder, clatch_distribution distribution,
                           struct shape shape)
{
    clatch_tensor *out = new_like(recorder, CLATCH_F32, shape, NULL),
                  *state = lasting(recorder, CLATCH_I64, 2,
                                   (const int64_t[]){seed_of(recorder->node), 0});
    return result(recorder, clatch_random(recorder->stream, distribution, out, state), out);
}

static clatch_tensor *record_random(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const clatch_distribution distribution = (clatch_distribution)node->operation->variant;
    const struct shape shape = input_anywhere(recorder, 0)
                                   ? lengths_of(input_anywhere(recorder, 0))
                                   : shape_from(recorder, integers_attribute(node, "shape"));
    clatch_tensor *numbers = draw(recorder, distribution, shape);
    if (output_type(recorder, 0) == CLATCH_F64)
        numbers = cast(recorder, numbers, CLATCH_F64);
    const double low = real_attribute(node, "low", 0);
    numbers = distribution == CLATCH_RANDOM_NORMAL
                  ? scale(recorder, numbers, real_attribute(node, "scale", 1),
                          real_attribute(node, "mean", 0))
                  : scale(recorder, numbers, real_attribute(node, "high", 1) - low, low);
    return as_output(recorder, numbers, 0);
}

static bool gives_reals(const struct node *node)
{
    return has_type(value_at(&node->outputs, 0), REAL_TYPES) &&
           integers_attribute(node, "shape").count <= CLATCH_MAX_RANK;
}

static clatch_tensor *record_bernoulli(struct recorder *recorder)
{
    const clatch_tensor *chances = input(recorder, 0),
                        *numbers = draw(recorder, CLATCH_RANDOM_UNIFORM, lengths_of(chances));
    return as_output(recorder, binary(recorder, CLATCH_OP_LESS, numbers, chances), 0);
}

/* With Gumbel's noise on the logits, each class is the largest with its probability. */
static clatch_tensor *record_multinomial(struct recorder *recorder)
{
    const clatch_tensor *logits = input(recorder, 0);
    const struct shape shape = lengths_of(logits);
    const int64_t samples = integer_attribute(recorder->node, "sample_size", 1);
    if (shape.rank != 2)
        refuse(recorder, "its input must have 2 axes");
    const clatch_tensor *numbers =
        draw(recorder, CLATCH_RANDOM_UNIFORM,
             (struct shape){3, {shape.lengths[0], samples, shape.lengths[1]}});
    /* A number of 0 would rule out even the only possible class. */
    numbers = APPLY(recorder, CLATCH_OP_MAXIMUM, TENSOR(numbers), REAL(0x1p-25));
    const clatch_tensor *waits = unary(recorder, CLATCH_OP_NEGATIVE,
                                       unary(recorder, CLATCH_OP_LOG, numbers)),
                        *scores =
                            binary(recorder, CLATCH_OP_SUBTRACT, insert_axis(recorder, logits, 1),
                                   unary(recorder, CLATCH_OP_LOG, waits));
    return remove_axis(
        recorder, reduce(recorder, CLATCH_REDUCE_ARGMAX, output_type(recorder, 0), scores, 1u << 2),
        2);
}

enum {
    RATIO = 1,
    IS_TRAINING = 2,
    FIRST_TRAINING_OPSET = 12,
};

static clatch_tensor *record_dropout(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0);
    const bool trains =
        input_anywhere(recorder, IS_TRAINING) && host_scalar(recorder, IS_TRAINING).value.i64;
    const double ratio = !trains                           ? 0
                         : input_anywhere(recorder, RATIO) ? host_scalar(recorder, RATIO).value.f64
                                                           : 0.5;
    if (!(ratio >= 0 && ratio < 1))
        return refuse(recorder, "its ratio is %g, but must be from 0 to below 1", ratio);
    if (ratio == 0) {
        if (output_type(recorder, 1))
            set_output(recorder, 1, filled(recorder, CLATCH_BOOL, lengths_of(x), 1));
        return x;
    }
    clatch_tensor *stays =
        APPLY(recorder, CLATCH_OP_GREATER_EQUAL,
              TENSOR(draw(recorder, CLATCH_RANDOM_UNIFORM, lengths_of(x))), REAL(ratio));
    set_output(recorder, 1, stays);
    return binary(recorder, CLATCH_OP_MULTIPLY, scale(recorder, x, 1 / (1 - ratio), 0), stays);
}

/* The older ones train unless they are told not to, and do not say what their mask then holds. */
static bool accepts_dropout(const struct node *node)
{
    return node->version >= FIRST_TRAINING_OPSET ||
           (has_one_output(node) && (node->version >= 7 || integer_attribute(node, "is_test", 0)));
}

#define DRAWN(type, distribution)                                                                  \
    {                                                                                              \
        type, 1, ALL_TYPES, record_random, distribution, .is_random = true, .accepts = gives_reals \
    }

const struct operation random_operations[] = {
    {"Bernoulli", 15, REAL_TYPES, record_bernoulli, .is_random = true},
    {"Dropout", 1, REAL_TYPES, record_dropout, .host_inputs = INPUT(RATIO) | INPUT(IS_TRAINING),
     .is_random = true, .accepts = accepts_dropout},
    {"Multinomial", 7, REAL_TYPES, record_multinomial, .is_random = true},
    DRAWN("RandomNormal", CLATCH_RANDOM_NORMAL),
    DRAWN("RandomNormalLike", CLATCH_RANDOM_NORMAL),
    DRAWN("RandomUniform", CLATCH_RANDOM_UNIFORM),
    DRAWN("RandomUniformLike", CLATCH_RANDOM_UNIFORM),
    {0},
};
