#include "group/spy.h"

#include "support/cases.h"

#include <clatch/opencl.h>

enum {
    MAX_LIVE = 32
};

struct sub_buffer {
    cl_mem handle;
    cl_buffer_region region;
    bool is_writable;
    int references;
};

static struct {
    clatch_cl_api *table, real;
    cl_mem watched;
    struct sub_buffer live[MAX_LIVE];
    int live_count, most_writable;
} spy;

static cl_mem CL_API_CALL create_sub_buffer(cl_mem buffer, cl_mem_flags flags,
                                            cl_buffer_create_type type, const void *info,
                                            cl_int *error)
{
    const struct sub_buffer made = {spy.real.clCreateSubBuffer(buffer, flags, type, info, error),
                                    *(const cl_buffer_region *)info, !(flags & CL_MEM_READ_ONLY),
                                    1};
    if (buffer != spy.watched || !made.handle)
        return made.handle;
    int writable = made.is_writable;
    for (const struct sub_buffer *other = spy.live; other < spy.live + spy.live_count; other++) {
        writable += other->is_writable;
        if ((made.is_writable || other->is_writable) &&
            made.region.origin < other->region.origin + other->region.size &&
            other->region.origin < made.region.origin + made.region.size)
            case_fail("the sub-buffers at bytes %zu and %zu overlap", other->region.origin,
                      made.region.origin);
    }
    spy.most_writable = writable > spy.most_writable ? writable : spy.most_writable;
    ck_assert_int_lt(spy.live_count, MAX_LIVE);
    spy.live[spy.live_count++] = made;
    return made.handle;
}

/* The driver's own count includes commands that it has not yet cleared away. */
static void count_reference(cl_mem buffer, int change)
{
    for (int at = 0; at < spy.live_count; at++)
        if (spy.live[at].handle == buffer && (spy.live[at].references += change) == 0)
            spy.live[at] = spy.live[--spy.live_count];
}

static cl_int CL_API_CALL retain(cl_mem buffer)
{
    count_reference(buffer, 1);
    return spy.real.clRetainMemObject(buffer);
}

static cl_int CL_API_CALL release(cl_mem buffer)
{
    count_reference(buffer, -1);
    return spy.real.clReleaseMemObject(buffer);
}

void spy_begin(const clatch_tensor *tensor)
{
    const clatch_cl_api *table;
    ck_assert_ok(clatch_opencl_get_device(clatch_tensor_device(tensor), &table, NULL, NULL));
    ck_assert_ok(clatch_opencl_get_memory(tensor, &spy.watched, NULL, NULL));
    spy.table = (clatch_cl_api *)table;
    spy.real = *table;
    spy.live_count = spy.most_writable = 0;
    spy.table->clCreateSubBuffer = create_sub_buffer;
    spy.table->clRetainMemObject = retain;
    spy.table->clReleaseMemObject = release;
}

int spy_end(void)
{
    *spy.table = spy.real;
    ck_assert_int_eq(spy.live_count, 0);
    return spy.most_writable;
}
