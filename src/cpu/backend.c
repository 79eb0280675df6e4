#include "cpu/backend.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/os/machine.h"
#include "cpu/memory.h"
#include "cpu/ops.h"
#include "cpu/tiers.h"

#include <fenv.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The instance, its one device, and that device's queues and fences are all this object: with no
 * work ever in flight, queues and fences have no state. */
struct cpu_device {
    struct machine machine;
    struct cpu_tiers tiers;
    struct workers workers;
    clatch_device_info info;
    atomic_uint_fast64_t launches;
};

static clatch_status open_instance(const clatch_backend_config *config,
                                   clatch_backend_instance **instance)
{
    struct cpu_device *cpu = calloc(1, sizeof *cpu);
    if (!cpu)
        return FAIL_NO_HOST_MEMORY();
    machine_describe(&cpu->machine);
    cpu_tiers_choose(&cpu->tiers, config ? config->tier : NULL);
    cpu->workers.thread_count =
        config && config->cpu_threads > 0 ? config->cpu_threads : cpu->machine.cores;
    cpu->info = (clatch_device_info){
        .size = sizeof cpu->info,
        .id = "cpu",
        .name = cpu->machine.name,
        .backend = "cpu",
        .vendor = cpu->machine.vendor,
        .platform = "Clatch " PACKAGE_VERSION,
        .driver_version = PACKAGE_VERSION,
        .capabilities = cpu->tiers.capabilities,
        .type = CLATCH_DEVICE_CPU,
        .compute_units = (uint32_t)cpu->workers.thread_count,
        .memory_bytes = cpu->machine.memory_bytes,
        .max_allocation_bytes = cpu->machine.memory_bytes,
        .cache_bytes = cpu->machine.cache_bytes,
        .memory_kinds = 1U << CLATCH_MEMORY_HOST,
        .default_memory = CLATCH_MEMORY_HOST,
    };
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
    return ((const struct cpu_device *)device)->tiers.count;
}

static const clatch_tier_info *tier_at(clatch_backend_device *device, size_t index)
{
    const struct cpu_tiers *tiers = &((const struct cpu_device *)device)->tiers;
    return index < tiers->count ? &tiers->infos[index] : NULL;
}

static uint64_t counter_value(const clatch_backend_device *device, clatch_counter counter)
{
    const struct cpu_device *cpu = (const struct cpu_device *)device;
    return counter == CLATCH_COUNTER_KERNEL_LAUNCHES ? atomic_load(&cpu->launches) : 0;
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
    femode_t host_mode;
    fegetmode(&host_mode);
    fesetmode(FE_DFL_MODE);
    const clatch_status status =
        ops[task->kind](&(struct cpu_call){task, cpu->tiers.loops, &cpu->workers});
    fesetmode(&host_mode);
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
        .memory_create = cpu_memory_create,
        .memory_release = cpu_memory_release,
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
        .memory_wrap = cpu_memory_wrap,
        .memory_address = cpu_memory_address,
    };
    return &table;
}
