/* DLPack's capsules. Clatch speaks version 1, so the older kind is wrapped on its way in and out.
 */
#include "native.h"

#define VERSIONED_NAME "dltensor_versioned"
#define OLD_NAME "dltensor"

enum {
    FLAG_READ_ONLY = 1,
    FLAG_IS_COPIED = 2,
};

/* A DLTensor, which only passes through. */
struct description {
    void *data;
    int32_t device[2], rank;
    uint32_t dtype;
    int64_t *shape, *strides;
    uint64_t byte_offset;
};

typedef struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *owner;
    void (*deleter)(struct DLManagedTensorVersioned *);
    uint64_t flags;
    struct description tensor;
} versioned_tensor;

typedef struct old_tensor {
    struct description tensor;
    void *owner;
    void (*deleter)(struct old_tensor *);
} old_tensor;

/* The two deleters touch nothing of Python's, so any thread may call them, at any time. */
static void delete_wrapper_of_old(versioned_tensor *wrapper)
{
    old_tensor *old = wrapper->owner;
    if (old->deleter)
        old->deleter(old);
    free(wrapper);
}

static void delete_wrapper_of_versioned(old_tensor *wrapper)
{
    versioned_tensor *versioned = wrapper->owner;
    versioned->deleter(versioned);
    free(wrapper);
}

static versioned_tensor *wrap_old(old_tensor *old)
{
    versioned_tensor *wrapper = malloc(sizeof *wrapper);
    if (wrapper)
        *wrapper = (versioned_tensor){1, 0, old, delete_wrapper_of_old, 0, old->tensor};
    return wrapper;
}

static FUNCTION(from_dlpack)
{
    clatch_stream *stream;
    PyObject *capsule;
    int read_only;
    if (!PyArg_ParseTuple(args, "O&Op", to_stream, &stream, &capsule, &read_only))
        return NULL;
    const int is_old = PyCapsule_IsValid(capsule, OLD_NAME);
    if (!is_old && !PyCapsule_IsValid(capsule, VERSIONED_NAME))
        return PyErr_Format(PyExc_BufferError, "%R is no DLPack capsule, or was used before",
                            capsule);
    const char *name = PyCapsule_GetName(capsule);
    void *content = PyCapsule_GetPointer(capsule, name);
    versioned_tensor *source = is_old ? wrap_old(content) : content;
    if (!source)
        return PyErr_NoMemory();
    if (read_only)
        source->flags |= FLAG_READ_ONLY;
    /* Before other threads run, so that only one of them can take it. */
    PyCapsule_SetName(capsule, is_old ? "used_" OLD_NAME : "used_" VERSIONED_NAME);
    clatch_tensor *tensor = NULL;
    const clatch_status status = WITHOUT_GIL(clatch_tensor_from_dlpack(stream, source, &tensor));
    if (status != CLATCH_OK) {
        PyCapsule_SetName(capsule, name);
        if (is_old)
            free(source);
    }
    return handle_or_raise(status, TENSOR_HANDLE, tensor);
}

/* A consumer renames the capsule that it takes. */
static void delete_unless_taken(PyObject *capsule)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (PyCapsule_IsValid(capsule, OLD_NAME)) {
        delete_wrapper_of_versioned(PyCapsule_GetPointer(capsule, OLD_NAME));
    } else if (PyCapsule_IsValid(capsule, VERSIONED_NAME)) {
        versioned_tensor *versioned = PyCapsule_GetPointer(capsule, VERSIONED_NAME);
        versioned->deleter(versioned);
    }
    PyErr_Restore(type, value, traceback);
}

static PyObject *old_capsule(versioned_tensor *versioned)
{
    if (versioned->flags & FLAG_READ_ONLY)
        return PyErr_Format(PyExc_BufferError, "the tensor is read-only, which DLPack cannot say "
                                               "before version 1; export a copy");
    old_tensor *wrapper = malloc(sizeof *wrapper);
    if (!wrapper)
        return PyErr_NoMemory();
    *wrapper = (old_tensor){versioned->tensor, versioned, delete_wrapper_of_versioned};
    PyObject *capsule = PyCapsule_New(wrapper, OLD_NAME, delete_unless_taken);
    if (!capsule)
        free(wrapper);
    return capsule;
}

static FUNCTION(to_dlpack)
{
    clatch_stream *stream;
    clatch_tensor *tensor;
    int as_versioned, is_copy;
    if (!PyArg_ParseTuple(args, "O&O&pp", to_stream, &stream, to_tensor, &tensor, &as_versioned,
                          &is_copy))
        return NULL;
    versioned_tensor *exported;
    const clatch_status status = WITHOUT_GIL(clatch_tensor_to_dlpack(stream, tensor, &exported));
    if (status != CLATCH_OK)
        return none_or_raise(status);
    if (is_copy)
        exported->flags |= FLAG_IS_COPIED;
    PyObject *capsule = as_versioned ? PyCapsule_New(exported, VERSIONED_NAME, delete_unless_taken)
                                     : old_capsule(exported);
    if (!capsule)
        exported->deleter(exported);
    return capsule;
}

PyMethodDef dlpack_functions[] = {ENTRY(from_dlpack), ENTRY(to_dlpack), {0}};
