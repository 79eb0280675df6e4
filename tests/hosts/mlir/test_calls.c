/* Both families of calls, made as a host makes them. It takes kernels.spvasm, assembled, on
 * standard input, and needs a driver with SPIR-V, USM and two devices. */
#include "support/suite.h"

#include <clatch/mlir.h>
#include <clatch/opencl.h>

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    COUNT = 64,
    BYTES = COUNT * sizeof(uint32_t),
    VERSION_WORD = 1,
    GENERATOR_WORD = 2,
};

#define ARGUMENT(variable)            \
    {                                 \
        &(variable), sizeof(variable) \
    }
#define ARGUMENTS(...) ((const clatch_mlir_argument[]){__VA_ARGS__, {NULL, 0}})

static uint32_t code[1024];
static size_t code_bytes;
static const clatch_cl_platform *platform;
static int logged_failures;

static void count_failure(void *user_data, clatch_log_level level, const char *message)
{
    (void)level;
    (void)message;
    ++*(int *)user_data;
}

static void expect_no_failure(void)
{
    ck_assert_pstr_eq(clatch_mlir_error(), NULL);
}

static void expect_failure(const char *words)
{
    const char *error = clatch_mlir_error();
    ck_assert_msg(error && strstr(error, words), "expected \"%s\" in: %s", words, error);
    ck_assert_int_eq(logged_failures, 1);
    logged_failures = 0;
    clatch_mlir_clear_error();
}

static uint32_t *number(uint32_t *values)
{
    for (uint32_t i = 0; i < COUNT; i++)
        values[i] = i * 7919;
    return values;
}

static uint32_t *shared_numbers(clatch_mlir_stream *stream)
{
    return number(gpuMemAlloc(stream, BYTES, 0, true));
}

static void expect_numbers(const uint32_t *values, uint32_t addend)
{
    expect_no_failure();
    for (uint32_t i = 0; i < COUNT; i++)
        ck_assert_uint_eq(values[i], i * 7919 + addend);
}

static void expect_poison(const uint32_t *values)
{
    for (int i = 0; i < COUNT; i++)
        ck_assert_uint_eq(values[i], UINT32_MAX);
}

/* As IMEX does, this loads the module for every launch. */
static void launch(clatch_mlir_stream *stream, const char *name, size_t local_bytes,
                   const clatch_mlir_argument *arguments)
{
    clatch_mlir_kernel *kernel =
        gpuKernelGet(stream, gpuModuleLoad(stream, code, code_bytes), name);
    gpuLaunchKernel(stream, kernel, 1, 1, 1, COUNT, 1, 1, local_bytes, arguments);
}

static void add(clatch_mlir_stream *stream, void *values, uint32_t addend)
{
    launch(stream, "add", 0, ARGUMENTS(ARGUMENT(values), ARGUMENT(addend)));
}

static uint64_t programs_made(clatch_mlir_stream *stream)
{
    const clatch_device *device = clatch_mlir_stream_device(stream);
    return clatch_device_counter(device, CLATCH_COUNTER_PROGRAMS_BUILT) +
           clatch_device_counter(device, CLATCH_COUNTER_PROGRAMS_LOADED);
}

static cl_uint reference_count(cl_context context)
{
    cl_uint count = 0;
    platform->api->clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count,
                                    NULL);
    return count;
}

START_TEST(null_arguments_mean_the_default_stream)
{
    clatch_mlir_stream *stream = gpuCreateStream(NULL, NULL);
    ck_assert_ptr_eq(gpuCreateStream(NULL, NULL), stream);
    gpuStreamDestroy(stream);
    uint32_t *values = shared_numbers(NULL);
    add(stream, values, 1);
    add(NULL, values, 2);
    gpuWait(NULL);
    expect_numbers(values, 3);
    gpuMemFree(NULL, values);
}
END_TEST

START_TEST(a_borrowed_context_shares_memory_and_is_given_back)
{
    const clatch_cl_api *api = platform->api;
    cl_device_id device = platform->devices[1];
    cl_context context = api->clCreateContext(NULL, 2, platform->devices, NULL, NULL, NULL);
    const cl_uint references = reference_count(context);
    uint32_t *usm = number(api->clSharedMemAllocINTEL(context, device, NULL, BYTES, 0, NULL));
    uint32_t *svm = number(api->clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0));

    clatch_mlir_stream *stream = gpuCreateStream(device, context);
    clatch_mlir_stream *other = gpuCreateStream(device, context);
    expect_no_failure();
    cl_context used_context;
    cl_device_id used_device;
    ck_assert_int_eq(clatch_opencl_get_device(clatch_mlir_stream_device(stream), NULL,
                                              &used_context, &used_device),
                     CLATCH_OK);
    ck_assert(used_context == context && used_device == device);

    void *own = gpuMemAlloc(stream, BYTES, 64, false);
    gpuMemCopy(stream, own, usm, BYTES);
    add(stream, own, 5);
    add(stream, svm, 6);
    gpuMemCopy(stream, usm, own, BYTES);
    gpuStreamDestroy(stream);
    add(other, usm, 10);
    gpuWait(other);
    expect_numbers(usm, 15);
    expect_numbers(svm, 6);
    ck_assert_uint_eq(programs_made(other), 1);

    gpuMemFree(other, own);
    gpuStreamDestroy(other);
    /* In PoCL, these hold the last events that used them, and through those the context. */
    api->clMemBlockingFreeINTEL(context, usm);
    api->clSVMFree(context, svm);
    /* The driver's threads may still hold the last events for a moment. */
    for (int i = 0; i < 1000000 && reference_count(context) != references; i++)
        sched_yield();
    ck_assert_uint_eq(reference_count(context), references);
    api->clReleaseContext(context);
}
END_TEST

