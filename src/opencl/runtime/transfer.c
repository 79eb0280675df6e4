#include "opencl/runtime/transfer.h"

#include "base/numbers.h"
#include "base/os/machine.h"
#include "base/os/threads.h"
#include "opencl/runtime/memory.h"
#include "opencl/runtime/queue.h"
#include "opencl/runtime/replay.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLOT_BYTES = 2 << 20,
    /* One core copies at a fraction of the bus's speed, so a large transfer takes several. */
    BYTES_PER_THREAD = 4 << 20,
};

/* One thread's part of a transfer. */
struct share {
    clatch_queue *queue;
    struct staging_lane *lane;
    const clatch_memory_info *memory;
    size_t offset, bytes;
    /* One of these is NULL. */
    const unsigned char *from;
    unsigned char *to;
    /* The queue uses the caller's memory itself, later. */
    bool is_async;
    clatch_status status;
    char message[256];
};

/* Mapping blocks, so it gets a queue of its own, where no work is ahead of it. */
static clatch_status map_pinned(clatch_backend_device *device, cl_mem buffer, size_t size,
                                unsigned char **place)
{
    cl_int error;
    cl_command_queue idle =
        device->api->clCreateCommandQueue(device->context, device->id, 0, &error);
    TRY(check_cl("clCreateCommandQueue", error));
    cl_event mapped;
    unsigned char *bytes = device->api->clEnqueueMapBuffer(
        idle, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, &mapped, &error);
    device->api->clReleaseCommandQueue(idle);
    TRY(check_cl("clEnqueueMapBuffer", error));
    const clatch_status status = event_wait(device, mapped);
    device->api->clReleaseEvent(mapped);
    *place = status == CLATCH_OK ? bytes : NULL;
    return status;
}

static clatch_status open_pinned(clatch_backend_device *device, size_t size, cl_mem *buffer,
                                 unsigned char **place)
{
    cl_int error;
    *buffer =
        device->api->clCreateBuffer(device->context, CL_MEM_ALLOC_HOST_PTR, size, NULL, &error);
    TRY(check_cl("allocating pinned memory", error));
    const clatch_status status = map_pinned(device, *buffer, size, place);
    if (status != CLATCH_OK) {
        device->api->clReleaseMemObject(*buffer);
        *buffer = NULL;
    }
    return status;
}

clatch_status pinned_create(clatch_backend_device *device, size_t bytes, clatch_memory **memory,
                            void **data)
{
    TRY(device_activate(device));
    clatch_memory *made = calloc(1, sizeof *made);
    REQUIRE_MEMORY(made);
    cl_mem buffer;
    unsigned char *place;
    const clatch_status status = open_pinned(device, bytes, &buffer, &place);
    if (status != CLATCH_OK) {
        free(made);
        return status;
    }
    made->info = (clatch_memory_info){CLATCH_MEMORY_BUFFER, buffer, buffer, .bytes = bytes};
    *data = made->mapping = place;
    *memory = made;
    return CLATCH_OK;
}

/* Gives `bytes` of the lane that nothing in flight uses. */
static clatch_status reserve(clatch_queue *queue, struct staging_lane *lane, size_t bytes,
                             unsigned char **place)
{
    clatch_backend_device *device = queue->device;
    if (lane->used + bytes > SLOT_BYTES) {
        TRY(queue_mark(queue, &lane->slots[lane->current].drained));
        lane->current = !lane->current;
        lane->used = 0;
        TRY(CALL_CL(device, clFlush, queue->handle));
    }
    struct staging_slot *slot = &lane->slots[lane->current];
    if (slot->drained) {
        const clatch_status status = queue_await(queue, slot->drained);
        if (status == CLATCH_OK || has_ended(device, slot->drained)) {
            device->api->clReleaseEvent(slot->drained);
            slot->drained = NULL;
        }
        TRY(status);
    }
    if (!slot->bytes)
        TRY(open_pinned(device, SLOT_BYTES, &slot->buffer, &slot->bytes));
    *place = slot->bytes + lane->used;
    return CLATCH_OK;
}

#define ENQUEUE_COPY(function, ...) \
    CALL_CL_GUARDED(queue->device, function, queue->handle, __VA_ARGS__, WAIT_LIST(queue), event)

static clatch_status enqueue_copy(const struct share *share, size_t done, size_t bytes,
                                  void *pinned, cl_event *event)
{
    clatch_queue *queue = share->queue;
    const clatch_memory_info *memory = share->memory;
    const size_t offset = share->offset + done;
    const cl_bool reads = share->to != NULL;
    /* A blocking read would hold the buffer guard until the queue is empty. */
    const cl_bool blocks = reads && !share->is_async && !queue->device->config->sleeping_wait &&
                           !buffer_guard_is_needed(queue->device);
    if (memory->kind == CLATCH_MEMORY_BUFFER)
        return reads ? ENQUEUE_COPY(clEnqueueReadBuffer, memory->handle, blocks, offset, bytes,
                                    pinned)
                     : ENQUEUE_COPY(clEnqueueWriteBuffer, memory->handle, blocks, offset, bytes,
                                    pinned);
    void *shared = (char *)memory->handle + offset, *to = reads ? pinned : shared,
         *from = reads ? shared : pinned;
    return memory->kind == CLATCH_MEMORY_USM
               ? ENQUEUE_COPY(clEnqueueMemcpyINTEL, blocks, to, from, bytes)
               : ENQUEUE_COPY(clEnqueueSVMMemcpy, blocks, to, from, bytes);
}

