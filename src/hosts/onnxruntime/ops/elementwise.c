/* Arithmetic, comparisons, logic and casts. */
#include "tensors.h"

#include <math.h>
#include <string.h>

/* A constant of one element is a scalar beside the tensor `other`, which lets the core fuse it. */
static clatch_input operand(struct recorder *recorder, int index, const clatch_tensor *other)
{
    const struct value *value = recorder->node->inputs.items[index];
    if (value->is_constant && clatch_tensor_element_count(value->on_host) == 1 &&
        clatch_tensor_rank(value->on_host) <= clatch_tensor_rank(other) &&
        (value->dtype == clatch_tensor_dtype(other) ||
         (value->dtype == CLATCH_F16 && clatch_tensor_dtype(other) == CLATCH_F32)))
        return host_scalar(recorder, index);
    return TENSOR(input(recorder, index));
}

/* The inputs at `first` and after it, of which at least one is a tensor. */
static void operand_pair(struct recorder *recorder, int first, clatch_input *pair)
{
    const int varying = recorder->node->inputs.items[first]->is_constant;
    pair[varying] = TENSOR(input(recorder, first + varying));
    pair[!varying] = operand(recorder, first + !varying, pair[varying].tensor);
}

static clatch_tensor *fold_inputs(struct recorder *recorder, clatch_op op)
{
    if (recorder->node->inputs.count == 1)
        return input(recorder, 0);
    clatch_input pair[2];
    operand_pair(recorder, 0, pair);
    clatch_tensor *out = apply(recorder, op, pair);
    for (int index = 2; index < recorder->node->inputs.count; index++)
        out = APPLY(recorder, op, TENSOR(out), operand(recorder, index, out));
    return out;
}

static clatch_tensor *record_op(struct recorder *recorder)
{
    const clatch_op op = (clatch_op)recorder->node->operation->variant;
    clatch_tensor *lengths = apply_to_lengths(recorder, op);
    if (lengths)
        return lengths;
    return clatch_op_arity(op) == 1 ? unary(recorder, op, input(recorder, 0))
                                    : fold_inputs(recorder, op);
}

static clatch_tensor *record_mean(struct recorder *recorder)
{
    const clatch_tensor *sum = fold_inputs(recorder, CLATCH_OP_ADD);
    return APPLY(recorder, CLATCH_OP_DIVIDE, TENSOR(sum), REAL(recorder->node->inputs.count));
}

static bool has_real_input(const struct recorder *recorder)
{
    return has_type(recorder->node->inputs.items[0], REAL_TYPES);
}

/* Where a quotient that is cut toward zero is one more than the floored one. */
static clatch_tensor *is_cut_upward(struct recorder *recorder, const clatch_input *pair)
{
    const clatch_tensor *floored = apply(recorder, CLATCH_OP_FLOOR_DIVIDE, pair);
    return binary(recorder, CLATCH_OP_LOGICAL_AND, apply(recorder, CLATCH_OP_REMAINDER, pair),
                  unary(recorder, CLATCH_OP_SIGNBIT, floored));
}

static clatch_tensor *record_divide(struct recorder *recorder)
{
    clatch_tensor *lengths = apply_to_lengths(recorder, CLATCH_OP_FLOOR_DIVIDE);
    if (lengths)
        return lengths;
    clatch_input pair[2];
    operand_pair(recorder, 0, pair);
    return has_real_input(recorder)
               ? apply(recorder, CLATCH_OP_DIVIDE, pair)
               : binary(recorder, CLATCH_OP_ADD, apply(recorder, CLATCH_OP_FLOOR_DIVIDE, pair),
                        is_cut_upward(recorder, pair));
}

static clatch_tensor *remainder_with_sign_of_dividend(struct recorder *recorder)
{
    const clatch_tensor *a = input(recorder, 0), *b = input(recorder, 1);
    if (has_real_input(recorder)) {
        const clatch_tensor *size =
            binary(recorder, CLATCH_OP_REMAINDER, unary(recorder, CLATCH_OP_ABS, a),
                   unary(recorder, CLATCH_OP_ABS, b));
        return binary(recorder, CLATCH_OP_COPYSIGN, size, a);
    }
    const clatch_input pair[] = {TENSOR(a), TENSOR(b)};
    return binary(recorder, CLATCH_OP_SUBTRACT, apply(recorder, CLATCH_OP_REMAINDER, pair),
                  binary(recorder, CLATCH_OP_MULTIPLY, is_cut_upward(recorder, pair), b));
}