START_TEST(a_device_or_a_context_is_enough)
{
    cl_context context =
        platform->api->clCreateContext(NULL, 1, platform->devices, NULL, NULL, NULL);
    clatch_mlir_stream *stream =
        _i ? gpuCreateStream(platform->devices[0], NULL) : gpuCreateStream(NULL, context);
    uint32_t *values = shared_numbers(stream);
    add(stream, values, 4);
    gpuWait(stream);
    expect_numbers(values, 4);
    add(NULL, values, 1);
    expect_failure("another context");
    gpuMemFree(stream, values);
    gpuStreamDestroy(stream);

    stream = gpuCreateStream(platform->devices[1], context);
    expect_failure("gpuCreateStream: the device is not one of the context's");
    gpuWait(stream);
    expect_failure("made during a failure");
    gpuStreamDestroy(stream);
    platform->api->clReleaseContext(context);
}
END_TEST

START_TEST(arguments_of_any_size_arrive)
{
    struct {
        uint8_t tag;
        uint32_t entries[COUNT];
    } table = {0};
    number(table.entries);
    uint8_t byte = 200;
    uint32_t lanes[4] = {1, 2, 3, 4000};
    uint32_t *out = gpuMemAlloc(NULL, BYTES, 0, true);
    launch(NULL, "pick", 0,
           ARGUMENTS(ARGUMENT(byte), ARGUMENT(table), ARGUMENT(lanes), ARGUMENT(out)));
    gpuWait(NULL);
    expect_numbers(out, 4200);

    byte = 100;
    clatch_mlir_kernel *kernel = mgpuModuleGetFunction(mgpuModuleLoad(code, code_bytes), "pick");
    mgpuLaunchKernel(kernel, 4, 1, 1, COUNT / 4, 1, 1, 0, NULL,
                     (void *[]){&byte, &table, lanes, &out}, NULL, 4);
    mgpuStreamSynchronize(NULL);
    expect_numbers(out, 4100);
    gpuMemFree(NULL, out);
}
END_TEST

START_TEST(work_group_memory_may_have_a_placeholder)
{
    uint32_t *values = shared_numbers(NULL);
    const void *placeholder = NULL;
    launch(NULL, "swap", BYTES, ARGUMENTS(ARGUMENT(values)));
    gpuWait(NULL);
    ck_assert_uint_eq(values[0], 7919);
    launch(NULL, "swap", BYTES, ARGUMENTS(ARGUMENT(values), ARGUMENT(placeholder)));
    gpuWait(NULL);
    expect_numbers(values, 0);
    gpuMemFree(NULL, values);
}
END_TEST

START_TEST(addresses_inside_aligned_memory_work)
{
    uint32_t *memory = gpuMemAlloc(NULL, BYTES + 8, 1 << 16, false);
    ck_assert_uint_eq((uintptr_t)memory % (1 << 16), 0);
    uint32_t host[COUNT + 2];
    mgpuMemset16(memory, 0xABCD, 2 * (COUNT + 2), NULL);
    mgpuMemcpy(memory + 1, number(host), BYTES, NULL);
    memset(host, 0, sizeof host);
    add(NULL, memory + 1, 9);
    mgpuMemcpy(host, memory, sizeof host, NULL);
    expect_numbers(host + 1, 9);
    ck_assert(host[0] == 0xABCDABCD && host[COUNT + 1] == 0xABCDABCD);
    mgpuMemset32(host, 12, 2, NULL);
    ck_assert(host[0] == 12 && host[1] == 12 && host[2] == 7919 + 9);
    mgpuMemFree(memory, NULL);
}
END_TEST

