/* The tests of this folder drive the adapter through ggml's public API, in any of its versions. */
#pragma once

#include <ggml-alloc.h>
#include <ggml-backend.h>

#include <check.h>

/* The build sets this to 0 for older hosts. */
#ifndef HOST_IS_GGML_1
#define HOST_IS_GGML_1 1
#endif

extern ggml_backend_dev_t device;
extern ggml_backend_t backend, cpu;
/* Its tensors have no memory. The test's end frees it, and `buffer`. */
extern struct ggml_context *context;
extern ggml_backend_buffer_t buffer;
/* Counted from the adapter's log. */
extern int recordings, errors;

struct ggml_context *new_context(void);

/* x + 1, by an op that no backend but the CPU can have. */
struct ggml_tensor *add_one_on_cpu(struct ggml_context *nodes, struct ggml_tensor *x,
                                   bool in_place);

/* A case whose tests begin with all of the above. */
TCase *new_case(const char *name);

TCase *graph_tests(void);
TCase *host_tests(void);
TCase *node_tests(void);
TCase *placement_tests(void);
TCase *transfer_tests(void);
