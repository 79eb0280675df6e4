#include "cpu/workers.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/os/clocks.h"
#include "base/os/machine.h"
#include "base/os/process.h"
#include "base/os/threads.h"
#include "cpu/loops.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    /* Less work than this does not pay for waking a thread. */
    CHUNK_COST = 1 << 15,
    /* A thread polls for this long before it sleeps: a few times what waking it would cost. */
    POLL_NANOSECONDS = 200000,
    PAUSES_A_POLL = 4,
};

/* Each thread starts on a stretch of the items that is its own, and then helps with the others'. So
 * it tends to read what it wrote in the job before, from its own cache. */
struct share {
    _Atomic int64_t next_item;
    int64_t end;
    char apart[CACHE_LINE];
};

struct progress {
    const struct job *job;
    int64_t chunk_items;
    struct share *shares;
    int share_count;
};

/* The threads of one process. A forked child has none of them, and makes a crew of its own. */
struct crew {
    int process;
    /* Numbers the helpers from 1. */
    atomic_int started;
    /* Its holder owns the fields below. */
    atomic_bool busy;
    /* A helper takes a ticket, works on `progress` or leaves if that is NULL, and posts `done`. */
    struct semaphore tickets, done;
    struct progress *progress;
    int helper_count;
    struct thread *helpers;
    struct share shares[];
};

static bool allocate_scratch(const struct job *job, void **scratch)
{
    *scratch = job->scratch_bytes ? machine_allocate(job->scratch_bytes) : NULL;
    return *scratch || !job->scratch_bytes;
}

static void run_chunks(const struct progress *progress, int thread, void *scratch)
{
    const struct job *job = progress->job;
    const int64_t chunk = progress->chunk_items;
    if (job->prepare)
        job->prepare(job->context, scratch);
    for (int i = 0; i < progress->share_count; i++) {
        struct share *share = &progress->shares[(thread + i) % progress->share_count];
        int64_t item;
        while ((item = atomic_fetch_add(&share->next_item, chunk)) < share->end)
            for (const int64_t end = min_i64(item + chunk, share->end); item < end; item++)
                job->run_item(job->context, item, scratch);
    }
}

/* Leaves the core's units to its other hardware thread for a moment. */
static void pause_briefly(void)
{
    for (int i = 0; i < PAUSES_A_POLL; i++) {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("yield");
#endif
    }
}

/* A network's ops follow each other more closely than a sleeping thread wakes. */
static void poll_then_wait(struct semaphore *semaphore)
{
    const int64_t deadline = clock_nanoseconds() + POLL_NANOSECONDS;
    do {
        if (semaphore_try_wait(semaphore))
            return;
        pause_briefly();
    } while (clock_nanoseconds() < deadline);
    semaphore_wait(semaphore);
}

static void *help(void *argument)
{
    struct crew *crew = argument;
    const int thread = atomic_fetch_add(&crew->started, 1) + 1;
    for (poll_then_wait(&crew->tickets); crew->progress; poll_then_wait(&crew->tickets)) {
        void *scratch;
        /* A helper without memory leaves the items to the others. */
        if (allocate_scratch(crew->progress->job, &scratch)) {
            run_chunks(crew->progress, thread, scratch);
            machine_free(scratch);
        }
        semaphore_post(&crew->done);
    }
    return NULL;
}

/* NULL if another thread has the crew, or there is no memory for one. */
static struct crew *claim_crew(struct workers *workers)
{
    struct crew *crew = atomic_load(&workers->crew);
    if (crew && crew->process == process_id())
        return atomic_exchange(&crew->busy, true) ? NULL : crew;
    const size_t threads = workers->thread_count;
    struct crew *fresh =
        calloc(1, sizeof *fresh + (sizeof(struct share) + sizeof(struct thread)) * threads);
    if (!fresh)
        return NULL;
    fresh->helpers = (struct thread *)(fresh->shares + threads);
    fresh->process = process_id();
    fresh->busy = true;
    semaphore_init(&fresh->tickets);
    semaphore_init(&fresh->done);
    /* A parent's crew is not freed, since another thread may be reading its process. */
    if (atomic_compare_exchange_strong(&workers->crew, &crew, fresh))
        return fresh;
    free(fresh);
    return NULL;
}

static void share(struct crew *crew, int wanted, struct progress *progress, void *scratch)
{
    while (crew->helper_count < wanted &&
           thread_start(&crew->helpers[crew->helper_count], help, crew))
        crew->helper_count++;
    const int tickets = (int)min_i64(wanted, crew->helper_count);
    const int64_t items = progress->job->item_count, each = ceil_div(items, tickets + 1);
    progress->shares = crew->shares;
    progress->share_count = tickets + 1;
    for (int i = 0; i <= tickets; i++) {
        atomic_store(&crew->shares[i].next_item, i * each);
        crew->shares[i].end = min_i64((i + 1) * each, items);
    }
    crew->progress = progress;
    for (int i = 0; i < tickets; i++)
        semaphore_post(&crew->tickets);
    run_chunks(progress, 0, scratch);
    /* Taking back unclaimed tickets spares the wait for helpers that have not woken yet. */
    for (int i = 0; i < tickets; i++)
        if (!semaphore_try_wait(&crew->tickets))
            poll_then_wait(&crew->done);
    atomic_store(&crew->busy, false);
}

clatch_status workers_run(struct workers *workers, const struct job *job)
{
    void *scratch;
    if (!allocate_scratch(job, &scratch))
        return FAIL_NO_HOST_MEMORY();
    struct progress progress = {
        .job = job,
        .chunk_items = job->item_cost ? ceil_div(CHUNK_COST, job->item_cost) : job->item_count,
        .shares = &(struct share){.end = job->item_count},
        .share_count = 1,
    };
    const int64_t chunks = ceil_div(job->item_count, progress.chunk_items);
    const int helpers = (int)min_i64(chunks, workers->thread_count) - 1;
    struct crew *crew = helpers > 0 ? claim_crew(workers) : NULL;
    if (crew)
        share(crew, helpers, &progress, scratch);
    else
        run_chunks(&progress, 0, scratch);
    machine_free(scratch);
    return CLATCH_OK;
}

void workers_stop(struct workers *workers)
{
    struct crew *crew = atomic_exchange(&workers->crew, NULL);
    if (crew && crew->process == process_id()) {
        crew->progress = NULL;
        for (int i = 0; i < crew->helper_count; i++)
            semaphore_post(&crew->tickets);
        for (int i = 0; i < crew->helper_count; i++)
            thread_join(crew->helpers[i]);
    }
    free(crew);
}