/* Loads a module that differs from the others in a word without meaning, and unloads it. */
static void use_variant(uint32_t variant, uint32_t *values)
{
    uint32_t copy[sizeof code / sizeof *code], addend = 1;
    memcpy(copy, code, sizeof code);
    copy[GENERATOR_WORD] = variant;
    clatch_mlir_module *module = mgpuModuleLoad(copy, code_bytes);
    memset(copy, 0, sizeof copy);
    ck_assert_ptr_eq(mgpuModuleGetFunction(module, "add"), mgpuModuleGetFunction(module, "add"));
    if (values)
        mgpuLaunchKernel(mgpuModuleGetFunction(module, "add"), 1, 1, 1, COUNT, 1, 1, 0, NULL,
                         (void *[]){&values, &addend}, NULL, 2);
    mgpuModuleUnload(module);
}

START_TEST(modules_are_cached_by_content_up_to_a_limit)
{
    uint32_t *values = shared_numbers(NULL);
    const uint64_t before = programs_made(NULL);
    for (int i = 0; i < 10; i++)
        use_variant(1, values);
    for (uint32_t i = 0; i < 63; i++)
        use_variant(100 + i, NULL);
    use_variant(1, values);
    ck_assert_uint_eq(programs_made(NULL), before + 1);
    for (uint32_t i = 0; i < 64; i++)
        use_variant(200 + i, NULL);
    use_variant(1, values);
    ck_assert_uint_eq(programs_made(NULL), before + 2);
    gpuWait(NULL);
    expect_numbers(values, 12);
    gpuMemFree(NULL, values);
}
END_TEST

struct worker {
    pthread_t thread;
    uint32_t index, result[COUNT];
    const char *device_id;
};

static void *add_own_index(void *argument)
{
    struct worker *worker = argument;
    mgpuSetDefaultDevice((int32_t)worker->index % 2);
    clatch_mlir_stream *stream = mgpuStreamCreate();
    worker->device_id = clatch_device_get_info(clatch_mlir_stream_device(stream))->id;
    void *values = mgpuMemAlloc(BYTES, stream, false);
    mgpuMemcpy(values, number(worker->result), BYTES, stream);
    for (int i = 0; i < 200; i++)
        add(stream, values, worker->index);
    mgpuMemcpy(worker->result, values, BYTES, stream);
    mgpuMemFree(values, stream);
    mgpuStreamDestroy(stream);
    return NULL;
}

START_TEST(threads_share_a_kernel_on_two_devices)
{
    struct worker workers[6];
    for (uint32_t i = 0; i < 6; i++) {
        workers[i].index = i;
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, add_own_index, &workers[i]), 0);
    }
    for (uint32_t i = 0; i < 6; i++) {
        pthread_join(workers[i].thread, NULL);
        expect_numbers(workers[i].result, 200 * i);
        ck_assert_str_eq(workers[i].device_id, i % 2 ? "opencl:1" : "opencl:0");
    }
}
END_TEST

START_TEST(a_failure_voids_results_until_it_is_cleared)
{
    uint32_t *shared = shared_numbers(NULL), registered[COUNT], host[COUNT];
    void *on_device = gpuMemAlloc(NULL, BYTES, 0, false);
    gpuMemCopy(NULL, on_device, shared, BYTES);
    mgpuMemHostRegister(number(registered), BYTES);
    clatch_mlir_event *event = mgpuEventCreate();

    launch(NULL, "missing", 0, NULL);
    add(NULL, on_device, 1);
    uint32_t *stand_in = shared_numbers(NULL);
    mgpuMemcpy(number(host), on_device, BYTES, NULL);
    mgpuEventRecord(event, NULL);
    mgpuEventSynchronize(event);
    expect_poison(host);
    expect_poison(shared);
    expect_poison(registered);
    expect_poison(stand_in);
    expect_failure("gpuKernelGet: the module has no kernel \"missing\"");

    gpuMemCopy(NULL, host, on_device, BYTES);
    expect_numbers(host, 0);
    add(NULL, stand_in, 1);
    expect_failure("allocated during a failure");
    mgpuEventDestroy(event);
    mgpuMemHostUnregister(registered);
    gpuMemFree(NULL, shared);
    gpuMemFree(NULL, stand_in);
    gpuMemFree(NULL, on_device);
}
END_TEST

