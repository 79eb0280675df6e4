/* The ggml library that loaded the adapter. Its functions are looked up rather than linked, so
 * that the adapter loads into any version of it, if only to say why it cannot work there. */
#pragma once

#include "base/error.h"

#include <clatch/clatch.h>

#ifdef HAVE_GGML_HEADERS
#include <ggml-backend-impl.h>
#include <ggml-impl.h>
#else
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

#include <string.h>

/* Each has the same signature in every version that the adapter serves, but for the table that
 * ggml_backend_buffer_init takes, which tables.c deals with. */
#define HOST_FUNCTIONS(X)                     \
    X(ggml_backend_buffer_free)               \
    X(ggml_backend_buffer_get_type)           \
    X(ggml_backend_buffer_get_usage)          \
    X(ggml_backend_buffer_init)               \
    X(ggml_backend_buffer_is_host)            \
    X(ggml_backend_buft_alloc_buffer)         \
    X(ggml_backend_buft_get_device)           \
    X(ggml_backend_buft_is_meta)              \
    X(ggml_backend_cpu_buffer_type)           \
    X(ggml_backend_dev_backend_reg)           \
    X(ggml_backend_free)                      \
    X(ggml_backend_get_device)                \
    X(ggml_backend_graph_compute)             \
    X(ggml_backend_multi_buffer_alloc_buffer) \
    X(ggml_backend_supports_op)               \
    X(ggml_backend_tensor_copy)               \
    X(ggml_backend_tensor_get)                \
    X(ggml_backend_tensor_set)                \
    X(ggml_blck_size)                         \
    X(ggml_is_contiguous)                     \
    X(ggml_is_empty)                          \
    X(ggml_nbytes)                            \
    X(ggml_nelements)                         \
    X(ggml_op_desc)                           \
    X(ggml_tensor_overhead)                   \
    X(ggml_type_name)                         \
    X(ggml_type_size)

#define HOST_FUNCTION_POINTER(name) __typeof__(name) *(name);
struct host_functions {
    HOST_FUNCTIONS(HOST_FUNCTION_POINTER)
};

/* Filled once host_connect has succeeded. */
extern struct host_functions host;

/* The host is the ggml that holds the code at `caller`. Fails, and says why, unless its version is
 * one that the adapter serves. */
bool host_connect(const void *caller);

/* Fails, and says why, if that code belongs to another copy of ggml. */
bool host_includes(const void *caller);

/* NULL if the host does not export it. */
void *host_find_function(const char *name);

/* Sends one line to the host's log. */
void host_log_line(enum ggml_log_level level, const char *line);
#define host_log(level, ...) host_log_line((level), MESSAGE(__VA_ARGS__))

void host_log_failed_node(const struct ggml_tensor *node, const char *cause);

/* Says that the adapter does not fit this host, and what to do about it. The line reaches the user
 * even if the host drops its log or has none. */
void host_report_line(const char *line);
#define host_report_mismatch(...) host_report_line(MESSAGE(__VA_ARGS__))

/* By the name that ggml_op_desc gives. Op numbers differ from one release to the next. */
static inline bool is_op(const struct ggml_tensor *node, const char *name)
{
    return strcmp(host.ggml_op_desc(node), name) == 0;
}

/* The tensor that owns the memory under `tensor`. */
static inline const struct ggml_tensor *root_of(const struct ggml_tensor *tensor)
{
    return tensor->view_src ? tensor->view_src : tensor;
}
