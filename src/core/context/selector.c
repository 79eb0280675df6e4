/* Choosing a device by the text that a user gave. */
#include "core/context/context.h"

#include "base/typed_text.h"
#include "core/context/device.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_QUOTED_LENGTH = 200
};

enum preference {
    OWN_CPU,
    OPENCL_CPU,
    ACCELERATOR,
    INTEGRATED_GPU,
    DISCRETE_GPU,
};

static enum preference preference_of(const clatch_device *device)
{
    switch (device->info->type) {
    case CLATCH_DEVICE_DISCRETE_GPU:
        return DISCRETE_GPU;
    case CLATCH_DEVICE_INTEGRATED_GPU:
        return INTEGRATED_GPU;
    case CLATCH_DEVICE_ACCELERATOR:
        return ACCELERATOR;
    default:
        return device->is_opencl ? OPENCL_CPU : OWN_CPU;
    }
}

bool selector_is_automatic(const char *selector)
{
    const struct typed_text text = typed_trim(selector);
    return !text.length || typed_equals(text, "auto");
}

/* A sign makes no part of a name either. */
static bool is_number(struct typed_text text)
{
    const size_t sign = *text.start == '+' || *text.start == '-';
    return text.length > sign && sign + strspn(text.start + sign, "0123456789") == text.length;
}

static bool answers_to(const clatch_device *device, const char *selector)
{
    const struct typed_text text = typed_trim(selector);
    if (selector_is_automatic(selector))
        return preference_of(device) != OPENCL_CPU;
    if (typed_equals(text, "cpu"))
        return !device->is_opencl;
    if (typed_equals(text, "gpu"))
        return preference_of(device) >= INTEGRATED_GPU;
    if (typed_equals(text, "opencl"))
        return device->is_opencl;
    if (is_number(text))
        return device->is_opencl &&
               strtoll(text.start, NULL, 10) == device - device->context->devices;
    return typed_equals(text, device->info->id) || typed_is_part_of(text, device->info->name);
}

void explain_automatic_cpu(const clatch_context *context)
{
    if (context->no_opencl_reason)
        error_set("%s", context->no_opencl_reason);
    else
        error_set("OpenCL offers no GPU or accelerator, only devices of CPU type such as \"%s\"; "
                  "set CLATCH_DEVICE=opencl to use one",
                  context->devices[0].info->name);
}

static clatch_status refuse_selector(const clatch_context *context, const char *selector)
{
    const struct typed_text text = typed_trim(selector);
    error_set("no device answers to \"%.*s\"; the devices are",
              text.length < MAX_QUOTED_LENGTH ? (int)text.length : MAX_QUOTED_LENGTH, text.start);
    for (size_t index = 0; index < context->device_count; index++) {
        const clatch_device_info *info = context->devices[index].info;
        error_set("%s%s %s (%s)", error_message(), index ? "," : "", info->id, info->name);
    }
    if (is_number(text))
        error_set("%s; a bare number N means opencl:N, and is no part of a name", error_message());
    if (context->no_opencl_reason)
        error_set("%s; %s", error_message(), context->no_opencl_reason);
    return CLATCH_ERROR_NO_DEVICE;
}

clatch_status select_device(clatch_context *context, const char *selector, clatch_device **device)
{
    REQUIRE(context);
    REQUIRE(device);
    clatch_device *best = NULL;
    for (size_t index = 0; index < context->device_count; index++) {
        clatch_device *candidate = &context->devices[index];
        if (answers_to(candidate, selector) &&
            (!best || preference_of(candidate) > preference_of(best)))
            best = candidate;
    }
    if (!best)
        return refuse_selector(context, selector);
    if (context->settings.strict && selector_is_automatic(selector) && !best->is_opencl) {
        explain_automatic_cpu(context);
        return prefix_failure("strict mode forbids falling back to the CPU",
                              CLATCH_ERROR_NO_DEVICE);
    }
    *device = best;
    return CLATCH_OK;
}
