/* Tensors as expressions: new ones, views and elementwise results, all owned by the recorder. */
#pragma once

#include "operations.h"

enum {
    /* Before it, Softmax, LogSoftmax and Hardmax take all axes from theirs on as one row. */
    ONE_AXIS_OPSET = 13,
};

/* Lengths past the rank are 0. */
struct shape {
    int rank;
    int64_t lengths[CLATCH_MAX_RANK];
};

/* The first fixes lengths that vary. The second has symbols for them, which are never 0 or 1. */
struct shape shape_of(const clatch_tensor *tensor);
struct shape lengths_of(const clatch_tensor *tensor);
bool is_empty(const clatch_tensor *tensor);

struct shape shape_from(struct recorder *recorder, struct integers lengths);
void append_axis(struct recorder *recorder, struct shape *shape, int64_t length);

/* The product of the lengths from `first` up to `end`. */
int64_t span(struct shape shape, int first, int end);

/* Arithmetic on symbols and on a model's numbers, which may be absurd. A test fixes its outcome. */
int64_t computed(struct recorder *recorder, clatch_op op, int64_t a, int64_t b);
bool is_less(struct recorder *recorder, int64_t a, int64_t b);
bool is_same(struct recorder *recorder, int64_t a, int64_t b);

/* The plain number if it is below 2, so that C can compare the result with -1, 0 and 1. */
int64_t as_length(struct recorder *recorder, int64_t number);

/* How many places lie from `start` up to `end`. `step` is a plain number other than 0. */
int64_t count_steps(struct recorder *recorder, int64_t start, int64_t end, int64_t step);

/* A length as an input of an op. */
clatch_input length_input(struct recorder *recorder, int64_t length);

/* The node's elementwise op on the host. NULL unless an input has symbols and the op keeps them. */
clatch_tensor *apply_to_lengths(struct recorder *recorder, clatch_op op);

/* An axis that may count from the end, as one of `rank`. */
int resolve_axis(struct recorder *recorder, int64_t axis, int rank);

/* The same for a list, as the bits 1 << axis. */
unsigned resolve_axes(struct recorder *recorder, struct integers axes, int rank);

/* The node's `axis` attribute, for its first input. */
int axis_attribute(struct recorder *recorder, int64_t absent);

/* It gets its shape from the op that writes it. */
clatch_tensor *new_result(struct recorder *recorder, clatch_dtype dtype, clatch_order order);

/* Its axes lie in memory in the order of those of `model`, which may be NULL. */
clatch_tensor *new_like(struct recorder *recorder, clatch_dtype dtype, struct shape shape,
                        const clatch_tensor *model);

/* A view if the strides allow, or else a copy. */
clatch_tensor *reshape(struct recorder *recorder, const clatch_tensor *x, struct shape shape);
clatch_tensor *permute(struct recorder *recorder, const clatch_tensor *x, const int *axes);
clatch_tensor *move_axis(struct recorder *recorder, const clatch_tensor *x, int from, int to);
clatch_tensor *insert_axis(struct recorder *recorder, const clatch_tensor *x, int axis);
clatch_tensor *remove_axis(struct recorder *recorder, const clatch_tensor *x, int axis);
clatch_tensor *slice(struct recorder *recorder, const clatch_tensor *x, int axis, int64_t start,
                     int64_t count, int64_t step);
clatch_tensor *reverse(struct recorder *recorder, const clatch_tensor *x, int axis);
clatch_tensor *expand(struct recorder *recorder, const clatch_tensor *x, struct shape shape);

/* The axes from that one on become one. */
clatch_tensor *merge_from(struct recorder *recorder, const clatch_tensor *x, int axis);

clatch_tensor *cast(struct recorder *recorder, clatch_tensor *x, clatch_dtype dtype);

/* Floats of 16 bits as f32. */
clatch_tensor *widened(struct recorder *recorder, clatch_tensor *x);

/* x in the type of that output, or as it is if it holds an f16 output in f32. */
clatch_tensor *as_output(struct recorder *recorder, clatch_tensor *x, int index);

clatch_tensor *filled(struct recorder *recorder, clatch_dtype dtype, struct shape shape,
                      double value);

/* i64 from 0 to count - 1. */
clatch_tensor *counting(struct recorder *recorder, int64_t count);

/* An elementwise op on as many inputs as it takes. */
clatch_tensor *apply(struct recorder *recorder, clatch_op op, const clatch_input *inputs);

#define APPLY(recorder, op, ...) apply((recorder), (op), (const clatch_input[3]){__VA_ARGS__})
#define TENSOR(tensor) clatch_input_tensor(tensor)
#define INTEGER(number) clatch_input_integer(number)
#define REAL(number) clatch_input_real(number)

clatch_tensor *unary(struct recorder *recorder, clatch_op op, const clatch_tensor *a);
clatch_tensor *binary(struct recorder *recorder, clatch_op op, const clatch_tensor *a,
                      const clatch_tensor *b);

/* x, or `negative_side` where x is below 0. */
clatch_tensor *bend(struct recorder *recorder, const clatch_tensor *x,
                    const clatch_tensor *negative_side);

/* x * factor + term, without rounding those to the type of x. */
clatch_tensor *scale(struct recorder *recorder, const clatch_tensor *x, double factor, double term);

/* Over the axes in the mask, which keep the length 1. */
clatch_tensor *reduce(struct recorder *recorder, clatch_reduction reduction, clatch_dtype dtype,
                      const clatch_tensor *x, unsigned axes);

/* Indices as i64 from the start of an axis. One outside it becomes an error of the run. */
clatch_tensor *counted_from_start(struct recorder *recorder, clatch_tensor *indices,
                                  int64_t length);

/* As clatch_gather_rows. */
clatch_tensor *gather_rows(struct recorder *recorder, const clatch_tensor *table,
                           const clatch_tensor *rows);

/* A factor of a product or convolution, to be taken once. Every value that stays f16 leads to one,
 * and the last of those are watched for overflow. */
clatch_tensor *product_input(struct recorder *recorder, int index);

/* The factors of an f16 product may be held in f32, and should still reach tensor cores. */
clatch_precision product_precision(const struct recorder *recorder);
