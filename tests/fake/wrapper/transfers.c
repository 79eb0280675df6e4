/* Copies and mappings. */
#include "fake/wrapper/commands.h"
#include "fake/wrapper/memory.h"

#include <string.h>
#include <sys/mman.h>

/* In the device's memory, or else in the host's. */
struct place {
    struct memory *memory;
    size_t offset;
    const void *address;
};

struct transfer {
    struct command command;
    struct place to, from;
    size_t bytes;
    cl_map_flags flags;
};

static void end_transfer(void *self)
{
    const struct transfer *transfer = self;
    memory_end_use(transfer->to.memory);
    memory_end_use(transfer->from.memory);
}

static cl_int submit(cl_command_queue queue, void (*run)(void *), struct transfer what, bool blocks,
                     WAITS)
{
    struct memory *memories[] = {what.to.memory, what.from.memory};
    if (what.bytes == 0)
        violation("a transfer of no bytes");
    for (int i = 0; i < 2; i++) {
        if (memories[i] && memories[i]->object.context != ((struct object *)queue)->context)
            violation("a transfer uses memory of another context");
        if (memories[i] && !memory_commit(memories[i]))
            return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    struct transfer *transfer = command_create(queue, sizeof *transfer, run, end_transfer);
    what.command = transfer->command;
    *transfer = what;
    memory_begin_use(what.to.memory);
    memory_begin_use(what.from.memory);
    return command_submit(transfer, blocks, WAITS_PASSED);
}

static struct place in_buffer(cl_mem buffer, size_t offset)
{
    return (struct place){object_check(buffer, KIND_MEMORY), offset, NULL};
}

static struct place at_address(const void *address)
{
    struct memory *memory = svm_find(address);
    return (struct place){memory, memory ? (size_t)((const char *)address - memory->on_host) : 0,
                          address};
}

static void *reach(struct place place, size_t bytes)
{
    return place.memory ? memory_on_device(place.memory, place.offset, bytes)
                        : (void *)place.address;
}

static void run_copy(void *self)
{
    const struct transfer *copy = self;
    memcpy(reach(copy->to, copy->bytes), reach(copy->from, copy->bytes), copy->bytes);
}

static cl_int copy(cl_command_queue queue, struct place to, struct place from, size_t bytes,
                   bool blocks, WAITS)
{
    return submit(queue, run_copy, (struct transfer){.to = to, .from = from, .bytes = bytes},
                  blocks, WAITS_PASSED);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                          size_t bytes, void *to, WAITS)
{
    ENTER();
    return copy(queue, (struct place){.address = to}, in_buffer(buffer, offset), bytes, blocks,
                WAITS_PASSED);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t bytes, const void *from, WAITS)
{
    ENTER();
    return copy(queue, in_buffer(buffer, offset), (struct place){.address = from}, bytes, blocks,
                WAITS_PASSED);
}

static cl_int svm_copy(cl_command_queue queue, cl_bool blocks, void *to, const void *from,
                       size_t bytes, WAITS)
{
    ENTER();
    require_svm();
    return copy(queue, at_address(to), at_address(from), bytes, blocks, WAITS_PASSED);
}

static void run_map(void *self)
{
    const struct transfer *map = self;
    struct memory *memory = map->to.memory;
    const char *contents = reach(map->to, map->bytes);
    if (memory->on_host == memory->on_device)
        return;
    mprotect(memory->on_host, memory->bytes, PROT_READ | PROT_WRITE);
    if (!(memory->flags & CL_MEM_ALLOC_HOST_PTR))
        memcpy(memory->on_host + map->to.offset, contents, map->bytes);
    memory->mapping.offset = map->to.offset;
    memory->mapping.bytes = map->bytes;
    memory->mapping.flags = map->flags;
    memory->is_mapped = true;
}

static void run_unmap(void *self)
{
    const struct transfer *unmap = self;
    struct memory *memory = unmap->to.memory;
    const size_t offset = memory->mapping.offset;
    /* Fine SVM needs no mapping, and the command that maps may have failed. */
    if (!memory->is_mapped)
        return;
    if (unmap->to.address != memory->on_host + offset)
        violation("an unmapping of another address than was mapped");
    if (memory->mapping.flags & CL_MAP_WRITE && !(memory->flags & CL_MEM_ALLOC_HOST_PTR))
        memcpy(memory->on_device + offset, memory->on_host + offset, memory->mapping.bytes);
    mprotect(memory->on_host, memory->bytes, PROT_NONE);
    memory->is_mapped = false;
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                        size_t offset, size_t bytes, WAITS, cl_int *error)
{
    ENTER_CREATING(error);
    const struct transfer map = {.to = in_buffer(buffer, offset), .bytes = bytes, .flags = flags};
    struct memory *memory = map.to.memory;
    if (!memory->on_host)
        memory->on_host = mmap(NULL, memory->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const cl_int result = submit(queue, run_map, map, blocks, WAITS_PASSED);
    return created(result == CL_SUCCESS ? memory->on_host + offset : NULL, result, error);
}

static cl_int unmap_buffer(cl_command_queue queue, cl_mem buffer, void *address, WAITS)
{
    ENTER();
    const struct transfer unmap = {.to = {object_check(buffer, KIND_MEMORY), 0, address},
                                   .bytes = 1};
    return submit(queue, run_unmap, unmap, false, WAITS_PASSED);
}

static struct place in_svm(const void *address)
{
    require_svm();
    const struct place place = at_address(address);
    if (!place.memory)
        violation("%p is not in SVM", address);
    return place;
}

static cl_int svm_map(cl_command_queue queue, cl_bool blocks, cl_map_flags flags, void *address,
                      size_t bytes, WAITS)
{
    ENTER();
    const struct transfer map = {.to = in_svm(address), .bytes = bytes, .flags = flags};
    return submit(queue, run_map, map, blocks, WAITS_PASSED);
}

static cl_int svm_unmap(cl_command_queue queue, void *address, WAITS)
{
    ENTER();
    return submit(queue, run_unmap, (struct transfer){.to = in_svm(address), .bytes = 1}, false,
                  WAITS_PASSED);
}

void add_transfer_calls(cl_icd_dispatch *table)
{
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueMapBuffer = map_buffer;
    table->clEnqueueUnmapMemObject = unmap_buffer;
    table->clEnqueueSVMMemcpy = svm_copy;
    table->clEnqueueSVMMap = svm_map;
    table->clEnqueueSVMUnmap = svm_unmap;
}
