/* The extension module clatch._native: Clatch's calls one for one, with handles in capsules.
 * clatch/_native.pyi has the signatures.
 *
 * Calls on a stream let go of the GIL. The rest, and all destructors, keep it, so that Python
 * cannot fork in the middle of one. */
#pragma once

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <clatch/clatch.h>

#define FUNCTION(name) PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
/* clang-format off */
#define ENTRY(name) {#name, name, METH_VARARGS, NULL}
/* clang-format on */

#define WITHOUT_GIL(call)                            \
    __extension__({                                  \
        PyThreadState *paused = PyEval_SaveThread(); \
        const clatch_status outcome = (call);        \
        PyEval_RestoreThread(paused);                \
        outcome;                                     \
    })
#define RUN(call) none_or_raise(WITHOUT_GIL(call))

enum handle_kind {
    CONTEXT_HANDLE,
    DEVICE_HANDLE,
    STREAM_HANDLE,
    TENSOR_HANDLE,
    GRAPH_HANDLE,
};

/* NumPy's limit. It is above Clatch's, so that Clatch gets to name its own. */
enum {
    MAX_AXES = 64
};

struct integers {
    int count;
    int64_t at[MAX_AXES];
};

/* Takes the class of the exception for each status. */
int load_errors(void);

/* Adds the type Recording and the dictionary `recordings`. */
int add_recording(PyObject *module);

/* These raise the exception for a status that is not CLATCH_OK, and then return NULL. */
PyObject *none_or_raise(clatch_status status);
PyObject *handle_or_raise(clatch_status status, enum handle_kind kind, void *object);

/* Converters for "O&". */
int to_context(PyObject *object, void *context);
int to_device(PyObject *object, void *device);
int to_stream(PyObject *object, void *stream);
int to_tensor(PyObject *object, void *tensor);
int to_tensor_or_null(PyObject *object, void *tensor);
int to_graph(PyObject *object, void *graph);
int to_integers(PyObject *object, void *integers);

extern PyMethodDef device_functions[], tensor_functions[], dlpack_functions[],
    elementwise_functions[], array_functions[], layer_functions[], image_functions[],
    training_functions[];
