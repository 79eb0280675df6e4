/* Puts the module together: its functions, and the numbers of Clatch's enums by name. */
#include "native.h"

/* clang-format off */
#define NAMED(constant) {#constant, constant}
static const struct {
    const char *name;
    int number;
} constants[] = {
    NAMED(CLATCH_REDUCE_SUM), NAMED(CLATCH_REDUCE_MEAN), NAMED(CLATCH_REDUCE_MIN),
    NAMED(CLATCH_REDUCE_MAX), NAMED(CLATCH_REDUCE_PROD), NAMED(CLATCH_REDUCE_ARGMIN),
    NAMED(CLATCH_REDUCE_ARGMAX), NAMED(CLATCH_REDUCE_ALL), NAMED(CLATCH_REDUCE_ANY),
    NAMED(CLATCH_REDUCE_LOGSUMEXP), NAMED(CLATCH_REDUCE_NRM2), NAMED(CLATCH_REDUCE_ASUM),
    NAMED(CLATCH_POOL_MAX), NAMED(CLATCH_POOL_MEAN), NAMED(CLATCH_POOL_MEAN_WITH_PADDING),
    NAMED(CLATCH_PAD_CONSTANT), NAMED(CLATCH_PAD_EDGE), NAMED(CLATCH_PAD_REFLECT),
    NAMED(CLATCH_PAD_WRAP),
    NAMED(CLATCH_PRECISION_EXACT), NAMED(CLATCH_PRECISION_NARROW),
    NAMED(CLATCH_ROPE_INTERLEAVED), NAMED(CLATCH_ROPE_HALVES),
    NAMED(CLATCH_RANDOM_UNIFORM), NAMED(CLATCH_RANDOM_NORMAL),
    NAMED(CLATCH_FILTER_NEAREST), NAMED(CLATCH_FILTER_LINEAR), NAMED(CLATCH_FILTER_CUBIC),
    NAMED(CLATCH_COORDINATES_INDICES), NAMED(CLATCH_COORDINATES_CENTRES),
    NAMED(CLATCH_COORDINATES_EDGES),
    NAMED(CLATCH_RECURRENCE_GATED), NAMED(CLATCH_RECURRENCE_BONUS),
    NAMED(CLATCH_RECURRENCE_LOW_RANK), NAMED(CLATCH_RECURRENCE_DELTA),
    NAMED(CLATCH_RECURRENCE_SELECTIVE),
    NAMED(CLATCH_CELL_PLAIN), NAMED(CLATCH_CELL_GRU), NAMED(CLATCH_CELL_GRU_LATE_RESET),
    NAMED(CLATCH_CELL_LSTM), NAMED(CLATCH_CELL_LSTM_COUPLED),
    NAMED(CLATCH_ORDER_ROW_MAJOR), NAMED(CLATCH_ORDER_OF_INPUT), NAMED(CLATCH_MAX_RANK),
    NAMED(CLATCH_MAX_HEAD_SIZE), {0},
};
/* clang-format on */

/* Types are numbered with gaps, but below this. */
enum {
    DTYPE_END = 256
};

/* It takes over the value, which is NULL after a failure. */
static int put(PyObject *table, const char *name, PyObject *value)
{
    const int failed = !value || PyDict_SetItemString(table, name, value);
    Py_XDECREF(value);
    return failed;
}

static int fill_constants(PyObject *table)
{
    int failed = 0;
    for (int at = 0; !failed && constants[at].name; at++)
        failed = put(table, constants[at].name, PyLong_FromLong(constants[at].number));
    return failed;
}

static int fill_ops(PyObject *table)
{
    int failed = 0;
    for (clatch_op op = CLATCH_OP_ADD; !failed && clatch_op_name(op); op++)
        failed = put(table, clatch_op_name(op), PyLong_FromLong(op));
    return failed;
}

static int fill_dtypes(PyObject *table)
{
    int failed = 0;
    for (int dtype = CLATCH_F32; !failed && dtype < DTYPE_END; dtype++)
        if (clatch_dtype_block_length(dtype))
            failed = put(table, clatch_dtype_name(dtype),
                         Py_BuildValue("iii", dtype, (int)clatch_dtype_block_length(dtype),
                                       (int)clatch_dtype_block_bytes(dtype)));
    return failed;
}

static int add_table(PyObject *module, const char *name, int (*fill)(PyObject *table))
{
    PyObject *table = PyDict_New();
    const int failed = PyModule_AddObjectRef(module, name, table) || fill(table);
    Py_XDECREF(table);
    return failed;
}

static int add_functions(PyObject *module)
{
    PyMethodDef *const lists[] = {device_functions,      tensor_functions,   dlpack_functions,
                                  elementwise_functions, array_functions,    layer_functions,
                                  image_functions,       training_functions, NULL};
    int failed = 0;
    for (int at = 0; !failed && lists[at]; at++)
        failed = PyModule_AddFunctions(module, lists[at]);
    return failed;
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "clatch._native",
                                     .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        (load_errors() || PyModule_AddStringConstant(module, "version", clatch_version()) ||
         add_table(module, "constants", fill_constants) || add_table(module, "ops", fill_ops) ||
         add_table(module, "dtypes", fill_dtypes) || add_recording(module) ||
         add_functions(module)))
        Py_CLEAR(module);
    return module;
}
