/* The elementwise ops. This list makes the enum, the names, both backends' code, the cases of
 * `clatch check` and the table in the manual.
 *
 * X(enumerator, number, name, arity, formula): the formula is an f32 expression of `a` and `b`
 * that is valid both in C with <tgmath.h> and in OpenCL C. */
#ifndef CLATCH_OP_LIST_H
#define CLATCH_OP_LIST_H

/* clang-format off */
#define CLATCH_OP_LIST(X) \
    X(CLATCH_OP_ADD, 1, "add", 2, a + b) \
    X(CLATCH_OP_SUBTRACT, 2, "subtract", 2, a - b) \
    X(CLATCH_OP_MULTIPLY, 3, "multiply", 2, a * b) \
    X(CLATCH_OP_SWIGLU, 4, "swiglu", 2, a / (1.0f + exp(-a)) * b) \
    X(CLATCH_OP_SILU, 5, "silu", 1, a / (1.0f + exp(-a))) \
    X(CLATCH_OP_RELU, 6, "relu", 1, a < 0.0f ? 0.0f : a) \
    X(CLATCH_OP_GELU_TANH, 7, "gelu_tanh", 1, \
      a / (1.0f + exp(-a * (1.5957691216f + 0.0713548163f * a * a))))
/* clang-format on */

#endif
