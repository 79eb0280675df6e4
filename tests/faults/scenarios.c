#include "faults/scenarios.h"

#include "core/interop/dlpack_layout.h"

#include <clatch/opencl.h>

#include <stdlib.h>

enum {
    ROWS = 24,
    COLUMNS = 40,
};

static clatch_status make_pair(struct rig *rig, clatch_stream *stream, clatch_tensor **x,
                               clatch_tensor **out)
{
    TRY(rig_input(rig, stream, ROWS, COLUMNS, x));
    return rig_output(rig, stream, ROWS, COLUMNS, out);
}

clatch_status run_arithmetic(struct rig *rig)
{
    clatch_tensor *x, *out;
    TRY(make_pair(rig, rig->stream, &x, &out));
    TRY(clatch_binary(rig->stream, CLATCH_OP_ADD, out, x, x));
    return rig_check(rig, rig->stream, out, 2);
}

/* The sum is long enough to need scratch memory, and the transposed read a packed copy. */
static clatch_status run_products_and_sums(struct rig *rig)
{
    clatch_stream *stream = rig->stream;
    clatch_tensor *x, *gram, *row, *total;
    TRY(rig_input(rig, stream, ROWS, COLUMNS, &x));
    TRY(rig_output(rig, stream, ROWS, ROWS, &gram));
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.transpose_b = true;
    TRY(clatch_gemm(stream, gram, x, x, &options));
    TRY(clatch_tensor_permute(gram, (int[]){1, 0}, KEPT(rig, tensor)));
    float products[ROWS * ROWS], sum;
    TRY(clatch_tensor_read(stream, rig_last(rig), products, sizeof products));
    for (int at = 0; at < ROWS * ROWS; at++) {
        double expected = 0;
        for (int k = 0; k < COLUMNS; k++)
            expected += (double)rig_value(rig, at / ROWS * COLUMNS + k) *
                        rig_value(rig, at % ROWS * COLUMNS + k);
        if (products[at] != expected)
            ck_abort_msg("product %d is %g, not %g", at, products[at], expected);
    }
    TRY(rig_input(rig, stream, 1, 70000, &row));
    TRY(rig_output(rig, stream, 1, 1, &total));
    TRY(clatch_reduce(stream, CLATCH_REDUCE_SUM, total, row, 1, (int[]){1}));
    TRY(clatch_tensor_read(stream, total, &sum, sizeof sum));
    double expected = 0;
    for (int i = 0; i < 70000; i++)
        expected += rig_value(rig, i);
    ck_assert_double_eq(sum, expected);
    return CLATCH_OK;
}

/* The running sum cannot be fused away, so the temporary needs memory. */
static clatch_status record(struct rig *rig, clatch_tensor *out, const clatch_tensor *x)
{
    TRY(clatch_graph_temporary(rig->stream, CLATCH_F32, 2, (int64_t[]){ROWS, COLUMNS},
                               KEPT(rig, tensor)));
    clatch_tensor *twice = rig_last(rig);
    TRY(clatch_binary(rig->stream, CLATCH_OP_ADD, twice, x, x));
    TRY(clatch_binary(rig->stream, CLATCH_OP_ADD, out, twice, x));
    TRY(clatch_cumulative_sum(rig->stream, twice, twice, 1));
    TRY(clatch_scale(rig->stream, twice, twice, 0, 0));
    return clatch_binary(rig->stream, CLATCH_OP_ADD, out, out, twice);
}

static clatch_status run_graph(struct rig *rig)
{
    clatch_tensor *x, *out;
    TRY(make_pair(rig, rig->stream, &x, &out));
    TRY(clatch_graph_begin(rig->stream));
    const clatch_status recorded = record(rig, out, x);
    TRY(clatch_graph_end(rig->stream, recorded == CLATCH_OK ? KEPT(rig, graph) : NULL));
    TRY(recorded);
    TRY(clatch_graph_launch(rig_last(rig)));
    TRY(clatch_graph_launch(rig_last(rig)));
    return rig_check(rig, rig->stream, out, 3);
}

/* out = x + x * 2, for two rows. */
static clatch_status record_for_any_rows(struct rig *rig)
{
    clatch_stream *stream = rig->stream;
    int64_t shape[] = {2, COLUMNS};
    TRY(clatch_graph_length(stream, shape[0], &shape[0]));
    TRY(clatch_graph_temporary(stream, CLATCH_F32, 2, shape, KEPT(rig, tensor)));
    TRY(clatch_graph_parameter(stream, rig_last(rig)));
    const clatch_tensor *whole = rig_last(rig);
    TRY(clatch_tensor_slice(whole, 0, 0, shape[0], 1, KEPT(rig, tensor)));
    const clatch_tensor *x = rig_last(rig);
    TRY(clatch_graph_constant(stream, CLATCH_F32, 0, NULL, &(float){2}, KEPT(rig, tensor)));
    const clatch_tensor *two = rig_last(rig);
    TRY(clatch_tensor_create_result(rig->device, CLATCH_F32, CLATCH_ORDER_ROW_MAJOR,
                                    KEPT(rig, tensor)));
    clatch_tensor *out = rig_last(rig);
    TRY(clatch_binary(stream, CLATCH_OP_MULTIPLY, out, x, two));
    TRY(clatch_binary(stream, CLATCH_OP_ADD, out, out, x));
    return clatch_graph_parameter(stream, out);
}

