/* The arguments of an op. It takes a stream, its output and its other tensors by position, and the
 * rest as keywords that have the names of the C variables and fields. */
#pragma once

#include "native.h"

enum {
    MOST_TENSORS = 7
};

/* After a failure the exception is set, and the calls below do nothing. */
struct call {
    clatch_stream *stream;
    clatch_tensor *out, *in[MOST_TENSORS];
    PyObject *keywords;
    Py_ssize_t unread;
};

#define OP(name) PyObject *name(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
/* clang-format off */
#define OP_ENTRY(name) {#name, (PyCFunction)(void (*)(void))(name), METH_VARARGS | METH_KEYWORDS, NULL}
/* clang-format on */

struct call call_begin(PyObject *args, PyObject *keywords);

enum field_kind {
    INT_FIELD,
    LONG_FIELD,
    REAL_FIELD,
    TENSOR_FIELD,
};

/* Sets a variable or a field, if its keyword was given. An array, or a struct of 32-bit integers,
 * takes a flat tuple. It gives the number of values. */
/* clang-format off */
#define READ(call, place)                                                          \
    call_read(&(call), #place, (void *)&(place), sizeof(__typeof__(place)),        \
              _Generic(&(place),                                                   \
                  int64_t *: LONG_FIELD, int64_t(*)[CLATCH_MAX_RANK]: LONG_FIELD,  \
                  double *: REAL_FIELD, double(*)[2]: REAL_FIELD,                  \
                  clatch_tensor **: TENSOR_FIELD, const clatch_tensor **: TENSOR_FIELD, \
                  default: INT_FIELD))
/* clang-format on */
int call_read(struct call *call, const char *path, void *place, size_t bytes, enum field_kind kind);

/* Whether all went well, and every keyword was read. */
int call_is_ready(const struct call *call);

/* The keywords that an op shares with its gradient. */
struct pooling {
    clatch_pooling pooling;
    int32_t lengths[3];
    clatch_pool2d_options options;
};
struct pooling pooling_of(struct call *call);
clatch_conv2d_options conv_options(struct call *call);
clatch_attention_options attention_options(struct call *call);

#define FINISH(call, op) (call_is_ready(&(call)) ? RUN(op) : NULL)
