/* A context, a stream and tensors that last for one test, with short ways to make and read them. */
#pragma once

#include "base/numbers.h"
#include "fake/scratch.h"
#include "support/device.h"
#include "support/suite.h"

/* The rank and the shape, as two arguments. */
#define SHAPE(...) (int)COUNT_OF(LIST(__VA_ARGS__)), LIST(__VA_ARGS__)
#define LIST(...) ((const int64_t[]){__VA_ARGS__})
#define VALUES(...) ((const double[]){__VA_ARGS__})

/* The count and the inputs of an elementwise op, as two arguments. */
#define INPUTS(...)                                                  \
    (int)COUNT_OF(((clatch_input[]){__VA_ARGS__})), (clatch_input[]) \
    {                                                                \
        __VA_ARGS__                                                  \
    }
#define TENSOR clatch_input_tensor
#define INTEGER clatch_input_integer
#define REAL clatch_input_real

#define ck_assert_fails(status, call, message)            \
    do {                                                  \
        ck_assert_int_eq((call), (status));               \
        ck_assert_contains(clatch_last_error(), message); \
    } while (0)
#define ck_assert_refused(call, message) \
    ck_assert_fails(CLATCH_ERROR_INVALID_ARGUMENT, call, message)

extern clatch_context *context;
extern clatch_device *device;
extern clatch_stream *stream;

/* What CLATCH_TEST_DEVICE selects, or "cpu". */
const char *selector_under_test(void);

/* Closes what was open, and restarts the random numbers and the log. */
void fixture_open(const char *selector, bool strict);
void fixture_close(void);

/* A case whose tests start with the device under test open in strict mode. */
TCase *add_device_case(Suite *suite, const char *name);

/* Every line since the context was opened, and how often `part` is in there. */
const char *logged(void);
int count_logged(const char *part);

/* The fixture releases all of these. */
clatch_tensor *kept(clatch_tensor *tensor);
clatch_tensor *blank(clatch_dtype dtype, int rank, const int64_t *shape);
clatch_tensor *temporary_of(clatch_dtype dtype, int rank, const int64_t *shape);
clatch_tensor *temporary(int rank, const int64_t *shape);
/* A temporary that is the next parameter. */
clatch_tensor *parameter(clatch_dtype dtype, int rank, const int64_t *shape);
/* An f32 result, which gets its shape from an op. */
clatch_tensor *new_result(clatch_order order);
/* One element, with all strides 0. */
clatch_tensor *stretched(clatch_dtype dtype, int rank, const int64_t *shape);
clatch_tensor *viewed(const clatch_tensor *base, clatch_dtype dtype, int rank, const int64_t *shape,
                      const int64_t *strides, int64_t byte_offset);
clatch_tensor *reshaped(const clatch_tensor *base, int rank, const int64_t *shape);
clatch_tensor *sliced(const clatch_tensor *base, int axis, int64_t start, int64_t count,
                      int64_t step);
clatch_tensor *swapped(const clatch_tensor *base, int first_axis, int second_axis);

/* These work while the stream records. `drawn` is from -1 to 1, or for integers from -200 to 200,
 * wrapped; `counting` is f32 0, 1, 2... */
clatch_tensor *holding(clatch_dtype dtype, int rank, const int64_t *shape, const double *values);
clatch_tensor *drawn(clatch_dtype dtype, int rank, const int64_t *shape);
clatch_tensor *counting(int rank, const int64_t *shape);

/* The caller frees the values. */
double *read_values(const clatch_tensor *tensor);
void assert_values(const clatch_tensor *tensor, const double *expected);
void assert_all_equal(const clatch_tensor *tensor, double expected);

/* Ends the recording. The fixture releases the graph. */
clatch_graph *end_graph(void);

#define BIND(graph, ...)                                                   \
    clatch_graph_bind(graph, COUNT_OF(((clatch_tensor *[]){__VA_ARGS__})), \
                      (clatch_tensor *[]){__VA_ARGS__})

/* The recording's next varying length, and arithmetic on such. */
int64_t varying(int64_t value);
int64_t computed(clatch_op op, int64_t a, int64_t b);

uint64_t counter(clatch_counter which);
