/* A group of claimed nodes, which the host runs as one. */
#include "caches.h"
#include "provider.h"

#include <stdlib.h>

struct subgraph {
    OrtNodeComputeInfo table;
    struct provider *provider;
    /* The provider's lock guards it. */
    struct route route;
};

struct progress {
    struct run run;
    /* The legs before the first have had their alarms read, and those before the second have run.
     */
    int checked, launched;
    bool has_work_in_flight;
};

static OrtStatus *launch(struct progress *progress, struct leg *leg, bool widens_all)
{
    const struct run *run = &progress->run;
    FOR_EACH (port, leg->inputs)
        if (port->value->is_needed_on_host)
            ORT_TRY(end_fetch(run, port->end));
    ORT_TRY(plans_find(leg, run->stream, widens_all));
    ORT_TRY(ends_describe_outputs(run, leg));
    progress->has_work_in_flight = true;
    ORT_TRY(caches_bind(run, leg));
    return ends_launch(run, leg);
}

/* After an overflow, that leg and the later ones run again, with all their results in f32. */
static OrtStatus *check_alarms(struct progress *progress)
{
    bool has_overflowed = false;
    for (; progress->checked < progress->launched; progress->checked++) {
        struct leg *leg = &progress->run.route->legs[progress->checked];
        bool overflows = false;
        if (!has_overflowed)
            ORT_TRY(alarms_check(&leg->plan->origin->alarms, leg->plan->graph, progress->run.stream,
                                 &overflows));
        if ((has_overflowed |= overflows)) {
            ORT_TRY(launch(progress, leg, true));
            ORT_TRY(alarms_check(&leg->plan->origin->alarms, leg->plan->graph, progress->run.stream,
                                 &overflows));
        }
        progress->has_work_in_flight &= !leg->plan->origin->alarms.count;
    }
    return NULL;
}

static bool waits_for_the_device(const struct leg *leg)
{
    FOR_EACH (port, leg->inputs)
        if (port->value->is_needed_on_host && port->end->kind == PASSED)
            return true;
    return leg->caches;
}

static OrtStatus *enqueue(struct progress *progress, clatch_event **done)
{
    const struct run *run = &progress->run;
    ORT_TRY(ends_begin(run));
    for (; progress->launched < run->route->leg_count; progress->launched++) {
        struct leg *leg = &run->route->legs[progress->launched];
        if (waits_for_the_device(leg))
            ORT_TRY(check_alarms(progress));
        ORT_TRY(caches_describe(run, leg));
        ORT_TRY(launch(progress, leg, false));
    }
    ORT_TRY(check_alarms(progress));
    ORT_TRY(ends_deliver(run, &progress->has_work_in_flight));
    ORT_TRY(caches_deliver(run, &progress->has_work_in_flight));
    return progress->has_work_in_flight ? host_status(clatch_stream_record_event(run->stream, done))
                                        : NULL;
}

/* It returns when the device is done, so the host may then use the outputs on any stream. */
static OrtStatus *compute(OrtNodeComputeInfo *table, void *state, OrtKernelContext *call)
{
    (void)state;
    struct subgraph *subgraph = (struct subgraph *)table;
    struct provider *provider = subgraph->provider;
    struct progress progress = {.run = {&subgraph->route, call, provider->stream}};
    clatch_event *done = NULL;
    mutex_lock(&provider->lock);
    OrtStatus *status = enqueue(&progress, &done);
    caches_finish(&progress.run);
    ends_finish(&progress.run);
    if (status)
        clatch_stream_synchronize(provider->stream);
    mutex_unlock(&provider->lock);
    if (done)
        status = host_status(clatch_event_synchronize(done));
    clatch_event_release(done);
    return status;
}

static OrtStatus *create_state(OrtNodeComputeInfo *table, OrtNodeComputeContext *context,
                               void **state)
{
    (void)context;
    *state = table;
    return NULL;
}

static void release_state(OrtNodeComputeInfo *table, void *state)
{
    (void)table;
    (void)state;
}

OrtStatus *subgraph_create(struct provider *provider, const OrtGraph *graph,
                           const OrtNode *fused_node, OrtNodeComputeInfo **made)
{
    struct subgraph *subgraph = malloc(sizeof *subgraph);
    ORT_REQUIRE_MEMORY(subgraph);
    *subgraph = (struct subgraph){.table = {HOST_API_VERSION, create_state, compute, release_state},
                                  .provider = provider};
    OrtStatus *status = route_load(&subgraph->route, graph, fused_node, provider->device);
    if (status)
        subgraph_release(&subgraph->table);
    else
        *made = &subgraph->table;
    return status;
}

void subgraph_release(OrtNodeComputeInfo *table)
{
    struct subgraph *subgraph = (struct subgraph *)table;
    if (subgraph)
        route_free(&subgraph->route);
    free(subgraph);
}
