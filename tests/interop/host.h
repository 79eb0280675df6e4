/* What the tests of interop share: the host's side of OpenCL, and tensors with known contents. */
#pragma once

#include "base/numbers.h"
#include "fake/scratch.h"
#include "support/cases.h"

#include <clatch/opencl.h>

#define ck_assert_cl(call) ck_assert_int_eq(call, CL_SUCCESS)
#define ck_assert_refused(call, status, part)          \
    do {                                               \
        ck_assert_int_eq(call, status);                \
        ck_assert_contains(clatch_last_error(), part); \
    } while (0)
#define ck_assert_invalid(call, part) ck_assert_refused(call, CLATCH_ERROR_INVALID_ARGUMENT, part)

enum {
    LENGTH = 1000
};

/* Those of the device under test. */
extern const clatch_cl_api *cl;
extern cl_context device_context;
extern cl_device_id device_id;
void host_open(void);

/* Whether the device under test has the kind, and works in the host's memory or in buffers. */
bool can_test(clatch_memory_kind kind);

/* LENGTH f32 elements: `first`, `first + step` and so on. */
clatch_tensor *ramp(clatch_stream *stream, clatch_memory_kind kind, float first, float step);
void expect_values(const float *values, double first, double step);
void expect_ramp(clatch_stream *stream, const clatch_tensor *tensor, double first, double step);

/* Holds up the stream's later work until open_gate, which also releases the gate. */
cl_event close_gate(clatch_stream *stream);
void open_gate(cl_event gate);

void add_memory_tests(Suite *suite);
void add_borrowing_tests(Suite *suite);
void add_kernel_tests(Suite *suite);
void add_timing_tests(Suite *suite);
