/* Ops in which each output element depends on one element of each input. All work in place.
 * ops.h has the rules that all ops share. */
#ifndef CLATCH_ELEMENTWISE_H
#define CLATCH_ELEMENTWISE_H

#include <clatch/op_list.h>
#include <clatch/tensor.h>

/* An elementwise op. op_list.h has them all. */
#define CLATCH_OP_ENUMERATOR(enumerator, number, ...) enumerator = (number),
typedef enum clatch_op {
    CLATCH_OP_NONE = 0,
    CLATCH_OP_LIST(CLATCH_OP_ENUMERATOR)
} clatch_op;
#undef CLATCH_OP_ENUMERATOR

/* What an op takes. Unless its kind says otherwise, its result has the inputs' promoted type. The
 * ops that the Python array API defines on complex numbers take those too, and `abs` gives a float.
 */
typedef enum clatch_op_kind {
    /* Bool, integers and floats. */
    CLATCH_KIND_ANY = 1,
    /* Integers and floats. */
    CLATCH_KIND_NUMBER = 2,
    /* Anything, as a float: bool and 8-bit integers become f16, 16-bit ones f32, wider ones f64.
     * Division makes all of them f64. */
    CLATCH_KIND_REAL = 3,
    /* Anything, and the result is bool. */
    CLATCH_KIND_TEST = 4,
    /* Bool and integers. */
    CLATCH_KIND_BITS = 5,
    CLATCH_KIND_INTEGER = 6,
} clatch_op_kind;

/* Ops are numbered from 1 without gaps. Past the last, these give NULL and 0. */
CLATCH_API const char *clatch_op_name(clatch_op op);
CLATCH_API int clatch_op_arity(clatch_op op);
CLATCH_API clatch_op_kind clatch_op_get_kind(clatch_op op);

/* A tensor, or else a scalar whose `type` is CLATCH_BOOL, CLATCH_I64, CLATCH_U64 or CLATCH_F64.
 * As in the Python array API, a scalar takes the type of the tensors beside it, unless it is of a
 * higher class (bool, integer, float). It is rounded to the op's type if that is a float, and
 * refused if that is an integer that cannot hold it. A complex scalar is a tensor of rank 0. */
typedef struct clatch_input {
    const clatch_tensor *tensor;
    clatch_dtype type;
    union {
        /* Also for bool. */
        int64_t i64;
        uint64_t u64;
        double f64;
    } value;
} clatch_input;

/* These make an input of a tensor, an integer and a real number. */
static inline clatch_input clatch_input_tensor(const clatch_tensor *tensor)
{
    const clatch_input input = {tensor, (clatch_dtype)0, {0}};
    return input;
}

static inline clatch_input clatch_input_integer(int64_t value)
{
    const clatch_input input = {NULL, CLATCH_I64, {value}};
    return input;
}

static inline clatch_input clatch_input_real(double value)
{
    clatch_input input = {NULL, CLATCH_F64, {0}};
    input.value.f64 = value;
    return input;
}

/* The type of an op's result. Scalars alone count as their own types. */
CLATCH_API clatch_status clatch_result_type(clatch_op op, int input_count,
                                            const clatch_input *inputs, clatch_dtype *dtype);

/* out = op(inputs), with the special cases of the Python array API. The result is cast to the
 * output's type, whose class must not be lower. Integers wrap, and give 0 when divided by 0.
 * SwiGLU takes the gate first, `where` a bool condition, and `clip` the value. If all inputs are
 * scalars they take the output's type, so CLATCH_OP_POSITIVE fills with any 64-bit integer. */
CLATCH_API clatch_status clatch_elementwise(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                            int input_count, const clatch_input *inputs);

/* The same for one tensor and for two. */
CLATCH_API clatch_status clatch_unary(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                      const clatch_tensor *a);
CLATCH_API clatch_status clatch_binary(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                       const clatch_tensor *a, const clatch_tensor *b);

/* One op of a formula. Its arguments number the inputs from 0, and after them the earlier steps. */
typedef struct clatch_step {
    clatch_op op;
    int32_t arguments[3];
} clatch_step;

/* `out` is the last of up to 16 steps on up to 6 real tensors and 8 scalars, in one pass; in place.
 * All values are f32, or f64 if a tensor is, and a test gives 1 or 0. No op works on bits. */
CLATCH_API clatch_status clatch_formula(clatch_stream *stream, clatch_tensor *out, int input_count,
                                        const clatch_input *inputs, int step_count,
                                        const clatch_step *steps);

/* out = x * scale + bias, on floats and f64. The factors are not rounded to 16 bits. */
CLATCH_API clatch_status clatch_scale(clatch_stream *stream, clatch_tensor *out,
                                      const clatch_tensor *x, double scale, double bias);

/* y += alpha * x, likewise. */
CLATCH_API clatch_status clatch_axpy(clatch_stream *stream, clatch_tensor *y, double alpha,
                                     const clatch_tensor *x);

/* Sets every element. For an integer type the value must be a whole number in its range. */
CLATCH_API clatch_status clatch_fill(clatch_stream *stream, clatch_tensor *out, double value);

/* Copies the bits within one type, casts between any unquantised types, or expands a quantised
 * type to a float. Casts to a float round once, to nearest with ties to even. Casts between
 * integers wrap. From a float to an integer they cut toward zero and saturate, and NaN gives 0. A
 * complex type casts only to a complex type or to bool. */
CLATCH_API clatch_status clatch_copy(clatch_stream *stream, clatch_tensor *out,
                                     const clatch_tensor *x);

#endif
