/* The context manager that `record` gives. Python can raise KeyboardInterrupt between any two of
 * its own instructions, so starting and ending a recording are each one call that runs none. */
#include "native.h"

typedef struct {
    PyObject base;
    /* The tuple of arguments keeps the rest alive. */
    PyObject *arguments, *graph, *device, *lock;
    clatch_stream *stream;
    /* The recording thread's key in `recordings`, or NULL outside the block. */
    PyObject *thread;
} recording;

/* For each thread that is in a block, the device. */
static PyObject *recordings;

static int call_lock(const recording *self, const char *method)
{
    PyObject *result = PyObject_CallMethod(self->lock, method, NULL);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

/* A NULL `graph` discards the ops. */
static clatch_status finish(recording *self, clatch_graph **graph)
{
    const clatch_status status = WITHOUT_GIL(clatch_graph_end(self->stream, graph));
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (PyDict_DelItem(recordings, self->thread))
        PyErr_Clear();
    call_lock(self, "release");
    PyErr_Restore(type, value, traceback);
    Py_CLEAR(self->thread);
    return status;
}

static PyObject *enter(PyObject *object, PyObject *Py_UNUSED(args))
{
    recording *self = (recording *)object;
    PyObject *thread = PyLong_FromUnsignedLong(PyThread_get_thread_ident());
    if (thread && PyDict_GetItem(recordings, thread))
        PyErr_SetString(PyExc_RuntimeError, "this thread is already recording a graph");
    if (PyErr_Occurred() || call_lock(self, "acquire")) {
        Py_XDECREF(thread);
        return NULL;
    }
    const clatch_status status = clatch_graph_begin(self->stream);
    if (status != CLATCH_OK) {
        Py_DECREF(thread);
        call_lock(self, "release");
        return none_or_raise(status);
    }
    self->thread = thread;
    if (PyDict_SetItem(recordings, thread, self->device) == 0)
        return Py_NewRef(self->graph);
    finish(self, NULL);
    return NULL;
}

static PyObject *leave(PyObject *object, PyObject *args)
{
    recording *self = (recording *)object;
    PyObject *type, *value, *traceback;
    if (!PyArg_ParseTuple(args, "OOO", &type, &value, &traceback))
        return NULL;
    if (!self->thread)
        return PyErr_Format(PyExc_RuntimeError, "the recording has not begun");
    if (type != Py_None)
        return none_or_raise(finish(self, NULL));
    clatch_graph *graph = NULL;
    const clatch_status status = finish(self, &graph);
    PyObject *handle = handle_or_raise(status, GRAPH_HANDLE, graph);
    const int failed = !handle || PyObject_SetAttrString(self->graph, "_handle", handle);
    Py_XDECREF(handle);
    return failed ? NULL : Py_NewRef(Py_None);
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    recording *self = (recording *)PyType_GenericAlloc(type, 0);
    if (self && PyArg_ParseTuple(args, "OOOO&", &self->graph, &self->device, &self->lock, to_stream,
                                 &self->stream))
        self->arguments = Py_NewRef(args);
    else
        Py_CLEAR(self);
    return (PyObject *)self;
}

/* An exception just before the block's exit, as from a debugger, drops the object without it. */
static void destroy(PyObject *object)
{
    recording *self = (recording *)object;
    PyTypeObject *type = Py_TYPE(object);
    if (self->thread)
        finish(self, NULL);
    Py_XDECREF(self->arguments);
    PyObject_Free(object);
    Py_DECREF(type);
}

int add_recording(PyObject *module)
{
    static PyMethodDef methods[] = {
        {"__enter__", enter, METH_NOARGS, NULL}, {"__exit__", leave, METH_VARARGS, NULL}, {0}};
    static PyType_Slot slots[] = {{Py_tp_new, (void *)create},
                                  {Py_tp_dealloc, (void *)destroy},
                                  {Py_tp_methods, methods},
                                  {0}};
    static PyType_Spec specification = {"clatch._native.Recording", sizeof(recording), 0,
                                        Py_TPFLAGS_DEFAULT, slots};
    recordings = PyDict_New();
    if (PyModule_AddObjectRef(module, "recordings", recordings))
        return -1;
    PyObject *type = PyType_FromSpec(&specification);
    const int failed = PyModule_AddObjectRef(module, "Recording", type);
    Py_XDECREF(type);
    return failed;
}
