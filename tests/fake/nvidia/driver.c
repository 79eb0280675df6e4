/* A driver that poses as NVIDIA's for an H100, and runs the plugin's kernels on the processor, with
 * their inline PTX. Every command has finished when its call returns. It says nothing about speed.
 * FAKE_NVIDIA_SM=80 makes it an A100, 75 a T4, and 61 a GTX 1080. */
/* NOLINTBEGIN(misc-unused-parameters) */
#include "base/numbers.h"
#include "fake/nvidia/programs.h"
#include "fake/nvidia/threads.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BUFFER_ALIGNMENT = 256,
    /* Larger buffers are left alone, so that their unused pages cost nothing. */
    MOST_POISONED_BYTES = 16 << 20,
};

/* It ends at a page that cannot be touched, and another lies before it. */
struct buffer {
    const cl_icd_dispatch *table;
    char *bytes, *pages;
    size_t mapped_bytes;
};

static cl_icd_dispatch table;
const cl_icd_dispatch *everything = &table;

static cl_int get_platform_info(cl_platform_id platform, QUESTION)
{
    return what == CL_PLATFORM_VERSION      ? ANSWER_TEXT("OpenCL 1.2 Simulated")
           : what == CL_PLATFORM_EXTENSIONS ? ANSWER_TEXT("cl_khr_icd")
                                            : ANSWER_TEXT("NVIDIA CUDA, simulated");
}

static cl_int list_one(cl_uint room, void **ids, cl_uint *count)
{
    if (room)
        *ids = &everything;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                          cl_device_id *ids, cl_uint *count)
{
    return list_one(room, (void **)ids, count);
}

static cl_int get_device_info(cl_device_id device, QUESTION)
{
    const char *chosen = getenv("FAKE_NVIDIA_SM");
    const cl_uint version = chosen ? (cl_uint)strtoul(chosen, NULL, 10) : 90;
    switch (what) {
    case CL_DEVICE_NAME:
    case CL_DEVICE_VENDOR:
    case CL_DRIVER_VERSION:
        return ANSWER_TEXT("Simulated");
    case CL_DEVICE_VERSION:
        return ANSWER_TEXT("OpenCL 1.2 Simulated");
    case CL_DEVICE_PROFILE:
        return ANSWER_TEXT("FULL_PROFILE");
    case CL_DEVICE_EXTENSIONS:
        return ANSWER_TEXT("cl_khr_fp64 cl_nv_device_attribute_query");
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV:
        return ANSWER(cl_uint, version / 10);
    case CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV:
        return ANSWER(cl_uint, version % 10);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
    case CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV:
        return ANSWER(cl_uint, 0);
    case CL_DEVICE_ENDIAN_LITTLE:
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
        return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(cl_uint, 132);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN:
        return ANSWER(cl_uint, 8 * BUFFER_ALIGNMENT);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(cl_ulong, UINT64_C(8) << 30);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(cl_ulong, 48 << 10);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE:
    case CL_DEVICE_SINGLE_FP_CONFIG:
        return ANSWER(cl_ulong, 0);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return ANSWER(size_t, MOST_THREADS);
    case CL_DEVICE_MAX_PARAMETER_SIZE:
        return ANSWER(size_t, 32764);
    case CL_DEVICE_PARTITION_PROPERTIES:
        return ANSWER(cl_device_partition_property, 0);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *data, cl_int *error)
{
    return created(&everything, error);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *error)
{
    return created(&everything, error);
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *error)
{
    const int64_t page = getpagesize(), used = round_up((int64_t)size, BUFFER_ALIGNMENT);
    const size_t open = (size_t)round_up(used, page), mapped = open + 2 * (size_t)page;
    struct buffer *buffer = malloc(sizeof *buffer);
    char *pages = mmap(NULL, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (host || !buffer || pages == MAP_FAILED ||
        mprotect(pages + page, open, PROT_READ | PROT_WRITE))
        abort();
    *buffer = (struct buffer){&table, pages + page + open - used, pages, mapped};
    memset(buffer->bytes, 0xff, size <= MOST_POISONED_BYTES ? size : 0);
    return created(buffer, error);
}

char *buffer_bytes(cl_mem buffer)
{
    return buffer ? ((struct buffer *)buffer)->bytes : NULL;
}

static cl_int release_buffer(cl_mem handle)
{
    struct buffer *buffer = (struct buffer *)handle;
    munmap(buffer->pages, buffer->mapped_bytes);
    free(buffer);
    return CL_SUCCESS;
}

static void *map(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                 size_t offset, size_t size, WAITS, cl_int *error)
{
    completed(event);
    return created(buffer_bytes(buffer) + offset, error);
}

static cl_int unmap(cl_command_queue queue, cl_mem buffer, void *host, WAITS)
{
    return completed(event);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                          size_t size, void *host, WAITS)
{
    memcpy(host, buffer_bytes(buffer) + offset, size);
    return completed(event);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t size, const void *host, WAITS)
{
    memcpy(buffer_bytes(buffer) + offset, host, size);
    return completed(event);
}

static cl_int mark(cl_command_queue queue, WAITS)
{
    return completed(event);
}

static cl_int get_event_info(cl_event event, QUESTION)
{
    return what == CL_EVENT_CONTEXT ? ANSWER(void *, &everything) : ANSWER(cl_int, CL_COMPLETE);
}

static cl_int do_nothing(void)
{
    return CL_SUCCESS;
}

static void *get_extension(cl_platform_id platform, const char *name)
{
    return NULL;
}

__attribute__((constructor)) static void fill_table(void)
{
    static const char *const idle[] = {
        "clRetainContext", "clReleaseContext", "clRetainCommandQueue", "clReleaseCommandQueue",
        "clRetainEvent",   "clReleaseEvent",   "clReleaseDevice",      "clFlush",
        "clFinish",        "clWaitForEvents"};
    fill_slots(&table, abort);
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        set_slots(&table, idle[i], (void (*)(void))do_nothing);
    table.clGetExtensionFunctionAddressForPlatform = get_extension;
    table.clGetPlatformInfo = get_platform_info;
    table.clGetDeviceIDs = get_devices;
    table.clGetDeviceInfo = get_device_info;
    table.clCreateContext = create_context;
    table.clCreateCommandQueue = create_queue;
    table.clCreateBuffer = create_buffer;
    table.clReleaseMemObject = release_buffer;
    table.clEnqueueMapBuffer = map;
    table.clEnqueueUnmapMemObject = unmap;
    table.clEnqueueReadBuffer = read_buffer;
    table.clEnqueueWriteBuffer = write_buffer;
    table.clEnqueueMarkerWithWaitList = table.clEnqueueBarrierWithWaitList = mark;
    table.clGetEventInfo = get_event_info;
    add_program_calls(&table);
}

CLATCH_API void *clGetExtensionFunctionAddress(const char *name)
{
    if (strcmp(name, "clGetPlatformInfo") == 0)
        return (void *)get_platform_info;
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)list_one : NULL;
}
/* NOLINTEND(misc-unused-parameters) */
