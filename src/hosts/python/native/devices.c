/* Contexts, devices, streams and graphs. */
#include "native.h"

static FUNCTION(create_context)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    if (!PyArg_ParseTuple(args, "zip", &options.device, &options.cpu_threads, &options.strict))
        return NULL;
    clatch_context *context = NULL;
    const clatch_status status = clatch_context_create(&options, &context);
    return handle_or_raise(status, CONTEXT_HANDLE, context);
}

static FUNCTION(fallback_reason)
{
    clatch_context *context;
    if (!PyArg_ParseTuple(args, "O&", to_context, &context))
        return NULL;
    return Py_BuildValue("y", clatch_context_fallback_reason(context));
}

static FUNCTION(is_strict)
{
    clatch_context *context;
    if (!PyArg_ParseTuple(args, "O&", to_context, &context))
        return NULL;
    return PyBool_FromLong(clatch_context_is_strict(context));
}

static FUNCTION(describe_device)
{
    clatch_context *context;
    Py_ssize_t index;
    if (!PyArg_ParseTuple(args, "O&n", to_context, &context, &index))
        return NULL;
    clatch_device *device = clatch_context_device(context, (size_t)index);
    if (!device)
        Py_RETURN_NONE;
    const clatch_device_info *info = clatch_device_get_info(device);
    return Py_BuildValue("NyyyKi", handle_or_raise(CLATCH_OK, DEVICE_HANDLE, device), info->id,
                         info->name, info->backend, (unsigned long long)info->memory_bytes,
                         info->type == CLATCH_DEVICE_DISCRETE_GPU);
}

static FUNCTION(find_device)
{
    clatch_context *context;
    const char *selector;
    if (!PyArg_ParseTuple(args, "O&z", to_context, &context, &selector))
        return NULL;
    clatch_device *device = clatch_context_default_device(context);
    const clatch_status status =
        selector ? clatch_context_find_device(context, selector, &device) : CLATCH_OK;
    return status ? none_or_raise(status)
                  : PyUnicode_FromString(clatch_device_get_info(device)->id);
}

static FUNCTION(counters)
{
    clatch_device *device;
    if (!PyArg_ParseTuple(args, "O&", to_device, &device))
        return NULL;
#define COUNTER(name) (unsigned long long)clatch_device_counter(device, CLATCH_COUNTER_##name)
    return Py_BuildValue("KKKKKK", COUNTER(BYTES_IN_USE), COUNTER(BYTES_POOLED),
                         COUNTER(FALLBACK_OPS), COUNTER(KERNEL_LAUNCHES), COUNTER(PROGRAMS_BUILT),
                         COUNTER(PROGRAMS_LOADED));
#undef COUNTER
}

static FUNCTION(trim)
{
    clatch_device *device;
    if (!PyArg_ParseTuple(args, "O&", to_device, &device))
        return NULL;
    return none_or_raise(clatch_device_trim(device));
}

static FUNCTION(set_pool_limit)
{
    clatch_device *device;
    unsigned long long bytes;
    if (!PyArg_ParseTuple(args, "O&K", to_device, &device, &bytes))
        return NULL;
    return none_or_raise(clatch_device_set_pool_limit(device, bytes));
}

static FUNCTION(create_stream)
{
    clatch_device *device;
    if (!PyArg_ParseTuple(args, "O&", to_device, &device))
        return NULL;
    clatch_stream *stream = NULL;
    const clatch_status status = clatch_stream_create(device, &stream);
    return handle_or_raise(status, STREAM_HANDLE, stream);
}

static FUNCTION(synchronize)
{
    clatch_stream *stream;
    if (!PyArg_ParseTuple(args, "O&", to_stream, &stream))
        return NULL;
    return RUN(clatch_stream_synchronize(stream));
}

static FUNCTION(graph_parameter)
{
    clatch_stream *stream;
    clatch_tensor *tensor;
    if (!PyArg_ParseTuple(args, "O&O&", to_stream, &stream, to_tensor, &tensor))
        return NULL;
    return none_or_raise(clatch_graph_parameter(stream, tensor));
}

static FUNCTION(bind_graph)
{
    clatch_graph *graph;
    PyObject *tuple;
    if (!PyArg_ParseTuple(args, "O&O!", to_graph, &graph, &PyTuple_Type, &tuple))
        return NULL;
    const Py_ssize_t count = PyTuple_Size(tuple);
    clatch_tensor **tensors = PyMem_Calloc((size_t)count, sizeof(clatch_tensor *));
    if (!tensors)
        return PyErr_NoMemory();
    Py_ssize_t at = 0;
    while (at < count && to_tensor_or_null(PyTuple_GetItem(tuple, at), &tensors[at]))
        at++;
    PyObject *result =
        at < count ? NULL : none_or_raise(clatch_graph_bind(graph, (size_t)count, tensors));
    PyMem_Free(tensors);
    return result;
}

static FUNCTION(launch_graph)
{
    clatch_graph *graph;
    if (!PyArg_ParseTuple(args, "O&", to_graph, &graph))
        return NULL;
    return RUN(clatch_graph_launch(graph));
}

static FUNCTION(graph_op_count)
{
    clatch_graph *graph;
    if (!PyArg_ParseTuple(args, "O&", to_graph, &graph))
        return NULL;
    return PyLong_FromSize_t(clatch_graph_op_count(graph));
}

PyMethodDef device_functions[] = {
    ENTRY(create_context),
    ENTRY(fallback_reason),
    ENTRY(is_strict),
    ENTRY(describe_device),
    ENTRY(find_device),
    ENTRY(counters),
    ENTRY(trim),
    ENTRY(create_stream),
    ENTRY(synchronize),
    ENTRY(graph_parameter),
    ENTRY(bind_graph),
    ENTRY(launch_graph),
    ENTRY(graph_op_count),
    ENTRY(set_pool_limit),
    {0},
};