static clatch_tensor *record_mod(struct recorder *recorder)
{
    return integer_attribute(recorder->node, "fmod", 0)
               ? remainder_with_sign_of_dividend(recorder)
               : fold_inputs(recorder, CLATCH_OP_REMAINDER);
}

/* A whole exponent gives an exact power. Otherwise a root that is whole must not be cut to the
 * number below because a device's pow is a few digits short. */
static clatch_tensor *power_of_integer(struct recorder *recorder)
{
    clatch_tensor *x = input(recorder, 0), *exponent = input(recorder, 1);
    const clatch_tensor *whole = cast(recorder, exponent, CLATCH_I64);
    clatch_tensor *exact = binary(recorder, CLATCH_OP_POW, cast(recorder, x, CLATCH_I64), whole);
    if (!has_type(recorder->node->inputs.items[1], REAL_TYPES))
        return exact;
    const clatch_tensor *power = binary(recorder, CLATCH_OP_POW, cast(recorder, x, CLATCH_F64),
                                        exponent),
                        *is_whole = binary(recorder, CLATCH_OP_EQUAL, exponent,
                                           unary(recorder, CLATCH_OP_TRUNC, exponent));
    return APPLY(recorder, CLATCH_OP_WHERE, TENSOR(is_whole), TENSOR(exact),
                 TENSOR(cast(recorder, scale(recorder, power, 1 + 0x1p-48, 0), CLATCH_I64)));
}

static clatch_tensor *record_pow(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0);
    const struct value *power = recorder->node->inputs.items[1];
    if (!has_real_input(recorder) && power->dtype != clatch_tensor_dtype(x))
        return as_output(recorder, power_of_integer(recorder), 0);
    clatch_input exponent = operand(recorder, 1, x);
    /* Beside an integer, promotion would ask for f64. */
    if (has_real_input(recorder) && !has_type(power, REAL_TYPES))
        exponent = TENSOR(cast(recorder, input(recorder, 1),
                               clatch_promote_types(clatch_tensor_dtype(x), CLATCH_F32)));
    return as_output(recorder, APPLY(recorder, CLATCH_OP_POW, TENSOR(x), exponent), 0);
}

static clatch_tensor *record_shift(struct recorder *recorder)
{
    const bool is_left = strcmp(text_attribute(recorder->node, "direction", ""), "LEFT") == 0;
    return fold_inputs(recorder,
                       is_left ? CLATCH_OP_BITWISE_LEFT_SHIFT : CLATCH_OP_BITWISE_RIGHT_SHIFT);
}

static clatch_tensor *record_is_infinite(struct recorder *recorder)
{
    const bool positive = integer_attribute(recorder->node, "detect_positive", 1),
               negative = integer_attribute(recorder->node, "detect_negative", 1);
    /* This is how a model asks whether a value fits its type. */
    const clatch_tensor *x =
        cast(recorder, input(recorder, 0), recorder->node->inputs.items[0]->dtype);
    const double wanted = positive ? INFINITY : negative ? -INFINITY : NAN;
    return positive && negative ? unary(recorder, CLATCH_OP_ISINF, x)
                                : APPLY(recorder, CLATCH_OP_EQUAL, TENSOR(x), REAL(wanted));
}

static clatch_tensor *record_where(struct recorder *recorder)
{
    clatch_input inputs[3] = {TENSOR(input(recorder, 0))};
    operand_pair(recorder, 1, inputs + 1);
    return apply(recorder, CLATCH_OP_WHERE, inputs);
}