static clatch_status run_resized_graph(struct rig *rig)
{
    TRY(clatch_graph_begin(rig->stream));
    const clatch_status recorded = record_for_any_rows(rig);
    TRY(clatch_graph_end(rig->stream, recorded == CLATCH_OK ? KEPT(rig, graph) : NULL));
    TRY(recorded);
    const clatch_graph *first = rig_last(rig);
    TRY(clatch_graph_resize(first, 1, &(int64_t){ROWS}, KEPT(rig, graph)));
    clatch_graph *graph = rig_last(rig);
    clatch_tensor *ends[2];
    for (int turn = 0; turn < 2; turn++) {
        TRY(make_pair(rig, rig->stream, &ends[0], &ends[1]));
        TRY(clatch_graph_bind(graph, 2, ends));
        TRY(clatch_graph_launch(graph));
    }
    return rig_check(rig, rig->stream, ends[1], 3);
}

static clatch_status run_events(struct rig *rig)
{
    clatch_tensor *x, *out;
    TRY(clatch_stream_create_timed(rig->device, KEPT(rig, stream)));
    clatch_stream *other = rig_last(rig);
    TRY(clatch_stream_record_event(other, KEPT(rig, event)));
    clatch_event *start = rig_last(rig);
    TRY(make_pair(rig, other, &x, &out));
    TRY(clatch_binary(other, CLATCH_OP_ADD, out, x, x));
    TRY(clatch_stream_record_event(other, KEPT(rig, event)));
    TRY(clatch_stream_wait_event(rig->stream, rig_last(rig)));
    TRY(clatch_binary(rig->stream, CLATCH_OP_ADD, out, out, x));
    int done;
    double seconds;
    TRY(clatch_event_query(start, &done));
    TRY(clatch_event_elapsed(start, rig_last(rig), &seconds));
    ck_assert(seconds >= 0);
    return rig_check(rig, rig->stream, out, 3);
}

/* Memory is freed, and reused by another stream, while work on it is queued. */
static clatch_status run_pool(struct rig *rig)
{
    clatch_tensor *x, *out, *later;
    TRY(clatch_stream_create(rig->device, KEPT(rig, stream)));
    clatch_stream *other = rig_last(rig);
    TRY(rig_output(rig, rig->stream, ROWS, COLUMNS, &out));
    for (int round = 0; round < 2; round++) {
        TRY(rig_input(rig, rig->stream, ROWS, COLUMNS, &x));
        TRY(clatch_binary(rig->stream, CLATCH_OP_ADD, out, x, round ? out : x));
        clatch_tensor_release(x);
        rig->kept_count--;
        if (round == 0)
            TRY(clatch_device_trim(rig->device));
    }
    TRY(rig_output(rig, other, ROWS, COLUMNS, &later));
    TRY(clatch_stream_synchronize(other));
    return rig_check(rig, rig->stream, out, 3);
}

static clatch_status run_mapping(struct rig *rig)
{
    clatch_tensor *x, *out;
    float *values;
    TRY(make_pair(rig, rig->stream, &x, &out));
    TRY(clatch_tensor_map(rig->stream, x, CLATCH_ACCESS_READ_WRITE, (void **)&values));
    for (int i = 0; i < ROWS * COLUMNS; i++)
        values[i] *= 2;
    TRY(clatch_tensor_unmap(rig->stream, x));
    TRY(clatch_binary(rig->stream, CLATCH_OP_ADD, out, x, x));
    TRY(clatch_tensor_map(rig->stream, out, CLATCH_ACCESS_READ, (void **)&values));
    for (int i = 0; i < ROWS * COLUMNS; i++)
        if (values[i] != 4 * rig_value(rig, i))
            ck_abort_msg("mapped element %d is %g", i, values[i]);
    return CLATCH_OK;
}

/* Large enough for several threads, and for each to reuse its pinned memory. */
static clatch_status run_large_transfer(struct rig *rig)
{
    clatch_tensor *x;
    TRY(rig_input(rig, rig->stream, 2200, 1024, &x));
    return rig_check(rig, rig->stream, x, 1);
}

static clatch_status run_exchange(struct rig *rig)
{
    clatch_tensor *x;
    struct DLManagedTensorVersioned *exported;
    TRY(rig_input(rig, rig->stream, ROWS, COLUMNS, &x));
    TRY(clatch_tensor_to_dlpack(rig->stream, x, &exported));
    const clatch_status status =
        clatch_tensor_from_dlpack(rig->stream, exported, KEPT(rig, tensor));
    if (status != CLATCH_OK)
        exported->deleter(exported);
    TRY(status);
    return rig_check(rig, rig->stream, rig_last(rig), 1);
}

