/* The ops that move, reduce, select and multiply. */
#include "call.h"

static OP(copy)
{
    struct call call = call_begin(args, keywords);
    return FINISH(call, clatch_copy(call.stream, call.out, call.in[0]));
}

static OP(axpy)
{
    struct call call = call_begin(args, keywords);
    double alpha = 1;
    READ(call, alpha);
    return FINISH(call, clatch_axpy(call.stream, call.out, alpha, call.in[0]));
}

static OP(scale)
{
    struct call call = call_begin(args, keywords);
    double factor = 1, bias = 0;
    READ(call, factor);
    READ(call, bias);
    return FINISH(call, clatch_scale(call.stream, call.out, call.in[0], factor, bias));
}

/* The caller frees them with PyMem_Free. */
static const clatch_tensor **tensors_of(PyObject *handles, size_t count)
{
    const clatch_tensor **tensors = PyMem_Calloc(count + 1, sizeof(void *));
    if (!tensors)
        PyErr_NoMemory();
    for (size_t at = 0; tensors && at < count && !PyErr_Occurred(); at++)
        to_tensor(PyTuple_GetItem(handles, (Py_ssize_t)at), (void *)&tensors[at]);
    return tensors;
}

static FUNCTION(concat)
{
    clatch_stream *stream;
    clatch_tensor *out;
    PyObject *handles;
    int axis;
    if (!PyArg_ParseTuple(args, "O&O&O!i", to_stream, &stream, to_tensor, &out, &PyTuple_Type,
                          &handles, &axis))
        return NULL;
    const size_t count = (size_t)PyTuple_Size(handles);
    const clatch_tensor **tensors = tensors_of(handles, count);
    PyObject *result =
        PyErr_Occurred() ? NULL : RUN(clatch_concat(stream, out, count, tensors, axis));
    PyMem_Free((void *)tensors);
    return result;
}

static FUNCTION(einsum)
{
    clatch_stream *stream;
    clatch_tensor *out;
    PyObject *handles;
    const char *equation;
    int precision;
    if (!PyArg_ParseTuple(args, "O&O&O!si", to_stream, &stream, to_tensor, &out, &PyTuple_Type,
                          &handles, &equation, &precision))
        return NULL;
    const size_t count = (size_t)PyTuple_Size(handles);
    const clatch_tensor **tensors = tensors_of(handles, count);
    PyObject *result = PyErr_Occurred()
                           ? NULL
                           : RUN(clatch_einsum(stream, out, equation, count, tensors, precision));
    PyMem_Free((void *)tensors);
    return result;
}

static OP(pad)
{
    struct call call = call_begin(args, keywords);
    clatch_pad_options options = CLATCH_PAD_OPTIONS_INIT;
    READ(call, options.before);
    READ(call, options.after);
    READ(call, options.value);
    READ(call, options.padding);
    return FINISH(call, clatch_pad(call.stream, call.out, call.in[0], &options));
}

static OP(gather_rows)
{
    struct call call = call_begin(args, keywords);
    return FINISH(call, clatch_gather_rows(call.stream, call.out, call.in[0], call.in[1]));
}

static OP(scatter_rows)
{
    struct call call = call_begin(args, keywords);
    return FINISH(call, clatch_scatter_rows(call.stream, call.out, call.in[0], call.in[1]));
}

static OP(combine_rows)
{
    struct call call = call_begin(args, keywords);
    clatch_op op = CLATCH_OP_NONE;
    READ(call, op);
    return FINISH(
        call, clatch_combine_rows(call.stream, op, call.out, call.in[0], call.in[1], call.in[2]));
}

static OP(reduce)
{
    struct call call = call_begin(args, keywords);
    clatch_reduction reduction = CLATCH_REDUCE_SUM;
    int axes[CLATCH_MAX_RANK];
    const int count = READ(call, axes);
    READ(call, reduction);
    return FINISH(call, clatch_reduce(call.stream, reduction, call.out, call.in[0], count, axes));
}

static OP(variance)
{
    struct call call = call_begin(args, keywords);
    double correction = 0;
    int axes[CLATCH_MAX_RANK];
    const int count = READ(call, axes);
    READ(call, correction);
    return FINISH(call,
                  clatch_variance(call.stream, call.out, call.in[0], count, axes, correction));
}

static OP(cumulative_sum)
{
    struct call call = call_begin(args, keywords);
    int axis = 0;
    READ(call, axis);
    return FINISH(call, clatch_cumulative_sum(call.stream, call.out, call.in[0], axis));
}