START_TEST(bad_launches_name_their_cause)
{
    uint32_t *values = shared_numbers(NULL), addend = 1;
    const uint64_t wide = 1;
    launch(NULL, "add", 0, ARGUMENTS(ARGUMENT(values)));
    expect_failure("gpuLaunchKernel: \"add\" takes 2 arguments, not 1");
    launch(NULL, "add", 0, ARGUMENTS(ARGUMENT(values), ARGUMENT(wide)));
    expect_failure("argument 1 of \"add\" has 8 bytes, but the kernel takes 4");
    launch(NULL, "swap", 0, ARGUMENTS(ARGUMENT(values)));
    expect_failure("its size is 0");

    clatch_mlir_kernel *kernel = gpuKernelGet(NULL, gpuModuleLoad(NULL, code, code_bytes), "add");
    const clatch_mlir_argument *arguments = ARGUMENTS(ARGUMENT(values), ARGUMENT(addend));
    gpuLaunchKernel(NULL, NULL, 1, 1, 1, 1, 1, 1, 0, arguments);
    expect_failure("the kernel is NULL");
    gpuLaunchKernel(NULL, kernel, 1, (size_t)-1, 1, 1, 1, 1, 0, arguments);
    expect_failure("axis 1 cannot have -1 blocks");
    gpuLaunchKernel(NULL, kernel, 1, 1, 1, 1 << 20, 1, 1, 0, arguments);
    expect_failure("gpuLaunchKernel: ");
    gpuLaunchKernel(NULL, kernel, 0, 1, 1, COUNT, 1, 1, 0, arguments);
    gpuWait(NULL);
    expect_numbers(values, 0);
    gpuMemFree(NULL, values);
}
END_TEST

START_TEST(a_module_that_the_driver_refuses_is_a_failure)
{
    uint32_t *values = shared_numbers(NULL);
    const uint32_t version = code[VERSION_WORD];
    code[VERSION_WORD] = 0x00090900;
    add(NULL, values, 1);
    code[VERSION_WORD] = version;
    gpuWait(NULL);
    expect_poison(values);
    expect_failure("clatch_program_create");
    gpuMemFree(NULL, values);
}
END_TEST

START_TEST(other_bad_calls_name_their_cause)
{
    ck_assert_ptr_null(mgpuModuleLoad("not a module", 12));
    expect_failure("mgpuModuleLoad: the module is not SPIR-V");
    ck_assert_ptr_null(mgpuModuleLoad(code, code_bytes - 4));
    expect_failure("cut short");
    ck_assert_ptr_null(mgpuModuleLoadJIT(code, 2));
    expect_failure("format=isa");
    mgpuSetDefaultDevice(99);
    expect_failure("opencl:99");
    gpuMemFree(NULL, gpuMemAlloc(NULL, BYTES, 48, true));
    expect_failure("not a power of two");
    ck_assert_ptr_null(gpuMemAlloc(NULL, SIZE_MAX / 2, 0, true));
    expect_failure("largest allocation");

    uint32_t *values = shared_numbers(NULL), host[COUNT + 1] = {0};
    mgpuMemcpy(host, values, sizeof host, NULL);
    expect_poison(host);
    expect_failure("260 bytes do not fit in the 256");
    mgpuMemset32(values + 1, 0, COUNT, NULL);
    expect_failure("256 bytes do not fit in the 252");
    mgpuMemHostRegister(values + 1, 4);
    expect_failure("overlaps");
    const struct {
        void *allocated, *aligned;
        int64_t offset, size, stride;
    } every_other = {host, host, 0, 4, 2};
    mgpuMemHostRegisterMemRef(1, &every_other, 4);
    expect_failure("not contiguous");
    gpuMemFree(NULL, values);
    gpuMemFree(NULL, values);
    expect_failure("not the start of a live allocation");
}
END_TEST

int main(void)
{
    code_bytes = fread(code, 1, sizeof code, stdin);
    clatch_loader *loader;
    if (clatch_loader_create(NULL, &loader) != CLATCH_OK)
        skip_or_fail(clatch_loader_last_error());
    platform = clatch_loader_platform(loader, 0);
    if (!platform || platform->device_count < 2 || !platform->api->clSharedMemAllocINTEL)
        skip_or_fail("there is no platform with USM and two devices");
    clatch_mlir_set_error_log(count_failure, &logged_failures);

    Suite *suite = suite_create("MLIR runtime calls");
    TCase *tests = suite_add_case(suite, "calls");
    tcase_add_checked_fixture(tests, clatch_mlir_clear_error, expect_no_failure);
    tcase_add_test(tests, null_arguments_mean_the_default_stream);
    tcase_add_test(tests, a_borrowed_context_shares_memory_and_is_given_back);
    tcase_add_loop_test(tests, a_device_or_a_context_is_enough, 0, 2);
    tcase_add_test(tests, arguments_of_any_size_arrive);
    tcase_add_test(tests, work_group_memory_may_have_a_placeholder);
    tcase_add_test(tests, addresses_inside_aligned_memory_work);
    tcase_add_test(tests, modules_are_cached_by_content_up_to_a_limit);
    tcase_add_test(tests, threads_share_a_kernel_on_two_devices);
    tcase_add_test(tests, a_failure_voids_results_until_it_is_cleared);
    tcase_add_test(tests, bad_launches_name_their_cause);
    tcase_add_test(tests, a_module_that_the_driver_refuses_is_a_failure);
    tcase_add_test(tests, other_bad_calls_name_their_cause);
    const int status = suite_run_in_process(suite);
    clatch_loader_release(loader);
    return status;
}
