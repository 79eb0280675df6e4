/* The inside of streams and events. Locks are taken in this order: a stream's arena, the device's
 * list of streams, one stream, the pool. */
#pragma once

#include "core/context/device.h"
#include "core/graph/arena.h"

struct clatch_stream {
    atomic_size_t references;
    clatch_device *device;
    clatch_stream *next_of_device;
    /* A bit that stands for this stream among the users of storage. */
    uint64_t mark;
    struct arena arena;

    /* Guards the queue and the fields below. */
    struct mutex lock;
    clatch_queue *queue;
    /* Whether work may be in flight. */
    bool busy;
    /* The graph that is being recorded, or NULL. */
    struct recording *recording;
    /* A finished recording, whose arrays the next one reuses. */
    struct recording *spare_recording;
};

struct clatch_event {
    clatch_device *device;
    clatch_fence *fence;
    /* When it was recorded, which on the CPU device is when it completed. */
    int64_t host_time;
};

/* The mark of every stream for which no bit of its own was left. */
#define STREAM_SHARED_MARK ((uint64_t)1 << 63)

/* Takes over `queue`, also when it fails. */
clatch_status stream_open(clatch_device *device, clatch_queue *queue, clatch_stream **stream);

/* Waits for the device's streams that have one of these marks. None of them is locked. */
clatch_status streams_finish(clatch_device *device, uint64_t marks);

/* Locks the stream for work that cannot be recorded, or refuses. */
clatch_status stream_enter(clatch_stream *stream);

/* Unlocks the stream and passes `status` on. */
static inline clatch_status stream_leave(clatch_stream *stream, clatch_status status)
{
    mutex_unlock(&stream->lock);
    return status;
}

/* Runs a task on a locked stream, or on the CPU if the device cannot. */
clatch_status stream_run(clatch_stream *stream, const clatch_task *task);

/* Whether a backend turned work down without touching it. */
static inline bool backend_declined(clatch_status status)
{
    return status == CLATCH_ERROR_UNSUPPORTED || status == CLATCH_ERROR_BUILD;
}

/* The stream is locked, and the thread's message says why the device declined with `cause`. */
clatch_status fall_back_to_cpu(clatch_stream *stream, const clatch_task *task, clatch_status cause);

clatch_status stream_claim_first_time(clatch_stream *stream, struct storage *storage);

/* Comes before any use of storage, while no stream is locked. It orders the stream after other
 * streams' work on the same memory from before that memory went through the pool. */
static inline clatch_status stream_claim(clatch_stream *stream, struct storage *storage)
{
    const uint64_t users = atomic_load_explicit(&storage->users, memory_order_acquire);
    return users & stream->mark & ~STREAM_SHARED_MARK ? CLATCH_OK
                                                      : stream_claim_first_time(stream, storage);
}
