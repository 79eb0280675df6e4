/* Ops that make their own outputs. */
#include "base/numbers.h"
#include "tensors.h"

clatch_tensor *cast(struct recorder *recorder, clatch_tensor *x, clatch_dtype dtype)
{
    if (clatch_tensor_dtype(x) == dtype)
        return x;
    clatch_tensor *out = new_result(recorder, dtype, CLATCH_ORDER_OF_INPUT);
    return result(recorder, clatch_copy(recorder->stream, out, x), out);
}

clatch_tensor *widened(struct recorder *recorder, clatch_tensor *x)
{
    const clatch_dtype dtype = clatch_tensor_dtype(x);
    return dtype == CLATCH_F16 || dtype == CLATCH_BF16 ? cast(recorder, x, CLATCH_F32) : x;
}

clatch_tensor *as_output(struct recorder *recorder, clatch_tensor *x, int index)
{
    const clatch_dtype dtype = recorder->node->outputs.items[index]->dtype;
    return dtype == CLATCH_F16 && clatch_tensor_dtype(x) == CLATCH_F32 ? x
                                                                       : cast(recorder, x, dtype);
}

clatch_tensor *filled(struct recorder *recorder, clatch_dtype dtype, struct shape shape,
                      double value)
{
    clatch_tensor *out = new_like(recorder, dtype, shape, NULL);
    return result(recorder, clatch_fill(recorder->stream, out, value), out);
}

clatch_tensor *counting(struct recorder *recorder, int64_t count)
{
    /* A short list costs less as a constant than as launches in every run. */
    int64_t list[1024];
    if (count > 0 && count <= (int64_t)COUNT_OF(list)) {
        for (int64_t at = 0; at < count; at++)
            list[at] = at;
        return literal(recorder, CLATCH_I64, 1, &count, list);
    }
    clatch_tensor *sums = filled(recorder, CLATCH_I64, (struct shape){1, {count}}, 1);
    check(recorder, clatch_cumulative_sum(recorder->stream, sums, sums, 0));
    return APPLY(recorder, CLATCH_OP_SUBTRACT, TENSOR(sums), INTEGER(1));
}

/* Where results stay f16, an f32 input beside an f16 one does not widen them. A choice between
 * two halves needs no more than f16. */
static clatch_dtype stored_type(const struct recorder *recorder, clatch_op op,
                                const clatch_input *inputs, clatch_dtype promoted)
{
    if (op == CLATCH_OP_WHERE && promoted == CLATCH_F16)
        return promoted;
    for (int index = 0; promoted == CLATCH_F32 && index < clatch_op_arity(op); index++)
        if (clatch_tensor_dtype(inputs[index].tensor) == CLATCH_F16)
            return held_type(recorder, CLATCH_F16);
    return held_type(recorder, promoted);
}

clatch_tensor *apply(struct recorder *recorder, clatch_op op, const clatch_input *inputs)
{
    const int count = clatch_op_arity(op);
    clatch_dtype dtype;
    if (!check(recorder, clatch_result_type(op, count, inputs, &dtype)))
        return NULL;
    clatch_tensor *out =
        new_result(recorder, stored_type(recorder, op, inputs, dtype), CLATCH_ORDER_OF_INPUT);
    return result(recorder, clatch_elementwise(recorder->stream, op, out, count, inputs), out);
}

clatch_tensor *unary(struct recorder *recorder, clatch_op op, const clatch_tensor *a)
{
    return APPLY(recorder, op, TENSOR(a));
}

clatch_tensor *binary(struct recorder *recorder, clatch_op op, const clatch_tensor *a,
                      const clatch_tensor *b)
{
    return APPLY(recorder, op, TENSOR(a), TENSOR(b));
}

clatch_tensor *scale(struct recorder *recorder, const clatch_tensor *x, double factor, double term)
{
    clatch_tensor *out =
        new_result(recorder, held_type(recorder, clatch_tensor_dtype(x)), CLATCH_ORDER_OF_INPUT);
    return result(recorder, clatch_scale(recorder->stream, out, x, factor, term), out);
}

clatch_tensor *reduce(struct recorder *recorder, clatch_reduction reduction, clatch_dtype dtype,
                      const clatch_tensor *x, unsigned axes)
{
    int list[CLATCH_MAX_RANK], count = 0;
    for (int axis = 0; axis < clatch_tensor_rank(x); axis++)
        if (axes >> axis & 1)
            list[count++] = axis;
    clatch_tensor *out = new_result(recorder, dtype, CLATCH_ORDER_ROW_MAJOR);
    return result(recorder, clatch_reduce(recorder->stream, reduction, out, x, count, list), out);
}
