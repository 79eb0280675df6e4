#include "engine.h"
#include "base/os/environment.h"
#include "base/os/threads.h"
#include "base/typed_text.h"

#include <stdio.h>
#include <stdlib.h>

static struct mutex start_lock;
static clatch_context *context;
/* One for each device. */
static clatch_stream **streams;
static bool lacks_default_device;

static bool is_choice_automatic(void)
{
    const char *selector = environment_get("CLATCH_DEVICE");
    char word[sizeof "auto" + 1];
    return !selector || sscanf(selector, "%5s", word) != 1 || same_word(word, "auto");
}

/* Strict mode refuses an automatic choice that ends on the CPU. A session may still name an OpenCL
 * device, so that refusal waits for one that does not. */
static OrtStatus *create_context(void)
{
    const clatch_status status = clatch_context_create(NULL, &context);
    OrtStatus *refusal = host_status(status);
    const clatch_context_options any_opencl = {sizeof any_opencl, .device = "opencl"};
    lacks_default_device = status == CLATCH_ERROR_NO_DEVICE && is_choice_automatic() &&
                           clatch_context_create(&any_opencl, &context) == CLATCH_OK;
    if (!lacks_default_device)
        return refusal;
    ort->ReleaseStatus(refusal);
    return NULL;
}

OrtStatus *engine_start(void)
{
    LOCK_SCOPE(&start_lock);
    if (!context)
        ORT_TRY(create_context());
    const size_t count = clatch_context_device_count(context);
    if (!streams)
        streams = calloc(count, sizeof(clatch_stream *));
    ORT_REQUIRE_MEMORY(streams);
    for (size_t index = 0; index < count; index++)
        if (!streams[index])
            ORT_TRY(host_status(
                clatch_stream_create(clatch_context_device(context, index), &streams[index])));
    return NULL;
}

clatch_context *engine_context(void)
{
    return context;
}

clatch_status engine_default_device(clatch_device **device)
{
    *device = clatch_context_default_device(context);
    return lacks_default_device ? clatch_context_find_device(context, "auto", device) : CLATCH_OK;
}

clatch_device *engine_cpu(void)
{
    return clatch_context_device(context, clatch_context_device_count(context) - 1);
}

clatch_stream *engine_stream(const clatch_device *device)
{
    size_t index = 0;
    while (clatch_stream_device(streams[index]) != device)
        index++;
    return streams[index];
}
