#include "fake/wrapper/memory.h"

#include "fake/wrapper/commands.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static struct memory *svm_allocations;
static int64_t committed_bytes;

static void destroy_memory(void *self)
{
    struct memory *memory = self;
    if (memory->is_committed)
        committed_bytes -= (int64_t)memory->bytes;
    if (memory->on_host && memory->on_host != memory->on_device)
        munmap(memory->on_host, memory->bytes);
    if (memory->parent)
        let_go(memory->parent);
    else
        free(memory->on_device);
}

static struct memory *create_memory(cl_context context, cl_mem_flags flags, size_t bytes)
{
    struct memory *memory = object_create(KIND_MEMORY, sizeof *memory,
                                          object_check(context, KIND_CONTEXT), destroy_memory);
    memory->bytes = bytes;
    memory->flags = flags;
    if (posix_memalign((void **)&memory->on_device, 128, bytes) != 0)
        abort();
    /* Pinned memory is left alone, as it is large and mostly unused. */
    if (!(flags & CL_MEM_ALLOC_HOST_PTR))
        memset(memory->on_device, 0xff, bytes);
    return memory;
}

static bool is_allowed_size(size_t bytes)
{
    return bytes > 0 && bytes <= (size_t)wrapper.allocation_limit;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                            cl_int *error)
{
    ENTER_CREATING(error);
    if (!is_allowed_size(bytes))
        return created(NULL, CL_INVALID_BUFFER_SIZE, error);
    if (flags & CL_MEM_USE_HOST_PTR || !host != !(flags & CL_MEM_COPY_HOST_PTR))
        return created(NULL, CL_INVALID_HOST_PTR, error);
    struct memory *memory = create_memory(context, flags, bytes);
    if (host)
        memcpy(memory->on_device, host, bytes);
    return created(memory, CL_SUCCESS, error);
}

static cl_mem create_sub_buffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                                const void *info, cl_int *error)
{
    ENTER_CREATING(error);
    struct memory *parent = object_check(buffer, KIND_MEMORY);
    const cl_buffer_region *region = info;
    if (type != CL_BUFFER_CREATE_TYPE_REGION || parent->parent || region->size == 0 ||
        region->origin + region->size > parent->bytes ||
        region->origin % (size_t)wrapper.alignment ||
        (parent->flags & CL_MEM_READ_ONLY && flags & (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY)))
        violation("a sub-buffer of %zu bytes at %zu", region->size, region->origin);
    struct memory *memory =
        object_create(KIND_MEMORY, sizeof *memory, parent->object.context, destroy_memory);
    memory->parent = hold(parent);
    memory->origin = region->origin;
    memory->bytes = region->size;
    memory->flags = flags ? flags : parent->flags;
    memory->on_device = parent->on_device + region->origin;
    return created(memory, CL_SUCCESS, error);
}

static cl_int get_buffer_info(cl_mem buffer, cl_mem_info what, QUERY)
{
    ENTER();
    const struct memory *memory = object_check(buffer, KIND_MEMORY);
    switch (what) {
    case CL_MEM_TYPE:
        return ANSWER(cl_mem_object_type, CL_MEM_OBJECT_BUFFER);
    case CL_MEM_CONTEXT:
        return ANSWER(void *, memory->object.context);
    case CL_MEM_FLAGS:
        return ANSWER(cl_mem_flags, memory->flags);
    case CL_MEM_SIZE:
        return ANSWER(size_t, memory->bytes);
    case CL_MEM_OFFSET:
        return ANSWER(size_t, memory->origin);
    case CL_MEM_ASSOCIATED_MEMOBJECT:
        return ANSWER(void *, memory->parent);
    case CL_MEM_HOST_PTR:
        return ANSWER(void *, NULL);
    case CL_MEM_REFERENCE_COUNT:
        return ANSWER(cl_uint, (cl_uint)memory->object.references);
    default:
        return CL_INVALID_VALUE;
    }
}

static cl_int retain_buffer(cl_mem buffer)
{
    return object_retain(buffer, KIND_MEMORY);
}

static cl_int release_buffer(cl_mem buffer)
{
    return object_release(buffer, KIND_MEMORY);
}

void require_svm(void)
{
    if (wrapper.version < 20 || !wrapper.svm)
        violation("SVM was used on a driver that has none");
}

static void *svm_allocate(cl_context context, cl_svm_mem_flags flags, size_t bytes,
                          cl_uint alignment)
{
    ENTER_CREATING(NULL);
    require_svm();
    const bool is_fine = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER;
    if ((is_fine && wrapper.svm < 2) || alignment > 128)
        violation("SVM of a grain or an alignment that the device lacks");
    if (!is_allowed_size(bytes) || committed_bytes + (int64_t)bytes > wrapper.memory)
        return NULL;
    struct memory *memory = create_memory(context, flags, bytes);
    memory_commit(memory);
    memory->is_svm = true;
    memory->on_host = is_fine ? memory->on_device
                              : mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory->next_svm = svm_allocations;
    svm_allocations = memory;
    return memory->on_host;
}

static void svm_free(cl_context context, void *address)
{
    LOCK();
    commands_abandon_if_lost();
    struct memory **link = &svm_allocations;
    while (*link && (*link)->on_host != address)
        link = &(*link)->next_svm;
    struct memory *memory = hold(*link);
    if (!memory || memory->object.context != object_check(context, KIND_CONTEXT))
        violation("clSVMFree of what the context did not allocate");
    if (memory->user_count)
        violation("clSVMFree of memory that a queued command uses");
    *link = memory->next_svm;
    memory->object.references = 0;
    wrapper.live_objects--;
    let_go(memory);
}

struct memory *svm_find(const void *address)
{
    struct memory *memory = svm_allocations;
    while (memory && (uintptr_t)address - (uintptr_t)memory->on_host >= memory->bytes)
        memory = memory->next_svm;
    return memory;
}

void memory_begin_use(struct memory *memory)
{
    if (hold(memory))
        memory->user_count++;
}

void memory_end_use(struct memory *memory)
{
    if (memory)
        memory->user_count--;
    let_go(memory);
}

bool memory_commit(struct memory *memory)
{
    if (memory->parent)
        memory = memory->parent;
    if (memory->is_committed || memory->flags & CL_MEM_ALLOC_HOST_PTR)
        return true;
    if (committed_bytes + (int64_t)memory->bytes > wrapper.memory)
        return false;
    committed_bytes += (int64_t)memory->bytes;
    return memory->is_committed = true;
}

char *memory_on_device(const struct memory *memory, size_t offset, size_t bytes)
{
    if (memory->is_mapped || (memory->parent && memory->parent->is_mapped))
        violation("a command uses memory that is mapped");
    if (offset > memory->bytes || bytes > memory->bytes - offset)
        violation("%zu bytes at %zu lie outside memory of %zu", bytes, offset, memory->bytes);
    return memory->on_device + offset;
}

void add_memory_calls(cl_icd_dispatch *table)
{
    table->clCreateBuffer = create_buffer;
    table->clCreateSubBuffer = create_sub_buffer;
    table->clGetMemObjectInfo = get_buffer_info;
    table->clRetainMemObject = retain_buffer;
    table->clReleaseMemObject = release_buffer;
    table->clSVMAlloc = svm_allocate;
    table->clSVMFree = svm_free;
    add_transfer_calls(table);
}
