/* Activations with attributes, as expressions that a graph fuses into one kernel. */
#include "tensors.h"

#include <string.h>

static double alpha(const struct recorder *recorder, double absent)
{
    return real_attribute(recorder->node, "alpha", absent);
}

clatch_tensor *bend(struct recorder *recorder, const clatch_tensor *x,
                    const clatch_tensor *negative_side)
{
    const clatch_tensor *is_negative = APPLY(recorder, CLATCH_OP_LESS, TENSOR(x), INTEGER(0));
    return APPLY(recorder, CLATCH_OP_WHERE, TENSOR(is_negative), TENSOR(negative_side), TENSOR(x));
}

static clatch_tensor *record_gelu(struct recorder *recorder)
{
    const bool is_tanh = strcmp(text_attribute(recorder->node, "approximate", ""), "tanh") == 0;
    return unary(recorder, is_tanh ? CLATCH_OP_GELU_TANH : CLATCH_OP_GELU, input(recorder, 0));
}

static clatch_tensor *record_leaky_relu(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    return bend(recorder, x, scale(recorder, x, alpha(recorder, 0.01), 0));
}

static clatch_tensor *record_prelu(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    return bend(recorder, x, binary(recorder, CLATCH_OP_MULTIPLY, x, input(recorder, 1)));
}

static clatch_tensor *elu(struct recorder *recorder, double absent_alpha)
{
    const clatch_tensor *x = input(recorder, 0), *curve = unary(recorder, CLATCH_OP_EXPM1, x);
    return bend(recorder, x, scale(recorder, curve, alpha(recorder, absent_alpha), 0));
}

static clatch_tensor *record_elu(struct recorder *recorder)
{
    return elu(recorder, 1);
}

static clatch_tensor *record_selu(struct recorder *recorder)
{
    const double gamma = real_attribute(recorder->node, "gamma", 1.0507009873554805);
    return scale(recorder, elu(recorder, 1.6732632423543772), gamma, 0);
}

static clatch_tensor *ramp(struct recorder *recorder, double slope, double middle)
{
    const clatch_tensor *line = scale(recorder, input(recorder, 0), slope, middle);
    return APPLY(recorder, CLATCH_OP_CLIP, TENSOR(line), REAL(0), REAL(1));
}

static clatch_tensor *record_hard_sigmoid(struct recorder *recorder)
{
    return ramp(recorder, alpha(recorder, 0.2), real_attribute(recorder->node, "beta", 0.5));
}

static clatch_tensor *record_hard_swish(struct recorder *recorder)
{
    return binary(recorder, CLATCH_OP_MULTIPLY, input(recorder, 0), ramp(recorder, 1.0 / 6, 0.5));
}

static clatch_tensor *record_softplus(struct recorder *recorder)
{
    return APPLY(recorder, CLATCH_OP_LOGADDEXP, TENSOR(input(recorder, 0)), REAL(0));
}

static clatch_tensor *record_celu(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0),
                        *curve = unary(recorder, CLATCH_OP_EXPM1,
                                       scale(recorder, x, 1 / alpha(recorder, 1), 0));
    return bend(recorder, x, scale(recorder, curve, alpha(recorder, 1), 0));
}

static clatch_tensor *record_mish(struct recorder *recorder)
{
    return binary(recorder, CLATCH_OP_MULTIPLY, input(recorder, 0),
                  unary(recorder, CLATCH_OP_TANH, record_softplus(recorder)));
}

static clatch_tensor *record_softsign(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    return binary(recorder, CLATCH_OP_DIVIDE, x,
                  scale(recorder, unary(recorder, CLATCH_OP_ABS, x), 1, 1));
}

static clatch_tensor *record_swish(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    if (alpha(recorder, 1) == 1)
        return unary(recorder, CLATCH_OP_SILU, x);
    return binary(recorder, CLATCH_OP_MULTIPLY, x,
                  unary(recorder, CLATCH_OP_SIGMOID, scale(recorder, x, alpha(recorder, 1), 0)));
}

/* `taken` where x passes the test against a limit, which is not rounded to 16 bits. */
static clatch_tensor *beyond(struct recorder *recorder, clatch_op test, double limit,
                             const clatch_tensor *taken, clatch_input otherwise)
{
    const clatch_tensor *passes =
        APPLY(recorder, test, TENSOR(widened(recorder, input(recorder, 0))), REAL(limit));
    return APPLY(recorder, CLATCH_OP_WHERE, TENSOR(passes), TENSOR(taken), otherwise);
}

static clatch_tensor *record_shrink(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const double bias = real_attribute(recorder->node, "bias", 0),
                 limit = real_attribute(recorder->node, "lambd", 0.5);
    const clatch_tensor *above =
        beyond(recorder, CLATCH_OP_GREATER, limit, scale(recorder, x, 1, -bias), REAL(0));
    return beyond(recorder, CLATCH_OP_LESS, -limit, scale(recorder, x, 1, bias), TENSOR(above));
}

static clatch_tensor *record_thresholded_relu(struct recorder *recorder)
{
    return beyond(recorder, CLATCH_OP_GREATER, alpha(recorder, 1), input(recorder, 0), REAL(0));
}

const struct operation activation_operations[] = {
    {"Celu", 12, REAL_TYPES, .record = record_celu},
    {"Elu", 6, REAL_TYPES, .record = record_elu},
    {"Gelu", 20, REAL_TYPES, .record = record_gelu},
    {"HardSigmoid", 6, REAL_TYPES, .record = record_hard_sigmoid, .growth = SATURATES},
    {"HardSwish", 14, REAL_TYPES, .record = record_hard_swish},
    {"LeakyRelu", 6, REAL_TYPES, .record = record_leaky_relu},
    {"Mish", 18, REAL_TYPES, .record = record_mish},
    {"PRelu", 7, NUMBER_TYPES, .record = record_prelu, .growth = MULTIPLIES},
    {"Selu", 6, REAL_TYPES, .record = record_selu},
    {"Shrink", 9, REAL_TYPES, .record = record_shrink},
    {"Softplus", 1, REAL_TYPES, .record = record_softplus},
    {"Softsign", 1, REAL_TYPES, .record = record_softsign, .growth = STAYS_BOUNDED},
    {"Swish", 24, REAL_TYPES, .record = record_swish},
    {"ThresholdedRelu", 10, REAL_TYPES, .record = record_thresholded_relu},
    {0},
};
