/* For a node that takes several ops. Each step gives a value for the next, and the core fuses them.
 * After a failure, which the recorder keeps, a value is one that ops refuse. */
#pragma once

#include "ops.h"

/* Floats become f32, so that no step and no number beside them is rounded to 16 bits. */
clatch_input value_of(struct recorder *recorder, struct layout layout);

static inline clatch_input source_of(struct recorder *recorder, int place)
{
    return value_of(recorder, layout_of(recorder->node->src[place]));
}

static inline clatch_input number(double value)
{
    return clatch_input_real(value);
}

/* An elementwise op on as many values as it takes. These macros need `recorder` in scope. */
#define STEP(op, ...) take_step(recorder, (op), (const clatch_input[]){__VA_ARGS__})
clatch_input take_step(struct recorder *recorder, clatch_op op, const clatch_input *inputs);

#define PLUS(a, b) STEP(CLATCH_OP_ADD, a, b)
#define MINUS(a, b) STEP(CLATCH_OP_SUBTRACT, a, b)
#define TIMES(a, b) STEP(CLATCH_OP_MULTIPLY, a, b)
#define OVER(a, b) STEP(CLATCH_OP_DIVIDE, a, b)

/* Over one axis, which stays with length 1. The result is f32. */
clatch_input reduced(struct recorder *recorder, clatch_reduction reduction, clatch_input x,
                     int axis);

/* 0, 1, 2 and so on as i32, with `inner_axes` axes of length 1 after them. */
clatch_input counting(struct recorder *recorder, int64_t count, int inner_axes);

/* Writes a value to that layout of the node, or to all of it. */
clatch_status store_in(struct recorder *recorder, struct layout layout, clatch_input value);

static inline clatch_status store_result(struct recorder *recorder, clatch_input value)
{
    return store_in(recorder, layout_of(recorder->node), value);
}
