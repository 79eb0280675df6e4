#include "ops/functions.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

static long double sigmoid(long double x)
{
    return 1 / (1 + expl(-x));
}

static long double silu(long double x)
{
    return x * sigmoid(x);
}

static long double swiglu(long double gate, long double up)
{
    return silu(gate) * up;
}

static long double gelu(long double x)
{
    return x * (erfcl(-x / sqrtl(2)) / 2);
}

/* (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u. */
static long double gelu_exponent(long double x)
{
    return 2 * sqrtl(2 / M_PIl) * (x + 0.044715L * x * x * x);
}

static long double gelu_tanh(long double x)
{
    return x * sigmoid(gelu_exponent(x));
}

static long double reciprocal_root(long double x)
{
    return 1 / sqrtl(x);
}

/* What logaddexp adds to its larger input. */
static long double log_term(long double a, long double b)
{
    return isinf(a) || isinf(b) ? 0 : log1pl(expl(-fabsl(a - b)));
}

static long double log_of_sum(long double a, long double b)
{
    return isnan(a) || isnan(b) ? NAN : fmaxl(a, b) + log_term(a, b);
}

/* The limits are OpenCL's for its built-in functions, or add up from those. */
static const struct function {
    int ulps;
    long double (*of_one)(long double);
    long double (*of_two)(long double, long double);
    const char *extra_error;
} functions[] = {
    [CLATCH_OP_SWIGLU] = {9, NULL, swiglu, "underflow"},
    [CLATCH_OP_SILU] = {8, silu, NULL, "underflow"},
    [CLATCH_OP_GELU_TANH] = {8, gelu_tanh, NULL, "tail"},
    [CLATCH_OP_GELU] = {34, gelu, NULL, "tail"},
    [CLATCH_OP_SIGMOID] = {8, sigmoid, NULL, NULL},
    [CLATCH_OP_FLOOR_DIVIDE] = {0, NULL, NULL, "large quotients"},
    [CLATCH_OP_POW] = {16, NULL, powl, NULL},
    [CLATCH_OP_COPYSIGN] = {0, NULL, copysignl, NULL},
    [CLATCH_OP_RSQRT] = {2, reciprocal_root, NULL, NULL},
    [CLATCH_OP_HYPOT] = {4, NULL, hypotl, NULL},
    [CLATCH_OP_ABS] = {0, fabsl, NULL, NULL},
    [CLATCH_OP_CEIL] = {0, ceill, NULL, NULL},
    [CLATCH_OP_FLOOR] = {0, floorl, NULL, NULL},
    [CLATCH_OP_ROUND] = {0, roundevenl, NULL, NULL},
    [CLATCH_OP_TRUNC] = {0, truncl, NULL, NULL},
    [CLATCH_OP_EXP] = {3, expl, NULL, NULL},
    [CLATCH_OP_EXPM1] = {3, expm1l, NULL, NULL},
    [CLATCH_OP_LOG] = {3, logl, NULL, NULL},
    [CLATCH_OP_LOG1P] = {2, log1pl, NULL, NULL},
    [CLATCH_OP_LOG2] = {3, log2l, NULL, NULL},
    [CLATCH_OP_LOG10] = {3, log10l, NULL, NULL},
    [CLATCH_OP_LOGADDEXP] = {1, NULL, log_of_sum, "cancellation"},
    [CLATCH_OP_SIN] = {4, sinl, NULL, NULL},
    [CLATCH_OP_COS] = {4, cosl, NULL, NULL},
    [CLATCH_OP_TAN] = {5, tanl, NULL, NULL},
    [CLATCH_OP_ASIN] = {4, asinl, NULL, NULL},
    [CLATCH_OP_ACOS] = {4, acosl, NULL, NULL},
    [CLATCH_OP_ATAN] = {5, atanl, NULL, NULL},
    [CLATCH_OP_ATAN2] = {6, NULL, atan2l, NULL},
    [CLATCH_OP_SINH] = {4, sinhl, NULL, NULL},
    [CLATCH_OP_COSH] = {4, coshl, NULL, NULL},
    [CLATCH_OP_TANH] = {5, tanhl, NULL, NULL},
    [CLATCH_OP_ASINH] = {4, asinhl, NULL, NULL},
    [CLATCH_OP_ACOSH] = {4, acoshl, NULL, NULL},
    [CLATCH_OP_ATANH] = {5, atanhl, NULL, NULL},
    [CLATCH_OP_ERF] = {16, erfl, NULL, NULL},
};

static struct function function_of(clatch_op op)
{
    return op < COUNT_OF(functions) ? functions[op] : (struct function){0};
}

int function_ulps(clatch_op op)
{
    return function_of(op).ulps;
}

const char *function_extra_error(clatch_op op)
{
    return function_of(op).extra_error;
}

