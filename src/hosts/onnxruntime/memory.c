#include "memory.h"
#include "base/os/machine.h"
#include "base/os/threads.h"
#include "base/os/trees.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ADDRESS_ALIGNMENT = 4096,
    CAUSE_BYTES = 512,
};

/* Above the user addresses of 64-bit machines, and below their pointers' tags. */
#define FIRST_ADDRESS ((uintptr_t)1 << 55)
#define END_ADDRESS ((uintptr_t)1 << 56)

struct block {
    uintptr_t start, end;
    clatch_tensor *bytes;
};

struct allocator {
    OrtAllocator table;
    clatch_device *device;
    const OrtMemoryInfo *info;
    const bool *uses_host_memory;
};

static _Thread_local char failure_cause[CAUSE_BYTES];
static struct mutex blocks_lock;
static void *blocks;
static uintptr_t next_address = FIRST_ADDRESS;

/* Ranges that overlap are equal, so a search finds the block round an address. */
static int compare_blocks(const void *first, const void *second)
{
    const struct block *a = first, *b = second;
    return (a->start >= b->end) - (a->end <= b->start);
}

static struct block *find_block(const void *address)
{
    const struct block key = {(uintptr_t)address, (uintptr_t)address + 1, NULL};
    LOCK_SCOPE(&blocks_lock);
    return tree_find(&blocks, &key, compare_blocks);
}

/* Addresses come round again in a process that lives long enough, and then skip live blocks. */
static bool add_block(struct block *block, size_t bytes)
{
    const uintptr_t span = (bytes / ADDRESS_ALIGNMENT + 1) * ADDRESS_ALIGNMENT;
    const struct block *holder;
    LOCK_SCOPE(&blocks_lock);
    do {
        block->start = next_address + span <= END_ADDRESS ? next_address : FIRST_ADDRESS;
        block->end = block->start + span;
        holder = tree_add(&blocks, block, compare_blocks);
        next_address = holder ? holder->end : next_address;
    } while (holder && holder != block);
    return holder;
}

static void *allocate_block(clatch_device *device, size_t bytes, const char **cause)
{
    struct block *block = calloc(1, sizeof *block);
    if (!block)
        return NULL;
    const int64_t length = (int64_t)bytes;
    if (clatch_tensor_create(device, CLATCH_U8, 1, &length, &block->bytes) != CLATCH_OK)
        *cause = clatch_last_error();
    else if (add_block(block, bytes))
        return (void *)block->start; /* NOLINT(performance-no-int-to-ptr) */
    clatch_tensor_release(block->bytes);
    free(block);
    return NULL;
}

static void *allocate(OrtAllocator *table, size_t bytes)
{
    const struct allocator *allocator = (struct allocator *)table;
    const char *cause = "the host is out of memory";
    void *address = allocator->uses_host_memory && *allocator->uses_host_memory
                        ? machine_allocate(bytes ? bytes : 1)
                        : allocate_block(allocator->device, bytes, &cause);
    if (!address)
        (void)snprintf(failure_cause, sizeof failure_cause, "%s", cause);
    return address;
}

static void deallocate(OrtAllocator *table, void *address)
{
    (void)table;
    struct block *block = find_block(address);
    if (!block) {
        machine_free(address);
        return;
    }
    mutex_lock(&blocks_lock);
    tree_remove(&blocks, block, compare_blocks);
    mutex_unlock(&blocks_lock);
    clatch_tensor_release(block->bytes);
    free(block);
}

static const OrtMemoryInfo *get_info(const OrtAllocator *table)
{
    return ((const struct allocator *)table)->info;
}

OrtAllocator *allocator_create(clatch_device *device, const OrtMemoryInfo *info,
                               const bool *uses_host_memory)
{
    struct allocator *allocator = malloc(sizeof *allocator);
    if (!allocator)
        return NULL;
    *allocator = (struct allocator){{.version = HOST_API_VERSION,
                                     .Alloc = allocate,
                                     .Reserve = allocate,
                                     .Free = deallocate,
                                     .Info = get_info},
                                    device,
                                    info,
                                    uses_host_memory};
    return &allocator->table;
}

clatch_device *memory_device(const void *address)
{
    const struct block *block = find_block(address);
    return block ? clatch_tensor_device(block->bytes) : NULL;
}

OrtStatus *memory_view(const struct host_tensor *tensor, clatch_tensor **view)
{
    const struct block *block = find_block(tensor->data);
    if (!block)
        return host_error(ORT_INVALID_ARGUMENT, "Clatch: %p is not an address of a device's memory",
                          tensor->data);
    return host_status(clatch_tensor_view(block->bytes, tensor->dtype, tensor->rank, tensor->shape,
                                          NULL, (int64_t)((uintptr_t)tensor->data - block->start),
                                          view));
}

OrtStatus *memory_check_allocated(const struct host_tensor *tensor)
{
    if (tensor->data)
        return NULL;
    return host_error(ORT_FAIL, "Clatch: a tensor of %zu bytes was not allocated: %s",
                      tensor->bytes, *failure_cause ? failure_cause : "it has no data");
}