static clatch_status run_custom_kernel(struct rig *rig)
{
    static const char source[] = "kernel void scale(global float *x, float factor)"
                                 "{ x[get_global_id(0)] *= factor; }";
    TRY(clatch_program_create(rig->device, CLATCH_CODE_OPENCL_C, source, sizeof source, NULL, NULL,
                              KEPT(rig, program)));
    const clatch_program *program = rig_last(rig);
    size_t bytes;
    TRY(clatch_program_binary(program, rig_keep(rig, free), &bytes));
    const void *binary = rig_last(rig);
    TRY(clatch_program_create(rig->device, CLATCH_CODE_BINARY, binary, bytes, NULL, NULL,
                              KEPT(rig, program)));
    program = rig_last(rig);
    TRY(clatch_kernel_create(program, "scale", KEPT(rig, kernel)));
    clatch_kernel *kernel = rig_last(rig);
    clatch_tensor *x;
    TRY(rig_input(rig, rig->stream, 2, 128, &x));
    for (int64_t row = 0; row < 2; row++) {
        TRY(clatch_tensor_slice(x, 0, row, 1, 1, KEPT(rig, tensor)));
        const clatch_argument arguments[] = {clatch_argument_tensor(rig_last(rig)),
                                             clatch_argument_value(&(float){5}, sizeof(float))};
        TRY(clatch_kernel_launch(rig->stream, kernel, 1, (size_t[]){128}, NULL, 2, arguments));
    }
    return rig_check(rig, rig->stream, x, 5);
}

/* A second context borrows the first one's OpenCL context, queue and memory. */
static clatch_status run_borrowing(struct rig *rig)
{
    clatch_tensor *x;
    cl_context context;
    cl_command_queue queue;
    cl_mem buffer;
    void *pointer;
    TRY(rig_input(rig, rig->stream, ROWS, COLUMNS, &x));
    TRY(clatch_opencl_get_device(rig->device, NULL, &context, NULL));
    TRY(clatch_opencl_get_queue(rig->stream, &queue));
    TRY(clatch_opencl_get_memory(x, &buffer, &pointer, NULL));
    TRY(clatch_opencl_adopt_context(&rig->options, context, KEPT(rig, context)));
    clatch_context *borrower = rig_last(rig);
    clatch_device *device = clatch_context_default_device(borrower);
    TRY(clatch_opencl_adopt_queue(borrower, queue, KEPT(rig, stream)));
    clatch_stream *stream = rig_last(rig);
    TRY(buffer ? clatch_opencl_wrap_buffer(device, buffer, KEPT(rig, tensor))
               : clatch_opencl_wrap_pointer(device, clatch_tensor_memory_kind(x), pointer,
                                            clatch_tensor_byte_count(x), KEPT(rig, tensor)));
    const clatch_tensor *bytes = rig_last(rig);
    TRY(clatch_tensor_view(bytes, CLATCH_F32, 2, (int64_t[]){ROWS, COLUMNS}, NULL, 0,
                           KEPT(rig, tensor)));
    TRY(clatch_binary(stream, CLATCH_OP_ADD, rig_last(rig), rig_last(rig), rig_last(rig)));
    TRY(clatch_stream_synchronize(stream));
    return rig_check(rig, rig->stream, x, 2);
}

/* Two sub-devices and the CPU share an op, and the result moves to the parent. */
static clatch_status run_group(struct rig *rig)
{
    TRY(clatch_context_create_sub_devices(&rig->options, rig->device, 2, (uint32_t[]){1, 1},
                                          KEPT(rig, context)));
    clatch_context *parts = rig_last(rig);
    clatch_device *members[3];
    const size_t count = clatch_context_device_count(parts);
    for (size_t i = 0; i < count; i++)
        members[i] = clatch_context_device(parts, i);
    TRY(clatch_stream_create(clatch_context_device(parts, 0), KEPT(rig, stream)));
    clatch_stream *home = rig_last(rig);
    TRY(clatch_group_create(count, members, KEPT(rig, group)));
    clatch_group *group = rig_last(rig);
    TRY(clatch_group_set_shares(group, CLATCH_WORK_ELEMENTWISE, count, (double[]){1, 1, 1}));
    clatch_tensor *x, *out, *copy;
    TRY(make_pair(rig, home, &x, &out));
    const clatch_input inputs[] = {clatch_input_tensor(x), clatch_input_tensor(x)};
    TRY(clatch_group_elementwise(group, home, CLATCH_OP_ADD, out, 2, inputs));
    TRY(rig_output(rig, rig->stream, ROWS, COLUMNS, &copy));
    TRY(clatch_copy_between(rig->stream, copy, home, out));
    return rig_check(rig, rig->stream, copy, 2);
}

const struct scenario scenarios[SCENARIO_COUNT] = {
    {"arithmetic", run_arithmetic, false}, {"products and sums", run_products_and_sums, false},
    {"graph", run_graph, false},           {"resized graph", run_resized_graph, false},
    {"events", run_events, false},         {"pool", run_pool, false},
    {"mapping", run_mapping, false},       {"large transfer", run_large_transfer, false},
    {"exchange", run_exchange, false},     {"custom kernel", run_custom_kernel, true},
    {"borrowing", run_borrowing, true},    {"group", run_group, true},
};
