#include "provider.h"

#include "base/typed_text.h"
#include "engine.h"
#include "memory.h"

#include <stdlib.h>
#include <string.h>

/* The host keeps provider options among the session's entries, behind this. */
#define OPTION_PREFIX "ep.clatchexecutionprovider."

static const char *get_name(const OrtEp *table)
{
    (void)table;
    return PROVIDER_NAME;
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
            subgraph_create(provider, graphs[index], fused_nodes[index], &subgraphs[index]);
        if (status) {
            release_subgraphs(table, subgraphs, index);
            return status;
        }
    }
    /* Weights that changed their layout passed through copies, which the pool would keep. */
    clatch_status status = clatch_stream_synchronize(engine_stream(provider->device));
    if (status == CLATCH_OK)
        status = clatch_device_trim(provider->device);
    OrtStatus *failure = host_status(status);
    if (failure)
        release_subgraphs(table, subgraphs, count);
    return failure;
}

static OrtStatus *create_allocator(OrtEp *table, const OrtMemoryInfo *info,
                                   OrtAllocator **allocator)
{
    const struct provider *provider = (struct provider *)table;
    *allocator = allocator_create(provider->device, info, &provider->shares_tensors);
    return *allocator ? NULL : host_out_of_memory();
}

static OrtStatus *read_option(struct provider *provider, const char *option, const char *value)
{
    if (same_word(option, "device"))
        return host_status(clatch_context_find_device(engine_context(), value, &provider->device));
    if (!same_word(option, "groups"))
        return host_error(
            ORT_INVALID_ARGUMENT,
            "Clatch: there is no provider option \"%s\", only \"device\" and \"groups\"", option);
    provider->takes_islands = typed_equals(typed_trim(value), "all");
    if (provider->takes_islands || typed_equals(typed_trim(value), "auto"))
        return NULL;
    return host_error(ORT_INVALID_ARGUMENT,
                      "Clatch: the option \"groups\" is \"%s\", but must be \"auto\" or \"all\"",
                      value);
}

static OrtStatus *read_options(struct provider *provider, const OrtKeyValuePairs *entries)
{
    const char *const *keys, *const *values;
    size_t count;
    ort->GetKeyValuePairs(entries, &keys, &values, &count);
    for (size_t index = 0; index < count; index++)
        if (strncmp(keys[index], OPTION_PREFIX, strlen(OPTION_PREFIX)) == 0)
            ORT_TRY(read_option(provider, keys[index] + strlen(OPTION_PREFIX), values[index]));
    return NULL;
}

static bool is_set(const OrtKeyValuePairs *entries, const char *key)
{
    const char *value = ort->GetKeyValue(entries, key);
    return value && strcmp(value, "1") == 0;
}

static OrtStatus *configure(struct provider *provider, const OrtKeyValuePairs *entries)
{
    clatch_device **device = &provider->device;
    ORT_TRY(read_options(provider, entries));
    if (!*device) {
        ORT_TRY(host_status(engine_default_device(device)));
        /* Nobody asked for Clatch's CPU code, and the host's own is the better choice. */
        if (*device == engine_cpu())
            provider->abstention = clatch_context_fallback_reason(engine_context());
    }
    /* The host wants a node in the written model for each group, which only Clatch could load. */
    if (is_set(entries, "ep.context_enable"))
        provider->abstention = "ep.context_enable asks for a compiled model, and Clatch compiles "
                               "for the shapes of each run";
    provider->has_own_allocator = !is_set(entries, "session.use_env_allocators");
    return host_status(clatch_stream_create(*device, &provider->stream));
}

static OrtStatus *open_session(struct provider *provider, const OrtSessionOptions *options)
{
    OrtKeyValuePairs *entries;
    ORT_TRY(ort->CloneSessionOptions(options, &provider->options));
    ORT_TRY(ort->GetSessionOptionsConfigEntries(options, &entries));
    OrtStatus *status = configure(provider, entries);
    ort->ReleaseKeyValuePairs(entries);
    return status;
}

OrtStatus *provider_create(const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **made)
{
    struct provider *provider = malloc(sizeof *provider);
    ORT_REQUIRE_MEMORY(provider);
    *provider = (struct provider){.table = {.ort_version_supported = HOST_API_VERSION,
                                            .GetName = get_name,
                                            .GetCapability = partition_graph,
                                            .Compile = compile,
                                            .ReleaseNodeComputeInfos = release_subgraphs,
                                            .CreateAllocator = create_allocator},
                                  .logger = logger};
    OrtStatus *status = open_session(provider, options);
    if (status) {
        provider_release(NULL, &provider->table);
        return status;
    }
    const clatch_device_info *info = clatch_device_get_info(provider->device);
    if (provider->abstention)
        host_log(logger, ORT_LOGGING_LEVEL_WARNING, "Clatch takes no nodes: %s",
                 provider->abstention);
    else
        host_log(logger, ORT_LOGGING_LEVEL_INFO, "Clatch runs on %s, %s", info->id, info->name);
    *made = &provider->table;
    return NULL;
}

void provider_release(OrtEpFactory *factory, OrtEp *table)
{
    (void)factory;
    struct provider *provider = (struct provider *)table;
    clatch_stream_release(provider->stream);
    ort->ReleaseSessionOptions(provider->options);
    free(provider);
}
