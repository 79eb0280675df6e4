/* A host with a context, queues, memory and events of its own. */
#include "interop/host.h"

#include <string.h>
#include <unistd.h>

static struct host {
    cl_context context;
    cl_command_queue queue;
    cl_mem buffer;
    clatch_context *adopted;
    clatch_stream *stream;
} host;

static void lend(cl_command_queue_properties properties)
{
    float values[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        values[i] = (float)i;
    host.context = cl->clCreateContext(NULL, 1, &device_id, NULL, NULL, NULL);
    host.queue = cl->clCreateCommandQueue(host.context, device_id, properties, NULL);
    host.buffer =
        cl->clCreateBuffer(host.context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    ck_assert(host.context && host.queue && host.buffer);
}

static void adopt(void)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.strict = 1;
    ck_assert_ok(clatch_opencl_adopt_context(&options, host.context, &host.adopted));
    ck_assert_ok(clatch_opencl_adopt_queue(host.adopted, host.queue, &host.stream));
}

static void let_go(void)
{
    clatch_stream_release(host.stream);
    clatch_context_release(host.adopted);
}

static void take_back(void)
{
    ck_assert_cl(cl->clReleaseMemObject(host.buffer));
    ck_assert_cl(cl->clReleaseCommandQueue(host.queue));
    ck_assert_cl(cl->clReleaseContext(host.context));
}

static clatch_tensor *as_floats(clatch_tensor *bytes)
{
    clatch_tensor *floats;
    ck_assert_ok(clatch_tensor_view(bytes, CLATCH_F32, 1,
                                    (int64_t[]){(int64_t)clatch_tensor_byte_count(bytes) / 4}, NULL,
                                    0, &floats));
    clatch_tensor_release(bytes);
    return floats;
}

static clatch_tensor *wrapped(cl_mem buffer)
{
    clatch_tensor *bytes;
    ck_assert_ok(clatch_opencl_wrap_buffer(clatch_stream_device(host.stream), buffer, &bytes));
    return as_floats(bytes);
}

struct counts {
    cl_uint context, queue, buffer;
};

static struct counts counts_of(const struct host *of)
{
    struct counts counts;
    ck_assert_cl(
        cl->clGetContextInfo(of->context, CL_CONTEXT_REFERENCE_COUNT, 4, &counts.context, NULL));
    ck_assert_cl(
        cl->clGetCommandQueueInfo(of->queue, CL_QUEUE_REFERENCE_COUNT, 4, &counts.queue, NULL));
    ck_assert_cl(
        cl->clGetMemObjectInfo(of->buffer, CL_MEM_REFERENCE_COUNT, 4, &counts.buffer, NULL));
    return counts;
}

/* Drivers hold references for their last commands, and drop others a little late. So the counts
 * must come to equal those of twin objects that had the same last command but were never lent. */
static void expect_counts_of(const struct host *twin)
{
    struct counts got = counts_of(&host), wanted = counts_of(twin);
    for (int tries = 0; tries < 1000 && memcmp(&got, &wanted, sizeof got) != 0; tries++) {
        usleep(10000);
        got = counts_of(&host);
        wanted = counts_of(twin);
    }
    ck_assert_uint_eq(got.context, wanted.context);
    ck_assert_uint_eq(got.queue, wanted.queue);
    ck_assert_uint_eq(got.buffer, wanted.buffer);
}

static void read_as_host(float *values, cl_event after)
{
    ck_assert_cl(cl->clEnqueueReadBuffer(host.queue, host.buffer, CL_TRUE, 0,
                                         LENGTH * sizeof *values, values, after != NULL,
                                         after ? &after : NULL, NULL));
    ck_assert_cl(cl->clFinish(host.queue));
}

static void work_on_the_hosts_queue(cl_command_queue_properties properties)
{
    float values[LENGTH];
    lend(properties);
    read_as_host(values, NULL);
    const struct host twin = host;
    lend(properties);
    adopt();
    cl_command_queue queue;
    ck_assert_ok(clatch_opencl_get_queue(host.stream, &queue));
    ck_assert_ptr_eq(queue, host.queue);
    clatch_tensor *x = wrapped(host.buffer), *ones = ramp(host.stream, CLATCH_MEMORY_AUTO, 1, 0);

    /* Doubling and adding one do not commute, so any change of order shows. */
    cl_event gate = close_gate(host.stream), done;
    for (int i = 0; i < 10; i++) {
        ck_assert_ok(clatch_binary(host.stream, CLATCH_OP_ADD, x, x, x));
        ck_assert_ok(clatch_binary(host.stream, CLATCH_OP_ADD, x, x, ones));
    }
    clatch_event *event;
    int is_done;
    ck_assert_ok(clatch_stream_record_event(host.stream, &event));
    ck_assert_ok(clatch_opencl_get_event(event, &done));
    ck_assert_ok(clatch_event_query(event, &is_done));
    open_gate(gate);
    ck_assert(!is_done);
    read_as_host(values, done);
    expect_values(values, 1023, 1024);
    expect_ramp(host.stream, x, 1023, 1024);

    clatch_event_release(event);
    clatch_tensor_release(ones);
    clatch_tensor_release(x);
    let_go();
    read_as_host(values, NULL);
    expect_counts_of(&twin);
    take_back();
    host = twin;
    take_back();
}

START_TEST(a_stream_adopts_an_in_order_queue)
{
    work_on_the_hosts_queue(0);
}
END_TEST

START_TEST(a_stream_adopts_an_out_of_order_queue)
{
    work_on_the_hosts_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}
END_TEST

START_TEST(the_hosts_memory_is_used_in_place)
{
    lend(0);
    adopt();
    clatch_device *device = clatch_stream_device(host.stream);
    const size_t bytes = LENGTH * sizeof(float);
    for (clatch_memory_kind kind = CLATCH_MEMORY_COARSE_SVM; kind <= CLATCH_MEMORY_USM; kind++) {
        if (!can_test(kind))
            continue;
        float *pointer =
            kind == CLATCH_MEMORY_USM
                ? cl->clSharedMemAllocINTEL(host.context, device_id, NULL, bytes, 0, NULL)
                : cl->clSVMAlloc(
                      host.context,
                      CL_MEM_READ_WRITE |
                          (kind == CLATCH_MEMORY_FINE_SVM ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0),
                      bytes, 0);
        clatch_tensor *out, *x = wrapped(host.buffer);
        ck_assert_invalid(clatch_opencl_wrap_pointer(device, kind, pointer + 1, 4, &out),
                          "aligned");
        ck_assert_ok(clatch_opencl_wrap_pointer(device, kind, pointer, bytes, &out));
        out = as_floats(out);
        ck_assert_ok(clatch_binary(host.stream, CLATCH_OP_ADD, out, x, x));
        void *mapped;
        ck_assert_ok(clatch_tensor_map(host.stream, out, CLATCH_ACCESS_READ, &mapped));
        ck_assert_ptr_eq(mapped, pointer);
        expect_values(pointer, 0, 2);
        clatch_tensor_release(out);
        clatch_tensor_release(x);
        if (kind == CLATCH_MEMORY_USM)
            ck_assert_cl(cl->clMemBlockingFreeINTEL(host.context, pointer));
        else
            cl->clSVMFree(host.context, pointer);
    }
    let_go();
    take_back();
}
END_TEST

START_TEST(overlap_shows_through_wrappers)
{
    lend(0);
    adopt();
    const size_t start = clatch_device_get_info(test_device())->buffer_alignment;
    cl_mem part = cl->clCreateSubBuffer(host.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                        &(cl_buffer_region){start, 64}, NULL);
    clatch_tensor *whole = wrapped(host.buffer), *again = wrapped(host.buffer),
                  *inner = wrapped(part), *shifted;
    ck_assert_cl(cl->clReleaseMemObject(part));
    ck_assert_ok(clatch_tensor_slice(whole, 0, (int64_t)start / 4 + 1, 16, 1, &shifted));
    ck_assert_invalid(clatch_copy(host.stream, inner, shifted), "overlaps");
    ck_assert_ok(clatch_binary(host.stream, CLATCH_OP_ADD, whole, again, again));
    expect_ramp(host.stream, again, 0, 2);
    clatch_tensor_release(shifted);
    clatch_tensor_release(inner);
    clatch_tensor_release(again);
    clatch_tensor_release(whole);
    let_go();
    take_back();
}
END_TEST

START_TEST(foreign_and_unfit_objects_are_refused)
{
    lend(0);
    adopt();
    clatch_context *other = test_context_open("opencl"), *made;
    clatch_stream *stream;
    clatch_tensor *tensor;
    cl_event events[] = {cl->clCreateUserEvent(host.context, NULL), NULL};
    ck_assert_invalid(clatch_opencl_adopt_context(NULL, NULL, &made), "host_context is NULL");
    ck_assert_invalid(clatch_opencl_adopt_queue(other, host.queue, &stream),
                      "clatch_opencl_adopt_context");
    ck_assert_invalid(clatch_opencl_wrap_buffer(test_device(), host.buffer, &tensor),
                      "another OpenCL context");
    ck_assert_invalid(clatch_opencl_wait_for_events(test_stream(), 1, events),
                      "another OpenCL context");
    ck_assert_invalid(clatch_opencl_wait_for_events(host.stream, 2, events), "event 1 is NULL");
    ck_assert_ok(clatch_stream_synchronize(host.stream));
    open_gate(events[0]);
    ck_assert_refused(
        clatch_opencl_get_device(clatch_context_device(host.adopted, 1), NULL, NULL, NULL),
        CLATCH_ERROR_UNSUPPORTED, "the device is cpu");

    cl_mem constant = cl->clCreateBuffer(host.context, CL_MEM_READ_ONLY, 64, NULL, NULL);
    tensor = wrapped(constant);
    ck_assert_invalid(clatch_fill(host.stream, tensor, 1), "read-only");
    clatch_tensor_release(tensor);
    ck_assert_cl(cl->clReleaseMemObject(constant));
    clatch_context_release(other);
    let_go();
    take_back();
}
END_TEST

START_TEST(events_order_the_streams_of_sub_devices)
{
    const clatch_device_info *info = clatch_device_get_info(test_device());
    clatch_context *parts;
    if (info->max_sub_devices < 2) {
        ck_assert_int_ne(
            clatch_context_create_sub_devices(NULL, test_device(), 2, (uint32_t[]){1, 1}, &parts),
            CLATCH_OK);
        return;
    }
    ck_assert_invalid(clatch_context_create_sub_devices(
                          NULL, test_device(), 2, (uint32_t[]){1, info->compute_units}, &parts),
                      "compute units");
    ck_assert_invalid(
        clatch_context_create_sub_devices(NULL, test_device(), 2, (uint32_t[]){1, 0}, &parts),
        "sub-device 1");
    ck_assert_ok(
        clatch_context_create_sub_devices(NULL, test_device(), 2, (uint32_t[]){1, 1}, &parts));
    ck_assert_uint_eq(clatch_context_device_count(parts), 3);
    clatch_stream *streams[2];
    clatch_event *events[2];
    for (size_t i = 0; i < 2; i++) {
        ck_assert_uint_eq(clatch_device_get_info(clatch_context_device(parts, i))->compute_units,
                          1);
        ck_assert_ok(clatch_stream_create(clatch_context_device(parts, i), &streams[i]));
    }
    /* A wait that blocked would never return. */
    cl_event gate = close_gate(streams[0]);
    ck_assert_ok(clatch_stream_record_event(streams[0], &events[0]));
    ck_assert_ok(clatch_stream_wait_event(streams[1], events[0]));
    ck_assert_ok(clatch_stream_record_event(streams[1], &events[1]));
    int is_done;
    ck_assert_ok(clatch_event_query(events[1], &is_done));
    open_gate(gate);
    ck_assert(!is_done);
    for (size_t i = 0; i < 2; i++) {
        ck_assert_ok(clatch_event_synchronize(events[i]));
        clatch_event_release(events[i]);
        clatch_stream_release(streams[i]);
    }
    clatch_context_release(parts);
}
END_TEST

START_TEST(an_event_orders_streams_of_two_contexts)
{
    lend(0);
    adopt();
    clatch_tensor *x;
    ck_assert_ok(clatch_tensor_create(clatch_stream_device(host.stream), CLATCH_F32, 1,
                                      (int64_t[]){LENGTH}, &x));
    ck_assert_ok(clatch_fill(host.stream, x, 7));
    ck_assert_ok(clatch_stream_synchronize(host.stream));
    clatch_tensor *y;
    ck_assert_ok(clatch_tensor_create(test_device(), CLATCH_F32, 1, (int64_t[]){LENGTH}, &y));
    clatch_pinned *relay;
    ck_assert_ok(
        clatch_pinned_create(clatch_stream_device(host.stream), sizeof(float[LENGTH]), &relay));
    float *values = memset(clatch_pinned_data(relay), 0, sizeof(float[LENGTH]));

    /* A call that blocked would never return. */
    cl_event gate = close_gate(host.stream);
    clatch_event *sent, *delivered;
    ck_assert_ok(clatch_tensor_read_async(host.stream, x, values, sizeof(float[LENGTH])));
    ck_assert_ok(clatch_stream_record_event(host.stream, &sent));
    ck_assert_ok(clatch_stream_wait_event(test_stream(), sent));
    clatch_event_release(sent);
    ck_assert_ok(clatch_tensor_write_async(test_stream(), y, values, sizeof(float[LENGTH])));
    ck_assert_ok(clatch_stream_record_event(test_stream(), &delivered));
    int is_done;
    ck_assert_ok(clatch_event_query(delivered, &is_done));
    open_gate(gate);
    ck_assert(!is_done);
    expect_ramp(test_stream(), y, 7, 0);
    clatch_event_release(delivered);
    clatch_pinned_release(relay);
    clatch_tensor_release(x);
    clatch_tensor_release(y);
    let_go();
    take_back();
}
END_TEST

void add_borrowing_tests(Suite *suite)
{
    ADD_TEST(suite, a_stream_adopts_an_in_order_queue);
    ADD_TEST(suite, a_stream_adopts_an_out_of_order_queue);
    ADD_TEST(suite, an_event_orders_streams_of_two_contexts);
    ADD_TEST(suite, the_hosts_memory_is_used_in_place);
    ADD_TEST(suite, overlap_shows_through_wrappers);
    ADD_TEST(suite, foreign_and_unfit_objects_are_refused);
    ADD_TEST(suite, events_order_the_streams_of_sub_devices);
}