static clatch_tensor *record_clip(struct recorder *recorder)
{
    static const struct {
        const char *attribute;
        clatch_op op;
    } bounds[] = {{"min", CLATCH_OP_MAXIMUM}, {"max", CLATCH_OP_MINIMUM}};
    const struct node *node = recorder->node;
    clatch_tensor *x = input(recorder, 0);
    for (int side = 0; side < 2; side++) {
        if (value_at(&node->inputs, side + 1))
            x = APPLY(recorder, bounds[side].op, TENSOR(x), operand(recorder, side + 1, x));
        else if (find_attribute(node, bounds[side].attribute))
            x = APPLY(recorder, bounds[side].op, TENSOR(x),
                      REAL(real_attribute(node, bounds[side].attribute, 0)));
    }
    return x;
}

/* The host drops a cast within a type, so that one does not round a value that is held in f32. */
static clatch_tensor *record_cast(struct recorder *recorder)
{
    const clatch_dtype from = recorder->node->inputs.items[0]->dtype,
                       to = recorder->node->outputs.items[0]->dtype;
    clatch_tensor *x = input(recorder, 0);
    return from == to ? x : cast(recorder, x, to);
}

static bool keeps_width(const struct node *node)
{
    return clatch_dtype_block_bytes(node->inputs.items[0]->dtype) ==
           clatch_dtype_block_bytes(node->outputs.items[0]->dtype);
}

static clatch_tensor *record_bit_cast(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const clatch_tensor *x = cast(recorder, input(recorder, 0), node->inputs.items[0]->dtype);
    return keep(recorder, clatch_tensor_view(x, node->outputs.items[0]->dtype,
                                             clatch_tensor_rank(x), clatch_tensor_shape(x),
                                             clatch_tensor_strides(x), 0, &recorder->made));
}