/* The ops that only compare or choose, and so mean the same for all types. */
static long double compared(clatch_op op, long double a, long double b, long double c)
{
    const bool unordered = isnan(a) || isnan(b);
    switch (op) {
    case CLATCH_OP_POSITIVE:
    case CLATCH_OP_CONJ:
        return a;
    case CLATCH_OP_WHERE:
        return a != 0 ? b : c;
    case CLATCH_OP_RELU:
        return isnan(a) ? a : fmaxl(a, 0);
    case CLATCH_OP_MAXIMUM:
        return unordered ? NAN : fmaxl(a, b);
    case CLATCH_OP_MINIMUM:
        return unordered ? NAN : fminl(a, b);
    case CLATCH_OP_CLIP:
        return unordered || isnan(c) ? NAN : fminl(fmaxl(a, b), c);
    case CLATCH_OP_SIGN:
        return isnan(a) || a == 0 ? a : copysignl(1, a);
    case CLATCH_OP_EQUAL:
        return a == b;
    case CLATCH_OP_NOT_EQUAL:
        return unordered || islessgreater(a, b);
    case CLATCH_OP_LESS:
        return isless(a, b);
    case CLATCH_OP_LESS_EQUAL:
        return islessequal(a, b);
    case CLATCH_OP_GREATER:
        return isgreater(a, b);
    case CLATCH_OP_GREATER_EQUAL:
        return isgreaterequal(a, b);
    case CLATCH_OP_ISFINITE:
        return isfinite(a) != 0;
    case CLATCH_OP_ISINF:
        return isinf(a) != 0;
    case CLATCH_OP_ISNAN:
        return isnan(a) != 0;
    case CLATCH_OP_SIGNBIT:
        return signbit(a) != 0;
    case CLATCH_OP_LOGICAL_AND:
        return (bool)a & (bool)b;
    case CLATCH_OP_LOGICAL_OR:
        return (bool)a | (bool)b;
    case CLATCH_OP_LOGICAL_XOR:
        return (bool)a ^ (bool)b;
    case CLATCH_OP_LOGICAL_NOT:
        return !(bool)a;
    default:
        /* A new op needs a reference. */
        abort();
    }
}

/* The remainder that has the sign of the divisor. */
static double floored_remainder(double a, double b)
{
    const double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) == (b < 0) ? rest : rest + b;
}

static struct estimate floored_quotient(clatch_dtype working, long double a, long double b)
{
    if (!isfinite(a) || !isfinite(b) || a == 0 || b == 0)
        return (struct estimate){a / b, 0};
    long double whole = floorl(a / b);
    if (format_ulp(working, whole) >= 0.25)
        return (struct estimate){whole, 3 * format_ulp(working, whole) + 1};
    /* The quotient may have been rounded up to a whole number. */
    if (whole != 0 && fmal(-whole, b, a) / b < 0)
        whole--;
    return (struct estimate){whole, 0};
}

static long double next_after(clatch_dtype dtype, long double from, long double toward)
{
    if (isnan(from) || isnan(toward) || from == toward)
        return isnan(from) ? from : toward;
    if (isinf(from))
        return copysignl(format_most(dtype), from);
    /* Below a power of two, the gap is half as wide. */
    const long double half = copysignl(format_ulp(dtype, from) / 2, toward - from);
    const long double next =
        format_round(dtype, from + half) == from + half ? from + half : from + 2 * half;
    return next == 0 ? copysignl(0, from) : next;
}

/* The extra errors that the table names. */
static long double extra_error(clatch_op op, clatch_dtype working, long double a, long double b,
                               long double value)
{
    const long double ulp = format_ulp(working, value);
    /* A factor from 0 to 1 may vanish once it is below the normal range. */
    const long double underflow = (fabsl(a) + 1) * format_least_normal(working);
    switch (op) {
    case CLATCH_OP_SILU:
        return a < 0 ? underflow : 0;
    case CLATCH_OP_SWIGLU:
        return (a < 0 ? underflow : format_least_normal(working)) * fabsl(b);
    /* In the tail, exp and erfc magnify the rounding of their argument. */
    case CLATCH_OP_GELU_TANH:
        return a < 0 ? underflow - 6 * gelu_exponent(a) * ulp : 2 * ulp;
    case CLATCH_OP_GELU:
        return a < 0 ? underflow + 2 * a * a * ulp : 0;
    case CLATCH_OP_LOGADDEXP:
        return isinf(a) || isinf(b) ? 0 : (10 + fabsl(a - b)) * format_ulp(working, log_term(a, b));
    default:
        return 0;
    }
}

/* The standard's special cases: zeros and infinities, and a 1 that comes from a 0, 1 or infinity.
 */
static bool is_special(clatch_op op, long double a, long double b, long double value)
{
    const bool from_special =
        a == 0 || isinf(a) || (op == CLATCH_OP_POW && (a == 1 || b == 0 || isinf(b)));
    return !isfinite(value) || value == 0 || (fabsl(value) == 1 && from_special);
}

static struct estimate from_table(clatch_op op, clatch_dtype working, long double a, long double b)
{
    const struct function function = function_of(op);
    const long double value = function.of_one ? function.of_one(a) : function.of_two(a, b);
    if (!function.ulps || (is_special(op, a, b, value) && !(function.extra_error && value == 0)))
        return (struct estimate){value, 0};
    const long double underflow =
        fabsl(value) < format_least_normal(working) ? format_least_normal(working) : 0;
    return (struct estimate){value, function.ulps * format_ulp(working, value) + underflow +
                                        (value == 0 ? 0 : extra_error(op, working, a, b, value))};
}

