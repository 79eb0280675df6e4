/* Puts the module together: its functions, and the numbers of Clatch's enums by name. */
#include "native.h"

static int add_constants(PyObject *module)
{
    int failed = PyModule_AddStringConstant(module, "version", clatch_version()) ||
                 PyModule_AddIntMacro(module, CLATCH_POOL_MAX) ||
                 PyModule_AddIntMacro(module, CLATCH_POOL_MEAN) ||
                 PyModule_AddIntMacro(module, CLATCH_POOL_MEAN_WITH_PADDING);
    PyObject *reductions = Py_BuildValue(
        "{sisisisisisisisisisisisi}", "sum", CLATCH_REDUCE_SUM, "mean", CLATCH_REDUCE_MEAN, "min",
        CLATCH_REDUCE_MIN, "max", CLATCH_REDUCE_MAX, "prod", CLATCH_REDUCE_PROD, "argmin",
        CLATCH_REDUCE_ARGMIN, "argmax", CLATCH_REDUCE_ARGMAX, "all", CLATCH_REDUCE_ALL, "any",
        CLATCH_REDUCE_ANY, "logsumexp", CLATCH_REDUCE_LOGSUMEXP, "nrm2", CLATCH_REDUCE_NRM2, "asum",
        CLATCH_REDUCE_ASUM);
    failed = failed || PyModule_AddObjectRef(module, "reductions", reductions);
    Py_XDECREF(reductions);
    return failed;
}

static const char *op_name(int number)
{
    return clatch_op_name((clatch_op)number);
}

static const char *unquantised_dtype_name(int number)
{
    const clatch_dtype dtype = (clatch_dtype)number;
    return clatch_dtype_block_length(dtype) == 1 ? clatch_dtype_name(dtype) : NULL;
}

/* For an enum that counts from 1 without gaps. */
static int add_numbers(PyObject *module, const char *attribute, const char *(*name_of)(int))
{
    PyObject *numbers = PyDict_New();
    int failed = PyModule_AddObjectRef(module, attribute, numbers);
    for (int number = 1; !failed && name_of(number); number++) {
        PyObject *value = PyLong_FromLong(number);
        failed = !value || PyDict_SetItemString(numbers, name_of(number), value);
        Py_XDECREF(value);
    }
    Py_XDECREF(numbers);
    return failed;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "clatch._native",
                                     .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && (load_errors() || add_constants(module) || add_numbers(module, "ops", op_name) ||
                   add_numbers(module, "dtypes", unquantised_dtype_name) || add_recording(module) ||
                   PyModule_AddFunctions(module, device_functions) ||
                   PyModule_AddFunctions(module, tensor_functions) ||
                   PyModule_AddFunctions(module, dlpack_functions) ||
                   PyModule_AddFunctions(module, op_functions)))
        Py_CLEAR(module);
    return module;
}
