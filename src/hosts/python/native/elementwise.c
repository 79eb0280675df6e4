/* The elementwise ops, whose inputs are tensors or Python's real numbers. */
#include "native.h"

/* More than a formula takes, so that Clatch gets to name its own limits. */
enum {
    MOST_INPUTS = 32
};

struct inputs {
    int count;
    clatch_input at[MOST_INPUTS];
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
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count > MOST_INPUTS)
        PyErr_Format(PyExc_ValueError, "%zd inputs are too many", count);
    for (inputs->count = 0; inputs->count < count && !PyErr_Occurred(); inputs->count++)
        to_input(PyTuple_GetItem(tuple, inputs->count), &inputs->at[inputs->count]);
    return !PyErr_Occurred();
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
    clatch_stream *stream;
    clatch_tensor *out;
    int number;
    struct inputs inputs;
    if (!PyArg_ParseTuple(args, "O&O&iO&", to_stream, &stream, to_tensor, &out, &number, to_inputs,
                          &inputs))
        return NULL;
    return RUN(clatch_elementwise(stream, number, out, inputs.count, inputs.at));
}

/* Into a new tensor of the result's type. One call does it all, since most ops come this way. */
static FUNCTION(apply)
{
    clatch_stream *stream;
    int number, order = CLATCH_ORDER_ROW_MAJOR;
    struct inputs inputs;
    if (!PyArg_ParseTuple(args, "O&iO&|i", to_stream, &stream, &number, to_inputs, &inputs, &order))
        return NULL;
    clatch_dtype dtype;
    clatch_tensor *out = NULL;
    clatch_status status = clatch_result_type(number, inputs.count, inputs.at, &dtype);
    if (status == CLATCH_OK)
        status = clatch_tensor_create_result(clatch_stream_device(stream), dtype, order, &out);
    if (status == CLATCH_OK)
        status = WITHOUT_GIL(clatch_elementwise(stream, number, out, inputs.count, inputs.at));
    if (status != CLATCH_OK)
        clatch_tensor_release(out);
    return handle_or_raise(status, TENSOR_HANDLE, out);
}

static FUNCTION(arity)
{
    int number;
    return PyArg_ParseTuple(args, "i", &number) ? PyLong_FromLong(clatch_op_arity(number)) : NULL;
}

/* The bytes are an array of clatch_step. */
static FUNCTION(formula)
{
    clatch_stream *stream;
    clatch_tensor *out;
    const void *steps;
    Py_ssize_t bytes;
    struct inputs inputs;
    if (!PyArg_ParseTuple(args, "O&O&y#O&", to_stream, &stream, to_tensor, &out, &steps, &bytes,
                          to_inputs, &inputs))
        return NULL;
    return RUN(clatch_formula(stream, out, inputs.count, inputs.at,
                              (int)((size_t)bytes / sizeof(clatch_step)), steps));
}

PyMethodDef elementwise_functions[] = {ENTRY(arity),       ENTRY(formula), ENTRY(result_type),
                                       ENTRY(elementwise), ENTRY(apply),   {0}};
