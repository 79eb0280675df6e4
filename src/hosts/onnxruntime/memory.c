#include "memory.h"
#include "base/os/machine.h"
#include "base/os/threads.h"
#include "base/os/trees.h"
#include "engine.h"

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
    clatch_device *device;
    size_t size;
    /* Guards the rest. The contents are in `bytes`, or else the first `keys` of a room. */
    struct mutex lock;
    clatch_tensor *bytes;
    struct room *room;
    int64_t keys;
    struct clean_span clean;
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
    const struct block key = {(uintptr_t)address, .end = (uintptr_t)address + 1};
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
    block->device = device;
    block->size = bytes;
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
    room_release(block->room);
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
    return block ? block->device : NULL;
}

static clatch_status move_out_of_room(struct block *block)
{
    clatch_stream *stream = engine_stream(block->device);
    clatch_tensor *keys, *packed = NULL;
    TRY(room_view(block->room, block->keys, &keys));
    clatch_status status = clatch_tensor_create(block->device, clatch_tensor_dtype(keys),
                                                CACHE_RANK, clatch_tensor_shape(keys), &packed);
    if (status == CLATCH_OK && (status = clatch_copy(stream, packed, keys)) == CLATCH_OK)
        status = clatch_stream_synchronize(stream);
    clatch_tensor_release(keys);
    if (status != CLATCH_OK) {
        clatch_tensor_release(packed);
        return status;
    }
    room_release(block->room);
    block->room = NULL;
    block->bytes = packed;
    return CLATCH_OK;
}

OrtStatus *memory_view(const struct host_tensor *tensor, clatch_tensor **view)
{
    struct block *block = find_block(tensor->data);
    if (!block)
        return host_error(ORT_INVALID_ARGUMENT, "Clatch: %p is not an address of a device's memory",
                          tensor->data);
    LOCK_SCOPE(&block->lock);
    block->clean = (struct clean_span){0};
    if (block->room)
        ORT_TRY(host_status(move_out_of_room(block)));
    return host_status(clatch_tensor_view(block->bytes, tensor->dtype, tensor->rank, tensor->shape,
                                          NULL, (int64_t)((uintptr_t)tensor->data - block->start),
                                          view));
}

static struct block *whole_block(const struct host_tensor *tensor)
{
    struct block *block = find_block(tensor->data);
    return block && block->start == (uintptr_t)tensor->data && block->size == tensor->bytes ? block
                                                                                            : NULL;
}

bool memory_move_into_room(const struct host_tensor *cache, struct room *room)
{
    struct block *block = whole_block(cache);
    if (!block || block->device != room_device(room))
        return false;
    LOCK_SCOPE(&block->lock);
    clatch_tensor_release(block->bytes);
    room_release(block->room);
    block->bytes = NULL;
    block->room = room_retain(room);
    block->keys = cache->shape[CACHE_KEYS];
    block->clean = (struct clean_span){0};
    return true;
}

struct room *memory_extend_room(const struct host_tensor *cache, const struct host_tensor *like,
                                int64_t length)
{
    struct block *block = whole_block(cache);
    if (!block)
        return NULL;
    LOCK_SCOPE(&block->lock);
    return block->room && room_extend(block->room, like, block->keys, length)
               ? room_retain(block->room)
               : NULL;
}

struct clean_span memory_clean_span(const void *address)
{
    struct block *block = find_block(address);
    LOCK_SCOPE(&block->lock);
    return block->start == (uintptr_t)address ? block->clean : (struct clean_span){0};
}

void memory_set_clean_span(const void *address, struct clean_span span)
{
    struct block *block = find_block(address);
    LOCK_SCOPE(&block->lock);
    if (block->start == (uintptr_t)address)
        block->clean = span;
}

OrtStatus *memory_check_allocated(const struct host_tensor *tensor)
{
    if (tensor->data)
        return NULL;
    return host_error(ORT_FAIL, "Clatch: a tensor of %zu bytes was not allocated: %s",
                      tensor->bytes, *failure_cause ? failure_cause : "it has no data");
}
