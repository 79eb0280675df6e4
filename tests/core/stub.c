#include "core/stub.h"

#include "base/numbers.h"
#include "core/discovery/discovery.h"
#include "cpu/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct stub stub = {.device_count = 1,
                    .devices = {{"Stub GPU", CLATCH_DEVICE_DISCRETE_GPU}},
                    .max_allocation_bytes = 64 << 20,
                    .allocation_limit = 1000};

struct lazy_queue {
    struct lazy_queue *next;
    size_t count;
    clatch_task tasks[64];
};

struct task_list {
    clatch_queue *queue;
    size_t count;
    clatch_task tasks[];
};

static clatch_backend_instance *cpu_instance;
static clatch_backend_device *cpu_device;
static clatch_queue *cpu_queue;
static clatch_device_info infos[COUNT_OF(stub.devices)];
static struct lazy_queue *queues;

static clatch_status open_instance(const clatch_backend_config *config,
                                   clatch_backend_instance **instance)
{
    (void)snprintf(stub.tier, sizeof stub.tier, "%s", config->tier ? config->tier : "");
    (void)snprintf(stub.cache_dir, sizeof stub.cache_dir, "%s",
                   config->cache_dir ? config->cache_dir : "");
    TRY(cpu_backend()->open(NULL, &cpu_instance));
    cpu_device = cpu_backend()->device(cpu_instance, 0);
    *instance = cpu_instance;
    return cpu_backend()->queue_create(cpu_device, &cpu_queue);
}

static size_t device_count(const clatch_backend_instance *instance)
{
    (void)instance;
    return stub.device_count;
}

static clatch_backend_device *device_at(clatch_backend_instance *instance, size_t index)
{
    static const char *const ids[] = {"opencl:0", "opencl:1", "opencl:2", "opencl:3"};
    (void)instance;
    infos[index] = (clatch_device_info){.id = ids[index],
                                        .name = stub.devices[index].name,
                                        .type = stub.devices[index].type,
                                        .memory_bytes = 1 << 30,
                                        .max_allocation_bytes = stub.max_allocation_bytes};
    return (clatch_backend_device *)&infos[index];
}

static const clatch_device_info *device_info(const clatch_backend_device *handle)
{
    return (const clatch_device_info *)handle;
}

static clatch_status finish(clatch_queue *queue)
{
    struct lazy_queue *lazy = (struct lazy_queue *)queue;
    for (size_t index = 0; index < lazy->count; index++)
        TRY(cpu_backend()->run(cpu_queue, &lazy->tasks[index]));
    lazy->count = 0;
    return CLATCH_OK;
}

static clatch_status memory_create(clatch_backend_device *handle, size_t bytes,
                                   clatch_memory **memory)
{
    (void)handle;
    ck_assert(bytes > 0 && bytes <= stub.max_allocation_bytes);
    if (stub.live_allocations >= stub.allocation_limit)
        return FAIL(CLATCH_ERROR_OUT_OF_MEMORY, "the stub is full");
    stub.allocations++;
    stub.live_allocations++;
    return cpu_backend()->memory_create(cpu_device, bytes, memory);
}

static void memory_release(clatch_backend_device *handle, clatch_memory *memory)
{
    (void)handle;
    for (struct lazy_queue *lazy = queues; lazy; lazy = lazy->next)
        ck_assert_ok(finish((clatch_queue *)lazy));
    stub.live_allocations--;
    cpu_backend()->memory_release(cpu_device, memory);
}

static clatch_status queue_create(clatch_backend_device *handle, clatch_queue **queue)
{
    (void)handle;
    struct lazy_queue *lazy = calloc(1, sizeof *lazy);
    if (!lazy)
        return FAIL_NO_HOST_MEMORY();
    lazy->next = queues;
    queues = lazy;
    *queue = (clatch_queue *)lazy;
    return CLATCH_OK;
}

static void queue_release(clatch_queue *queue)
{
    ck_assert_ok(finish(queue));
    struct lazy_queue **link = &queues;
    while (*link != (struct lazy_queue *)queue)
        link = &(*link)->next;
    *link = (*link)->next;
    free(queue);
}

static clatch_status write_bytes(clatch_queue *queue, clatch_memory *memory, size_t offset,
                                 const void *data, size_t bytes)
{
    TRY(finish(queue));
    return cpu_backend()->write(cpu_queue, memory, offset, data, bytes);
}