static OP(cumulative_product)
{
    struct call call = call_begin(args, keywords);
    int axis = 0;
    READ(call, axis);
    return FINISH(call, clatch_cumulative_product(call.stream, call.out, call.in[0], axis));
}

static OP(top_k)
{
    struct call call = call_begin(args, keywords);
    clatch_top_k_options options = CLATCH_TOP_K_OPTIONS_INIT;
    int64_t k = 0;
    READ(call, k);
    READ(call, options.axis);
    READ(call, options.smallest);
    return FINISH(call, clatch_top_k(call.stream, call.out, call.in[0], call.in[1], k, &options));
}

static OP(nonzero)
{
    struct call call = call_begin(args, keywords);
    return FINISH(call, clatch_nonzero(call.stream, call.out, call.in[0], call.in[1]));
}

static OP(unique_rows)
{
    struct call call = call_begin(args, keywords);
    clatch_unique_options options = CLATCH_UNIQUE_OPTIONS_INIT;
    READ(call, options.classes);
    READ(call, options.sizes);
    READ(call, options.keeps_order);
    return FINISH(call,
                  clatch_unique_rows(call.stream, call.out, call.in[0], call.in[1], &options));
}

static OP(draw)
{
    struct call call = call_begin(args, keywords);
    clatch_distribution distribution = CLATCH_RANDOM_UNIFORM;
    READ(call, distribution);
    return FINISH(call, clatch_random(call.stream, distribution, call.out, call.in[0]));
}

static OP(dot)
{
    struct call call = call_begin(args, keywords);
    return FINISH(call, clatch_dot(call.stream, call.out, call.in[0], call.in[1]));
}

static OP(gemm)
{
    struct call call = call_begin(args, keywords);
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    READ(call, options.alpha);
    READ(call, options.beta);
    READ(call, options.bias);
    READ(call, options.activation);
    READ(call, options.precision);
    READ(call, options.transpose_a);
    READ(call, options.transpose_b);
    return FINISH(call, clatch_gemm(call.stream, call.out, call.in[0], call.in[1], &options));
}

static OP(gemv)
{
    struct call call = call_begin(args, keywords);
    return FINISH(call, clatch_gemv(call.stream, call.out, call.in[0], call.in[1], NULL));
}

static OP(pack_weights)
{
    struct call call = call_begin(args, keywords);
    return FINISH(call,
                  clatch_pack_weights(call.stream, call.out, call.in[0], call.in[1], call.in[2]));
}

static OP(determinant)
{
    struct call call = call_begin(args, keywords);
    return FINISH(call, clatch_determinant(call.stream, call.out, call.in[0]));
}

static OP(solve_triangular)
{
    struct call call = call_begin(args, keywords);
    clatch_solve_options options = CLATCH_SOLVE_OPTIONS_INIT;
    READ(call, options.upper);
    READ(call, options.unit_diagonal);
    return FINISH(call,
                  clatch_solve_triangular(call.stream, call.out, call.in[0], call.in[1], &options));
}

static OP(sinkhorn)
{
    struct call call = call_begin(args, keywords);
    int32_t steps = 0;
    double epsilon = 0;
    READ(call, steps);
    READ(call, epsilon);
    return FINISH(call, clatch_sinkhorn(call.stream, call.out, call.in[0], steps, epsilon));
}

static OP(dft)
{
    struct call call = call_begin(args, keywords);
    clatch_dft_options options = CLATCH_DFT_OPTIONS_INIT;
    READ(call, options.length);
    READ(call, options.axis);
    READ(call, options.inverse);
    READ(call, options.one_sided);
    return FINISH(call, clatch_dft(call.stream, call.out, call.in[0], &options));
}

PyMethodDef array_functions[] = {
    OP_ENTRY(copy),
    OP_ENTRY(axpy),
    OP_ENTRY(scale),
    ENTRY(concat),
    ENTRY(einsum),
    OP_ENTRY(pad),
    OP_ENTRY(gather_rows),
    OP_ENTRY(scatter_rows),
    OP_ENTRY(combine_rows),
    OP_ENTRY(reduce),
    OP_ENTRY(variance),
    OP_ENTRY(cumulative_sum),
    OP_ENTRY(cumulative_product),
    OP_ENTRY(top_k),
    OP_ENTRY(nonzero),
    OP_ENTRY(unique_rows),
    OP_ENTRY(draw),
    OP_ENTRY(dot),
    OP_ENTRY(gemm),
    OP_ENTRY(gemv),
    OP_ENTRY(pack_weights),
    OP_ENTRY(determinant),
    OP_ENTRY(solve_triangular),
    OP_ENTRY(sinkhorn),
    OP_ENTRY(dft),
    {0},
};
