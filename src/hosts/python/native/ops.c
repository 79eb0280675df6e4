/* The ops. Each takes a stream and its output first. */
#include "native.h"

#define STREAM_AND_OUT(op) to_stream, &(op).stream, to_tensor, &(op).out

struct target {
    clatch_stream *stream;
    clatch_tensor *out;
};

struct inputs {
    int count;
    clatch_input at[3];
};

static int to_input(PyObject *object, clatch_input *input)
{
    *input = clatch_input_tensor(NULL);
    if (PyFloat_Check(object)) {
        *input = clatch_input_real(PyFloat_AsDouble(object));
    } else if (PyLong_Check(object)) {
        int overflow;
        *input = clatch_input_integer(PyLong_AsLongLongAndOverflow(object, &overflow));
        if (PyBool_Check(object))
            input->type = CLATCH_BOOL;
        if (overflow)
            *input = (clatch_input){NULL, CLATCH_U64, {.u64 = PyLong_AsUnsignedLongLong(object)}};
        if (PyErr_Occurred())
            PyErr_SetString(PyExc_OverflowError, "the integer does not fit in 64 bits");
    } else {
        to_tensor(object, (void *)&input->tensor);
    }
    return !PyErr_Occurred();
}

static int to_inputs(PyObject *tuple, void *place)
{
    struct inputs *inputs = place;
    PyObject *objects[3] = {NULL};
    if (!PyArg_UnpackTuple(tuple, "op", 1, 3, &objects[0], &objects[1], &objects[2]))
        return 0;
    for (inputs->count = 0; inputs->count < 3 && objects[inputs->count]; inputs->count++)
        if (!to_input(objects[inputs->count], &inputs->at[inputs->count]))
            return 0;
    return 1;
}

static FUNCTION(result_type)
{
    int number;
    struct inputs inputs;
    if (!PyArg_ParseTuple(args, "iO&", &number, to_inputs, &inputs))
        return NULL;
    clatch_dtype dtype;
    const clatch_status status = clatch_result_type(number, inputs.count, inputs.at, &dtype);
    return status ? none_or_raise(status) : PyLong_FromLong(dtype);
}

static FUNCTION(elementwise)
{
    struct target op;
    int number;
    struct inputs inputs;
    if (!PyArg_ParseTuple(args, "O&O&iO&", STREAM_AND_OUT(op), &number, to_inputs, &inputs))
        return NULL;
    return RUN(clatch_elementwise(op.stream, number, op.out, inputs.count, inputs.at));
}

static FUNCTION(copy)
{
    struct target op;
    clatch_tensor *x;
    if (!PyArg_ParseTuple(args, "O&O&O&", STREAM_AND_OUT(op), to_tensor, &x))
        return NULL;
    return RUN(clatch_copy(op.stream, op.out, x));
}

static FUNCTION(axpy)
{
    struct target op;
    double alpha;
    clatch_tensor *x;
    if (!PyArg_ParseTuple(args, "O&O&dO&", STREAM_AND_OUT(op), &alpha, to_tensor, &x))
        return NULL;
    return RUN(clatch_axpy(op.stream, op.out, alpha, x));
}

static FUNCTION(concat)
{
    struct target op;
    PyObject *handles;
    int axis;
    if (!PyArg_ParseTuple(args, "O&O&O!i", STREAM_AND_OUT(op), &PyTuple_Type, &handles, &axis))
        return NULL;
    const Py_ssize_t count = PyTuple_Size(handles);
    const clatch_tensor **parts = PyMem_Calloc((size_t)count, sizeof(void *));
    if (!parts)
        return PyErr_NoMemory();
    Py_ssize_t taken = 0;
    while (taken < count && to_tensor(PyTuple_GetItem(handles, taken), (void *)&parts[taken]))
        taken++;
    PyObject *result =
        taken < count ? NULL : RUN(clatch_concat(op.stream, op.out, (size_t)count, parts, axis));
    PyMem_Free((void *)parts);
    return result;
}

struct axes {
    int count, at[MAX_AXES];
};

static int to_axes(PyObject *object, void *place)
{
    struct axes *axes = place;
    struct integers wide;
    if (!to_integers(object, &wide))
        return 0;
    for (axes->count = 0; axes->count < wide.count; axes->count++)
        axes->at[axes->count] = (int)wide.at[axes->count];
    return 1;
}

static FUNCTION(reduce)
{
    struct target op;
    clatch_tensor *x;
    struct axes axes;
    int reduction;
    if (!PyArg_ParseTuple(args, "O&O&O&O&i", STREAM_AND_OUT(op), to_tensor, &x, to_axes, &axes,
                          &reduction))
        return NULL;
    return RUN(clatch_reduce(op.stream, reduction, op.out, x, axes.count, axes.at));
}

