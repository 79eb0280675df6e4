/* The elementwise ops. This list makes the enum, the names, both backends' code, the cases of
 * `clatch check` and the table in the manual.
 *
 * X(enumerator, number, name, arity, kind, formula for floats, formula for integers and bool)
 *
 * The kind is a clatch_op_kind without its prefix. The formulas are for Clatch's own backends and
 * may change; src/base/formulas.h says how to write one. */
#ifndef CLATCH_OP_LIST_H
#define CLATCH_OP_LIST_H

/* clang-format off */
#define CLATCH_OP_LIST(X) \
    X(CLATCH_OP_ADD, 1, "add", 2, ANY, a + b, (U)a + (U)b) \
    X(CLATCH_OP_SUBTRACT, 2, "subtract", 2, NUMBER, a - b, (U)a - (U)b) \
    X(CLATCH_OP_MULTIPLY, 3, "multiply", 2, ANY, a * b, (U)a * (U)b) \
    X(CLATCH_OP_SWIGLU, 4, "swiglu", 2, REAL, a / (1 + exp(-a)) * b, 0) \
    X(CLATCH_OP_SILU, 5, "silu", 1, REAL, a / (1 + exp(-a)), 0) \
    X(CLATCH_OP_RELU, 6, "relu", 1, NUMBER, a < 0 ? 0 : a, a > 0 ? a : 0) \
    X(CLATCH_OP_GELU_TANH, 7, "gelu_tanh", 1, REAL, \
      a / (1 + exp(-a * (K(1.5957691216057308) + K(0.07135481627260025) * a * a))), 0) \
    X(CLATCH_OP_GELU, 8, "gelu", 1, REAL, K(0.5) * a * erfc(a * K(-0.7071067811865476)), 0) \
    X(CLATCH_OP_SIGMOID, 9, "sigmoid", 1, REAL, 1 / (1 + exp(-a)), 0) \
    X(CLATCH_OP_DIVIDE, 10, "divide", 2, REAL, a / b, 0) \
    X(CLATCH_OP_FLOOR_DIVIDE, 11, "floor_divide", 2, NUMBER, \
      FLOORED_QUOTIENT(a, b), FLOORED_INTEGER_QUOTIENT(a, b)) \
    X(CLATCH_OP_REMAINDER, 12, "remainder", 2, NUMBER, \
      FLOORED_REMAINDER(a, b), FLOORED_INTEGER_REMAINDER(a, b)) \
    X(CLATCH_OP_POW, 13, "pow", 2, NUMBER, pow(a, b), INTEGER_POWER(a, b)) \
    X(CLATCH_OP_MAXIMUM, 14, "maximum", 2, ANY, a > b || a != a ? a : b, a > b ? a : b) \
    X(CLATCH_OP_MINIMUM, 15, "minimum", 2, ANY, a < b || a != a ? a : b, a < b ? a : b) \
    X(CLATCH_OP_CLIP, 16, "clip", 3, ANY, \
      a != a || b != b || c != c ? a + b + c : a > c || b > c ? c : a < b ? b : a, \
      a > c || b > c ? c : a < b ? b : a) \
    X(CLATCH_OP_WHERE, 17, "where", 3, ANY, a != 0 ? b : c, a != 0 ? b : c) \
    X(CLATCH_OP_POSITIVE, 18, "positive", 1, ANY, a, a) \
    X(CLATCH_OP_NEGATIVE, 19, "negative", 1, NUMBER, -a, 0 - (U)a) \
    X(CLATCH_OP_ABS, 20, "abs", 1, ANY, fabs(a), IS_NEGATIVE(a) ? 0 - (U)a : (U)a) \
    X(CLATCH_OP_SIGN, 21, "sign", 1, NUMBER, \
      a > 0 ? 1 : a < 0 ? -1 : fabs(a), (a > 0) - IS_NEGATIVE(a)) \
    X(CLATCH_OP_COPYSIGN, 22, "copysign", 2, REAL, copysign(a, b), 0) \
    X(CLATCH_OP_NEXTAFTER, 23, "nextafter", 2, REAL, NEXT_AFTER(a, b), 0) \
    X(CLATCH_OP_SQUARE, 24, "square", 1, NUMBER, a * a, (U)a * (U)a) \
    X(CLATCH_OP_RECIPROCAL, 25, "reciprocal", 1, REAL, 1 / a, 0) \
    X(CLATCH_OP_SQRT, 26, "sqrt", 1, REAL, sqrt(a), 0) \
    X(CLATCH_OP_RSQRT, 27, "rsqrt", 1, REAL, rsqrt(a), 0) \
    X(CLATCH_OP_HYPOT, 28, "hypot", 2, REAL, hypot(a, b), 0) \
    X(CLATCH_OP_CEIL, 29, "ceil", 1, ANY, ceil(a), a) \
    X(CLATCH_OP_FLOOR, 30, "floor", 1, ANY, floor(a), a) \
    X(CLATCH_OP_ROUND, 31, "round", 1, ANY, rint(a), a) \
    X(CLATCH_OP_TRUNC, 32, "trunc", 1, ANY, trunc(a), a) \
    X(CLATCH_OP_EXP, 33, "exp", 1, REAL, exp(a), 0) \
    X(CLATCH_OP_EXPM1, 34, "expm1", 1, REAL, expm1(a), 0) \
    X(CLATCH_OP_LOG, 35, "log", 1, REAL, log(a), 0) \
    X(CLATCH_OP_LOG1P, 36, "log1p", 1, REAL, log1p(a), 0) \
    X(CLATCH_OP_LOG2, 37, "log2", 1, REAL, log2(a), 0) \
    X(CLATCH_OP_LOG10, 38, "log10", 1, REAL, log10(a), 0) \
    X(CLATCH_OP_LOGADDEXP, 39, "logaddexp", 2, REAL, \
      (a > b ? a : b) + log1p(exp(a == b ? 0 : -fabs(a - b))), 0) \
    X(CLATCH_OP_SIN, 40, "sin", 1, REAL, sin(a), 0) \
    X(CLATCH_OP_COS, 41, "cos", 1, REAL, cos(a), 0) \
    X(CLATCH_OP_TAN, 42, "tan", 1, REAL, tan(a), 0) \
    X(CLATCH_OP_ASIN, 43, "asin", 1, REAL, asin(a), 0) \
    X(CLATCH_OP_ACOS, 44, "acos", 1, REAL, acos(a), 0) \
    X(CLATCH_OP_ATAN, 45, "atan", 1, REAL, atan(a), 0) \
    X(CLATCH_OP_ATAN2, 46, "atan2", 2, REAL, atan2(a, b), 0) \
    X(CLATCH_OP_SINH, 47, "sinh", 1, REAL, sinh(a), 0) \
    X(CLATCH_OP_COSH, 48, "cosh", 1, REAL, cosh(a), 0) \
    X(CLATCH_OP_TANH, 49, "tanh", 1, REAL, tanh(a), 0) \
    X(CLATCH_OP_ASINH, 50, "asinh", 1, REAL, asinh(a), 0) \
    X(CLATCH_OP_ACOSH, 51, "acosh", 1, REAL, acosh(a), 0) \
    X(CLATCH_OP_ATANH, 52, "atanh", 1, REAL, atanh(a), 0) \
    X(CLATCH_OP_ERF, 53, "erf", 1, REAL, erf(a), 0) \
    X(CLATCH_OP_EQUAL, 54, "equal", 2, TEST, a == b, a == b) \
    X(CLATCH_OP_NOT_EQUAL, 55, "not_equal", 2, TEST, a != b, a != b) \
    X(CLATCH_OP_LESS, 56, "less", 2, TEST, a < b, a < b) \
    X(CLATCH_OP_LESS_EQUAL, 57, "less_equal", 2, TEST, a <= b, a <= b) \
    X(CLATCH_OP_GREATER, 58, "greater", 2, TEST, a > b, a > b) \
    X(CLATCH_OP_GREATER_EQUAL, 59, "greater_equal", 2, TEST, a >= b, a >= b) \
    X(CLATCH_OP_ISFINITE, 60, "isfinite", 1, TEST, fabs(a) < INFINITY, 1) \
    X(CLATCH_OP_ISINF, 61, "isinf", 1, TEST, fabs(a) == INFINITY, 0) \
    X(CLATCH_OP_ISNAN, 62, "isnan", 1, TEST, a != a, 0) \
    X(CLATCH_OP_SIGNBIT, 63, "signbit", 1, TEST, copysign(K(1.0), a) < 0, IS_NEGATIVE(a)) \
    X(CLATCH_OP_LOGICAL_AND, 64, "logical_and", 2, TEST, a != 0 && b != 0, a != 0 && b != 0) \
    X(CLATCH_OP_LOGICAL_OR, 65, "logical_or", 2, TEST, a != 0 || b != 0, a != 0 || b != 0) \
    X(CLATCH_OP_LOGICAL_XOR, 66, "logical_xor", 2, TEST, \
      (a != 0) != (b != 0), (a != 0) != (b != 0)) \
    X(CLATCH_OP_LOGICAL_NOT, 67, "logical_not", 1, TEST, a == 0, a == 0) \
    X(CLATCH_OP_BITWISE_AND, 68, "bitwise_and", 2, BITS, 0, a & b) \
    X(CLATCH_OP_BITWISE_OR, 69, "bitwise_or", 2, BITS, 0, a | b) \
    X(CLATCH_OP_BITWISE_XOR, 70, "bitwise_xor", 2, BITS, 0, a ^ b) \
    X(CLATCH_OP_BITWISE_INVERT, 71, "bitwise_invert", 1, BITS, 0, ~a) \
    X(CLATCH_OP_BITWISE_LEFT_SHIFT, 72, "bitwise_left_shift", 2, INTEGER, 0, \
      (U)b < 8 * sizeof(U) ? (U)a << b : 0) \
    X(CLATCH_OP_BITWISE_RIGHT_SHIFT, 73, "bitwise_right_shift", 2, INTEGER, 0, \
      (U)b < 8 * sizeof(U) ? a >> b : (T)-IS_NEGATIVE(a)) \
    X(CLATCH_OP_CONJ, 74, "conj", 1, ANY, a, a)
/* clang-format on */

#endif