static clatch_status read_bytes(clatch_queue *queue, clatch_memory *memory, size_t offset,
                                void *data, size_t bytes)
{
    TRY(finish(queue));
    return cpu_backend()->read(cpu_queue, memory, offset, data, bytes);
}

/* A fence is its queue, and waiting for it finishes that queue. */
static clatch_status fence_create(clatch_queue *queue, clatch_fence **fence)
{
    stub.fences++;
    *fence = (clatch_fence *)queue;
    return CLATCH_OK;
}

static void fence_release(clatch_fence *fence)
{
    (void)fence;
}

static clatch_status fence_wait(clatch_fence *fence)
{
    return finish((clatch_queue *)fence);
}

static clatch_status queue_wait(clatch_queue *queue, clatch_fence *fence)
{
    (void)queue;
    return fence_wait(fence);
}

static clatch_status check_kind(const clatch_task *task)
{
    return stub.failing_kinds >> task->kind & 1 ? FAIL(stub.failure, "the stub says no")
                                                : CLATCH_OK;
}

static clatch_status enqueue(clatch_queue *queue, const clatch_task *task)
{
    struct lazy_queue *lazy = (struct lazy_queue *)queue;
    if (lazy->count == COUNT_OF(lazy->tasks))
        TRY(finish(queue));
    lazy->tasks[lazy->count++] = stub.last_task = *task;
    return CLATCH_OK;
}

static clatch_status run(clatch_queue *queue, const clatch_task *task)
{
    TRY(check_kind(task));
    stub.runs++;
    return enqueue(queue, task);
}

static clatch_status plan_create(clatch_queue *queue, const clatch_task *tasks, size_t count,
                                 clatch_plan **plan)
{
    for (size_t index = 0; index < count; index++)
        TRY(check_kind(&tasks[index]));
    struct task_list *list = malloc(sizeof *list + count * sizeof *tasks);
    if (!list)
        return FAIL_NO_HOST_MEMORY();
    *list = (struct task_list){queue, count};
    memcpy(list->tasks, tasks, count * sizeof *tasks);
    stub.plans++;
    stub.live_plans++;
    *plan = (clatch_plan *)list;
    return CLATCH_OK;
}

static void plan_release(clatch_plan *plan)
{
    stub.live_plans--;
    free(plan);
}

static clatch_status plan_run(clatch_plan *plan)
{
    const struct task_list *list = (const struct task_list *)plan;
    stub.plan_runs++;
    for (size_t index = 0; index < list->count; index++)
        TRY(enqueue(list->queue, &list->tasks[index]));
    return CLATCH_OK;
}

static clatch_dtype input_type(clatch_backend_device *device, const clatch_task *task)
{
    (void)device;
    return task->kind == CLATCH_TASK_MATMUL && task->params.matmul.precision
               ? task->operands[CLATCH_MATMUL_B].dtype
               : CLATCH_F32;
}

static const clatch_backend table = {
    .size = sizeof table,
    .last_error = error_message,
    .open = open_instance,
    .device_count = device_count,
    .device = device_at,
    .device_info = device_info,
    .memory_create = memory_create,
    .memory_release = memory_release,
    .queue_create = queue_create,
    .queue_release = queue_release,
    .queue_finish = finish,
    .write = write_bytes,
    .read = read_bytes,
    .fence_create = fence_create,
    .fence_release = fence_release,
    .fence_wait = fence_wait,
    .queue_wait = queue_wait,
    .run = run,
    .plan_create = plan_create,
    .plan_release = plan_release,
    .plan_run = plan_run,
    .input_type = input_type,
};

clatch_status discover_opencl(clatch_context *context)
{
    stub.searches++;
    if (stub.device_count)
        return context_open_backend(context, &table, &context->opencl);
    error_set("no driver");
    return context_do_without_opencl(context);
}

void close_opencl(clatch_context *context)
{
    if (!context->opencl.instance)
        return;
    ck_assert_int_eq(stub.live_allocations, 0);
    ck_assert_int_eq(stub.live_plans, 0);
    ck_assert_ptr_null(queues);
    cpu_backend()->queue_release(cpu_queue);
    cpu_backend()->close(cpu_instance);
}