/* A double is rounded correctly, and is wide enough to be rounded again, to f32, unharmed. */
static long double correctly_rounded(clatch_op op, double a, double b, double c)
{
    switch (op) {
    case CLATCH_OP_ADD:
        return a + b;
    case CLATCH_OP_SUBTRACT:
        return a - b;
    case CLATCH_OP_MULTIPLY:
        return a * b;
    case CLATCH_OP_DIVIDE:
        return a / b;
    case CLATCH_OP_REMAINDER:
        return floored_remainder(a, b);
    case CLATCH_OP_NEGATIVE:
        return -a;
    case CLATCH_OP_SQUARE:
        return a * a;
    case CLATCH_OP_RECIPROCAL:
        return 1 / a;
    case CLATCH_OP_SQRT:
        return sqrt(a);
    default:
        return compared(op, a, b, c);
    }
}

struct estimate function_of_floats(clatch_op op, clatch_dtype dtype, const long double *inputs)
{
    const long double a = inputs[0], b = inputs[1], c = inputs[2];
    if (function_of(op).of_one || function_of(op).of_two)
        return from_table(op, working_type(dtype), a, b);
    if (op == CLATCH_OP_FLOOR_DIVIDE)
        return floored_quotient(working_type(dtype), a, b);
    if (op == CLATCH_OP_NEXTAFTER)
        return (struct estimate){next_after(dtype, a, b), 0};
    const long double value = correctly_rounded(op, (double)a, (double)b, (double)c);
    const bool sign_is_free = op == CLATCH_OP_MAXIMUM || op == CLATCH_OP_MINIMUM ||
                              op == CLATCH_OP_CLIP || op == CLATCH_OP_RELU || op == CLATCH_OP_SIGN;
    return (struct estimate){value, sign_is_free && value == 0 ? EITHER_ZERO : 0};
}

struct interval interval_of(struct estimate estimate, clatch_dtype dtype)
{
    const long double low = format_round(dtype, estimate.value - estimate.error);
    if (estimate.error == 0)
        return (struct interval){low, low};
    return (struct interval){low, format_round(dtype, estimate.value + estimate.error)};
}

/* Holds every value of the 64-bit types, and their sums and quotients. */
typedef __int128 wide;

static wide floored_integer_quotient(wide a, wide b)
{
    if (b < 0)
        return floored_integer_quotient(-a, -b);
    return a >= 0 ? a / b : -((b - 1 - a) / b);
}

static uint64_t integer_power(wide base, wide exponent)
{
    if (exponent < 0)
        return base == 1 || base == -1 ? integer_power(base, -exponent) : 0;
    if (exponent == 0)
        return 1;
    const uint64_t root = integer_power(base, exponent / 2);
    return root * root * (exponent % 2 ? (uint64_t)base : 1);
}

/* The low 64 bits of the result. */
static uint64_t integer_bits(clatch_op op, int width, const long double *inputs)
{
    const wide a = (wide)inputs[0], b = (wide)inputs[1];
    const wide shift = (wide)1 << (b < 0 || b > width ? width : (int)b);
    switch (op) {
    case CLATCH_OP_ADD:
        return a + b;
    case CLATCH_OP_SUBTRACT:
        return a - b;
    case CLATCH_OP_MULTIPLY:
        return (uint64_t)a * (uint64_t)b;
    case CLATCH_OP_FLOOR_DIVIDE:
        return b == 0 ? 0 : floored_integer_quotient(a, b);
    case CLATCH_OP_REMAINDER:
        return b == 0 ? 0 : a - b * floored_integer_quotient(a, b);
    case CLATCH_OP_POW:
        return integer_power(a, b);
    case CLATCH_OP_NEGATIVE:
        return -a;
    case CLATCH_OP_SQUARE:
        return integer_power(a, 2);
    case CLATCH_OP_BITWISE_AND:
        return a & b;
    case CLATCH_OP_BITWISE_OR:
        return a | b;
    case CLATCH_OP_BITWISE_XOR:
        return a ^ b;
    case CLATCH_OP_BITWISE_INVERT:
        return -1 - a;
    case CLATCH_OP_BITWISE_LEFT_SHIFT:
        return (uint64_t)a * (uint64_t)shift;
    case CLATCH_OP_BITWISE_RIGHT_SHIFT:
        return floored_integer_quotient(a, shift);
    default:
        return bits_of_whole(function_of(op).of_one
                                 ? function_of(op).of_one(inputs[0])
                                 : compared(op, inputs[0], inputs[1], inputs[2]));
    }
}

long double function_of_integers(clatch_op op, clatch_dtype dtype, const long double *inputs)
{
    const uint64_t bits = integer_bits(op, format_bits(dtype), inputs);
    if (dtype == CLATCH_BOOL)
        return op == CLATCH_OP_BITWISE_INVERT ? bits & 1 : bits != 0;
    return format_wrap(dtype, bits);
}