static clatch_status start_copy(const struct share *share, size_t done, size_t bytes, void *pinned)
{
    clatch_queue *queue = share->queue;
    return command_enqueued(queue, share->to ? "read" : "write",
                            enqueue_copy(share, done, bytes, pinned,
                                         queue_keeps_events(queue) ? &queue->newest : NULL));
}

/* Even a blocking read may return success and fail only in its event. */
static clatch_status download(const struct share *share, size_t done, size_t bytes, void *pinned)
{
    clatch_queue *queue = share->queue;
    cl_event event;
    TRY(enqueue_copy(share, done, bytes, pinned, &event));
    const clatch_status status = queue_await(queue, event);
    keep_event(queue, "read", event);
    timeline_report(queue);
    return status;
}

static clatch_status move_share(const struct share *share)
{
    clatch_queue *queue = share->queue;
    for (size_t done = 0; done < share->bytes; done += SLOT_BYTES) {
        const size_t bytes = (size_t)min_i64((int64_t)(share->bytes - done), SLOT_BYTES);
        unsigned char *pinned;
        TRY(reserve(queue, share->lane, bytes, &pinned));
        if (share->to) {
            TRY(download(share, done, bytes, pinned));
            memcpy(share->to + done, pinned, bytes);
            /* The read has drained the queue, and so the slot. */
            share->lane->used = 0;
        } else if (share->from) {
            memcpy(pinned, share->from + done, bytes);
            TRY(start_copy(share, done, bytes, pinned));
            share->lane->used += (size_t)round_up((int64_t)bytes, 64);
        }
    }
    return CLATCH_OK;
}

static void *run_share(void *argument)
{
    struct share *share = argument;
    share->status = move_share(share);
    if (share->status != CLATCH_OK)
        snprintf(share->message, sizeof share->message, "%s", error_message());
    return NULL;
}

static clatch_status move(struct share whole)
{
    TRY(check_not_lost(whole.queue->device));
    whole.lane = whole.queue->staging;
    /* Only one thread at a time can keep a queue's events. */
    if (whole.bytes < 2 * (size_t)BYTES_PER_THREAD || queue_keeps_events(whole.queue) ||
        whole.queue->device->is_oclgrind)
        return move_share(&whole);

    const int64_t most = min_i64(STAGING_LANES, machine_core_count());
    const size_t each = (size_t)max_i64(BYTES_PER_THREAD,
                                        round_up(ceil_div((int64_t)whole.bytes, most), SLOT_BYTES));
    struct share shares[STAGING_LANES];
    struct thread threads[STAGING_LANES];
    bool started[STAGING_LANES];
    size_t count = 0;
    for (size_t done = 0; done < whole.bytes; done += each, count++) {
        struct share *share = &shares[count];
        *share = whole;
        share->lane += count;
        share->offset += done;
        share->bytes = (size_t)min_i64((int64_t)each, (int64_t)(whole.bytes - done));
        share->from = whole.from ? whole.from + done : NULL;
        share->to = whole.to ? whole.to + done : NULL;
        started[count] =
            done + each < whole.bytes && thread_start(&threads[count], run_share, share);
        if (!started[count])
            run_share(share);
    }
    clatch_status status = CLATCH_OK;
    for (size_t i = 0; i < count; i++) {
        if (started[i])
            thread_join(threads[i]);
        if (shares[i].status != CLATCH_OK)
            status = FAIL(shares[i].status, "%s", shares[i].message);
    }
    return status;
}

clatch_status transfer_write(clatch_queue *queue, clatch_memory *memory, size_t offset,
                             const void *data, size_t bytes)
{
    return move((struct share){
        .queue = queue, .memory = &memory->info, .offset = offset, .bytes = bytes, .from = data});
}

clatch_status transfer_read(clatch_queue *queue, clatch_memory *memory, size_t offset, void *data,
                            size_t bytes)
{
    TRY(move((struct share){
        .queue = queue, .memory = &memory->info, .offset = offset, .bytes = bytes, .to = data}));
    if (bytes > 0)
        lane_leave(queue);
    replays_collect(queue, false);
    return CLATCH_OK;
}

clatch_status transfer_write_async(clatch_queue *queue, clatch_memory *memory, size_t offset,
                                   const void *data, size_t bytes)
{
    TRY(check_not_lost(queue->device));
    const struct share share = {
        .queue = queue, .memory = &memory->info, .offset = offset, .from = data, .is_async = true};
    return start_copy(&share, 0, bytes, (void *)data);
}

clatch_status transfer_read_async(clatch_queue *queue, clatch_memory *memory, size_t offset,
                                  void *data, size_t bytes)
{
    TRY(check_not_lost(queue->device));
    const struct share share = {
        .queue = queue, .memory = &memory->info, .offset = offset, .to = data, .is_async = true};
    return start_copy(&share, 0, bytes, data);
}

void staging_release(clatch_queue *queue)
{
    const clatch_cl_api *api = queue->device->api;
    for (int i = 0; i < 2 * STAGING_LANES; i++) {
        const struct staging_slot *slot = &queue->staging[i / 2].slots[i % 2];
        if (slot->drained)
            api->clReleaseEvent(slot->drained);
        if (slot->bytes)
            ENQUEUE(queue, "unmap", clEnqueueUnmapMemObject, slot->buffer, slot->bytes);
        if (slot->buffer)
            api->clReleaseMemObject(slot->buffer);
    }
}
