#include "core/memory/pool.h"

#include "base/numbers.h"
#include "core/context/device.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SMALLEST_STEP = 256,
    LARGEST_STEP = 2 << 20,
    LARGEST_DEFAULT_LIMIT = 1 << 30,
    /* Of a device's memory. The rest is for the driver, for scratch memory and for other programs.
     */
    USABLE_EIGHTHS = 7,
};

static int floor_log2(int64_t value)
{
    return 63 - __builtin_clzll((uint64_t)value);
}

/* The distance between the size classes around `bytes`. */
static int64_t class_width(int64_t bytes)
{
    return max_i64(((int64_t)1 << floor_log2(bytes)) / POOL_CLASSES_PER_DOUBLING, SMALLEST_STEP);
}

static struct storage **class_of(struct pool *pool, int64_t capacity)
{
    const int64_t within = capacity / class_width(capacity) % POOL_CLASSES_PER_DOUBLING;
    return &pool->classes[(int64_t)floor_log2(capacity) * POOL_CLASSES_PER_DOUBLING + within];
}

/* Small sizes round up to their class. Large ones, such as a model's weights, waste under 2 MiB,
 * so their classes hold several capacities. */
static int64_t capacity_for(const clatch_device *device, int64_t bytes)
{
    bytes = max_i64(bytes, 1);
    const uint64_t rounded = (uint64_t)round_up(bytes, min_i64(class_width(bytes), LARGEST_STEP));
    const uint64_t largest = device->info->max_allocation_bytes;
    return (int64_t)(rounded < largest ? rounded : largest);
}

static struct storage *unlink_first(struct pool *pool, struct storage **link)
{
    struct storage *storage = *link;
    *link = storage->next_pooled;
    pool->bytes_pooled -= (uint64_t)storage->capacity;
    return storage;
}

static void free_memory(struct storage *storage)
{
    storage->device->backend->memory_release(storage->device->handle, storage->memory);
    free(storage);
}

/* The largest go first, which takes the fewest calls to the driver. */
static void shrink_to(struct pool *pool, uint64_t bytes)
{
    for (int index = POOL_CLASS_COUNT - 1; index >= 0 && pool->bytes_pooled > bytes; index--)
        while (pool->classes[index] && pool->bytes_pooled > bytes)
            free_memory(unlink_first(pool, &pool->classes[index]));
}

static struct storage *find_pooled(struct pool *pool, clatch_memory_kind kind, int64_t capacity)
{
    LOCK_SCOPE(&pool->lock);
    struct storage **link = class_of(pool, capacity);
    while (*link && ((*link)->capacity < capacity || (*link)->kind != kind))
        link = &(*link)->next_pooled;
    return *link ? unlink_first(pool, link) : NULL;
}

static clatch_status create_memory(clatch_device *device, struct storage *storage)
{
    const clatch_backend *backend = device->backend;
    const size_t bytes = (size_t)storage->capacity;
    return storage->kind == device->info->default_memory
               ? backend->memory_create(device->handle, bytes, &storage->memory)
               : backend->interop->memory_create_in(device->handle, storage->kind, bytes,
                                                    &storage->memory);
}

/* Some drivers allocate at the first use, and then it is an op that runs out. */
static void make_room(clatch_device *device, int64_t capacity)
{
    struct pool *pool = &device->pool;
    const uint64_t usable = device->info->memory_bytes / 8 * USABLE_EIGHTHS,
                   needed = pool->bytes_in_use + (uint64_t)capacity;
    LOCK_SCOPE(&pool->lock);
    shrink_to(pool, usable > needed ? usable - needed : 0);
}

static clatch_status allocate(clatch_device *device, clatch_memory_kind kind, int64_t capacity,
                              struct storage **storage)
{
    make_room(device, capacity);
    struct storage *made = calloc(1, sizeof *made);
    REQUIRE_MEMORY(made);
    made->kind = kind;
    made->capacity = capacity;
    clatch_status status = create_memory(device, made);
    if (status == CLATCH_ERROR_OUT_OF_MEMORY && device->pool.bytes_pooled) {
        pool_trim(&device->pool);
        status = create_memory(device, made);
    }
    if (status != CLATCH_OK) {
        free(made);
        return FAIL(status, "%s cannot allocate %" PRId64 " bytes, with %" PRIu64 " in use: %s",
                    device->info->id, capacity, (uint64_t)device->pool.bytes_in_use,
                    device->backend->last_error());
    }
    *storage = made;
    return CLATCH_OK;
}

clatch_status pool_take(clatch_device *device, clatch_memory_kind kind, int64_t bytes,
                        struct storage **storage)
{
    const int64_t capacity = capacity_for(device, bytes);
    *storage = find_pooled(&device->pool, kind, capacity);
    if (!*storage)
        TRY(allocate(device, kind, capacity, storage));
    device->pool.bytes_in_use += (uint64_t)(*storage)->capacity;
    return CLATCH_OK;
}

void pool_give(struct pool *pool, struct storage *storage, bool worth_keeping)
{
    const uint64_t capacity = (uint64_t)storage->capacity;
    pool->bytes_in_use -= capacity;
    mutex_lock(&pool->lock);
    const bool keep = worth_keeping && capacity <= pool->limit;
    if (keep) {
        shrink_to(pool, pool->limit - capacity);
        struct storage **first = class_of(pool, storage->capacity);
        storage->next_pooled = *first;
        *first = storage;
        pool->bytes_pooled += capacity;
    }
    mutex_unlock(&pool->lock);
    if (!keep)
        free_memory(storage);
}

void pool_set_limit(struct pool *pool, uint64_t bytes)
{
    LOCK_SCOPE(&pool->lock);
    pool->limit = bytes;
    shrink_to(pool, bytes);
}

void pool_trim(struct pool *pool)
{
    LOCK_SCOPE(&pool->lock);
    shrink_to(pool, 0);
}

void pool_init(struct pool *pool, uint64_t device_bytes)
{
    pool->limit = (uint64_t)min_i64((int64_t)(device_bytes / 8), LARGEST_DEFAULT_LIMIT);
}