const struct operation elementwise_operations[] = {
    {"Abs", 6, NUMBER_TYPES, record_op, .variant = CLATCH_OP_ABS},
    {"Acos", 7, REAL_TYPES, record_op, .variant = CLATCH_OP_ACOS},
    {"Acosh", 9, REAL_TYPES, record_op, .variant = CLATCH_OP_ACOSH},
    {"Asin", 7, REAL_TYPES, record_op, .variant = CLATCH_OP_ASIN},
    {"Asinh", 9, REAL_TYPES, record_op, .variant = CLATCH_OP_ASINH},
    {"Atan", 7, REAL_TYPES, record_op, CLATCH_OP_ATAN, .growth = SATURATES},
    {"Atanh", 9, REAL_TYPES, record_op, .variant = CLATCH_OP_ATANH},
    {"BitwiseNot", 18, INTEGER_TYPES, record_op, .variant = CLATCH_OP_BITWISE_INVERT},
    {"Ceil", 6, REAL_TYPES, record_op, .variant = CLATCH_OP_CEIL},
    {"Cos", 7, REAL_TYPES, record_op, CLATCH_OP_COS, .growth = STAYS_BOUNDED},
    {"Cosh", 9, REAL_TYPES, record_op, CLATCH_OP_COSH, .growth = GROWS_FAST},
    {"Erf", 9, REAL_TYPES, record_op, CLATCH_OP_ERF, .growth = SATURATES},
    {"Exp", 6, REAL_TYPES, record_op, CLATCH_OP_EXP, .growth = GROWS_FAST},
    {"Floor", 6, REAL_TYPES, record_op, .variant = CLATCH_OP_FLOOR},
    {"IsNaN", 9, REAL_TYPES, record_op, .variant = CLATCH_OP_ISNAN},
    {"Log", 6, REAL_TYPES, record_op, .variant = CLATCH_OP_LOG},
    {"Neg", 6, NUMBER_TYPES, record_op, .variant = CLATCH_OP_NEGATIVE},
    {"Not", 1, ALL_TYPES, record_op, .variant = CLATCH_OP_LOGICAL_NOT},
    {"Reciprocal", 6, REAL_TYPES, record_op, CLATCH_OP_RECIPROCAL, .growth = GROWS_FAST},
    {"Relu", 6, NUMBER_TYPES, record_op, .variant = CLATCH_OP_RELU},
    {"Round", 11, REAL_TYPES, record_op, .variant = CLATCH_OP_ROUND},
    {"Sigmoid", 6, REAL_TYPES, record_op, CLATCH_OP_SIGMOID, .growth = SATURATES},
    {"Sign", 9, NUMBER_TYPES, record_op, CLATCH_OP_SIGN, .growth = SATURATES},
    {"Sin", 7, REAL_TYPES, record_op, CLATCH_OP_SIN, .growth = STAYS_BOUNDED},
    {"Sinh", 9, REAL_TYPES, record_op, CLATCH_OP_SINH, .growth = GROWS_FAST},
    {"Sqrt", 6, REAL_TYPES, record_op, .variant = CLATCH_OP_SQRT},
    {"Tan", 7, REAL_TYPES, record_op, CLATCH_OP_TAN, .growth = GROWS_FAST},
    {"Tanh", 6, REAL_TYPES, record_op, CLATCH_OP_TANH, .growth = SATURATES},
    {"Add", 7, NUMBER_TYPES, record_op, .variant = CLATCH_OP_ADD},
    {"And", 7, ALL_TYPES, record_op, .variant = CLATCH_OP_LOGICAL_AND},
    {"BitwiseAnd", 18, INTEGER_TYPES, record_op, .variant = CLATCH_OP_BITWISE_AND},
    {"BitwiseOr", 18, INTEGER_TYPES, record_op, .variant = CLATCH_OP_BITWISE_OR},
    {"BitwiseXor", 18, INTEGER_TYPES, record_op, .variant = CLATCH_OP_BITWISE_XOR},
    {"Equal", 7, ALL_TYPES, record_op, .variant = CLATCH_OP_EQUAL},
    {"Greater", 7, NUMBER_TYPES, record_op, .variant = CLATCH_OP_GREATER},
    {"GreaterOrEqual", 12, NUMBER_TYPES, record_op, .variant = CLATCH_OP_GREATER_EQUAL},
    {"Less", 7, NUMBER_TYPES, record_op, .variant = CLATCH_OP_LESS},
    {"LessOrEqual", 12, NUMBER_TYPES, record_op, .variant = CLATCH_OP_LESS_EQUAL},
    {"Max", 6, NUMBER_TYPES, record_op, .variant = CLATCH_OP_MAXIMUM},
    {"Min", 6, NUMBER_TYPES, record_op, .variant = CLATCH_OP_MINIMUM},
    {"Mul", 7, NUMBER_TYPES, record_op, CLATCH_OP_MULTIPLY, .growth = MULTIPLIES},
    {"Or", 7, ALL_TYPES, record_op, .variant = CLATCH_OP_LOGICAL_OR},
    {"Sub", 7, NUMBER_TYPES, record_op, .variant = CLATCH_OP_SUBTRACT},
    {"Sum", 6, REAL_TYPES, record_op, .variant = CLATCH_OP_ADD},
    {"Xor", 7, ALL_TYPES, record_op, .variant = CLATCH_OP_LOGICAL_XOR},
    {"BitCast", 26, ALL_TYPES, record_bit_cast, .accepts = keeps_width, .growth = CASTS},
    {"BitShift", 11, INTEGER_TYPES, .record = record_shift},
    {"Cast", 6, ALL_TYPES, .record = record_cast, .moved_inputs = INPUT(0), .growth = CASTS},
    {"CastLike", 15, ALL_TYPES, .record = record_cast, .growth = CASTS},
    {"Clip", 6, NUMBER_TYPES, .record = record_clip},
    {"Div", 7, NUMBER_TYPES, .record = record_divide, .growth = DIVIDES},
    {"Identity", 1, ALL_TYPES, .record = record_cast, .moved_inputs = INPUT(0)},
    {"IsInf", 10, REAL_TYPES, .record = record_is_infinite},
    {"Mean", 6, REAL_TYPES, .record = record_mean},
    {"Mod", 10, NUMBER_TYPES, .record = record_mod},
    {"Pow", 7, NUMBER_TYPES, record_pow, .growth = GROWS_FAST},
    {"Where", 9, ALL_TYPES, .record = record_where, .moved_inputs = INPUT(1) | INPUT(2)},
    {0},
};
