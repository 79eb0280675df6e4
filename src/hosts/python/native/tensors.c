/* Tensors and their views. */
#include "native.h"

static FUNCTION(create)
{
    clatch_stream *stream;
    int dtype;
    struct integers shape;
    if (!PyArg_ParseTuple(args, "O&iO&", to_stream, &stream, &dtype, to_integers, &shape))
        return NULL;
    clatch_tensor *tensor = NULL;
    const clatch_status status =
        clatch_tensor_create_like(stream, dtype, shape.count, shape.at, NULL, &tensor);
    return handle_or_raise(status, TENSOR_HANDLE, tensor);
}

static FUNCTION(create_result)
{
    clatch_device *device;
    int dtype, order = CLATCH_ORDER_ROW_MAJOR;
    if (!PyArg_ParseTuple(args, "O&i|i", to_device, &device, &dtype, &order))
        return NULL;
    clatch_tensor *made = NULL;
    const clatch_status status = clatch_tensor_create_result(device, dtype, order, &made);
    return handle_or_raise(status, TENSOR_HANDLE, made);
}

static FUNCTION(view)
{
    clatch_tensor *base, *made = NULL;
    struct integers shape, strides;
    int dtype;
    long long byte_offset;
    if (!PyArg_ParseTuple(args, "O&iO&O&L", to_tensor, &base, &dtype, to_integers, &shape,
                          to_integers, &strides, &byte_offset))
        return NULL;
    if (strides.count != shape.count)
        return PyErr_Format(PyExc_ValueError, "there must be one stride for each axis");
    const clatch_status status =
        clatch_tensor_view(base, dtype, shape.count, shape.at, strides.at, byte_offset, &made);
    return handle_or_raise(status, TENSOR_HANDLE, made);
}

static PyObject *in_shape(PyObject *args, __typeof__(clatch_tensor_reshape) make_view)
{
    clatch_tensor *base, *made = NULL;
    struct integers shape;
    if (!PyArg_ParseTuple(args, "O&O&", to_tensor, &base, to_integers, &shape))
        return NULL;
    const clatch_status status = make_view(base, shape.count, shape.at, &made);
    return handle_or_raise(status, TENSOR_HANDLE, made);
}

static FUNCTION(reshape)
{
    return in_shape(args, clatch_tensor_reshape);
}

static FUNCTION(broadcast)
{
    return in_shape(args, clatch_tensor_broadcast);
}

static PyObject *tuple_of(int count, const int64_t *values)
{
    PyObject *tuple = PyTuple_New(count);
    for (int at = 0; tuple && at < count; at++) {
        PyObject *value = PyLong_FromLongLong(values[at]);
        if (!value || PyTuple_SetItem(tuple, at, value))
            Py_CLEAR(tuple);
    }
    return tuple;
}

static FUNCTION(layout)
{
    clatch_tensor *tensor;
    if (!PyArg_ParseTuple(args, "O&", to_tensor, &tensor))
        return NULL;
    const int rank = clatch_tensor_rank(tensor);
    return Py_BuildValue("iNN", clatch_tensor_dtype(tensor),
                         tuple_of(rank, clatch_tensor_shape(tensor)),
                         tuple_of(rank, clatch_tensor_strides(tensor)));
}

static FUNCTION(promote_types)
{
    int a, b;
    if (!PyArg_ParseTuple(args, "ii", &a, &b))
        return NULL;
    return PyLong_FromLong(clatch_promote_types(a, b));
}

/* The caller vouches that all the tensor's bytes lie at the address. */
static FUNCTION(transfer)
{
    clatch_stream *stream;
    clatch_tensor *tensor;
    PyObject *address;
    int is_upload;
    if (!PyArg_ParseTuple(args, "O&O&Op", to_stream, &stream, to_tensor, &tensor, &address,
                          &is_upload))
        return NULL;
    void *data = PyLong_AsVoidPtr(address);
    const size_t bytes = clatch_tensor_byte_count(tensor);
    if (PyErr_Occurred())
        return NULL;
    return RUN(is_upload ? clatch_tensor_write(stream, tensor, data, bytes)
                         : clatch_tensor_read(stream, tensor, data, bytes));
}

PyMethodDef tensor_functions[] = {
    ENTRY(transfer),  ENTRY(create), ENTRY(create_result), ENTRY(view), ENTRY(reshape),
    ENTRY(broadcast), ENTRY(layout), ENTRY(promote_types), {0},
};
