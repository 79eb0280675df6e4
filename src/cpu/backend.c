#include "cpu/backend.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/os/arithmetic.h"
#include "base/os/machine.h"
#include "cpu/ops.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TIERS = 3
};

/* The instance, its one device, and that device's queues and fences are all this object: with no
 * work ever in flight, queues and fences have no state. */
struct cpu_device {
    struct machine machine;
    size_t tier_count;
    clatch_tier_info tiers[MAX_TIERS];
    const struct loops *loops;
    struct workers workers;
    clatch_device_info info;
    atomic_uint_fast64_t launches;
};

/* `highest` may be NULL, and the name of another backend's tier sets no limit. The capabilities are
 * the processor's, whatever the limit. */
static void choose_loops(struct cpu_device *cpu, const char *highest)
{
    const struct {
        const char *name, *capabilities;
        const struct loops *loops;
        bool present;
    } all[] = {
        {"portable", "", &loops_baseline, true},
#ifdef __x86_64__
        /* Every processor with these two has F16C, which not every compiler can ask about. */
        {"avx2", "avx2", &loops_avx2,
         __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")},
        {"avx512", "avx2 avx512", &loops_avx512,
         __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
             __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")},
#endif
    };
    cpu->tier_count = COUNT_OF(all);
    bool allowed = true;
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        clatch_tier_info *info = &cpu->tiers[i];
        *info = (clatch_tier_info){.size = sizeof *info, .name = all[i].name};
        if (all[i].present)
            cpu->info.capabilities = all[i].capabilities;
        if (!all[i].present)
            info->off_reason = "the processor lacks these instructions";
        else if (!allowed)
            info->off_reason = "a lower tier was asked for";
        else
            cpu->loops = all[i].loops;
        allowed = allowed && !(highest && strcmp(highest, all[i].name) == 0);
    }
}

static clatch_status open_instance(const clatch_backend_config *config,
                                   clatch_backend_instance **instance)
{
    struct cpu_device *cpu = calloc(1, sizeof *cpu);
    REQUIRE_MEMORY(cpu);
    machine_describe(&cpu->machine);
    cpu->workers.thread_count =
        config && config->cpu_threads > 0 ? config->cpu_threads : machine_core_count();
    cpu->info = (clatch_device_info){
        .size = sizeof cpu->info,
        .id = "cpu",
        .name = cpu->machine.name,
        .backend = "cpu",
        .vendor = cpu->machine.vendor,
        .platform = "Clatch " PACKAGE_VERSION,
        .driver_version = PACKAGE_VERSION,
        .type = CLATCH_DEVICE_CPU,
        .compute_units = (uint32_t)cpu->workers.thread_count,
        .memory_bytes = machine_memory_bytes(),
        .max_allocation_bytes = machine_memory_bytes(),
        .cache_bytes = cpu->machine.cache_bytes,
        .memory_kinds = 1U << CLATCH_MEMORY_HOST,
        .default_memory = CLATCH_MEMORY_HOST,
    };
    choose_loops(cpu, config ? config->tier : NULL);
    *instance = (clatch_backend_instance *)cpu;
    return CLATCH_OK;
}

static void close_instance(clatch_backend_instance *instance)
{
    struct cpu_device *cpu = (struct cpu_device *)instance;
    workers_stop(&cpu->workers);
    free(cpu);
}

static size_t device_count(const clatch_backend_instance *instance)
{
    (void)instance;
    return 1;
}

static clatch_backend_device *device_at(clatch_backend_instance *instance, size_t index)
{
    return index == 0 ? (clatch_backend_device *)instance : NULL;
}

static const clatch_device_info *device_info(const clatch_backend_device *device)
{
    return &((const struct cpu_device *)device)->info;
}

static size_t tier_count(const clatch_backend_device *device)
{
    return ((const struct cpu_device *)device)->tier_count;
}

static const clatch_tier_info *tier_at(clatch_backend_device *device, size_t index)
{
    return index < tier_count(device) ? &((struct cpu_device *)device)->tiers[index] : NULL;
}

static uint64_t counter_value(const clatch_backend_device *device, clatch_counter counter)
{
    const struct cpu_device *cpu = (const struct cpu_device *)device;
    return counter == CLATCH_COUNTER_KERNEL_LAUNCHES ? atomic_load(&cpu->launches) : 0;
}

static clatch_status memory_wrap(clatch_backend_device *device, void *data, size_t bytes,
                                 clatch_memory **memory)
{
    (void)device, (void)bytes;
    clatch_memory *wrapper = malloc(sizeof *wrapper);
    REQUIRE_MEMORY(wrapper);
    *wrapper = (clatch_memory){.bytes = data};
    *memory = wrapper;
    return CLATCH_OK;
}

static clatch_status memory_create(clatch_backend_device *device, size_t bytes,
                                   clatch_memory **memory)
{
    void *data = machine_allocate(bytes);
    if (!data)
        return FAIL(CLATCH_ERROR_OUT_OF_MEMORY, "the host has no room for %zu bytes", bytes);
    const clatch_status status = memory_wrap(device, data, bytes, memory);
    if (status == CLATCH_OK)
        (*memory)->owned = true;
    else
        machine_free(data);
    return status;
}

static void memory_release(clatch_backend_device *device, clatch_memory *memory)
{
    (void)device;
    if (memory && memory->owned)
        machine_free(memory->bytes);
    free(memory);
}

static void *memory_address(clatch_memory *memory)
{
    return memory->bytes;
}

static clatch_status queue_create(clatch_backend_device *device, clatch_queue **queue)
{
    *queue = (clatch_queue *)device;
    return CLATCH_OK;
}

static void queue_release(clatch_queue *queue)
{
    (void)queue;
}

static clatch_status queue_finish(clatch_queue *queue)
{
    (void)queue;
    return CLATCH_OK;
}

static clatch_status write_memory(clatch_queue *queue, clatch_memory *memory, size_t offset,
                                  const void *data, size_t bytes)
{
    (void)queue;
    memcpy(memory->bytes + offset, data, bytes);
    return CLATCH_OK;
}

static clatch_status read_memory(clatch_queue *queue, clatch_memory *memory, size_t offset,
                                 void *data, size_t bytes)
{
    (void)queue;
    memcpy(data, memory->bytes + offset, bytes);
    return CLATCH_OK;
}

static clatch_status fence_create(clatch_queue *queue, clatch_fence **fence)
{
    *fence = (clatch_fence *)queue;
    return CLATCH_OK;
}

static void fence_release(clatch_fence *fence)
{
    (void)fence;
}

static clatch_status fence_wait(clatch_fence *fence)
{
    (void)fence;
    return CLATCH_OK;
}

static clatch_status fence_query(clatch_fence *fence, int *done)
{
    (void)fence;
    *done = 1;
    return CLATCH_OK;
}

static clatch_status queue_wait(clatch_queue *queue, clatch_fence *fence)
{
    (void)queue, (void)fence;
    return CLATCH_OK;
}

static clatch_status run_task(clatch_queue *queue, const clatch_task *task)
{
#define CPU_FUNCTION(kind, name, cpu, ...) [kind] = (cpu),
    static clatch_status (*const ops[])(const struct cpu_call *) = {TASK_KINDS(CPU_FUNCTION)};
    if ((size_t)task->kind >= COUNT_OF(ops) || !ops[task->kind])
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the CPU device has no task of kind %d", task->kind);
    struct cpu_device *cpu = (struct cpu_device *)queue;
    atomic_fetch_add_explicit(&cpu->launches, 1, memory_order_relaxed);
    /* The host may round otherwise, flush subnormals or trap. Workers inherit the default. */
    const struct arithmetic_mode host_mode = arithmetic_reset();
    const clatch_status status =
        ops[task->kind](&(struct cpu_call){task, cpu->loops, &cpu->workers});
    arithmetic_restore(&host_mode);
    return status;
}

const clatch_backend *cpu_backend(void)
{
    static const clatch_backend table = {
        .size = sizeof table,
        .last_error = error_message,
        .open = open_instance,
        .close = close_instance,
        .device_count = device_count,
        .device = device_at,
        .device_info = device_info,
        .tier_count = tier_count,
        .tier = tier_at,
        .counter = counter_value,
        .memory_create = memory_create,
        .memory_release = memory_release,
        .queue_create = queue_create,
        .queue_release = queue_release,
        .queue_finish = queue_finish,
        .write = write_memory,
        .read = read_memory,
        .fence_create = fence_create,
        .fence_release = fence_release,
        .fence_wait = fence_wait,
        .fence_query = fence_query,
        .queue_wait = queue_wait,
        .run = run_task,
        .memory_wrap = memory_wrap,
        .memory_address = memory_address,
    };
    return &table;
}