static FUNCTION(variance)
{
    struct target op;
    clatch_tensor *x;
    struct axes axes;
    double correction;
    if (!PyArg_ParseTuple(args, "O&O&O&O&d", STREAM_AND_OUT(op), to_tensor, &x, to_axes, &axes,
                          &correction))
        return NULL;
    return RUN(clatch_variance(op.stream, op.out, x, axes.count, axes.at, correction));
}

static FUNCTION(cumulative_sum)
{
    struct target op;
    clatch_tensor *x;
    int axis;
    if (!PyArg_ParseTuple(args, "O&O&O&i", STREAM_AND_OUT(op), to_tensor, &x, &axis))
        return NULL;
    return RUN(clatch_cumulative_sum(op.stream, op.out, x, axis));
}

static FUNCTION(dot)
{
    struct target op;
    clatch_tensor *x, *y;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", STREAM_AND_OUT(op), to_tensor, &x, to_tensor, &y))
        return NULL;
    return RUN(clatch_dot(op.stream, op.out, x, y));
}

static PyObject *multiply(PyObject *args, __typeof__(clatch_gemm) product)
{
    struct target op;
    clatch_tensor *a, *b;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", STREAM_AND_OUT(op), to_tensor, &a, to_tensor, &b))
        return NULL;
    return RUN(product(op.stream, op.out, a, b, NULL));
}

static FUNCTION(gemm)
{
    return multiply(args, clatch_gemm);
}

static FUNCTION(gemv)
{
    return multiply(args, clatch_gemv);
}

static FUNCTION(softmax)
{
    struct target op;
    clatch_tensor *x, *mask;
    double scale;
    if (!PyArg_ParseTuple(args, "O&O&O&O&d", STREAM_AND_OUT(op), to_tensor, &x, to_tensor_or_null,
                          &mask, &scale))
        return NULL;
    return RUN(clatch_softmax(op.stream, op.out, x, mask, scale));
}

static FUNCTION(rms_norm)
{
    struct target op;
    clatch_tensor *x, *weight;
    double epsilon;
    if (!PyArg_ParseTuple(args, "O&O&O&O&d", STREAM_AND_OUT(op), to_tensor, &x, to_tensor_or_null,
                          &weight, &epsilon))
        return NULL;
    return RUN(clatch_rms_norm(op.stream, op.out, x, weight, epsilon));
}

static FUNCTION(layer_norm)
{
    struct target op;
    clatch_tensor *x, *weight, *bias;
    double epsilon;
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&d", STREAM_AND_OUT(op), to_tensor, &x, to_tensor_or_null,
                          &weight, to_tensor_or_null, &bias, &epsilon))
        return NULL;
    return RUN(clatch_layer_norm(op.stream, op.out, x, weight, bias, epsilon));
}

static FUNCTION(attention)
{
    struct target op;
    clatch_tensor *q, *k, *v;
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&O&dp", STREAM_AND_OUT(op), to_tensor, &q, to_tensor, &k,
                          to_tensor, &v, to_tensor_or_null, &options.mask, &options.scale,
                          &options.causal))
        return NULL;
    return RUN(clatch_attention(op.stream, op.out, q, k, v, &options));
}

static int to_window(PyObject *tuple, void *place)
{
    clatch_window *window = place;
    if (!PyArg_ParseTuple(tuple, "(ii)(ii)(ii)", &window->stride[0], &window->stride[1],
                          &window->padding_before[0], &window->padding_before[1],
                          &window->dilation[0], &window->dilation[1]))
        return 0;
    memcpy(window->padding_after, window->padding_before, sizeof window->padding_after);
    return 1;
}

static FUNCTION(conv2d)
{
    struct target op;
    clatch_tensor *x, *filters;
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    long long groups;
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&O&L", STREAM_AND_OUT(op), to_tensor, &x, to_tensor,
                          &filters, to_tensor_or_null, &options.bias, to_window, &options.window,
                          &groups))
        return NULL;
    options.groups = groups;
    return RUN(clatch_conv2d(op.stream, op.out, x, filters, &options));
}

static FUNCTION(pool2d)
{
    struct target op;
    clatch_tensor *x;
    int pooling, height, width;
    clatch_pool2d_options options = CLATCH_POOL2D_OPTIONS_INIT;
    if (!PyArg_ParseTuple(args, "O&O&O&i(ii)O&p", STREAM_AND_OUT(op), to_tensor, &x, &pooling,
                          &height, &width, to_window, &options.window, &options.round_up))
        return NULL;
    return RUN(clatch_pool2d(op.stream, pooling, op.out, x, height, width, &options));
}

PyMethodDef op_functions[] = {
    ENTRY(result_type), ENTRY(elementwise),    ENTRY(copy),
    ENTRY(axpy),        ENTRY(concat),         ENTRY(reduce),
    ENTRY(variance),    ENTRY(cumulative_sum), ENTRY(dot),
    ENTRY(gemm),        ENTRY(gemv),           ENTRY(softmax),
    ENTRY(rms_norm),    ENTRY(layer_norm),     ENTRY(attention),
    ENTRY(conv2d),      ENTRY(pool2d),         {0},
};
