#include "provider.h"

#include "engine.h"
#include "memory.h"
#include "partition.h"
#include "subgraph.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The host keeps provider options among the session's entries, behind this. */
#define OPTION_PREFIX "ep.clatchexecutionprovider."

struct provider {
    OrtEp table;
    const OrtLogger *logger;
    struct lane lane;
    /* Nobody asked for a device, and the host's own CPU code is the better choice. */
    bool stands_aside;
};

static const char *get_name(const OrtEp *table)
{
    (void)table;
    return PROVIDER_NAME;
}

static OrtStatus *claim(OrtEp *table, const OrtGraph *graph, OrtEpGraphSupportInfo *claims)
{
    const struct provider *provider = (struct provider *)table;
    if (provider->stands_aside)
        return NULL;
    return partition_graph(graph, clatch_stream_device(provider->lane.stream), provider->logger,
                           claims);
}

static void release_subgraphs(OrtEp *table, OrtNodeComputeInfo **subgraphs, size_t count)
{
    (void)table;
    for (size_t index = 0; index < count; index++) {
        subgraph_release(subgraphs[index]);
        subgraphs[index] = NULL;
    }
}

static OrtStatus *compile(OrtEp *table, const OrtGraph **graphs, const OrtNode **fused_nodes,
                          size_t count, OrtNodeComputeInfo **subgraphs, OrtNode **context_nodes)
{
    (void)context_nodes;
    struct provider *provider = (struct provider *)table;
    for (size_t index = 0; index < count; index++) {
        OrtStatus *status =
            subgraph_create(&provider->lane, graphs[index], fused_nodes[index], &subgraphs[index]);
        if (status) {
            release_subgraphs(table, subgraphs, index);
            return status;
        }
    }
    return NULL;
}

static OrtStatus *create_allocator(OrtEp *table, const OrtMemoryInfo *info,
                                   OrtAllocator **allocator)
{
    const struct provider *provider = (struct provider *)table;
    *allocator = allocator_create(clatch_stream_device(provider->lane.stream), info);
    return *allocator ? NULL : host_out_of_memory();
}

/* Leaves `*device` alone unless an option names one. */
static OrtStatus *read_options(const OrtKeyValuePairs *entries, clatch_device **device)
{
    const char *const *keys, *const *values;
    size_t count;
    ort->GetKeyValuePairs(entries, &keys, &values, &count);
    for (size_t index = 0; index < count; index++) {
        if (strncmp(keys[index], OPTION_PREFIX, strlen(OPTION_PREFIX)) != 0)
            continue;
        const char *option = keys[index] + strlen(OPTION_PREFIX);
        if (strcasecmp(option, "device") != 0)
            return host_error(ORT_INVALID_ARGUMENT,
                              "Clatch: there is no provider option \"%s\", only \"device\"",
                              option);
        ORT_TRY(host_status(clatch_context_find_device(engine_context(), values[index], device)));
    }
    return NULL;
}

OrtStatus *provider_create(const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **made)
{
    OrtKeyValuePairs *entries;
    ORT_TRY(ort->GetSessionOptionsConfigEntries(options, &entries));
    clatch_device *named = NULL;
    OrtStatus *status = read_options(entries, &named);
    ort->ReleaseKeyValuePairs(entries);
    ORT_TRY(status);
    clatch_device *device = named ? named : clatch_context_default_device(engine_context());

    struct provider *provider = malloc(sizeof *provider);
    if (!provider)
        return host_out_of_memory();
    *provider = (struct provider){.table = {.ort_version_supported = HOST_API_VERSION,
                                            .GetName = get_name,
                                            .GetCapability = claim,
                                            .Compile = compile,
                                            .ReleaseNodeComputeInfos = release_subgraphs,
                                            .CreateAllocator = create_allocator},
                                  .logger = logger,
                                  .lane.lock = PTHREAD_MUTEX_INITIALIZER,
                                  .stands_aside = !named && device == engine_cpu()};
    if ((status = host_status(clatch_stream_create(device, &provider->lane.stream)))) {
        free(provider);
        return status;
    }
    if (provider->stands_aside)
        host_log(logger, ORT_LOGGING_LEVEL_WARNING, "Clatch takes no nodes: %s",
                 clatch_context_fallback_reason(engine_context()));
    else
        host_log(logger, ORT_LOGGING_LEVEL_INFO, "Clatch runs on %s, %s",
                 clatch_device_get_info(device)->id, clatch_device_get_info(device)->name);
    *made = &provider->table;
    return NULL;
}

void provider_release(OrtEp *table)
{
    struct provider *provider = (struct provider *)table;
    clatch_stream_release(provider->lane.stream);
    free(provider);
}
