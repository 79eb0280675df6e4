#include "core/fixture.h"

#include "support/formats.h"

#include <stdio.h>
#include <stdlib.h>

clatch_context *context;
clatch_device *device;
clatch_stream *stream;

static clatch_stream *upload_stream;
static clatch_tensor *tensors[4096];
static clatch_graph *graphs[16];
static size_t tensor_count, graph_count;
static struct random numbers;
static char log_text[1 << 16];

static void *allocate(size_t bytes)
{
    void *memory = calloc(bytes + 1, 1);
    if (!memory)
        abort();
    return memory;
}

static void keep_line(void *user_data, clatch_log_level level, const char *message)
{
    (void)user_data, (void)level;
    const size_t length = strlen(log_text);
    (void)snprintf(log_text + length, sizeof log_text - length, "%s\n", message);
}

const char *logged(void)
{
    return log_text;
}

int count_logged(const char *part)
{
    int count = 0;
    for (const char *at = strstr(log_text, part); at; at = strstr(at + 1, part))
        count++;
    return count;
}

const char *selector_under_test(void)
{
    const char *selector = getenv("CLATCH_TEST_DEVICE");
    return selector && *selector ? selector : "cpu";
}

void fixture_open(const char *selector, bool strict)
{
    fixture_close();
    numbers = (struct random){1};
    log_text[0] = '\0';
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = selector;
    options.strict = strict;
    options.log = keep_line;
    options.cpu_threads = 1;
    ck_assert_ok(clatch_context_create(&options, &context));
    device = clatch_context_default_device(context);
    ck_assert_ok(clatch_stream_create(device, &stream));
    ck_assert_ok(clatch_stream_create(device, &upload_stream));
}

/* Parents go before their children, which any order of release has to allow. */
void fixture_close(void)
{
    clatch_context_release(context);
    clatch_stream_release(stream);
    clatch_stream_release(upload_stream);
    for (size_t index = 0; index < tensor_count; index++)
        clatch_tensor_release(tensors[index]);
    for (size_t index = 0; index < graph_count; index++)
        clatch_graph_release(graphs[index]);
    tensor_count = graph_count = 0;
    context = NULL;
    stream = upload_stream = NULL;
}

static void open_device_under_test(void)
{
    fixture_open(selector_under_test(), true);
}

TCase *add_device_case(Suite *suite, const char *name)
{
    TCase *test_case = suite_add_case(suite, name);
    tcase_add_checked_fixture(test_case, open_device_under_test, fixture_close);
    return test_case;
}

clatch_tensor *kept(clatch_tensor *tensor)
{
    ck_assert_uint_lt(tensor_count, COUNT_OF(tensors));
    return tensors[tensor_count++] = tensor;
}

clatch_tensor *blank(clatch_dtype dtype, int rank, const int64_t *shape)
{
    clatch_tensor *tensor = NULL;
    ck_assert_ok(clatch_tensor_create(device, dtype, rank, shape, &tensor));
    return kept(tensor);
}

clatch_tensor *temporary_of(clatch_dtype dtype, int rank, const int64_t *shape)
{
    clatch_tensor *tensor = NULL;
    ck_assert_ok(clatch_graph_temporary(stream, dtype, rank, shape, &tensor));
    return kept(tensor);
}

clatch_tensor *temporary(int rank, const int64_t *shape)
{
    return temporary_of(CLATCH_F32, rank, shape);
}

clatch_tensor *stretched(clatch_dtype dtype, int rank, const int64_t *shape)
{
    return viewed(blank(dtype, 0, NULL), dtype, rank, shape, (int64_t[CLATCH_MAX_RANK]){0}, 0);
}

clatch_tensor *viewed(const clatch_tensor *base, clatch_dtype dtype, int rank, const int64_t *shape,
                      const int64_t *strides, int64_t byte_offset)
{
    clatch_tensor *view = NULL;
    ck_assert_ok(clatch_tensor_view(base, dtype, rank, shape, strides, byte_offset, &view));
    return kept(view);
}

clatch_tensor *reshaped(const clatch_tensor *base, int rank, const int64_t *shape)
{
    clatch_tensor *view = NULL;
    ck_assert_ok(clatch_tensor_reshape(base, rank, shape, &view));
    return kept(view);
}

clatch_tensor *sliced(const clatch_tensor *base, int axis, int64_t start, int64_t count,
                      int64_t step)
{
    clatch_tensor *view = NULL;
    ck_assert_ok(clatch_tensor_slice(base, axis, start, count, step, &view));
    return kept(view);
}

