/* The elementwise ops that take complex numbers: X(op, formula of a, b and c). The functions are
 * those of complex_math.h. A real result is the real part of the formula's. */
#pragma once

/* clang-format off */
#define COMPLEX_OPS(X) \
    X(CLATCH_OP_ADD, z_of(a.re + b.re, a.im + b.im)) \
    X(CLATCH_OP_SUBTRACT, z_of(a.re - b.re, a.im - b.im)) \
    X(CLATCH_OP_MULTIPLY, z_multiply(a, b)) \
    X(CLATCH_OP_DIVIDE, z_divide(a, b)) \
    X(CLATCH_OP_POW, z_pow(a, b)) \
    X(CLATCH_OP_WHERE, a.re != 0 ? b : c) \
    X(CLATCH_OP_POSITIVE, a) \
    X(CLATCH_OP_NEGATIVE, z_of(-a.re, -a.im)) \
    X(CLATCH_OP_CONJ, z_of(a.re, -a.im)) \
    X(CLATCH_OP_ABS, z_of(hypot(a.re, a.im), 0)) \
    X(CLATCH_OP_SIGN, z_sign(a)) \
    X(CLATCH_OP_SQUARE, z_multiply(a, a)) \
    X(CLATCH_OP_RECIPROCAL, z_divide(z_of(1, 0), a)) \
    X(CLATCH_OP_SQRT, z_sqrt(a)) \
    X(CLATCH_OP_RSQRT, z_divide(z_of(1, 0), z_sqrt(a))) \
    X(CLATCH_OP_ROUND, z_of(rint(a.re), rint(a.im))) \
    X(CLATCH_OP_EXP, z_exp(a)) \
    X(CLATCH_OP_EXPM1, z_expm1(a)) \
    X(CLATCH_OP_LOG, z_log(a)) \
    X(CLATCH_OP_LOG1P, z_log1p(a)) \
    X(CLATCH_OP_LOG2, z_scale(z_log(a), (T)1.4426950408889634)) \
    X(CLATCH_OP_LOG10, z_scale(z_log(a), (T)0.4342944819032518)) \
    X(CLATCH_OP_SIN, z_swap(z_sinh(z_swap(a)))) \
    X(CLATCH_OP_COS, z_cosh(z_of(-a.im, a.re))) \
    X(CLATCH_OP_TAN, z_swap(z_tanh(z_swap(a)))) \
    X(CLATCH_OP_ASIN, z_asin(a)) \
    X(CLATCH_OP_ACOS, z_acos(a)) \
    X(CLATCH_OP_ATAN, z_swap(z_atanh(z_swap(a)))) \
    X(CLATCH_OP_SINH, z_sinh(a)) \
    X(CLATCH_OP_COSH, z_cosh(a)) \
    X(CLATCH_OP_TANH, z_tanh(a)) \
    X(CLATCH_OP_ASINH, z_swap(z_asin(z_swap(a)))) \
    X(CLATCH_OP_ACOSH, z_acosh(a)) \
    X(CLATCH_OP_ATANH, z_atanh(a)) \
    X(CLATCH_OP_EQUAL, z_truth(a.re == b.re && a.im == b.im)) \
    X(CLATCH_OP_NOT_EQUAL, z_truth(a.re != b.re || a.im != b.im)) \
    X(CLATCH_OP_ISFINITE, z_truth(z_is_finite(a))) \
    X(CLATCH_OP_ISINF, z_truth(isinf(a.re) || isinf(a.im))) \
    X(CLATCH_OP_ISNAN, z_truth(isnan(a.re) || isnan(a.im))) \
    X(CLATCH_OP_LOGICAL_AND, z_truth(!z_is_zero(a) && !z_is_zero(b))) \
    X(CLATCH_OP_LOGICAL_OR, z_truth(!z_is_zero(a) || !z_is_zero(b))) \
    X(CLATCH_OP_LOGICAL_XOR, z_truth(z_is_zero(a) != z_is_zero(b))) \
    X(CLATCH_OP_LOGICAL_NOT, z_truth(z_is_zero(a)))
/* clang-format on */
