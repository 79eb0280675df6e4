#include "call.h"

struct call call_begin(PyObject *args, PyObject *keywords)
{
    struct call call = {.keywords = keywords, .unread = keywords ? PyDict_Size(keywords) : 0};
    PyObject *stream, *out, *in[MOST_TENSORS] = {NULL};
    int is_read = PyArg_UnpackTuple(args, "op", 2, 2 + MOST_TENSORS, &stream, &out, &in[0], &in[1],
                                    &in[2], &in[3], &in[4], &in[5], &in[6]) &&
                  to_stream(stream, (void *)&call.stream) && to_tensor(out, (void *)&call.out);
    for (int at = 0; is_read && at < MOST_TENSORS && in[at]; at++)
        is_read = to_tensor_or_null(in[at], (void *)&call.in[at]);
    return call;
}

static void read_value(PyObject *value, const char *name, enum field_kind kind, void *place)
{
    if (kind == TENSOR_FIELD) {
        to_tensor_or_null(value, place);
    } else if (kind == REAL_FIELD) {
        *(double *)place = PyFloat_AsDouble(value);
    } else {
        const long long whole = PyLong_AsLongLong(value);
        if (kind == LONG_FIELD)
            *(int64_t *)place = whole;
        else if (whole == (int32_t)whole)
            *(int32_t *)place = (int32_t)whole;
        else
            PyErr_Format(PyExc_OverflowError, "%s has %lld, which is past 32 bits", name, whole);
    }
}

int call_read(struct call *call, const char *path, void *place, size_t bytes, enum field_kind kind)
{
    const char *name = strrchr(path, '.') ? strrchr(path, '.') + 1 : path;
    PyObject *given =
        call->unread && !PyErr_Occurred() ? PyDict_GetItemString(call->keywords, name) : NULL;
    if (!given)
        return 0;
    call->unread--;
    const size_t size = kind == INT_FIELD ? sizeof(int32_t) : sizeof(int64_t);
    const Py_ssize_t count = PyTuple_Check(given) ? PyTuple_Size(given) : 1;
    if ((size_t)count * size > bytes)
        PyErr_Format(PyExc_ValueError, "%s has %zd values, but may have at most %zu", name, count,
                     bytes / size);
    for (Py_ssize_t at = 0; at < count && !PyErr_Occurred(); at++)
        read_value(PyTuple_Check(given) ? PyTuple_GetItem(given, at) : given, name, kind,
                   (char *)place + (size_t)at * size);
    return (int)count;
}

int call_is_ready(const struct call *call)
{
    if (call->unread && !PyErr_Occurred())
        PyErr_Format(PyExc_TypeError, "the op does not know all of %R", call->keywords);
    return !PyErr_Occurred();
}