clatch_tensor *swapped(const clatch_tensor *base, int first_axis, int second_axis)
{
    int axes[CLATCH_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    axes[first_axis] = second_axis;
    axes[second_axis] = first_axis;
    clatch_tensor *view = NULL;
    ck_assert_ok(clatch_tensor_permute(base, axes, &view));
    return kept(view);
}

static double random_whole(clatch_dtype dtype, struct random *random)
{
    return (double)(dtype == CLATCH_BOOL ? random_below(random, 2)
                                         : random_below(random, 401) - 200);
}

/* With neither values nor a generator, the elements count up. */
static clatch_tensor *upload(clatch_dtype dtype, int rank, const int64_t *shape,
                             const double *values, struct random *random)
{
    clatch_tensor *tensor = blank(dtype, rank, shape);
    const size_t bytes = clatch_tensor_byte_count(tensor), step = clatch_dtype_block_bytes(dtype);
    uint8_t *data = allocate(bytes);
    for (size_t index = 0; index * step < bytes; index++) {
        if (clatch_dtype_block_length(dtype) > 1)
            format_random_block(dtype, random, data + index * step);
        else if (random && !format_is_float(dtype))
            format_encode(dtype, random_whole(dtype, random), data + index * step);
        else if (random)
            format_encode(dtype, random_between(random, -1, 1), data + index * step);
        else
            format_encode(dtype, values ? values[index] : (double)index, data + index * step);
    }
    const clatch_status status = clatch_tensor_write(upload_stream, tensor, data, bytes);
    free(data);
    ck_assert_ok(status);
    ck_assert_ok(clatch_stream_synchronize(upload_stream));
    return tensor;
}

clatch_tensor *holding(clatch_dtype dtype, int rank, const int64_t *shape, const double *values)
{
    return upload(dtype, rank, shape, values, NULL);
}

clatch_tensor *drawn(clatch_dtype dtype, int rank, const int64_t *shape)
{
    return upload(dtype, rank, shape, NULL, &numbers);
}

clatch_tensor *counting(int rank, const int64_t *shape)
{
    return upload(CLATCH_F32, rank, shape, NULL, NULL);
}

double *read_values(const clatch_tensor *tensor)
{
    const clatch_dtype dtype = clatch_tensor_dtype(tensor);
    const size_t count = (size_t)clatch_tensor_element_count(tensor);
    const size_t length = clatch_dtype_block_length(dtype), step = clatch_dtype_block_bytes(dtype);
    uint8_t *data = allocate(clatch_tensor_byte_count(tensor));
    ck_assert_ok(clatch_tensor_read(stream, tensor, data, clatch_tensor_byte_count(tensor)));
    double *values = allocate(count * sizeof *values);
    for (size_t index = 0; index < count; index++)
        values[index] = format_decode(dtype, data + index / length * step, (int)(index % length));
    free(data);
    return values;
}

static void assert_stepping(const clatch_tensor *tensor, const double *expected, int64_t step)
{
    double *values = read_values(tensor);
    for (int64_t index = 0; index < clatch_tensor_element_count(tensor); index++)
        if (values[index] != expected[index * step])
            ck_abort_msg("element %d is %g, not %g", (int)index, values[index],
                         expected[index * step]);
    free(values);
}

void assert_values(const clatch_tensor *tensor, const double *expected)
{
    assert_stepping(tensor, expected, 1);
}

void assert_all_equal(const clatch_tensor *tensor, double expected)
{
    assert_stepping(tensor, &expected, 0);
}

clatch_graph *end_graph(void)
{
    ck_assert_uint_lt(graph_count, COUNT_OF(graphs));
    ck_assert_ok(clatch_graph_end(stream, &graphs[graph_count]));
    return graphs[graph_count++];
}

clatch_tensor *parameter(clatch_dtype dtype, int rank, const int64_t *shape)
{
    clatch_tensor *tensor = temporary_of(dtype, rank, shape);
    ck_assert_ok(clatch_graph_parameter(stream, tensor));
    return tensor;
}

clatch_tensor *new_result(clatch_order order)
{
    clatch_tensor *tensor = NULL;
    ck_assert_ok(clatch_tensor_create_result(device, CLATCH_F32, order, &tensor));
    return kept(tensor);
}

int64_t varying(int64_t value)
{
    ck_assert_ok(clatch_graph_length(stream, value, &value));
    return value;
}

int64_t computed(clatch_op op, int64_t a, int64_t b)
{
    ck_assert_ok(clatch_length_compute(op, a, b, &a));
    return a;
}

uint64_t counter(clatch_counter which)
{
    return clatch_device_counter(device, which);
}
