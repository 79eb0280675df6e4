#include "cpu/workers.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/os/machine.h"
#include "base/os/process.h"
#include "base/os/threads.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    /* Less work than this does not pay for waking a thread. */
    CHUNK_COST = 1 << 15,
};

struct progress {
    const struct job *job;
    int64_t chunk_items;
    _Atomic int64_t next_item;
};

/* The threads of one process. A forked child has none of them, and makes a crew of its own. */
struct crew {
    int process;
    /* Its holder owns the fields below. */
    atomic_bool busy;
    /* A helper takes a ticket, works on `progress` or leaves if that is NULL, and posts `done`. */
    struct semaphore tickets, done;
    struct progress *progress;
    int helper_count;
    struct thread helpers[];
};

static bool allocate_scratch(const struct job *job, void **scratch)
{
    *scratch = job->scratch_bytes ? machine_allocate(job->scratch_bytes) : NULL;
    return *scratch || !job->scratch_bytes;
}

static void run_chunks(struct progress *progress, void *scratch)
{
    const struct job *job = progress->job;
    if (job->prepare)
        job->prepare(job->context, scratch);
    int64_t item;
    while ((item = atomic_fetch_add(&progress->next_item, progress->chunk_items)) < job->item_count)
        for (const int64_t end = min_i64(item + progress->chunk_items, job->item_count); item < end;
             item++)
            job->run_item(job->context, item, scratch);
}

static void *help(void *argument)
{
    struct crew *crew = argument;
    for (semaphore_wait(&crew->tickets); crew->progress; semaphore_wait(&crew->tickets)) {
        void *scratch;
        /* A helper without memory leaves the items to the others. */
        if (allocate_scratch(crew->progress->job, &scratch)) {
            run_chunks(crew->progress, scratch);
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
    struct crew *fresh = calloc(1, sizeof *fresh + sizeof(struct thread) * workers->thread_count);
    if (!fresh)
        return NULL;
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
    crew->progress = progress;
    for (int i = 0; i < tickets; i++)
        semaphore_post(&crew->tickets);
    run_chunks(progress, scratch);
    /* Taking back unclaimed tickets spares the wait for helpers that have not woken yet. */
    for (int i = 0; i < tickets; i++)
        if (!semaphore_try_wait(&crew->tickets))
            semaphore_wait(&crew->done);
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
    };
    const int64_t chunks = ceil_div(job->item_count, progress.chunk_items);
    const int helpers = (int)min_i64(chunks, workers->thread_count) - 1;
    struct crew *crew = helpers > 0 ? claim_crew(workers) : NULL;
    if (crew)
        share(crew, helpers, &progress, scratch);
    else
        run_chunks(&progress, scratch);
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
