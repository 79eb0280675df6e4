/* Statuses, handles and lists on their way between C and Python. */
#include "native.h"

static const char *const handle_names[] = {
    [CONTEXT_HANDLE] = "clatch.context", [DEVICE_HANDLE] = "clatch.device",
    [STREAM_HANDLE] = "clatch.stream",   [TENSOR_HANDLE] = "clatch.tensor",
    [GRAPH_HANDLE] = "clatch.graph",
};

static PyObject *error_for_status;

int load_errors(void)
{
    PyObject *errors = PyImport_ImportModule("clatch._errors");
    error_for_status = errors ? PyObject_GetAttrString(errors, "for_status") : NULL;
    Py_XDECREF(errors);
    return error_for_status ? 0 : -1;
}

PyObject *none_or_raise(clatch_status status)
{
    if (status == CLATCH_OK)
        Py_RETURN_NONE;
    PyObject *error = PyObject_CallFunction(error_for_status, "iy", status, clatch_last_error());
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

/* A release may reach another library's DLPack deleter, and through it any Python code, which must
 * not see an exception that is in flight. */
static void release(const char *name, void *object)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (name == handle_names[TENSOR_HANDLE])
        clatch_tensor_release(object);
    else if (name == handle_names[GRAPH_HANDLE])
        clatch_graph_release(object);
    else if (name == handle_names[STREAM_HANDLE])
        clatch_stream_release(object);
    else if (name == handle_names[CONTEXT_HANDLE])
        clatch_context_release(object);
    PyErr_Restore(type, value, traceback);
}

static void destroy_handle(PyObject *capsule)
{
    const char *name = PyCapsule_GetName(capsule);
    release(name, PyCapsule_GetPointer(capsule, name));
}

PyObject *handle_or_raise(clatch_status status, enum handle_kind kind, void *object)
{
    if (status != CLATCH_OK)
        return none_or_raise(status);
    PyObject *capsule = PyCapsule_New(object, handle_names[kind], destroy_handle);
    if (!capsule)
        release(handle_names[kind], object);
    return capsule;
}

static int to_handle(PyObject *capsule, enum handle_kind kind, void *place)
{
    void *object = PyCapsule_GetPointer(capsule, handle_names[kind]);
    memcpy(place, &object, sizeof object);
    return object != NULL;
}

int to_context(PyObject *object, void *context)
{
    return to_handle(object, CONTEXT_HANDLE, context);
}

int to_device(PyObject *object, void *device)
{
    return to_handle(object, DEVICE_HANDLE, device);
}

int to_stream(PyObject *object, void *stream)
{
    return to_handle(object, STREAM_HANDLE, stream);
}

int to_tensor(PyObject *object, void *tensor)
{
    if (PyCapsule_CheckExact(object))
        return to_handle(object, TENSOR_HANDLE, tensor);
    PyErr_Format(PyExc_TypeError, "expected a tensor, not %R", Py_TYPE(object));
    return 0;
}

int to_tensor_or_null(PyObject *object, void *tensor)
{
    *(clatch_tensor **)tensor = NULL;
    return object == Py_None || to_tensor(object, tensor);
}

int to_graph(PyObject *object, void *graph)
{
    return to_handle(object, GRAPH_HANDLE, graph);
}

int to_integers(PyObject *object, void *integers)
{
    struct integers *list = integers;
    const Py_ssize_t count = PyTuple_Size(object);
    if (count > MAX_AXES)
        PyErr_Format(PyExc_ValueError, "%zd axes are too many; a tensor has at most %d", count,
                     CLATCH_MAX_RANK);
    for (list->count = 0; list->count < count && !PyErr_Occurred(); list->count++)
        list->at[list->count] = PyLong_AsLongLong(PyTuple_GetItem(object, list->count));
    return !PyErr_Occurred();
}
